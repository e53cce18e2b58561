/**
 * Evaluates the expressions that `lower.ts` gives, as Envoy does. The parser's own evaluator is not used, because it
 * has JavaScript's regexes, lacks `re.capture`, and refuses comparisons between types that Envoy makes.
 */
import { isJsonObject, member } from "../../patch/json.ts";
import { compileRe2 } from "../re2.ts";
import type { Call, Expression } from "./expression.ts";

/** The result of an expression that raises an error, as one does that reads a missing header. */
export const FAILS = Symbol("fails");

/** A type is represented by its name. */
export const TYPE_NAMES = ["double", "string"];

/** `variables` holds the roots. A map is a plain object, an `int` a `bigint`, and a timestamp a `Date`. */
export function evaluateCel(expression: Expression, variables: Readonly<Record<string, unknown>>): unknown {
  const evaluate = (operand: Expression) => evaluateCel(operand, variables);
  switch (expression.type) {
    case "literal":
      return expression.value;
    case "name":
      return TYPE_NAMES.includes(expression.name) ? expression.name : readItem(variables, expression.name);
    case "select":
      return readItem(evaluate(expression.operand), expression.field);
    case "list":
      return expression.items.map(evaluate);
    case "call":
      return evaluateCall(expression, evaluate);
  }
}

function evaluateCall({ function: callee, target, args }: Call, evaluate: (operand: Expression) => unknown): unknown {
  // The target of `re.capture` is a namespace.
  const operands = (target && callee !== "capture" ? [target, ...args] : args).map(evaluate);
  const [first, second, third] = operands;
  if (callee === "_?_:_") return typeof first === "boolean" ? (first ? second : third) : FAILS;
  if (callee === "_&&_" || callee === "_||_") {
    // One side can decide although the other fails, whichever comes first.
    const deciding = callee === "_||_";
    if (operands.includes(deciding)) return deciding;
    return operands.every((operand) => operand === !deciding) ? !deciding : FAILS;
  }
  if (operands.includes(FAILS) || !Object.hasOwn(FUNCTIONS, callee)) return FAILS;
  return FUNCTIONS[callee]?.(first, second) ?? FAILS;
}

/** Each returns `undefined` for operands that it is not defined for. */
type Implementation = (first: unknown, second: unknown) => unknown;

const onTexts =
  (apply: (text: string, other: string) => unknown): Implementation =>
  (first, second) =>
    typeof first === "string" && typeof second === "string" ? apply(first, second) : undefined;

const ordering =
  (accepts: (order: number) => boolean): Implementation =>
  (first, second) => {
    const order = compare(first, second);
    return order === undefined ? undefined : accepts(order);
  };

const FUNCTIONS: Readonly<Record<string, Implementation>> = {
  "!_": (value) => (typeof value === "boolean" ? !value : undefined),
  "_==_": areEqual,
  "_<_": ordering((order) => order < 0),
  "_<=_": ordering((order) => order <= 0),
  "_>_": ordering((order) => order > 0),
  "_>=_": ordering((order) => order >= 0),
  "_[_]": readItem,
  "@in": (item, container) => {
    if (Array.isArray(container)) return container.some((each) => areEqual(each, item));
    return isMap(container) ? readItem(container, item) !== FAILS : undefined;
  },
  startsWith: onTexts((text, part) => text.startsWith(part)),
  endsWith: onTexts((text, part) => text.endsWith(part)),
  contains: onTexts((text, part) => text.includes(part)),
  matches: onTexts((text, regex) => compileRe2(regex)?.test(text)),
  capture: onTexts((text, regex) => {
    const matcher = compileRe2(regex)?.matcher(text);
    return matcher?.matches() ? matcher.group(1) : undefined;
  }),
  size: (value) => {
    const items = typeof value === "string" ? [...value] : isMap(value) ? Object.keys(value) : value;
    return Array.isArray(items) ? BigInt(items.length) : undefined;
  },
  int: toInteger,
  type: (value) => (typeof value === "number" ? "double" : typeof value),
  timestamp: (text) => new Date(String(text)),
  getHours: (time, zone = "UTC") => (time instanceof Date ? readHour(time, String(zone)) : undefined),
};

function isMap(value: unknown): value is Record<string, unknown> {
  return isJsonObject(value) && !(value instanceof Date);
}

function readItem(container: unknown, key: unknown): unknown {
  const isIndex = Array.isArray(container) && typeof key === "bigint";
  const item = isIndex
    ? container[Number(key)]
    : isMap(container) && typeof key === "string"
      ? member(container, key)
      : undefined;
  return item === undefined ? FAILS : item;
}

function areEqual(first: unknown, second: unknown): boolean {
  if (Array.isArray(first) && Array.isArray(second)) {
    return first.length === second.length && first.every((item, index) => areEqual(item, second[index]));
  }
  if (isMap(first) && isMap(second)) {
    const keys = Object.keys(first);
    return (
      keys.length === Object.keys(second).length && keys.every((key) => areEqual(first[key], readItem(second, key)))
    );
  }
  return first === second || compare(first, second) === 0;
}

/** Returns `undefined` for values that have no order. Integers and doubles share one. */
function compare(first: unknown, second: unknown): number | undefined {
  const isNumber = (value: unknown) => typeof value === "bigint" || typeof value === "number";
  if (typeof first === "string" && typeof second === "string")
    return Buffer.compare(Buffer.from(first), Buffer.from(second));
  const areAlike =
    (isNumber(first) && isNumber(second)) ||
    (first instanceof Date && second instanceof Date) ||
    (typeof first === "boolean" && typeof second === "boolean");
  return areAlike ? Number(first) - Number(second) : undefined;
}

function toInteger(value: unknown): bigint | undefined {
  if (typeof value === "bigint") return value;
  if (typeof value === "boolean") return BigInt(value);
  const isConvertible = typeof value === "number" || (typeof value === "string" && /^\s*[+-]?\d+\s*$/.test(value));
  if (!isConvertible) return undefined;
  const integer = BigInt(typeof value === "number" ? Math.trunc(value) : value);
  return BigInt.asIntN(64, integer) === integer ? integer : undefined;
}

function readHour(time: Date, timeZone: string): bigint | undefined {
  try {
    return BigInt(new Intl.DateTimeFormat("en", { timeZone, hour: "numeric", hourCycle: "h23" }).format(time));
  } catch {
    // The time zone does not exist.
    return undefined;
  }
}
