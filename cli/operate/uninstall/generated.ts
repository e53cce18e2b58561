import type { KubeObject } from "../../../shared/cluster/object.ts";
import { defineReconciler, type Owned, type Reconciler } from "../../../shared/reconcile/reconciler.ts";
import { isManaged } from "../../../shared/runtime/settings.ts";
import type { Deployed } from "../installation.ts";

/**
 * Reconcilers that want nothing, so the engine prunes all that is ours. There is one for each owned kind, in the order
 * of the declaration, which lists what refers to an object before that object.
 */
export function generatedRemovers({ meshFunction, operations, runtime }: Deployed): Reconciler[] {
  const { homeOf = ({ metadata }: KubeObject) => metadata.namespace, withdrawal } = operations;
  const remover = (owned: Owned) =>
    defineReconciler({
      name: `remove-${owned.kind.plural}`,
      scope: "cluster",
      watches: [{ kind: owned.kind, seeds: owned.within ?? true }],
      owns: [owned],
      observe: async () => undefined,
      // Outside a trial, an object with our marks may be a Go operator's.
      plan: (_, { existing }) => ({
        writes: [],
        keep: owned.within?.namespace ? [] : existing.filter((object) => !isManaged(runtime.settings, homeOf(object))),
      }),
    });
  const owned = (meshFunction.reconcilers ?? []).flatMap(({ owns = [] }) => owns);
  return [...owned.map(remover), ...[withdrawal ?? []].flat()];
}
