/**
 * Orders the writes that lead from the stored policies to the wanted ones.
 *
 * Istio allows everything to a Pod that no ALLOW policy selects. So a target's policy leaves an account, by deletion or
 * for another account, only once a closing policy covers that account. A revocation never waits for that. When a target
 * moves from `api` to `cart` and `smi.closed-api` is missing, the passes are:
 *
 * 1. Create `smi.closed-api`, and take the rules out of the target's policy.
 * 2. Point the target's policy at `cart`, with its rules.
 */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { type Ensure, ensure, type Finding, type Remove, remove, type Write } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { acceptedForm } from "./accepted-form.ts";
import {
  closed,
  hasRules,
  ownMetadata,
  PolicyIndex,
  readClosedCoverage,
  readCoverage,
  WHOLE_NAMESPACE,
} from "./policies.ts";

export function handOver(wanted: readonly Ensure[], context: PlanContext, findings: Finding[]): Write[] {
  const { existing, refusalOf } = context;
  const before = new PolicyIndex(existing);
  const after = new PolicyIndex(wanted.map(({ object }) => object));
  const closingPolicies = new Map(wanted.map(({ object }) => [readClosedCoverage(object), object]));

  /** Whether the stored policy must stay where it is, because the closing policy that takes over is not in force yet. */
  function mustStay(stored: KubeObject): boolean {
    const coverage = readCoverage(stored);
    if (coverage === undefined || readClosedCoverage(stored) !== undefined || after.agreesWith(stored)) return false;
    const successor = closingPolicies.get(coverage) ?? closingPolicies.get(WHOLE_NAMESPACE);
    return successor !== undefined && !before.agreesWith(successor);
  }

  const updates: Write[] = [];
  const creations: Write[] = [];
  for (const write of wanted) {
    const stored = before.findCounterpart(write.object);
    const accepted = acceptedForm(write, stored, refusalOf, findings);
    if (stored) updates.push(mustStay(stored) ? closeInstead(accepted, stored) : accepted);
    else creations.push(accepted);
  }
  const removals = existing
    .filter((policy) => !after.findCounterpart(policy))
    .map((policy) => (mustStay(policy) ? closeInstead(remove(policy), policy) : retire(policy)));

  // The writes that may revoke a grant go ahead of a burst of new targets.
  return [...removals, ...updates, ...creations];
}

/** Istio enforces a policy for as long as a finalizer holds it, so such a policy loses its rules first. */
function retire(policy: KubeObject): Ensure | Remove {
  const removal = remove(policy);
  return policy.metadata.finalizers?.length && hasRules(policy) ? closeInstead(removal, policy) : removal;
}

function closeInstead({ object, subject }: Ensure | Remove, stored: KubeObject): Ensure {
  return ensure(closed(stored, ownMetadata(object)), { subject });
}

/**
 * The API server creates nothing in a terminating namespace, where Pods may still run for a long time. So each stored
 * policy stays on its Pods, under its name, with the rules that are still granted there:
 * https://kubernetes.io/docs/reference/access-authn-authz/admission-controllers/#namespacelifecycle
 */
export function updateInPlace(wanted: readonly Ensure[], context: PlanContext, findings: Finding[]): Write[] {
  const writeByPolicy = new Map(wanted.map((write) => [write.object, write]));
  const after = new PolicyIndex([...writeByPolicy.keys()]);
  return context.existing.map((stored) => {
    const counterpart = after.agreesWith(stored) ? after.findCounterpart(stored) : undefined;
    const write = counterpart && writeByPolicy.get(counterpart);
    if (!write) return ensure(closed(stored, ownMetadata(stored)));
    const object = { ...write.object, metadata: { ...write.object.metadata, name: stored.metadata.name } };
    return acceptedForm({ ...write, object }, stored, context.refusalOf, findings);
  });
}
