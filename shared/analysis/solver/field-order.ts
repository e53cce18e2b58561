/**
 * Each header and query parameter that is fixed before the path multiplies the regions, although most rules test
 * theirs on a few paths only. So where there are many, the path goes first.
 */
import { splitField } from "../../mesh/predicate/fields.ts";
import { cached, unique } from "../../runtime/collections.ts";
import { isUnanchored } from "./automaton.ts";
import { searchOrder } from "./domains.ts";
import {
  afterPath,
  and,
  type Compound,
  combine,
  type Formula,
  findFirstField,
  type Node,
  not,
  type Test,
} from "./formula.ts";
import { listFormulas, type Pair } from "./split.ts";

/** Up to this many are fixed first, which gives fewer lines: all the paths with the same news share one. */
const FEW_FIELDS = 4;

/** The pairs stay as they are until it is a header's or a parameter's turn. */
export function withPathFirst(pairs: readonly Pair[]): readonly Pair[] {
  const formulas = listFormulas(pairs);
  const next = findFirstField(formulas);
  if (!next || splitField(next.field).name === "" || next.order > searchOrder("path")) return pairs;
  const nodes = nodesWithNamedFields(formulas);
  const fields = unique(nodes.map(({ first }) => first?.field));
  const unanchored = unique(nodes.flatMap((node) => (node.op === "and" ? node.parts.filter(isUnanchoredPath) : [])));
  if (fields.length <= Math.max(FEW_FIELDS, unanchored.length)) return pairs;

  const done = new Map<Node, Formula>();
  const reorder = (formula: Formula): Formula => {
    if (!hasNamedField(formula)) return formula;
    if (formula.op === "test") return afterPath(formula);
    const { op, parts } = formula;
    return cached(done, formula, () => (op === "not" ? not(and(parts.map(reorder))) : combine(op, parts.map(reorder))));
  };
  return pairs.map((pair) => ({ ...pair, before: reorder(pair.before), after: reorder(pair.after) }));
}

/** A path can match any set of these, so each doubles its classes, unless the headers go first and they are joined. */
function isUnanchoredPath(node: Node): boolean {
  return node.op === "test" && node.field === "path" && node.name === undefined && isUnanchored(node.regex);
}

function hasNamedField(formula: Formula): formula is Test | Compound {
  return typeof formula !== "boolean" && formula.first !== undefined && splitField(formula.first.field).name !== "";
}

function nodesWithNamedFields(formulas: readonly Formula[]): (Test | Compound)[] {
  const nodes = new Set(formulas.filter(hasNamedField));
  // A Set's iterator also visits what is added meanwhile.
  for (const node of nodes)
    if (node.op !== "test") for (const part of node.parts.filter(hasNamedField)) nodes.add(part);
  return [...nodes];
}
