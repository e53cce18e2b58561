/** Kubernetes quantities, such as `250m`, `1Gi` and `1e3`. */
import { compare, multiply, parseDecimal, type Rational, ratio } from "./rational.ts";

export const SUFFIXES: ReadonlyMap<string, Rational> = new Map([
  ["", ratio(1n)],
  ...["m", "u", "n"].map((suffix, at) => [suffix, ratio(1n, 1000n ** BigInt(at + 1))] as const),
  ...["k", "M", "G", "T", "P", "E"].map((suffix, at) => [suffix, ratio(1000n ** BigInt(at + 1))] as const),
  ...["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].map((suffix, at) => [suffix, ratio(1024n ** BigInt(at + 1))] as const),
]);

export function parseQuantity(value: unknown): Rational | undefined {
  if (typeof value !== "string" && typeof value !== "number") return undefined;
  const [, number = "", suffix = ""] = /^(.*[\d.])([A-Za-z]{0,2})$/.exec(String(value)) ?? [];
  const amount = parseDecimal(number);
  const unit = SUFFIXES.get(suffix);
  return amount && unit && multiply(amount, unit);
}

/** Whether the value is a quantity that ends in a unit, as `2Gi` and `500m` do. */
export function hasUnit(value: unknown): boolean {
  return typeof value === "string" && /[A-Za-z]$/.test(value) && parseQuantity(value) !== undefined;
}

/** The API server rewrites quantities (`4096Gi` is stored as `4Ti`), so only their amounts can be compared. */
export function sameQuantity(a: unknown, b: unknown): boolean {
  const [first, second] = [parseQuantity(a), parseQuantity(b)];
  return first !== undefined && second !== undefined && compare(first, second) === 0;
}

export const isZeroQuantity = (value: unknown): boolean => sameQuantity(value, 0);

/** Writes an amount in whole millicores for `cpu`, and in whole bytes for any other resource. */
export function formatQuantity(resource: string, amount: Rational, round: (value: Rational) => bigint): string {
  if (resource !== "cpu") return String(round(amount));
  const millicores = round(multiply(amount, ratio(1000n)));
  return millicores % 1000n === 0n ? String(millicores / 1000n) : `${millicores}m`;
}
