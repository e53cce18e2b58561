/** What differs between two states of a cluster. */
import { CustomResourceDefinition, Namespace } from "../cluster/core-kinds.ts";
import { isKind } from "../cluster/kind.ts";
import { compareText, type KubeObject, objectKey } from "../cluster/object.ts";
import { equalJson } from "../patch/json.ts";

export type ObjectChange =
  { action: "created" | "deleted"; object: KubeObject } | { action: "changed"; object: KubeObject; before: KubeObject };

export function changesBetween(before: readonly KubeObject[], after: readonly KubeObject[]): ObjectChange[] {
  const left = new Map(before.map((object) => [objectKey(object), object]));
  const changes: ObjectChange[] = [];
  for (const object of after) {
    const key = objectKey(object);
    const earlier = left.get(key);
    left.delete(key);
    if (!earlier) changes.push({ action: "created", object });
    else if (!equalJson(earlier, object)) changes.push({ action: "changed", object, before: earlier });
  }
  for (const object of left.values()) changes.push({ action: "deleted", object });
  return changes.sort((a, b) => inApplyOrder(a.object, b.object));
}

/** The objects that exist after the changes. */
export function listResults(changes: readonly ObjectChange[]): KubeObject[] {
  return changes.filter(({ action }) => action !== "deleted").map(({ object }) => object);
}

/** Namespaces and CRDs come before what needs them, and the rest by namespace, kind and name. */
export function inApplyOrder(a: KubeObject, b: KubeObject): number {
  const rank = (object: KubeObject) => (isKind(object, Namespace) || isKind(object, CustomResourceDefinition) ? 0 : 1);
  return (
    rank(a) - rank(b) ||
    compareText(a.metadata.namespace ?? "", b.metadata.namespace ?? "") ||
    compareText(a.kind, b.kind) ||
    compareText(a.metadata.name, b.metadata.name) ||
    compareText(a.apiVersion, b.apiVersion)
  );
}
