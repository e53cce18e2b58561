import type { Kind } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { removeFinalizer } from "./plan.ts";
import { defineReconciler, type Reconciler } from "./reconciler.ts";

export interface HeldKind {
  kind: Kind;
  finalizer: string;
}

export function hasFinalizer({ metadata }: KubeObject, finalizer: string): boolean {
  return metadata.finalizers?.includes(finalizer) ?? false;
}

/** Takes one finalizer off every object of a kind in the namespaces that `reaches` accepts. */
export function finalizerRemover({ kind, finalizer }: HeldKind, reaches: (namespace?: string) => boolean): Reconciler {
  return defineReconciler({
    name: `release-${kind.plural}`,
    scope: "cluster",
    watches: [{ kind, seeds: true }],
    edits: [{ kind }],
    observe: (reader) => reader.list(kind),
    plan: (objects) => ({
      writes: objects
        .filter((object) => hasFinalizer(object, finalizer) && reaches(object.metadata.namespace))
        .map((object) => removeFinalizer(object, finalizer)),
    }),
  });
}
