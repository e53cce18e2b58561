/** A v1beta2 policy's conditions and Events. Each message names the object at fault and what to do. */

import { qualifiedName } from "../../shared/cluster/object.ts";
import type { Condition } from "../../shared/desired/conditions.ts";
import { readReadiness } from "../../shared/mesh/authorino/auth-config.ts";
import { mayBeIstio } from "../../shared/mesh/istio/gateway-filter.ts";
import type { Rejection, Target } from "../../shared/mesh/kuadrant/targets.ts";
import type { Attachment, GatewayNode, Topology } from "../../shared/mesh/routing/nodes.ts";
import { type Finding, invalid, note, warning } from "../../shared/reconcile/plan.ts";
import { unique } from "../../shared/runtime/collections.ts";
import { summarize } from "../../shared/runtime/parse.ts";
import type { PlannedConfig } from "./auth-config.ts";
import { listUnusableAddresses } from "./gateway/guards.ts";
import { warnOfEmptySelectors } from "./policy/checks.ts";
import { listRules } from "./policy/sections.ts";
import { findRejection } from "./rejection.ts";
import type { AuthSettings } from "./settings.ts";
import { listGateways, listIncompleteSelections, type ResolvedPolicy, rejectAsInvalid } from "./targets.ts";

/** The CRD's limit is 32,768, and a message may quote the API server or Authorino. */
const MAX_MESSAGE = 4000;

/** What the plan has found out about one policy. */
export interface PolicyState {
  resolved: ResolvedPolicy;
  config: PlannedConfig | undefined;
  /** The rules of its route that are denied for the sake of their names. */
  nameConflicts: readonly string[];
  /** The CUSTOM policies that give its gateways another provider. */
  otherProviders: readonly string[];
  /** Its writes that are refused or held back. */
  writeProblems: readonly string[];
  /** The policies that are in force in its place, if that is so on all its paths. */
  overriddenBy: readonly string[];
}

/** Why an accepted policy is not wholly in force. */
interface NotEnforced {
  reason: "Invalid" | "RuleNameConflict" | "ProviderConflict" | "Overridden" | "Unknown";
  message: string;
}

interface Context {
  settings: AuthSettings;
  offline: boolean;
}

export function describePolicy(state: PolicyState, context: Context): { conditions: Condition[]; findings: Finding[] } {
  const { resolved, config } = state;
  const { object, ignoredFields, body, field } = resolved.policy;
  const findings = warnOfEmptySelectors(object, listRules(body?.rules, field));
  if (ignoredFields.length > 0) {
    const message = `These fields are not supported, and are left out of the AuthConfig: ${summarize(ignoredFields)}.`;
    findings.push(warning(object, "UnknownField", message));
  }

  const refusal = config?.refusal && rejectAsInvalid(`The API server refused the AuthConfig: ${config.refusal}`);
  const rejection: Rejection | undefined = resolved.rejection ?? (refusal || undefined);
  if (rejection) {
    const { reason, message } = rejection;
    return {
      conditions: [
        condition("Accepted", false, reason, message),
        condition("Available", false, "ReconciliationError", message),
      ],
      findings: [...findings, invalid(object, reason, message)],
    };
  }

  const accepted = condition("Accepted", true, "Accepted", "AuthPolicy has been accepted.");
  const kind = resolved.target?.reference.kind;
  const available = condition("Available", true, `${kind}Protected`, `${kind} is protected`);
  const notEnforced = findWhyNotEnforced(state, context);
  if (notEnforced) {
    const { reason, message } = notEnforced;
    const report = reason === "Overridden" ? note : reason === "Unknown" ? warning : invalid;
    return {
      conditions: [
        accepted,
        condition("Enforced", false, reason, message),
        reason === "Overridden" ? available : condition("Available", false, "ReconciliationError", message),
      ],
      findings: [...findings, report(object, reason === "Unknown" ? "NotEnforced" : reason, message)],
    };
  }

  if (config?.isLoaded) {
    return {
      conditions: [accepted, condition("Enforced", true, "Enforced", "AuthPolicy is enforced."), available],
      findings,
    };
  }
  const { ready, explanation = "Authorino has not reported on it" } = readReadiness(config?.stored);
  const name = qualifiedName((config?.stored ?? config?.wanted ?? object).metadata);
  const cause = ready ? "Authorino has not loaded its latest rules" : explanation;
  const message = `AuthConfig ${name} is not ready (${cause}). If this lasts, see Authorino's log.`;
  const waiting = [
    condition("Enforced", false, "Unknown", message),
    condition("Available", false, "AuthSchemeNotReady", message),
  ];
  return { conditions: [accepted, ...waiting], findings };
}

