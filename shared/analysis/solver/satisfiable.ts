/** Decides formulas of which only variables are left, as they are in a region of the search. */
import { cached } from "../../runtime/collections.ts";
import { and, combine, dependsOnRequest, type Formula, type Node, not } from "./formula.ts";

const MAX_ASSIGNMENTS = 4096;

/**
 * Returns false only if the formula fails for every value of its variables. The variables are taken to be independent,
 * which can only add ways for it to hold. A formula that is too large to try counts as satisfiable.
 */
export function maySatisfy(formula: Formula): boolean {
  let tried = 0;
  const tryValues = (rest: Formula): boolean => {
    if (typeof rest === "boolean") return rest;
    if (++tried > MAX_ASSIGNMENTS) return true;
    const leaf = findFirstLeaf(rest);
    return tryValues(assign(rest, leaf, true)) || tryValues(assign(rest, leaf, false));
  };
  return tryValues(formula);
}

/**
 * Gives the negation of each variable a variable of its own. One variable stands for all that an unreadable policy may
 * do, so it can hold where the policy closes a workload and fail where it grants the request. A test of the request
 * itself has one answer, and so stays as it is.
 */
export function separateNegations(formula: Formula, isNegated = false): Formula {
  if (typeof formula === "boolean") return formula !== isNegated;
  if (formula.op === "variable" && formula.dependsOnRequest) return isNegated ? not(formula) : formula;
  if (!("parts" in formula)) return isNegated ? formula.table.variable(`not ${formula.id}`) : formula;
  const { op, parts } = formula;
  if (op === "not") return separateNegations(and(parts), !isNegated);
  return combine(
    (op === "and") === isNegated ? "or" : "and",
    parts.map((part) => separateNegations(part, isNegated)),
  );
}

/** Returns false for a formula that fails whichever way its tests of the request turn out. */
export function mayHold(formula: Formula): boolean {
  return maySatisfy(separateNegations(formula));
}

/** An example stands for its whole region only if nothing that the search could not vary bears on the formulas. */
export function isExampleTypical(remaining: readonly { after: Formula }[]): boolean {
  return !remaining.some(({ after }) => dependsOnRequest(after) && mayHold(after));
}

function findFirstLeaf(node: Node): Node {
  const [first] = "parts" in node ? node.parts : [];
  return first ? findFirstLeaf(first) : node;
}

function assign(formula: Node, leaf: Node, value: boolean): Formula {
  const done = new Map<Node, Formula>();
  const replace = (node: Node): Formula => {
    if (!("parts" in node)) return node === leaf ? value : node;
    const { op, parts } = node;
    return cached(done, node, () => (op === "not" ? not(and(parts.map(replace))) : combine(op, parts.map(replace))));
  };
  return replace(formula);
}
