/** Where a formula may hold, and where two may differ. Both err towards more. */
import { cached } from "../../runtime/collections.ts";
import { orderOf } from "./fields.ts";
import { and, type Compound, type Field, type Formula, or, type Test } from "./formula.ts";

const known = new Map<Compound, { tests?: readonly Test[] }>();

/** Tests of a field, one of which holds wherever the formula does. Nothing if it may hold for any value. */
export function boundsOf(formula: Formula, field: Field): readonly Test[] | undefined {
  if (typeof formula === "boolean") return formula ? undefined : [];
  if (formula.op === "test") return formula.field === field && formula.regex !== "" ? [formula] : undefined;
  if (formula.op === "opaque" || formula.op === "not" || !formula.first) return undefined;
  if (formula.first.field === field) return cached(known, formula, () => ({ tests: boundsIn(formula, field) })).tests;
  return formula.first.order < orderOf(field) ? boundsIn(formula, field) : undefined;
}

function boundsIn({ op, parts }: Compound, field: Field): readonly Test[] | undefined {
  const bounds = parts.map((part) => boundsOf(part, field));
  const found = bounds.filter((tests) => tests !== undefined);
  if (op === "or") return found.length === bounds.length ? found.flat() : undefined;
  found.sort((a, b) => a.length - b.length);
  return found.find((tests) => tests.every(({ stem }) => stem)) ?? found[0];
}

const disagreements = new Map<string, Formula>();

/** Holds wherever the two may differ: where all that they share holds, and an alternative that only one of them has. */
export function disagreement(a: Formula, b: Formula): Formula {
  if (a === b) return false;
  if (typeof a === "boolean" || typeof b === "boolean") return or([a, b]);
  return cached(disagreements, `${a.id} ${b.id}`, () => {
    const { shared, left, right } = compareParts(a, b, "and");
    if (shared.length > 0) return and([...shared, disagreement(and(left), and(right))]);
    const alternatives = compareParts(a, b, "or");
    return or([...alternatives.left, ...alternatives.right]);
  });
}

function compareParts(a: Formula, b: Formula, op: "and" | "or") {
  const partsOf = (formula: Formula) =>
    new Set<Formula>(typeof formula !== "boolean" && formula.op === op ? formula.parts : [formula]);
  const [ofA, ofB] = [partsOf(a), partsOf(b)];
  return {
    shared: [...ofA].filter((part) => ofB.has(part)),
    left: [...ofA].filter((part) => !ofB.has(part)),
    right: [...ofB].filter((part) => !ofA.has(part)),
  };
}