function findWhyNotEnforced(state: PolicyState, context: Context): NotEnforced | undefined {
  const { resolved, config, nameConflicts, otherProviders, writeProblems, overriddenBy } = state;
  const idle = listIncompleteSelections(resolved).flatMap((selection) => selection.idle);
  if (idle.length > 0) {
    const message = `These selectors pick no rule of the route: ${summarize(idle)}. Until they are corrected or removed, the rules that their list leaves out are denied.`;
    return { reason: "Invalid", message };
  }
  if (config?.blocker && findRejection(config.stored) !== undefined) {
    return {
      reason: "Invalid",
      message: `${config.blocker}. Until that is corrected, the policy's requests are denied.`,
    };
  }
  if (otherProviders.length > 0) {
    const message = `${summarize(otherProviders)}. Istio allows a gateway one provider, and denies the requests of both. Remove that policy, or move its routes to another gateway.`;
    return { reason: "ProviderConflict", message };
  }
  if (nameConflicts.length > 0) return { reason: "RuleNameConflict", message: `${summarize(nameConflicts)}.` };

  const obstacles = [
    ...writeProblems,
    ...(config?.blocker ? [config.blocker] : []),
    ...listObstacles(resolved, context),
  ];
  if (obstacles.length > 0) {
    return {
      reason: "Unknown",
      message: `${summarize(obstacles)}. The policy takes effect there once that is resolved.`,
    };
  }
  if (overriddenBy.length === 0) return undefined;
  const policies = summarize(overriddenBy.map((key) => `AuthPolicy ${key}`));
  const cause = resolved.target?.route
    ? "Every gateway of the route has an override"
    : "Every route of the gateway has its own policy";
  return { reason: "Overridden", message: `${cause}: ${policies}.` };
}

/** What keeps the policy's target from being served, or from being guarded. */
function listObstacles(resolved: ResolvedPolicy, context: Context): string[] {
  const { route, gateway } = resolved.target ?? {};
  const obstacles: string[] = [];
  if (route) {
    obstacles.push(...route.detached.map((why) => `HTTPRoute ${route.key} is not attached: ${why}`));
    if (route.spec.parentRefs.length === 0 || route.parents.length + route.detached.length === 0) {
      obstacles.push(`HTTPRoute ${route.key} has no Gateway among its parentRefs`);
    }
    const pending = route.attachments.filter(({ verdict }) => verdict === "pending");
    obstacles.push(...pending.map((each) => `Gateway ${each.gateway.key} has not yet accepted HTTPRoute ${route.key}`));
  }
  if (gateway?.attachments.length === 0) obstacles.push(`Gateway ${gateway.key} has no attached route`);
  return [...obstacles, ...listGateways(resolved).flatMap((each) => listGatewayObstacles(each, context))];
}

function listGatewayObstacles(gateway: GatewayNode, { settings, offline }: Context): string[] {
  const { key, controllerName, spec, status } = gateway;
  if (!mayBeIstio(gateway, settings)) {
    return [`Gateway ${key} is run by ${controllerName}, which is not Istio or in MESHWRIGHT_GATEWAY_CONTROLLERS`];
  }
  const obstacles = listUnusableAddresses(gateway, settings).map(({ problem }) => problem);
  if (controllerName === undefined && !offline) {
    obstacles.push(`GatewayClass ${spec.gatewayClassName} of Gateway ${key} does not exist`);
  }
  const programmed = status?.conditions.find(({ type }) => type === "Programmed");
  if (programmed ? programmed.status !== "True" : !offline) {
    obstacles.push(`Gateway ${key} is not programmed (${programmed?.reason ?? "it has no status yet"})`);
  }
  return obstacles;
}

function condition(type: string, holds: boolean, reason: string, message: string): Condition {
  return { type, status: holds ? "True" : "False", reason, message: message.slice(0, MAX_MESSAGE) };
}

/** The objects that cannot be read and, in files, what has been assumed in place of a controller's word. */
export function describeTopology(
  topology: Topology,
  policies: readonly { target?: Target }[],
  offline: boolean,
): Finding[] {
  if (policies.length === 0) return [];
  const findings = [...topology.unreadable.values()].map(({ object, problem }) =>
    invalid(object, "Unreadable", `${problem}. No AuthPolicy can follow this object until that is corrected.`),
  );
  if (!offline) return findings;

  for (const { object, spec, controllerName } of unique(policies.flatMap(listGateways))) {
    if (controllerName !== undefined) continue;
    const message = `GatewayClass ${spec.gatewayClassName} is not in the files, so it is assumed to be Istio's. Add it to them to settle that.`;
    findings.push(note(object, "AssumedIstio", message));
  }
  const listAttachments = ({ target }: { target?: Target }): Attachment[] =>
    (target?.route ?? target?.gateway)?.attachments ?? [];
  for (const { route, gateway, verdict, hosts } of unique(policies.flatMap(listAttachments))) {
    if (verdict !== "assumed") continue;
    const message =
      `The route has no status, so it is assumed to be attached to Gateway ${gateway.key} for ` +
      `${[...hosts.keys()].join(", ")}, as its parentRefs and the listeners' allowedRoutes and hostnames imply.`;
    findings.push(note(route.object, "AssumedAttached", message));
  }
  return findings;
}
