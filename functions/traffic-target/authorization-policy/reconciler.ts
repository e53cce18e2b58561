import { Namespace, Pod, ServiceAccount } from "../../../shared/cluster/core-kinds.ts";
import type { Reader } from "../../../shared/cluster/reader.ts";
import { AuthorizationPolicy, ownedAuthorizationPolicies } from "../../../shared/desired/authorization-policy.ts";
import { defineReconciler, type Scope } from "../../../shared/reconcile/reconciler.ts";
import { CLOSED_ACCOUNT_LABEL, hasDefaultDeny } from "../labels.ts";
import { targetInput } from "../smi/inputs.ts";
import { TrafficTarget } from "../smi/kinds.ts";
import { observeSmi, smiWatches } from "../smi/observe.ts";
import { observeAccounts, WORKLOAD_KINDS } from "./accounts.ts";
import { type Observed, type PolicySettings, planPolicies } from "./plan.ts";
import { readClosedCoverage, readSource, WHOLE_NAMESPACE } from "./policies.ts";

export function policyReconciler(settings: PolicySettings) {
  return defineReconciler<Observed>({
    name: "traffic-target",
    scope: "namespace",
    watches: [...smiWatches, { kind: Namespace, seeds: hasDefaultDeny }, { kind: Pod, matters: needsPodLabels }],
    reads: [ServiceAccount],
    readsOffline: WORKLOAD_KINDS,
    inputs: [
      { ...targetInput, mark: (target) => `TrafficTarget/${target.metadata.name}` },
      { kind: Namespace, mark: () => `closes/${WHOLE_NAMESPACE}` },
    ],
    owns: [ownedAuthorizationPolicies(readSource)],
    edits: [{ kind: Pod }],

    async observe(reader, context) {
      const { scope, existing } = context;
      // A list, unlike a get, tells the engine which Namespace events this pass has already seen.
      const [smi, [namespace]] = await Promise.all([
        observeSmi(reader, scope),
        reader.list(Namespace, { name: scope.namespace }),
      ]);
      const selectsByAccount = existing.some((policy) => readClosedCoverage(policy) !== WHOLE_NAMESPACE);
      if (smi.targets.length === 0 && !selectsByAccount) return { ...smi, namespace, pods: [], accounts: new Set() };
      const pods = await reader.list(Pod, scope);
      return { ...smi, namespace, pods, accounts: await observeAccounts(reader, pods, context) };
    },

    plan: (observed, context) => planPolicies(observed, context, settings),
  });
}

/** Pods need their label wherever a policy selects by it: beside a target, or beside an account that stays closed. */
async function needsPodLabels(reader: Reader, { namespace }: Scope): Promise<boolean> {
  if (await reader.exists(TrafficTarget, { namespace })) return true;
  return reader.exists(AuthorizationPolicy, { namespace, labelSelector: CLOSED_ACCOUNT_LABEL });
}
