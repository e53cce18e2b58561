/**
 * Against the YAML standard, kubectl lets a merge key override the keys above it: `{ x: 1, <<: { x: 2 } }` has the value
 * 2 for `x`. So the order of a mapping's entries counts, and a JavaScript object does not keep the order of repeated or
 * numeric keys. While a mapping is parsed, each key from its first `<<` on therefore gets a unique mark.
 */
import { isJsonObject, type JsonObject } from "../../patch/json.ts";

/** The mark is random, so that no file can forge it. */
const MARK = `${crypto.randomUUID()} `;
const MARKED_KEY = new RegExp(`^${MARK}\\d+(?: (.*))?$`, "s");

export function markMergeKey(offset: number): string {
  return MARK + offset;
}

export function markKeyAfterMerge(offset: number, key: string): string {
  return `${MARK}${offset} ${key}`;
}

/** Changes the mapping in place, since its anchor may refer to it. Returns false if a `<<` has something else than mappings. */
export function applyMergeKeys(mapping: JsonObject): boolean {
  for (const [marked, value] of Object.entries(mapping)) {
    const [isMarked, key] = MARKED_KEY.exec(marked) ?? [];
    if (!isMarked) continue;
    delete mapping[marked];
    // Of several merged mappings, the first wins.
    const sources = key === undefined ? [value].flat().reverse() : [{ [key]: value }];
    if (!sources.every(isJsonObject)) return false;
    // An assignment to `__proto__` would change the prototype.
    for (const source of sources) Object.defineProperties(mapping, Object.getOwnPropertyDescriptors(source));
  }
  return true;
}
