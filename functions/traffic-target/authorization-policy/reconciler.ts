import { Namespace, Pod } from "../../../shared/cluster/core-kinds.ts";
import { ownedAuthorizationPolicies } from "../../../shared/desired/authorization-policy.ts";
import { defineReconciler } from "../../../shared/reconcile/reconciler.ts";
import { DEFAULT_DENY_LABEL } from "../labels.ts";
import { targetInput } from "../smi/inputs.ts";
import { TrafficTarget } from "../smi/kinds.ts";
import { observeSmi, smiWatches } from "../smi/observe.ts";
import { type Observed, type PolicySettings, planPolicies } from "./plan.ts";
import { readSource, WHOLE_NAMESPACE } from "./policies.ts";

export function policyReconciler(settings: PolicySettings) {
  return defineReconciler<Observed>({
    name: "traffic-target",
    scope: "namespace",
    watches: [
      ...smiWatches,
      { kind: Namespace, seeds: { labelSelector: `${DEFAULT_DENY_LABEL}=true` } },
      { kind: Pod, matters: (reader, scope) => reader.exists(TrafficTarget, scope) },
    ],
    inputs: [
      { ...targetInput, mark: (target) => `TrafficTarget/${target.metadata.name}` },
      { kind: Namespace, mark: () => `closes/${WHOLE_NAMESPACE}` },
    ],
    owns: [ownedAuthorizationPolicies(readSource)],
    edits: [{ kind: Pod }],

    async observe(reader, { scope }) {
      // A list, unlike a get, tells the engine which Namespace events this pass has already seen.
      const [smi, [namespace]] = await Promise.all([
        observeSmi(reader, scope),
        reader.list(Namespace, { name: scope.namespace }),
      ]);
      const pods = smi.targets.length > 0 ? await reader.list(Pod, scope) : [];
      return { ...smi, namespace, pods };
    },

    plan: (observed, context) => planPolicies(observed, context, settings),
  });
}
