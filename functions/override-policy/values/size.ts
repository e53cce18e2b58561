import { RuleError } from "./rule-error.ts";

/** More than the API server stores, however the object's text is escaped. */
const MAX_OBJECT_BYTES = 8 * 1024 * 1024;

/** For steps that write more than their policy holds. Many of them in a row could otherwise fill our memory. */
export function withinSizeLimit<T>(object: T): T {
  if (JSON.stringify(object).length > MAX_OBJECT_BYTES) throw new RuleError("it makes the object larger than 8 MiB");
  return object;
}

export function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((child) => isDeeperThan(levels - 1, child));
}

/** The fields of every map within the value, and the items of every list. */
export function countParts(value: unknown): number {
  if (typeof value !== "object" || value === null) return 0;
  return Object.values(value).reduce<number>((sum, child) => sum + 1 + countParts(child), 0);
}
