/**
 * Each header and query parameter that is fixed before the path multiplies the regions, although most rules test
 * theirs on a few paths only. So where there are many, the path goes first.
 */
import { cached, unique } from "../../runtime/collections.ts";
import { orderOf, partsOf } from "./fields.ts";
import { and, type Compound, combine, type Formula, firstOf, type Node, not, postponed, type Test } from "./formula.ts";
import { formulasOf, type Pair } from "./split.ts";

/** Up to this many are fixed first, which gives fewer lines: all the paths with the same news share one. */
const FEW_FIELDS = 4;

/** The pairs stay as they are until it is a header's or a parameter's turn. */
export function withPathFirst(pairs: readonly Pair[]): readonly Pair[] {
  const formulas = formulasOf(pairs);
  const next = firstOf(formulas);
  if (!next || partsOf(next.field).name === "" || next.order > orderOf("path")) return pairs;
  const nodes = nodesWithNamedFields(formulas);
  const fields = unique(nodes.map(({ first }) => first?.field));
  const floating = unique(nodes.flatMap((node) => (node.op === "and" ? node.parts.filter(isFloating) : [])));
  if (fields.length <= Math.max(FEW_FIELDS, floating.length)) return pairs;

  const done = new Map<Node, Formula>();
  const reorder = (formula: Formula): Formula => {
    if (!hasNamedField(formula)) return formula;
    if (formula.op === "test") return postponed(formula);
    const { op, parts } = formula;
    return cached(done, formula, () => (op === "not" ? not(and(parts.map(reorder))) : combine(op, parts.map(reorder))));
  };
  return pairs.map((pair) => ({ ...pair, before: reorder(pair.before), after: reorder(pair.after) }));
}

/** A path can match any set of these, so each doubles its cells, unless the headers go first and they are joined. */
function isFloating(node: Node): boolean {
  return node.op === "test" && node.field === "path" && node.name === undefined && /^[^^]/.test(node.regex);
}

function hasNamedField(formula: Formula): formula is Test | Compound {
  return typeof formula !== "boolean" && formula.first !== undefined && partsOf(formula.first.field).name !== "";
}

function nodesWithNamedFields(formulas: readonly Formula[]): (Test | Compound)[] {
  const nodes = new Set(formulas.filter(hasNamedField));
  // A Set's iterator also visits what is added meanwhile.
  for (const node of nodes)
    if (node.op !== "test") for (const part of node.parts.filter(hasNamedField)) nodes.add(part);
  return [...nodes];
}
