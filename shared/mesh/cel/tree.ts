/**
 * CEL as a syntax tree, which is how Envoy takes the condition of an RBAC policy:
 * https://github.com/googleapis/googleapis/blob/master/google/api/expr/v1alpha1/syntax.proto
 */
import * as z from "zod";
import type { JsonObject } from "../../patch/json.ts";
import { type Expression, type Literal, list, literal, name, select } from "./expression.ts";

export function emitTree(expression: Expression): JsonObject {
  switch (expression.type) {
    case "literal":
      return { const_expr: emitConstant(expression.value) };
    case "name":
      return { ident_expr: { name: expression.name } };
    case "select":
      return { select_expr: { operand: emitTree(expression.operand), field: expression.field } };
    case "list":
      return { list_expr: { elements: expression.items.map(emitTree) } };
    case "call": {
      const target = expression.target && { target: emitTree(expression.target) };
      return { call_expr: { function: expression.function, ...target, args: expression.args.map(emitTree) } };
    }
  }
}

function emitConstant(value: Literal["value"]): JsonObject {
  if (typeof value === "string") return { string_value: value };
  if (typeof value === "boolean") return { bool_value: value };
  // Protobuf's JSON takes any number as text, which no API server rounds or respells.
  return typeof value === "bigint" ? { int64_value: String(value) } : { double_value: String(value) };
}

const constant = z.union([
  z.object({ string_value: z.string() }).transform((stored) => stored.string_value),
  z.object({ bool_value: z.boolean() }).transform((stored) => stored.bool_value),
  z.object({ int64_value: z.string().regex(/^-?\d+$/) }).transform((stored) => BigInt(stored.int64_value)),
  z.object({ double_value: z.coerce.number() }).transform((stored) => stored.double_value),
]);

const tree: z.ZodType<Expression> = z.lazy(() => forms);
const trees = z.array(tree).default([]);
const forms = z.union([
  z.object({ const_expr: constant }).transform((stored) => literal(stored.const_expr)),
  z.object({ ident_expr: z.object({ name: z.string() }) }).transform((stored) => name(stored.ident_expr.name)),
  z
    .object({ select_expr: z.strictObject({ operand: tree, field: z.string() }) })
    .transform(({ select_expr }) => select(select_expr.operand, select_expr.field)),
  z.object({ list_expr: z.object({ elements: trees }) }).transform((stored) => list(stored.list_expr.elements)),
  z
    .object({ call_expr: z.object({ function: z.string(), target: tree.optional(), args: trees }) })
    .transform(({ call_expr }) => ({ type: "call" as const, ...call_expr })),
]);

/** The inverse of `emitTree`. Returns `undefined` for a tree of any other form. */
export function readTree(stored: unknown): Expression | undefined {
  return tree.safeParse(stored).data;
}
