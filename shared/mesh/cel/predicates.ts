/**
 * A CEL condition as predicates, for `explain` and the solver. It needs two, since it may also fail:
 *
 *     request.headers["x-plan"] == "free"     isTrue    the header is `free`
 *                                             isFalse   the header is there, and is not `free`
 */

import { unique } from "../../runtime/collections.ts";
import { escapeRegex } from "../../runtime/regex.ts";
import { type Field, headerField } from "../predicate/fields.ts";
import { exact, exactPath, prefix, suffix } from "../predicate/patterns.ts";
import { all, any, match, not, type Predicate, present, unknownCondition } from "../predicate/predicate.ts";
import { listAttributes } from "./compile.ts";
import { evaluateCel, TYPE_NAMES } from "./evaluate.ts";
import { type Call, type Expression, isCall, listOperands, readFieldPath, readText } from "./expression.ts";
import { printCel } from "./text.ts";

export interface Condition {
  isTrue: Predicate;
  isFalse: Predicate;
}

/** The field of a request that each attribute under `request` stands for. */
export type AttributeFields = ReadonlyMap<string, Field>;

export const ENVOY_FIELDS: AttributeFields = new Map([
  ["path", "path and query"],
  ["url_path", "path"],
  ["query", "whole query"],
  ["host", "host"],
  ["method", "method"],
]);

/** Envoy sets these itself, so what the caller sent does not tell their values. */
const SET_BY_ENVOY = /^(?:x-envoy-|x-forwarded-|x-request-id$|:scheme$)/;

/** One attribute of the request, with the variables in which it has a value or is missing. */
interface Attribute {
  field: Field;
  bind(value: string | undefined): Record<string, unknown>;
}

export function readCondition(expression: Expression, fields: AttributeFields = ENVOY_FIELDS): Condition {
  if (expression.type !== "call") return readTest(expression, fields);
  const lifted = liftChoice(expression);
  if (lifted) return readCondition(lifted, fields);
  if (!["!_", "_&&_", "_||_", "_?_:_"].includes(expression.function)) return readTest(expression, fields);

  const operands = expression.args.map((operand) => readCondition(operand, fields));
  const trues = operands.map(({ isTrue }) => isTrue);
  const falses = operands.map(({ isFalse }) => isFalse);
  if (expression.function === "!_") return { isTrue: all(falses), isFalse: all(trues) };
  if (expression.function === "_&&_") return { isTrue: all(trues), isFalse: any(falses) };
  if (expression.function === "_||_") return { isTrue: any(trues), isFalse: all(falses) };
  const choose = ([, one = false, other = false]: readonly Predicate[]) =>
    any([all([trues[0] ?? false, one]), all([falses[0] ?? false, other])]);
  return { isTrue: choose(trues), isFalse: choose(falses) };
}

/** `(c ? a : b) == x` becomes `c ? a == x : b == x`, in which each test reads one attribute. */
function liftChoice(test: Call): Expression | undefined {
  if (["!_", "_&&_", "_||_", "_?_:_"].includes(test.function)) return undefined;
  const choice = listOperands(test).find((operand) => isCall(operand, "_?_:_"));
  const [condition, ...branches] = choice?.args ?? [];
  if (!choice || !condition) return undefined;
  const replaceBy = (branch: Expression): Call => ({
    ...test,
    target: test.target === choice ? branch : test.target,
    args: test.args.map((argument) => (argument === choice ? branch : argument)),
  });
  return { ...choice, args: [condition, ...branches.map(replaceBy)] };
}

