/**
 * Bounds let the search pass over the values on which two configurations cannot differ. If one of a thousand hosts has
 * another rule, `or(a.com and X, b.com and Y, …)` differs from `or(a.com and X, b.com and Z, …)` only within `b.com`.
 * A bound may be wider than it need be, and is never narrower.
 */
import type { Field } from "../../mesh/predicate/fields.ts";
import { cached } from "../../runtime/collections.ts";
import { searchOrder } from "./domains.ts";
import { and, type Compound, type Formula, type Node, not, or, type Test } from "./formula.ts";

const known = new WeakMap<Compound, { tests?: readonly Test[] }>();

/** Returns tests of a field, one of which holds wherever the formula does, or `undefined` if any value will do. */
export function findBounds(formula: Formula, field: Field): readonly Test[] | undefined {
  if (typeof formula === "boolean") return formula ? undefined : [];
  if (formula.op === "test") {
    // A test with neither a name nor a prefix would narrow no search, and a report could not say what it covers.
    const isUseful = formula.name !== undefined || formula.prefix !== "";
    return formula.field === field && isUseful ? [formula] : undefined;
  }
  if (formula.op === "variable" || formula.op === "not" || !formula.first) return undefined;
  if (formula.first.field === field)
    return cached(known, formula, () => ({ tests: findBoundsOfParts(formula, field) })).tests;
  return formula.first.order < searchOrder(field) ? findBoundsOfParts(formula, field) : undefined;
}

function findBoundsOfParts({ op, parts }: Compound, field: Field): readonly Test[] | undefined {
  const bounds = parts.map((part) => findBounds(part, field));
  const found = bounds.filter((tests) => tests !== undefined);
  if (op === "or") return found.length === bounds.length ? found.flat() : undefined;
  found.sort((a, b) => a.length - b.length);
  return found.find((tests) => tests.every(({ prefix }) => prefix)) ?? found[0];
}

const disagreements = new WeakMap<Node, Map<Node, Formula>>();

/** Returns a formula that holds at least wherever the two differ. */
export function disagreement(a: Formula, b: Formula): Formula {
  if (a === b) return false;
  if (a === false || b === false) return or([a, b]);
  if (a === true || b === true) return not(and([a, b]));
  const known = cached(disagreements, a, () => new Map<Node, Formula>());
  return cached(known, b, () => {
    if (a.op === "not" && b.op === "not") return disagreement(not(a), not(b));
    const required = compareParts(a, b, "and");
    if (required.shared.length > 0)
      return and([...required.shared, disagreement(and(required.left), and(required.right))]);
    const { shared, left, right } = compareParts(a, b, "or");
    if (shared.length > 0) return disagreement(or(left), or(right));

    // A negation, such as "no host matches", has no bounds of its own. The difference between two of them often has.
    const isNegation = (part: Formula) => typeof part !== "boolean" && part.op === "not";
    const [negatedLeft, negatedRight] = [left, right].map((parts) => and(parts.filter(isNegation).map(not)));
    const others = [...left, ...right].filter((part) => !isNegation(part));
    return or([...others, disagreement(negatedLeft ?? true, negatedRight ?? true)]);
  });
}

function compareParts(a: Formula, b: Formula, op: "and" | "or") {
  const listParts = (formula: Formula) =>
    new Set<Formula>(typeof formula !== "boolean" && formula.op === op ? formula.parts : [formula]);
  const [ofA, ofB] = [listParts(a), listParts(b)];
  return {
    shared: [...ofA].filter((part) => ofB.has(part)),
    left: [...ofA].filter((part) => !ofB.has(part)),
    right: [...ofB].filter((part) => !ofA.has(part)),
  };
}
