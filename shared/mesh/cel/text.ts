/** CEL as text, which is how users write it and how Envoy takes the expression of a rate-limit descriptor. */
import { type ASTNode, Environment, ParseError } from "@marcbachmann/cel-js";
import { once } from "../../runtime/collections.ts";
import type { Parsed } from "../../runtime/parse.ts";
import { type Call, call, type Expression, list, literal, method, name, select } from "./expression.ts";

const environment = once(
  () => new Environment({ unlistedVariablesAreDyn: true, enableOptionalTypes: true, limits: { maxAstNodes: 5000 } }),
);

/** Macros such as `exists` stay calls. Syntax that an `Expression` has no form for becomes a call that nothing defines. */
export function parseCel(text: string): Parsed<Expression> {
  try {
    return { ok: true, value: convert(environment().parse(text).ast) };
  } catch (error) {
    if (error instanceof RangeError) return { ok: false, problem: "it is nested too deeply" };
    if (!(error instanceof ParseError)) throw error;
    const place = error.range ? ` at character ${error.range.start + 1}` : "";
    return { ok: false, problem: `${error.summary}${place}` };
  }
}

function convert(node: ASTNode): Expression {
  switch (node.op) {
    case "value":
      return typeof node.args === "object" ? call("a null, bytes or unsigned literal") : literal(node.args);
    case "id":
      return name(node.args);
    case ".":
      return select(convert(node.args[0]), node.args[1]);
    case ".?":
      return call("_[?_]", convert(node.args[0]), literal(node.args[1]));
    case "[]":
      return call("_[_]", ...node.args.map(convert));
    case "[?]":
      return call("_[?_]", ...node.args.map(convert));
    case "call":
      return call(node.args[0], ...node.args[1].map(convert));
    case "rcall":
      return method(convert(node.args[1]), node.args[0], ...node.args[2].map(convert));
    case "list":
      return list(node.args.map(convert));
    case "map":
      return call("a map literal", ...node.args.flat().map(convert));
    case "?:":
      return call("_?_:_", ...node.args.map(convert));
    case "!_":
      return call("!_", convert(node.args));
    case "-_":
      return negate(convert(node.args));
    case "in":
      return call("@in", ...node.args.map(convert));
    default:
      return call(`_${node.op}_`, ...node.args.map(convert));
  }
}

function negate(operand: Expression): Expression {
  const value = operand.type === "literal" ? operand.value : undefined;
  return typeof value === "bigint" || typeof value === "number" ? literal(-value) : call("-_", operand);
}

/** An operator inside another is always in parentheses, so no rule of precedence is relied on. */
export function printCel(expression: Expression): string {
  switch (expression.type) {
    case "literal": {
      const { value } = expression;
      if (typeof value === "string") return quoteCel(value);
      return typeof value === "number" && /^-?\d+$/.test(String(value)) ? `${value}.0` : String(value);
    }
    case "name":
      return expression.name;
    case "select":
      return `${printOperand(expression.operand)}.${expression.field}`;
    case "list":
      return `[${expression.items.map(printCel).join(", ")}]`;
    case "call":
      return printCall(expression);
  }
}

const INFIX = /^(?:_(\W+)_|@(in))$/;

function printCall({ function: callee, target, args }: Call): string {
  const isOperator = !/^[a-z]/i.test(callee);
  if (!isOperator) return `${target ? `${printOperand(target)}.` : ""}${callee}(${args.map(printCel).join(", ")})`;
  const [first, second, third] = args.map(printOperand);
  if (callee === "_?_:_") return `${first} ? ${second} : ${third}`;
  if (callee === "_[_]") return `${first}[${second}]`;
  if (callee === "_[?_]") return `${first}[?${second}]`;
  const [, symbol, word] = INFIX.exec(callee) ?? [];
  return second === undefined ? `${callee[0]}${first}` : `${first} ${symbol ?? word} ${second}`;
}

function printOperand(expression: Expression): string {
  const bindsLoosely = expression.type === "call" && !/^(?:[a-z]|_\[)/i.test(expression.function);
  return bindsLoosely ? `(${printCel(expression)})` : printCel(expression);
}

/**
 * The text as a CEL string. JSON's escapes are all valid in CEL. The characters that JSON leaves raw but YAML forbids
 * or reads as line breaks are escaped too, since Limitador gets its limits as one YAML file.
 */
export function quoteCel(text: string): string {
  return JSON.stringify(text).replace(
    /[\p{Control}\u2028\u2029\ufeff\ufffe\uffff]/gu,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
