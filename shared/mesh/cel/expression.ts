/**
 * CEL expressions as data. Operators are calls, under the names that CEL's own syntax tree gives them:
 * https://github.com/google/cel-spec/blob/master/doc/langdef.md#list-of-standard-definitions
 *
 * @example
 * // request.method == "GET"
 * call("_==_", select(name("request"), "method"), literal("GET"));
 */

export type Expression = Literal | Name | Select | List | Call;

/** A `bigint` is CEL's `int`, and a `number` is its `double`. */
export interface Literal {
  readonly type: "literal";
  readonly value: string | bigint | number | boolean;
}

export interface Name {
  readonly type: "name";
  readonly name: string;
}

export interface Select {
  readonly type: "select";
  readonly operand: Expression;
  readonly field: string;
}

export interface List {
  readonly type: "list";
  readonly items: readonly Expression[];
}

export interface Call {
  readonly type: "call";
  readonly function: string;
  /** The receiver of a method. */
  readonly target?: Expression;
  readonly args: readonly Expression[];
}

export const literal = (value: Literal["value"]): Literal => ({ type: "literal", value });

export const name = (text: string): Name => ({ type: "name", name: text });

export const select = (operand: Expression, field: string): Select => ({ type: "select", operand, field });

export const list = (items: readonly Expression[]): List => ({ type: "list", items });

export const call = (callee: string, ...args: Expression[]): Call => ({ type: "call", function: callee, args });

export function method(target: Expression, callee: string, ...args: Expression[]): Call {
  return { type: "call", function: callee, target, args };
}

export function isCall(expression: Expression | undefined, callee: string): expression is Call {
  return expression?.type === "call" && expression.function === callee;
}

export function isLiteral(expression: Expression | undefined, value: Literal["value"]): boolean {
  return expression?.type === "literal" && expression.value === value;
}

/** The value of a string literal. */
export function readText(expression: Expression | undefined): string | undefined {
  return expression?.type === "literal" && typeof expression.value === "string" ? expression.value : undefined;
}

export function negation(operand: Expression): Expression {
  if (operand.type === "literal" && typeof operand.value === "boolean") return literal(!operand.value);
  return call("!_", operand);
}

export const conjunction = (parts: readonly Expression[]) => join("_&&_", parts, false);

export const disjunction = (parts: readonly Expression[]) => join("_||_", parts, true);

/** The tree is balanced, since Envoy limits the depth of an expression. */
function join(operator: string, given: readonly Expression[], deciding: boolean): Expression {
  if (given.some((part) => isLiteral(part, deciding))) return literal(deciding);
  const parts = given.filter((part) => !isLiteral(part, !deciding));
  if (parts.length <= 1) return parts[0] ?? literal(!deciding);
  const half = Math.ceil(parts.length / 2);
  return call(operator, join(operator, parts.slice(0, half), deciding), join(operator, parts.slice(half), deciding));
}

export function listOperands(expression: Expression): readonly Expression[] {
  switch (expression.type) {
    case "select":
      return [expression.operand];
    case "list":
      return expression.items;
    case "call":
      return expression.target ? [expression.target, ...expression.args] : expression.args;
    default:
      return [];
  }
}

/** The names of `request.headers.host`, or `undefined` for anything but a name and its fields. */
export function readFieldPath(expression: Expression): string[] | undefined {
  if (expression.type === "name") return [expression.name];
  const start = expression.type === "select" ? readFieldPath(expression.operand) : undefined;
  return start && expression.type === "select" ? [...start, expression.field] : undefined;
}

/** It stops at the first limit that is passed, since an expression that shares its parts can be very large once written out. */
export function fitsWithin(expression: Expression, limits: { depth: number; nodes: number }): boolean {
  let nodes = 0;
  const fits = (node: Expression, depth: number): boolean =>
    ++nodes <= limits.nodes && depth <= limits.depth && listOperands(node).every((operand) => fits(operand, depth + 1));
  return fits(expression, 1);
}
