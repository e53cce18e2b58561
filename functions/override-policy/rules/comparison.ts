/** How a condition compares two values. Nothing is coerced, and arithmetic is exact. */
import { equalJson, hasUnsafeInteger } from "../../../shared/patch/json.ts";
import { add, compare, divide, fromNumber, multiply, type Rational, subtract } from "../values/rational.ts";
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
    return right.some((item) => equalJson(item, left)) === (cond === "In");
  }
  if (typeof left === "number" && typeof right === "number") {
    const processed = process ? ARITHMETIC[process.operation](fromNumber(right), process.operand) : fromNumber(right);
    return ORDERINGS[cond](compare(fromNumber(left), processed));
  }
  if (process)
    throw new RuleError(`valueProcess needs two numbers, not ${describeType(left)} and ${describeType(right)}`);
  if (typeof left === "string" && typeof right === "string") {
    return ORDERINGS[cond](Buffer.compare(Buffer.from(left), Buffer.from(right)));
  }
  const equatable = typeof left === "boolean" ? typeof right === "boolean" : isFlatList(left) && isFlatList(right);
  if (equatable && (cond === "Equal" || cond === "NotEqual")) return equalJson(left, right) === (cond === "Equal");
  throw new RuleError(`${cond} cannot compare ${describeType(left)} with ${describeType(right)}`);
}

function isFlatList(value: unknown): boolean {
  return Array.isArray(value) && value.every((item) => typeof item !== "object");
}
