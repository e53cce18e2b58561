/** The `condition` template of a ClusterValidatePolicy. */
import type { Checks } from "../policy/checks.ts";
import type { Condition, Constant } from "../policy/schema.ts";
import type { Subject } from "../policy/selector.ts";
import { compileReference } from "../references/reference.ts";
import { type CompiledCondition, renderCondition } from "../rendered/condition.ts";
import { parseQuantity } from "../values/quantity.ts";
import { divide, parseDecimal, ratio } from "../values/rational.ts";
import { type Comparison, holds, type Process } from "./comparison.ts";
import { firstSetField } from "./constant.ts";
import type { PolicyScope, Rendered, RuleContext, Test } from "./context.ts";

const CONDS = ["Exist", "NotExist", "Equal", "NotEqual", "Gt", "Gte", "Lt", "Lte", "In", "NotIn"] as const;

export function compileCondition(condition: Condition, scope: PolicyScope, checks: Checks): Rendered<Test> | undefined {
  const { message = "" } = condition;
  const mode = checks.at("affectMode").oneOf(condition.affectMode || "reject", ["reject", "allow"]);
  const compiled = compileComparison(condition, scope, checks);
  if (!compiled || !mode) return undefined;
  return {
    run: async (object, context) =>
      (await hits(compiled, object, context)) === (mode === "reject") ? message : undefined,
    render: () => renderCondition(compiled, message),
  };
}

async function hits(compiled: CompiledCondition, object: Subject, context: RuleContext): Promise<boolean> {
  const left = await compiled.left.read(object, context);
  if (!compiled.right) return (left !== undefined) === (compiled.cond === "Exist");
  const right = "constant" in compiled.right ? compiled.right.constant : await compiled.right.read(object, context);
  return left !== undefined && right !== undefined && holds(compiled.cond, left, right, compiled.process);
}

function compileComparison(condition: Condition, scope: PolicyScope, checks: Checks): CompiledCondition | undefined {
  const { dataRef, value, valueRef, valueProcess } = condition;
  const cond = checks.at("cond").oneOf(condition.cond, CONDS);
  const left = dataRef
    ? compileReference(dataRef, scope, checks.at("dataRef"))
    : checks.at("dataRef").refuse("required");
  if (!cond) return undefined;
  if (cond === "Exist" || cond === "NotExist") return left && { cond, left };

  const right = valueRef
    ? compileReference(valueRef, scope, checks.at("valueRef"))
    : compileConstant(cond, value ?? {}, checks.at("value"));
  const process = valueProcess && compileProcess(valueProcess, checks.at("valueProcess"));
  const neverNumber = isMembership(cond) || (right && "constant" in right && !parseQuantity(right.constant));
  if (process && neverNumber) checks.at("valueProcess").refuse("applies only to a number or a quantity");
  return left && right && { cond, left, right, process };
}

const isMembership = (cond: Comparison) => cond === "In" || cond === "NotIn";

function compileConstant(cond: Comparison, value: Constant, checks: Checks): { constant: unknown } | undefined {
  const field = firstSetField(value);
  if (!field) return checks.refuse("required, unless there is a valueRef");
  const at = checks.at(field);
  const isList = field.endsWith("Slice");
  const isEquality = cond === "Equal" || cond === "NotEqual";
  const isOrdered = field === "string" || field === "integer" || field === "float";
  const fits = isMembership(cond) ? isList : isOrdered || (isEquality && field !== "stringMap");
  if (!fits) return at.refuse(`${cond} cannot compare with this type`);

  const number = (text = "") =>
    parseDecimal(text) && Number.isFinite(Number(text)) ? Number(text) : at.refuse('expected a number such as "1.5"');
  if (field === "float") return { constant: number(value.float) ?? 0 };
  if (field !== "floatSlice") return { constant: value[field] };
  // A float is written as text, so a list of them holds each in both forms.
  return { constant: value.floatSlice?.flatMap((text) => (isEquality ? [number(text)] : [text, number(text)])) };
}

function compileProcess(process: NonNullable<Condition["valueProcess"]>, checks: Checks): Process | undefined {
  const operation = checks.at("operation").oneOf(process.operation, ["+", "-", "*", "/"]);
  const at = checks.at("operationWith");
  const text = String(process.operationWith ?? "");
  const number = parseDecimal(text.replace(/%$/, ""));
  if (!number) return at.refuse('expected a number such as 2, "0.5" or "50%"');
  if (operation === "/" && number.numerator === 0n) return at.refuse("cannot divide by zero");
  return operation && { operation, operand: text.endsWith("%") ? divide(number, ratio(100n)) : number };
}
