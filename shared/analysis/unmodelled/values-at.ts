import { isJsonObject } from "../../patch/json.ts";

/** Returns what lies under any of these keys, at any depth. */
export function valuesAt(value: unknown, keys: readonly string[]): unknown[] {
  const found: unknown[] = [];
  const visit = (part: unknown): void => {
    if (Array.isArray(part)) part.forEach(visit);
    if (!isJsonObject(part)) return;
    for (const key in part) {
      if (keys.includes(key)) found.push(part[key]);
      else visit(part[key]);
    }
  };
  visit(value);
  return found.flat();
}
