/** Quantities and factors, as templates and `origin` share them. */
import type { Checks } from "../policy/checks.ts";
import type { Resources } from "../policy/schema.ts";
import type { Subject } from "../policy/selector.ts";
import { type Path, setAt, valueAt } from "../values/path.ts";
import { parseQuantity, sameQuantity } from "../values/quantity.ts";
import { parseDecimal, type Rational } from "../values/rational.ts";
import { RuleError } from "../values/rule-error.ts";

export const SIDES = ["requests", "limits"] as const;

const MAX_AMOUNTS = 100;

export interface Amount {
  side: (typeof SIDES)[number];
  resource: string;
  quantity: string;
}

export function listAmounts(resources: Resources): Amount[] {
  return SIDES.flatMap((side) =>
    Object.entries(resources[side] ?? {}).map(([resource, value]) => ({ side, resource, quantity: String(value) })),
  );
}

export function checkAmounts(amounts: readonly Amount[], checks: Checks): void {
  if (amounts.length > MAX_AMOUNTS) checks.refuse(`may list at most ${MAX_AMOUNTS} requests and limits`);
  for (const { side, resource, quantity } of amounts) {
    const amount = parseQuantity(quantity);
    if (!amount || amount.numerator < 0n) checks.at(side, resource).refuse("expected a quantity such as 250m or 1Gi");
  }
}

export function compileFactor(text: string, checks: Checks): Rational | undefined {
  const factor = parseDecimal(text);
  return factor && factor.numerator > 0n ? factor : checks.refuse('expected a positive number such as "0.5"');
}

/** `path` ends in a side and a resource. */
export function quantityAt(object: Subject, path: Path): Rational | undefined {
  const value = valueAt(object, path);
  if (value === undefined) return undefined;
  const amount = parseQuantity(value);
  if (!amount) throw new RuleError(`the container's ${path.slice(-2).join(".")} is not a quantity`);
  return amount;
}

/** An equal amount keeps its spelling. Otherwise a stored object, whose spelling is the API server's, never settles. */
export function setQuantity(object: Subject, path: Path, quantity: string): Subject {
  return sameQuantity(valueAt(object, path), quantity) ? object : setAt(object, path, quantity);
}
