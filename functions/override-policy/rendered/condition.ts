/** The `condition` template as CUE. `valid: false` means that it holds, whatever its `affectMode`. */
import type { Lookup } from "../references/reference.ts";
import type { Comparison, Process } from "../rules/comparison.ts";
import { literal, number, program, referenced } from "./syntax.ts";

const OPERATORS = { Equal: "==", NotEqual: "!=", Gt: ">", Gte: ">=", Lt: "<", Lte: "<=" };

export type CompiledCondition =
  | { cond: "Exist" | "NotExist"; left: Lookup; right?: undefined }
  | { cond: Comparison; left: Lookup; right: Lookup | { constant: unknown }; process?: Process };

export function renderCondition(compiled: CompiledCondition, message: string): string {
  const left = `_left: ${referenced(compiled.left, "_d")}`;
  const verdict = (valid: string) => `validate: {\n\tvalid:  ${valid}\n\treason: ${literal(message)}\n}`;
  if (!compiled.right) return program([], left, verdict(`len(_left) ${compiled.cond === "Exist" ? "==" : ">"} 0`));

  const { cond, right, process } = compiled;
  const isMembership = cond === "In" || cond === "NotIn";
  const processed = process ? `((right & number) ${process.operation} ${number(process.operand)})` : "right";
  const hit = isMembership
    ? `${cond === "NotIn" ? "!" : ""}list.Contains(right, left)`
    : `left ${OPERATORS[cond]} ${processed}`;
  return program(
    isMembership ? ["list"] : [],
    left,
    `_right: ${"constant" in right ? literal([right.constant]) : referenced(right)}`,
    `_hits: [for left in _left for right in _right {${hit}}, false]`,
    verdict("!_hits[0]"),
  );
}
