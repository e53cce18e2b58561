/** The `condition` template of a ClusterValidatePolicy. */
import type { Checks } from "../policy/checks.ts";
import type { Condition, Constant } from "../policy/schema.ts";
import type { Subject } from "../policy/selector.ts";
import { compileReference } from "../references/reference.ts";
import { type Question, renderCondition } from "../rendered/condition.ts";
import { divide, parseDecimal, ratio } from "../values/rational.ts";
import { type Comparison, holds, type Process } from "./comparison.ts";
import { fieldOf } from "./constant.ts";
import type { Reach, Rendered, Scene, Test } from "./scene.ts";

const CONDS = ["Exist", "NotExist", "Equal", "NotEqual", "Gt", "Gte", "Lt", "Lte", "In", "NotIn"] as const;

export function compileCondition(condition: Condition, reach: Reach, checks: Checks): Rendered<Test> | undefined {
  const { message = "" } = condition;
  const mode = checks.at("affectMode").oneOf(condition.affectMode || "reject", ["reject", "allow"]);
  const question = compileQuestion(condition, reach, checks);
  if (!question || !mode) return undefined;
  return {
    run: async (object, scene) => ((await hits(question, object, scene)) === (mode === "reject") ? message : undefined),
    render: () => renderCondition(question, message),
  };
}

async function hits(question: Question, object: Subject, scene: Scene): Promise<boolean> {
  const left = await question.left.read(object, scene);
  if (!question.right) return (left !== undefined) === (question.cond === "Exist");
  const right = "constant" in question.right ? question.right.constant : await question.right.read(object, scene);
  return left !== undefined && right !== undefined && holds(question.cond, left, right, question.process);
}

function compileQuestion(condition: Condition, reach: Reach, checks: Checks): Question | undefined {
  const { dataRef, value, valueRef, valueProcess } = condition;
  const cond = checks.at("cond").oneOf(condition.cond, CONDS);
  const left = dataRef
    ? compileReference(dataRef, reach, checks.at("dataRef"))
    : checks.at("dataRef").refuse("required");
  if (!cond) return undefined;
  if (cond === "Exist" || cond === "NotExist") return left && { cond, left };

  const right = valueRef
    ? compileReference(valueRef, reach, checks.at("valueRef"))
    : compileConstant(cond, value ?? {}, checks.at("value"));
  const process = valueProcess && compileProcess(valueProcess, checks.at("valueProcess"));
  const neverNumber = isMembership(cond) || (right && "constant" in right && typeof right.constant !== "number");
  if (process && neverNumber) checks.at("valueProcess").refuse("applies only to a number");
  return left && right && { cond, left, right, process };
}

const isMembership = (cond: Comparison) => cond === "In" || cond === "NotIn";

function compileConstant(cond: Comparison, value: Constant, checks: Checks): { constant: unknown } | undefined {
  const field = fieldOf(value);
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
