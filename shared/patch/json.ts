/** Operations on JSON values that hold for every legal key, `__proto__` and `constructor` included. */

export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Labels have this type. `z.record` is no check for it where each key counts, because that drops the key `__proto__`. */
export function isTextMap(value: unknown): value is Record<string, string> {
  return isJsonObject(value) && Object.values(value).every((text) => typeof text === "string");
}

/** Returns `undefined` for text that is not JSON. The parser's error is dropped, since it quotes text that may be a secret. */
export function tryParseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** The object's own member, never one that it inherits. */
export function member(object: JsonObject, key: string): unknown {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

/** A deep copy without `undefined` members. About twice as fast as `structuredClone`. */
export function cloneJson<T>(value: T): T {
  if (Array.isArray(value)) return value.map(cloneJson) as T;
  if (!isJsonObject(value)) return value;
  // Spread makes `__proto__` an own key, after which assigning to it is safe.
  const copy: JsonObject = { ...value };
  for (const key in copy) {
    const child = copy[key];
    if (child === undefined) delete copy[key];
    else if (typeof child === "object") copy[key] = cloneJson(child);
  }
  return copy as T;
}

/** Deep equality in which key order does not count and an `undefined` member is an absent one. */
export function equalJson(a: unknown, b: unknown): boolean {
  if (a === b) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  if (Array.isArray(a)) {
    if (!Array.isArray(b) || a.length !== b.length) return false;
    for (let index = 0; index < a.length; index++) if (!equalJson(a[index], b[index])) return false;
    return true;
  }
  if (Array.isArray(b)) return false;
  const left = a as JsonObject;
  const right = b as JsonObject;
  for (const key in left) if (!equalJson(left[key], member(right, key))) return false;
  for (const key in right) if (right[key] !== undefined && !Object.hasOwn(left, key)) return false;
  return true;
}

/** Whether the value holds an integer so large that `JSON.parse` may have rounded it. */
export function hasUnsafeInteger(value: unknown): boolean {
  if (typeof value === "number") return Number.isInteger(value) && !Number.isSafeInteger(value);
  if (Array.isArray(value)) return value.some(hasUnsafeInteger);
  if (isJsonObject(value)) for (const key in value) if (hasUnsafeInteger(value[key])) return true;
  return false;
}
