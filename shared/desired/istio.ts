import type { Kind } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import type { Owned } from "../reconcile/reconciler.ts";

/** With it, Istio only logs the verdict. */
const DRY_RUN = "istio.io/dry-run";
/** It hides the object from every other revision of istiod. */
const REVISION = "istio.io/rev";

/** Ownership of an Istio kind, which also takes back the two marks that would switch an object off. */
export function ownedIstioKind(kind: Kind, sourceOf: Owned["sourceOf"]): Owned {
  return { kind, sourceOf, reserved: { annotations: [DRY_RUN], labels: [REVISION] } };
}

/** Until it is repaired, such an object protects nothing, whatever its `spec` says. */
export function isSwitchedOff({ metadata: { annotations = {}, labels = {} } }: KubeObject): boolean {
  return DRY_RUN in annotations || REVISION in labels;
}

/** What to write for a stored object to stay as it is, less the marks that switch it off. */
export function switchedOn({ apiVersion, kind, metadata, spec }: KubeObject): KubeObject {
  const { [REVISION]: _, ...labels } = metadata.labels ?? {};
  return { apiVersion, kind, metadata: { namespace: metadata.namespace, name: metadata.name, labels }, spec };
}
