import type { Kind } from "../cluster/kind.ts";
import type { Owned } from "../reconcile/reconciler.ts";

/** Ownership of an Istio kind, which also takes back the two marks that would switch an object off. */
export function ownedIstioKind(kind: Kind, sourceOf: Owned["sourceOf"]): Owned {
  // `dry-run` only logs the verdict, and `rev` hides the object from every other revision of istiod.
  return { kind, sourceOf, forbidden: { annotations: ["istio.io/dry-run"], labels: ["istio.io/rev"] } };
}
