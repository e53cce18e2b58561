/** Which AuthorizationPolicies and Pod labels a namespace should have. */
import { isTerminating, type KubeObject } from "../../../shared/cluster/object.ts";
import { accountLabel } from "../../../shared/desired/smi.ts";
import {
  type Edit,
  type Ensure,
  ensure,
  type Finding,
  invalid,
  type Plan,
  warning,
} from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { type Access, resolveAccesses } from "../access/access.ts";
import { DEFAULT_DENY_LABEL } from "../labels.ts";
import { labelFor, relabel } from "../pod-label/label.ts";
import type { SmiObjects } from "../smi/observe.ts";
import { handOver } from "./handover.ts";
import {
  closed,
  closingPolicy,
  metadataFor,
  PolicyIndex,
  readCoverage,
  targetPolicy,
  WHOLE_NAMESPACE,
} from "./policies.ts";
import { buildRules } from "./rules.ts";

export interface Observed extends SmiObjects {
  /** Files need not hold the Namespace. */
  namespace: KubeObject | undefined;
  pods: KubeObject[];
}

export interface PolicySettings {
  narrow: boolean;
  istioRootNamespace: string;
}

const IN_ROOT = "A policy in Istio's root namespace would apply to the whole mesh, so none is written.";

const DEFAULT_ALLOW =
  "Pods that no target selects accept all traffic, and so will this destination once its last target is deleted. " +
  `Label the namespace ${DEFAULT_DENY_LABEL}=true to close them.`;

export function planPolicies(observed: Observed, context: PlanContext, settings: PolicySettings): Plan {
  const { namespace, targets } = observed;
  const { existing, scope } = context;
  // Nothing can be created there, and whatever we would delete is about to go.
  if (namespace && isTerminating(namespace)) return { writes: [], keep: existing };

  const labels = relabel(observed.pods);
  const defaultDeny = namespace?.metadata.labels?.[DEFAULT_DENY_LABEL] === "true";
  if (scope.namespace === settings.istioRootNamespace) {
    const findings = targets.map((target) => invalid(target, "InvalidDestination", IN_ROOT));
    if (defaultDeny) findings.push(warning(namespace, "DefaultDenyIgnored", IN_ROOT));
    return { writes: labels, findings };
  }

  const findings: Finding[] = [];
  const accesses = resolveAccesses(observed, settings.narrow, findings);
  const wanted = buildPolicies(accesses, existing);
  if (defaultDeny || stillNeedsDefaultDeny(wanted, labels, existing)) {
    wanted.unshift(ensure(closingPolicy(scope.namespace ?? "", WHOLE_NAMESPACE), { subject: namespace }));
  }
  for (const { target, valid } of accesses) {
    if (valid && !defaultDeny) findings.push(warning(target, "DefaultAllow", DEFAULT_ALLOW));
  }
  return { writes: [...handOver(wanted, context, findings), ...labels], findings };
}

function buildPolicies(accesses: readonly Access[], existing: readonly KubeObject[]): Ensure[] {
  const index = new PolicyIndex(existing);
  const wanted: Ensure[] = [];
  const alsoClosed = new Map<string, Ensure>();

  for (const { target, valid, account, grant, warn } of accesses) {
    const options = { subject: target };
    const stored = valid ? undefined : index.findCounterpart({ metadata: metadataFor(target) });
    if (stored) {
      // Bad input never takes protection away, so the policy stays where it is, and a new destination gets its own.
      wanted.push(ensure(closed(stored, metadataFor(target)), options));
      const label = account && accountLabel(account);
      if (label && label !== readCoverage(stored)) {
        alsoClosed.set(label, ensure(closingPolicy(target.metadata.namespace ?? "", label), options));
      }
    } else if (account) {
      wanted.push(ensure(targetPolicy(target, account, grant ? buildRules(grant, warn) : []), options));
    }
  }
  return [...wanted, ...alsoClosed.values()];
}

/** Default deny outlasts its label until every Pod that a target protects is selected by a policy of its own. */
function stillNeedsDefaultDeny(wanted: readonly Ensure[], labels: readonly Edit[], existing: readonly KubeObject[]) {
  if (!existing.some((policy) => readCoverage(policy) === WHOLE_NAMESPACE)) return false;
  const stored = new PolicyIndex(existing);
  if (wanted.some(({ object }) => !stored.agreesWith(object))) return true;
  const accounts = new Set(wanted.map(({ object }) => readCoverage(object)));
  return labels.some(({ object }) => accounts.has(labelFor(object.spec)));
}
