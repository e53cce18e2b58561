/** Gives each target to its oldest v1beta2 policy, and works out which of the target's rules that policy covers. */

import { byAge, describeObject, isTerminating, type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import type { TargetReference } from "../../shared/mesh/kuadrant/sources.ts";
import { findTarget, isSameTarget, type Rejection, type Target } from "../../shared/mesh/kuadrant/targets.ts";
import type { GatewayNode, Topology } from "../../shared/mesh/routing/nodes.ts";
import { summarize } from "../../shared/runtime/parse.ts";
import type { Generated } from "./generated.ts";
import { type Policy, readPolicy } from "./policy/read.ts";
import type { AuthRule } from "./policy/rules-schema.ts";
import { NO_SELECTORS_ON_GATEWAY } from "./policy/schema.ts";
import { listRules } from "./policy/sections.ts";
import { type Selection, selectRules } from "./selectors/select.ts";
import type { AuthSettings } from "./settings.ts";
import { findHostBasedTarget } from "./takeover.ts";

export interface ResolvedPolicy {
  policy: Policy;
  /**
   * Who writes its AuthConfig and its status. Outside `MESHWRIGHT_ONLY_NAMESPACES` that is another install of this
   * function, or a controller whose own AuthorizationPolicies protect the target.
   */
  servedBy: "us" | "another install" | "another controller";
  /** The object that it holds. That is the one it had, if `spec.targetRef` has been edited to name none that it can have. */
  target?: Target;
  /** The target that it would keep, if that did not happen to be missing. It takes it up again when it comes back. */
  awaited?: TargetReference;
  /** Why it is not accepted. A policy that keeps the target it had is rejected, and still in force. */
  rejection?: Rejection;
  /** It has a mistake, so every request to its target is denied. */
  isInvalid: boolean;
  /** What its top-level selectors pick, if it has any. */
  selection?: Selection;
  /** The same for each of its rules that has selectors. */
  ruleSelections: ReadonlyMap<AuthRule, Selection>;
}

interface Context {
  topology: Topology;
  generated: Generated;
  settings: AuthSettings;
  offline: boolean;
}

/** A policy that is being deleted is left out, so the others are planned as if it were gone. */
export function resolvePolicies(objects: readonly KubeObject[], context: Context): ResolvedPolicy[] {
  const holders = new Map<KubeObject, Policy>();
  const live = objects.filter((object) => !isTerminating(object)).sort(byAge);
  return live.flatMap((object): ResolvedPolicy | [] => {
    const policy = readPolicy(object, context);
    const servedBy = findServer(policy, context);
    if (!servedBy) return [];
    const unplaced = { policy, servedBy, isInvalid: false, ruleSelections: new Map() };

    // A rejected edit removes no protection, so a policy that cannot have what it names stays where it was.
    const named = claimNamedTarget(policy, context.topology, holders);
    const denied = "object" in named ? undefined : named;
    const last = denied && findLastReference(policy, context);
    const target = "object" in named ? named : last && findTarget(last, policy.namespace, context.topology);
    if (!target) {
      const isStillNamed =
        denied?.reason === "TargetNotFound" && policy.targetRef.ok && isSameTarget(policy.targetRef.value, last);
      return { ...unplaced, rejection: denied, awaited: isStillNamed ? undefined : last };
    }
    if (holders.has(target.object)) return { ...unplaced, rejection: denied };
    const title = describeObject(target.object);
    holders.set(target.object, policy);

    const { problems, ...selections } = checkAgainstTarget(policy, target, context.topology);
    const isInvalid = problems.length > 0;
    const rejection = denied
      ? {
          ...denied,
          message: `${denied.message} Until then the policy ${isInvalid ? "denies" : "keeps protecting"} ${title}.`,
        }
      : isInvalid
        ? rejectAsInvalid(summarize(problems))
        : undefined;
    return { ...unplaced, ...selections, target, isInvalid, rejection };
  });
}

export function rejectAsInvalid(problem: string): Rejection {
  return { reason: "Invalid", message: `${problem}. Until that is corrected, every request to its target is denied.` };
}

/** Returns `undefined` for a policy outside our namespaces that nobody has taken up, which so has no effect. */
function findServer(policy: Policy, { settings, generated }: Context): ResolvedPolicy["servedBy"] | undefined {
  if (settings.manages(policy.namespace)) return "us";
  if (generated.hostBased.has(policy.labelKey)) return "another controller";
  return generated.lastTargets.has(policy.key) ? "another install" : undefined;
}

function claimNamedTarget(
  { targetRef, namespace }: Policy,
  topology: Topology,
  holders: ReadonlyMap<KubeObject, Policy>,
): Target | Rejection {
  if (!targetRef.ok) return { reason: "Invalid", message: `${targetRef.problem}. Correct spec.targetRef.` };
  const { kind, name, namespace: stated = namespace } = targetRef.value;
  if (stated !== namespace) {
    const message = `spec.targetRef.namespace is ${stated}, but a policy reaches only its own. Correct it.`;
    return { reason: "Invalid", message };
  }
  const title = `${kind} ${namespace}/${name}`;
  const target = findTarget({ kind, name }, namespace, topology);
  if (!target)
    return { reason: "TargetNotFound", message: `${title} does not exist. Create it, or correct spec.targetRef.` };
  const holder = holders.get(target.object);
  if (!holder) return target;
  return {
    reason: "Conflicted",
    message: `${title} belongs to the older AuthPolicy ${holder.key}. Merge the two, or delete one.`,
  };
}

function findLastReference(policy: Policy, { topology, generated }: Context): TargetReference | undefined {
  return generated.lastTargets.get(policy.key) ?? findHostBasedTarget(policy, generated, topology);
}

function checkAgainstTarget(policy: Policy, { object, route }: Target, topology: Topology) {
  const problems = [...policy.problems];
  const unreadable = topology.unreadable.get(objectKey(object));
  if (unreadable) problems.push(`${describeObject(object)} cannot be read: ${unreadable.problem}`);

  function select(selectors: AuthRule["routeSelectors"], field: string): Selection | undefined {
    if (!selectors?.length || unreadable) return undefined;
    const selection = route ? selectRules(selectors, route, field) : undefined;
    if (!selection || selection.problem) problems.push(selection?.problem ?? NO_SELECTORS_ON_GATEWAY);
    return selection;
  }

  const selection = select(policy.body?.routeSelectors, `${policy.field}.routeSelectors`);
  const ruleSelections = new Map<AuthRule, Selection>();
  for (const { rule, field } of listRules(policy.body?.rules, policy.field)) {
    const ruleSelection = select(rule.routeSelectors, `${field}.routeSelectors`);
    if (ruleSelection) ruleSelections.set(rule, ruleSelection);
  }
  return { problems, selection, ruleSelections };
}

/** The selections in which a selector picks nothing. The rules that such a selection leaves out are denied. */
export function listIncompleteSelections({ selection, ruleSelections }: ResolvedPolicy): Selection[] {
  return [...(selection ? [selection] : []), ...ruleSelections.values()].filter(({ idle }) => idle.length > 0);
}

/** The gateways on which the policy's target is served. */
export function listGateways({ target }: { target?: Target }): GatewayNode[] {
  return target?.gateway ? [target.gateway] : (target?.route?.attachments.map(({ gateway }) => gateway) ?? []);
}
