/** Formulas with less left open in one field. That field is their first: the search has fixed all before it. */
import { cached } from "../../runtime/collections.ts";
import { indexByPrefix } from "../../runtime/prefix-index.ts";
import { boundsOf } from "./bounds.ts";
import {
  and,
  type Compound,
  combine,
  type Field,
  type Formula,
  type Node,
  not,
  or,
  type Test,
  test,
} from "./formula.ts";
import { clustersOf, keyOf, mayOverlap } from "./stems.ts";

export type Reduction = (formula: Formula) => Formula;

/** What is left once the field has this value, for which `matched` are the tests that hold. */
export function givenValue(field: Field, value: string | null, matched: ReadonlySet<Test>): Reduction {
  return reduction(field, keyOf(field, value ?? ""), (each) => matched.has(each));
}

/** What is left for the values under a stem. */
export function underStem(field: Field, stem: string): Reduction {
  return reduction(field, stem, (each) => mayOverlap(each.stem, stem) && each);
}

/** What is left for the values under a stem that pass no test but some of these. */
export function withOnly(field: Field, stem: string, tests: ReadonlySet<Test>): Reduction {
  return reduction(field, stem, (each) => tests.has(each) && each);
}

/** Past this many, a formula is better left whole than repeated for each. */
const FEW_BOUNDS = 12;

/** The same formula, without the tests that cannot hold where it does: a route's paths beside a thousand rules. */
export function withinOwnBounds(field: Field): Reduction {
  return (formula) => {
    const bounds = isAbout(formula, field) && formula.op === "and" ? boundsOf(formula, field) : undefined;
    if (!bounds || bounds.length > FEW_BOUNDS) return formula;
    return or([...clustersOf(bounds).keys()].map((stem) => underStem(field, stem)(formula)));
  };
}

function reduction(field: Field, stem: string, replace: (each: Test) => Formula): Reduction {
  const done = new Map<Compound, Formula>();
  const reduce: Reduction = (formula) => {
    if (!isAbout(formula, field)) return formula;
    return formula.op === "test" ? replace(formula) : cached(done, formula, () => reduceParts(formula));
  };
  const reduceParts = (formula: Compound): Formula => {
    const { op } = formula;
    const parts = op === "or" ? alternativesOf(formula, field)(stem) : formula.parts;
    const rest: Formula[] = [];
    let isUnchanged = parts.length === formula.parts.length;
    for (const part of parts) {
      const left = reduce(part);
      if (op === "not") return left === part ? formula : not(left);
      if (left === (op === "or")) return left;
      isUnchanged &&= left === part;
      rest.push(left);
    }
    return op === "not" || isUnchanged ? formula : combine(op, rest);
  };
  return reduce;
}

function isAbout(formula: Formula, field: Field): formula is Test | Compound {
  return typeof formula !== "boolean" && formula.first?.field === field;
}

/** The keys of the values for which one of the formulas holds all begin with one of these. */
export function stemsOf(formulas: readonly Formula[], field: Field): string[] {
  return formulas.flatMap((formula) => boundsOf(formula, field)?.map(({ stem }) => stem) ?? "");
}

const alternatives = new Map<Compound, (stem: string) => readonly Node[]>();

function alternativesOf(formula: Compound, field: Field): (stem: string) => readonly Node[] {
  return cached(alternatives, formula, () => indexByPrefix(formula.parts, (part) => stemsOf([part], field)));
}

const joined = new Map<Compound, Formula>();

/** Joins the nameless tests of the field within each `or`, since only whether one of them holds matters. */
export function joinNameless(formula: Formula, field: Field): Formula {
  if (!isAbout(formula, field) || formula.op === "test") return formula;
  return cached(joined, formula, () => {
    const parts = formula.parts.map((part) => joinNameless(part, field));
    if (formula.op === "not") return not(and(parts));
    const isNameless = (part: Formula): part is Test =>
      isAbout(part, field) && part.op === "test" && part.name === undefined;
    const nameless = formula.op === "or" ? parts.filter(isNameless) : [];
    if (nameless.length < 2)
      return parts.every((part, at) => part === formula.parts[at]) ? formula : combine(formula.op, parts);
    const either = test(field, { regex: nameless.map(({ regex }) => `(?:${regex})`).join("|") });
    return or([...parts.filter((part) => !isNameless(part)), either]);
  });
}
