import { isJsonObject } from "../../patch/json.ts";

/** Returns what lies under any of these keys, at any depth. */
export function valuesAt(value: unknown, keys: readonly string[]): unknown[] {
  if (Array.isArray(value)) return value.flatMap((item) => valuesAt(item, keys));
  if (!isJsonObject(value)) return [];
  return Object.entries(value).flatMap(([key, part]) => (keys.includes(key) ? part : valuesAt(part, keys)));
}
