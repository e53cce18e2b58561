/** JSON Merge Patch (RFC 7386): maps merge, `null` removes, and anything else, lists included, replaces. */
import { equalJson, isJsonObject, type JsonObject, member } from "./json.ts";

export type MergePatch = JsonObject;

/** The patched document. It shares untouched parts with `document`, which is not changed. */
export function applyMergePatch<T extends JsonObject>(document: T, patch: MergePatch): T {
  const members = new Map(Object.entries(document));
  for (const [key, change] of Object.entries(patch)) {
    if (change === undefined) continue;
    const current = members.get(key);
    if (change === null) members.delete(key);
    else
      members.set(key, isJsonObject(change) ? applyMergePatch(isJsonObject(current) ? current : {}, change) : change);
  }
  return Object.fromEntries(members) as T;
}

/** The smallest patch that turns `before` into `after`; `{}` when they are equal. */
export function mergePatchBetween(before: JsonObject, after: JsonObject): MergePatch {
  const changes: [string, unknown][] = [];
  for (const key of new Set([...Object.keys(before), ...Object.keys(after)])) {
    const [from, to] = [member(before, key), member(after, key)];
    if (equalJson(from, to)) continue;
    changes.push([key, isJsonObject(from) && isJsonObject(to) ? mergePatchBetween(from, to) : (to ?? null)]);
  }
  return Object.fromEntries(changes);
}
