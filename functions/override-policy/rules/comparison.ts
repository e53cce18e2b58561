/** How a condition compares two values. Quantities compare by their amount, and arithmetic is exact. */
import { equalJson, hasUnsafeInteger } from "../../../shared/patch/json.ts";
import { hasUnit, parseQuantity, sameQuantity } from "../values/quantity.ts";
import { add, compare, divide, multiply, type Rational, subtract } from "../values/rational.ts";
import { describeType, RuleError } from "../values/rule-error.ts";

const ORDERINGS = {
  Equal: (order: number) => order === 0,
  NotEqual: (order: number) => order !== 0,
  Gt: (order: number) => order > 0,
  Gte: (order: number) => order >= 0,
  Lt: (order: number) => order < 0,
  Lte: (order: number) => order <= 0,
};
export type Comparison = keyof typeof ORDERINGS | "In" | "NotIn";

const ARITHMETIC = { "+": add, "-": subtract, "*": multiply, "/": divide };

export interface Process {
  operation: keyof typeof ARITHMETIC;
  operand: Rational;
}

/** Both values are present. `process` applies to the right one. */
export function holds(cond: Comparison, left: unknown, right: unknown, process?: Process): boolean {
  if (hasUnsafeInteger([left, right])) throw new RuleError("an integer above 2^53 cannot be compared exactly");
  if (cond === "In" || cond === "NotIn") {
    if (!Array.isArray(right))
      throw new RuleError(`${cond} needs a list, and valueRef leads to ${describeType(right)}`);
    const isEqual = (item: unknown) =>
      equalJson(item, left) || ([item, left].some(hasUnit) && sameQuantity(item, left));
    return right.some(isEqual) === (cond === "In");
  }
  const isEquality = cond === "Equal" || cond === "NotEqual";
  const anyUnit = hasUnit(left) || hasUnit(right);
  const [leftAmount, rightAmount] = [parseQuantity(left), parseQuantity(right)];
  // A cpu of "16" has no unit, and must not pass a cap of "4" either. Only equality takes such text as text, as in "1.10".
  const byAmount = anyUnit || !isEquality || process || (typeof left === "number" && typeof right === "number");
  if (leftAmount && rightAmount && byAmount) {
    const processed = process ? ARITHMETIC[process.operation](rightAmount, process.operand) : rightAmount;
    return ORDERINGS[cond](compare(leftAmount, processed));
  }
  if (process)
    throw new RuleError(
      `valueProcess needs two numbers or quantities, not ${describeType(left)} and ${describeType(right)}`,
    );
  if (anyUnit && !isEquality) throw new RuleError(`${cond} cannot compare a quantity with a value that is none`);
  if (typeof left === "string" && typeof right === "string") {
    return ORDERINGS[cond](Buffer.compare(Buffer.from(left), Buffer.from(right)));
  }
  const equatable = typeof left === "boolean" ? typeof right === "boolean" : isFlatList(left) && isFlatList(right);
  if (equatable && isEquality) return equalJson(left, right) === (cond === "Equal");
  throw new RuleError(`${cond} cannot compare ${describeType(left)} with ${describeType(right)}`);
}

function isFlatList(value: unknown): boolean {
  return Array.isArray(value) && value.every((item) => typeof item !== "object");
}
