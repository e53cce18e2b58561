/** The `condition` template as CUE. `valid: false` means that it holds, whatever its `affectMode`. */
import type { Lookup } from "../references/reference.ts";
import type { Comparison, Process } from "../rules/comparison.ts";
import { SUFFIXES } from "../values/quantity.ts";
import { UNITS } from "./resources.ts";
import { literal, number, program, referenced } from "./syntax.ts";

const OPERATORS = { Equal: "==", NotEqual: "!=", Gt: ">", Gte: ">=", Lt: "<", Lte: "<=" };

const QUANTITY_PATTERN = `^([+-]?(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][+-]?[0-9]+)?)(${[...SUFFIXES.keys()].join("|")})$`;

/** `is` holds the amount of a number or a quantity, and nothing for any other value. */
const QUANTITY = `_units: {${UNITS}}

_quantity: {
\tof: _
\tis: [
\t\tif (of & number) != _|_ {amount: of, hasUnit: false, isNumber: true},
\t\tif (of & string) != _|_ if of =~ "${QUANTITY_PATTERN}" for parts in [regexp.FindSubmatch("${QUANTITY_PATTERN}", of)] {
\t\t\tamount: strconv.ParseFloat(parts[1], 64) * _units[parts[2]], hasUnit: parts[2] != "", isNumber: false
\t\t},
\t]
}`;

const asQuantity = (value: string) => `(_quantity & {of: ${value}}).is`;

export type CompiledCondition =
  | { cond: "Exist" | "NotExist"; left: Lookup; right?: undefined }
  | { cond: Comparison; left: Lookup; right: Lookup | { constant: unknown }; process?: Process };

export function renderCondition(compiled: CompiledCondition, message: string): string {
  const left = `_left: ${referenced(compiled.left, "_d")}`;
  const verdict = (valid: string) => `validate: {\n\tvalid:  ${valid}\n\treason: ${literal(message)}\n}`;
  if (!compiled.right) return program([], left, verdict(`len(_left) ${compiled.cond === "Exist" ? "==" : ">"} 0`));

  const { cond, right, process } = compiled;
  const isMembership = cond === "In" || cond === "NotIn";
  return program(
    [...(isMembership ? ["list"] : []), "regexp", "strconv"],
    left,
    `_right: ${"constant" in right ? literal([right.constant]) : referenced(right)}`,
    QUANTITY,
    `_hits: [for left in _left for right in _right ${isMembership ? membership(cond) : comparison(cond, process)}, false]`,
    verdict("!_hits[0]"),
  );
}

function membership(cond: "In" | "NotIn"): string {
  const sameAmount = `for a in ${asQuantity("left")} for b in ${asQuantity("item")} if (a.hasUnit || b.hasUnit) && a.amount == b.amount`;
  const isListed = `list.Contains(right, left) || len([for item in right ${sameAmount} {item}]) > 0`;
  return `{${cond === "NotIn" ? "!" : ""}(${isListed})}`;
}

function comparison(cond: keyof typeof OPERATORS, process: Process | undefined): string {
  const operator = OPERATORS[cond];
  const isEquality = cond === "Equal" || cond === "NotEqual";
  const byAmount = isEquality && !process ? " if a.hasUnit || b.hasUnit || (a.isNumber && b.isNumber)" : "";
  const right = process ? `(b.amount ${process.operation} ${number(process.operand)})` : "b.amount";
  const amounts = `[for a in ${asQuantity("left")} for b in ${asQuantity("right")}${byAmount} {a.amount ${operator} ${right}}]`;
  const units = `[for side in [left, right] for found in ${asQuantity("side")} if found.hasUnit {found}]`;
  const asWritten = `left ${operator} right`;
  const otherwise = process ? "_|_" : isEquality ? asWritten : `[if len(${units}) == 0 {${asWritten}}][0]`;
  return `for amounts in [${amounts}]\n\tfor hit in [for found in amounts {found}, if len(amounts) == 0 {${otherwise}}] {hit}`;
}
