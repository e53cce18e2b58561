/** What a policy's author should know, as Events and in the output of commands. */

import type { Topology } from "../../shared/mesh/routing/nodes.ts";
import { type Finding, invalid, note, warning } from "../../shared/reconcile/plan.ts";
import { unique } from "../../shared/runtime/collections.ts";
import { summarize } from "../../shared/runtime/parse.ts";
import { isWhole } from "./hosts/conflicts.ts";
import type { Outputs } from "./outputs/outputs.ts";
import type { Standing } from "./standing.ts";
import { idleSelectorsMessage, type Shortfall } from "./status.ts";

export function policyFindings(outputs: Outputs, shortfall: Shortfall | undefined): Finding[] {
  const { standing, rejection, unlifted, describeHolder } = outputs;
  const { object, unknownFields } = standing.policy;
  const findings: Finding[] = [];
  if (unknownFields.length > 0) {
    const message = `The API server would drop these fields, so check their spelling: ${summarize(unknownFields)}.`;
    findings.push(warning(object, "UnknownField", message));
  }
  if (rejection) return [...findings, invalid(object, rejection.reason, rejection.message)];

  if (shortfall?.reason === "Overridden") findings.push(note(object, shortfall.reason, shortfall.message));
  else if (shortfall) {
    findings.push(
      warning(object, shortfall.reason === "Unknown" ? "NotEnforced" : shortfall.reason, shortfall.message),
    );
  }
  if (standing.idleSelectors.length > 0) {
    findings.push(warning(object, "IdleSelector", idleSelectorsMessage(standing.idleSelectors)));
  }
  const taken = unique([...unlifted.keys()].flatMap((conflict) => (isWhole(conflict) ? [] : conflict.hosts)));
  if (taken.length > 0) {
    const held = summarize(taken.map((host) => `${host} is held by ${describeHolder(host)}`));
    const message = `${held}. Requests for it that would reach this policy's wildcard routes are denied.`;
    findings.push(warning(object, "HostExcluded", message));
  }
  return findings;
}

export function topologyFindings(topology: Topology, standings: readonly Standing[], offline: boolean): Finding[] {
  if (standings.length === 0) return [];
  const findings = [...topology.unreadable.values()].map(({ object, problem }) =>
    invalid(object, "Unreadable", `${problem}. No AuthPolicy can follow this object until that is corrected.`),
  );
  if (!offline) return findings;

  const attachments = new Set(standings.flatMap(({ covers }) => covers.map(({ attachment }) => attachment)));
  for (const { object, spec, controllerName } of new Set(standings.flatMap(({ gateways }) => gateways))) {
    if (controllerName !== undefined) continue;
    const message = `GatewayClass ${spec.gatewayClassName} is not in the files, so it is assumed to be Istio's.`;
    findings.push(note(object, "AssumedIstio", message));
  }
  for (const { route, gateway, verdict, hosts } of attachments) {
    if (verdict !== "assumed") continue;
    const message =
      `The route has no status, so it is assumed to be attached to Gateway ${gateway.key} for ` +
      `${[...hosts.keys()].join(", ")}, as its parentRefs and the listeners' allowedRoutes and hostnames imply.`;
    findings.push(note(route.object, "AssumedAttached", message));
  }
  return findings;
}
