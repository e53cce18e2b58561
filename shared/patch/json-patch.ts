/** JSON Patch (RFC 6902) between two JSON values. */
import fastJsonPatch, { type Operation } from "fast-json-patch";
import { hasUnsafeInteger, isJsonObject, type JsonObject, member } from "./json.ts";

export type JsonPatch = Operation[];

/** The operations that turn `before` into `after`; none when they are equal. Lists are compared by position. */
export function jsonPatchBetween(before: JsonObject, after: JsonObject): JsonPatch {
  return fastJsonPatch.compare(before, after);
}

/**
 * The path of the first operation that could alter an integer above 2^53, which `JSON.parse` has rounded in `before`.
 * Such an integer that a patch leaves alone stays exact in the document that it is applied to.
 */
export function inexactPath(before: JsonObject, patch: JsonPatch): string | undefined {
  const checked = new Set<unknown>();
  for (const operation of patch) {
    if ("value" in operation && hasUnsafeInteger(operation.value)) return operation.path;
    const list = outermostList(before, operation.path);
    if (!list || checked.has(list)) continue;
    checked.add(list);
    // Two integers that were rounded to one value can change places without the diff noticing.
    const rounded = unsafeIntegersIn(list);
    if (new Set(rounded).size < rounded.length) return operation.path;
  }
  return undefined;
}

/** The first list that the path leads into. */
function outermostList(document: JsonObject, path: string): unknown[] | undefined {
  let value: unknown = document;
  for (const step of path.split("/").slice(1)) {
    if (Array.isArray(value)) return value;
    if (!isJsonObject(value)) break;
    value = member(value, fastJsonPatch.unescapePathComponent(step));
  }
  return undefined;
}

function unsafeIntegersIn(value: unknown): unknown[] {
  if (!hasUnsafeInteger(value)) return [];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(unsafeIntegersIn) : [value];
}