function readTest(test: Expression, fields: AttributeFields): Condition {
  const attributes = findAttributes(test, fields);
  const [attribute] = attributes ?? [];
  if (!attributes || attributes.some(({ field }) => field !== attribute?.field)) {
    const text = printCel(test);
    const describe = (outcome: string) =>
      unknownCondition(`it depends on ${describeAttributes(test)}`, `${outcome} ${text}`);
    return { isTrue: describe("true"), isFalse: describe("false") };
  }
  if (!attribute) return { isTrue: evaluateCel(test, {}) === true, isFalse: evaluateCel(test, {}) === false };

  const { field } = attribute;
  const isPresent = !field.startsWith("header ") || present(field);
  const pattern = test.type === "call" ? readPatternTest(test, field, fields) : undefined;
  const evaluate = (value?: string) => {
    const variables = attributes.map((each) => each.bind(value));
    const headers = Object.assign({}, ...variables.map((each) => each.headers));
    return evaluateCel(test, { request: Object.assign({}, ...variables, { headers }) });
  };
  const gives = (outcome: boolean): Predicate => {
    const id = `${printCel(test)} is ${outcome}`;
    const withValue: Predicate =
      pattern === undefined
        ? { type: "check", field, id, passes: (value) => evaluate(value) === outcome }
        : outcome
          ? pattern
          : all([isPresent, not(pattern)]);
    return any([withValue, evaluate() === outcome && not(isPresent)]);
  };
  return { isTrue: gives(true), isFalse: gives(false) };
}

/** What a test reads, as a policy's author would name it. */
function describeAttributes(test: Expression): string {
  const names = listAttributes(test).flatMap((path) =>
    path[0] === "re" ? [] : path[0] === "metadata" ? "auth" : path.join("."),
  );
  return unique(names).join(" and ");
}

/** The attribute that this very node reads, or whose presence it tests. */
function readAttribute(node: Expression, fields: AttributeFields): Attribute | undefined {
  const [root, name = "", more] = readFieldPath(node) ?? [];
  const field = root === "request" && !more ? fields.get(name) : undefined;
  if (field) return { field, bind: (value) => ({ [name]: value }) };

  if (node.type !== "call") return undefined;
  const operands = node.function === "_[_]" ? node.args : node.function === "@in" ? node.args.toReversed() : [];
  const [container, key] = operands;
  const header = container && readFieldPath(container)?.join(".") === "request.headers" ? readText(key) : undefined;
  if (header === undefined || SET_BY_ENVOY.test(header)) return undefined;
  return { field: headerField(header), bind: (value) => ({ headers: { [header]: value } }) };
}

/** Returns `undefined` if the expression reads anything that a request's fields do not tell. */
function findAttributes(node: Expression, fields: AttributeFields): Attribute[] | undefined {
  const own = readAttribute(node, fields);
  if (own) return [own];
  if (node.type === "name") return ["re", ...TYPE_NAMES].includes(node.name) ? [] : undefined;
  const found = listOperands(node).map((operand) => findAttributes(operand, fields));
  return found.every((each) => each !== undefined) ? found.flat() : undefined;
}

/** The tests that the solver can search, for a request that has the field. */
function readPatternTest(test: Call, field: Field, fields: AttributeFields): Predicate | undefined {
  const isSubject = (node: Expression | undefined) => node && !isCall(node, "@in") && readAttribute(node, fields);
  const [first, second] = listOperands(test);
  if (test.function === "@in") {
    if (readAttribute(test, fields)) return !field.startsWith("header ") || present(field);
    const texts = isSubject(first) && second?.type === "list" ? second.items.map(readText) : [undefined];
    return texts.every((text) => text !== undefined) ? any(texts.map((text) => equals(field, text))) : undefined;
  }
  const isReversed = test.function === "_==_" && isSubject(second);
  const text = isReversed ? readText(first) : isSubject(first) ? readText(second) : undefined;
  if (text === undefined) return undefined;
  switch (test.function) {
    case "_==_":
      return equals(field, text);
    case "startsWith":
      return match(field, prefix(text));
    case "endsWith":
      return match(field, suffix(text));
    case "contains":
      return match(field, { regex: escapeRegex(text), name: `*${text}*` });
    case "matches":
      return match(field, { regex: text, name: `~${text}` });
    default:
      return undefined;
  }
}

/** The solver varies the path and not the query, so the usual `request.path == "/health"` is split in two. */
function equals(field: Field, text: string): Predicate {
  if (field !== "path and query" || text.includes("?"))
    return match(field, field.endsWith("path") ? exactPath(text) : exact(text));
  return all([match("path", exactPath(text)), not(match(field, { regex: "\\?" }))]);
}
