/** The one conditional API call that takes an object from what it is to what a write wants. */
import { isTerminating, type KubeObject } from "../cluster/object.ts";
import { equalJson, isJsonObject, member } from "../patch/json.ts";
import { applyMergePatch, type MergePatch, mergePatchBetween } from "../patch/merge-patch.ts";
import type { Edit, Finalizer } from "./plan.ts";
import type { Owned } from "./reconciler.ts";

export type Change =
  | { verb: "create"; object: KubeObject }
  | { verb: "update"; object: KubeObject }
  | { verb: "patch"; patch: MergePatch; subresource?: "status" }
  | { verb: "delete"; preconditions: { uid?: string; resourceVersion?: string } };

/**
 * Replaces the object whole, because a merge or a server-side apply would keep a rule that someone else has added:
 * https://kubernetes.io/docs/reference/using-api/server-side-apply/#field-management
 */
export function changeToEnsure(wanted: KubeObject, stored: KubeObject | undefined, owned: Owned): Change | undefined {
  if (!stored) return { verb: "create", object: wanted };
  const { labels, annotations, ownerReferences } = wanted.metadata;
  const object: KubeObject = {
    ...wanted,
    status: stored.status,
    metadata: {
      ...stored.metadata,
      labels: overlay(stored.metadata.labels, labels, owned.reserved?.labels),
      annotations: overlay(stored.metadata.annotations, annotations, owned.reserved?.annotations),
      ownerReferences: ownerReferences?.length ? ownerReferences : undefined,
    },
  };
  const normalize = owned.normalize ?? ((same) => same);
  // The cluster may serve the kind in another version than the one that we would write.
  const unchanged = equalJson(normalize({ ...object, apiVersion: stored.apiVersion }), normalize(stored));
  return unchanged ? undefined : { verb: "update", object };
}

export function changeToEdit({ patch, subresource }: Pick<Edit, "patch" | "subresource">, stored: KubeObject) {
  const difference = mergePatchBetween(stored, applyMergePatch(stored, patch));
  if (isVacuous(difference, patch)) return undefined;
  const metadata = { ...(difference.metadata as MergePatch), resourceVersion: stored.metadata.resourceVersion };
  return { verb: "patch", patch: { ...difference, metadata }, subresource } satisfies Change;
}

export function changeToFinalize({ finalizer, present }: Finalizer, stored: KubeObject): Change | undefined {
  const held = stored.metadata.finalizers ?? [];
  // The API server refuses a new finalizer on an object that is being deleted.
  if (held.includes(finalizer) === present || (present && isTerminating(stored))) return undefined;
  const finalizers = present ? [...held, finalizer] : held.filter((name) => name !== finalizer);
  return changeToEdit({ patch: { metadata: { finalizers: finalizers.length > 0 ? finalizers : null } } }, stored);
}

export function changeToRemove(stored: KubeObject | undefined): Change | undefined {
  if (!stored || isTerminating(stored)) return undefined;
  const { uid, resourceVersion } = stored.metadata;
  return { verb: "delete", preconditions: { uid, resourceVersion } };
}

/** Removing a key from a map that is absent leaves an empty map behind, which is no change that anyone asked for. */
function isVacuous(difference: MergePatch, patch: MergePatch): boolean {
  return Object.entries(difference).every(([key, change]) => {
    const asked = member(patch, key);
    return isJsonObject(change) && isJsonObject(asked) && Object.keys(asked).length > 0 && isVacuous(change, asked);
  });
}

function overlay(
  stored: Record<string, string> | undefined,
  wanted: Record<string, string> | undefined,
  reserved: readonly string[] = [],
): Record<string, string> | undefined {
  const others = Object.entries(stored ?? {}).filter(([key]) => !reserved.includes(key));
  const entries = [...others, ...Object.entries(wanted ?? {})];
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
