/**
 * Orders the writes that lead from the stored policies to the wanted ones. Istio allows everything to a Pod that no
 * policy selects, so a policy leaves an account, by deletion or for another account, only once its successor is there.
 * A revocation never waits for that: until then the old policy stays, without its rules.
 */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { type Ensure, ensure, type Finding, type Remove, remove, type Write } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { acceptedForm } from "./accepted-form.ts";
import {
  type Coverage,
  closed,
  closingPolicy,
  hasRules,
  ownMetadata,
  PolicyIndex,
  readCoverage,
  WHOLE_NAMESPACE,
} from "./policies.ts";

export function handOver(wanted: readonly Ensure[], context: PlanContext, findings: Finding[]): Write[] {
  const { existing, refusalOf, scope } = context;
  const before = new PolicyIndex(existing);
  const after = new PolicyIndex(wanted.map(({ object }) => object));

  const accepted = wanted.map((write) =>
    acceptedForm(write, before.findCounterpart(write.object), refusalOf, findings),
  );
  const creations = accepted.filter(({ object }) => !before.findCounterpart(object));
  const updates = accepted.filter(({ object }) => before.findCounterpart(object));
  const successorFor = successors({
    namespace: scope.namespace ?? "",
    secure: new Set(existing.filter((policy) => after.agreesWith(policy)).map(readCoverage)),
    wanted: new Set(wanted.map(({ object }) => readCoverage(object))),
    creations,
  });

  // Successors wait for nothing themselves, so the order has no cycle.
  const awaited = new Set<Ensure>();
  function inTurn(write: Ensure | Remove, stored: KubeObject | undefined): Write {
    const successor = stored && successorFor(readCoverage(stored));
    if (!successor) return write;
    awaited.add(successor);
    return before.agreesWith(successor.object) ? { ...write, after: [successor] } : closeInstead(write, stored);
  }

  const changes = updates.map((write) => inTurn(write, before.findCounterpart(write.object)));
  const removals = existing
    .filter((policy) => !after.findCounterpart(policy))
    .map((policy) => inTurn(retire(policy), policy));
  // Whatever may revoke a grant goes ahead of a burst of new targets.
  return [...awaited, ...removals, ...changes, ...creations.filter((write) => !awaited.has(write))];
}

/** Istio enforces a policy for as long as a finalizer holds it, so such a one loses its rules first. */
function retire(policy: KubeObject): Ensure | Remove {
  const removal = remove(policy);
  return policy.metadata.finalizers?.length && hasRules(policy) ? closeInstead(removal, policy) : removal;
}

function closeInstead({ object, subject }: Ensure | Remove, stored: KubeObject): Ensure {
  return ensure(closed(stored, ownMetadata(object)), { subject });
}

interface Protection {
  namespace: string;
  /** What stored policies cover and will go on covering. */
  secure: ReadonlySet<Coverage | undefined>;
  wanted: ReadonlySet<Coverage | undefined>;
  creations: readonly Ensure[];
}

/** Finds the write that must come before a policy leaves these Pods, if any. */
function successors({ namespace, secure, wanted, creations }: Protection) {
  const writes = new Map(creations.map((write) => [readCoverage(write.object), write]));

  return (coverage: Coverage | undefined): Ensure | undefined => {
    if (coverage === undefined || secure.has(coverage) || secure.has(WHOLE_NAMESPACE)) return undefined;
    if (!wanted.has(coverage) && !wanted.has(WHOLE_NAMESPACE)) return undefined;
    const known = writes.get(WHOLE_NAMESPACE) ?? writes.get(coverage);
    if (known) return known;
    // The successor is itself moving, and may be waiting for this one, as when two targets swap accounts.
    const standIn = ensure(closingPolicy(namespace, coverage));
    writes.set(coverage, standIn);
    return standIn;
  };
}
