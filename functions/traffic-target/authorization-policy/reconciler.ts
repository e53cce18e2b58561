import { Namespace, Pod, ServiceAccount } from "../../../shared/cluster/core-kinds.ts";
import { ownedAuthorizationPolicies } from "../../../shared/desired/authorization-policy.ts";
import { defineReconciler } from "../../../shared/reconcile/reconciler.ts";
import { ACCOUNTS_ANNOTATION, hasDefaultDeny } from "../labels.ts";
import { targetInput } from "../smi/inputs.ts";
import { observeSmi, smiWatches } from "../smi/observe.ts";
import { observeAccounts, WORKLOAD_KINDS } from "./accounts.ts";
import { isAboutOthersPolicy, isIrrelevantPodEvent, needsPodLabels, trimOthersPolicy, trimPod } from "./filters.ts";
import { narrowToPod, narrowToTarget } from "./narrow.ts";
import { type Observed, type PolicySettings, planPolicies } from "./plan.ts";
import { readClosedCoverage, readRecordedAccounts, readSource, WHOLE_NAMESPACE } from "./policies.ts";

export function policyReconciler(settings: PolicySettings) {
  const policies = ownedAuthorizationPolicies(readSource);
  const reserved = {
    ...policies.reserved,
    annotations: [...(policies.reserved?.annotations ?? []), ACCOUNTS_ANNOTATION],
  };
  return defineReconciler<Observed>({
    name: "traffic-target",
    scope: "namespace",
    watches: [
      ...smiWatches,
      { kind: Namespace, seeds: hasDefaultDeny },
      { kind: Pod, ignores: isIrrelevantPodEvent, matters: needsPodLabels, trim: trimPod },
    ],
    reads: [ServiceAccount],
    readsOffline: WORKLOAD_KINDS,
    inputs: [
      { ...targetInput, mark: (target) => `TrafficTarget/${target.metadata.name}` },
      { kind: Namespace, mark: () => `closes/${WHOLE_NAMESPACE}` },
    ],
    owns: [{ ...policies, reserved, ignores: isAboutOthersPolicy, trim: trimOthersPolicy }],
    edits: [{ kind: Pod }],

    async observe(reader, context) {
      const { scope, existing } = context;
      const [smi, namespace] = await Promise.all([
        observeSmi(reader, scope),
        reader.get(Namespace, { name: scope.namespace ?? "" }),
      ]);
      const selectsByAccount = existing.some(
        (policy) => readClosedCoverage(policy) !== WHOLE_NAMESPACE || readRecordedAccounts(policy).length > 0,
      );
      if (smi.targets.length === 0 && !selectsByAccount) return { ...smi, namespace, pods: [], accounts: new Set() };
      const pods = await reader.list(Pod, scope);
      return { ...smi, namespace, pods, accounts: await observeAccounts(reader, pods, context) };
    },

    plan: (observed, context) => planPolicies(observed, context, settings),
    narrow: [narrowToTarget(settings), narrowToPod],
  });
}
