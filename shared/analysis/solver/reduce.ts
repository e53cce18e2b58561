/**
 * Simplifies formulas once something is known about their first field. Given that the host is `a.com`,
 * `(a.com and /x) or (b.com and /y)` becomes `/x`.
 */
import type { Field } from "../../mesh/predicate/fields.ts";
import { indexKey, mayOverlap } from "../../mesh/predicate/prefixes.ts";
import { cached } from "../../runtime/collections.ts";
import { indexByPrefix } from "../../runtime/prefix-index.ts";
import { findBounds } from "./bounds.ts";
import {
  and,
  type Compound,
  clusterByPrefix,
  combine,
  type Formula,
  type Node,
  not,
  or,
  type Test,
} from "./formula.ts";

export type Reduction = (formula: Formula) => Formula;

/** Gives what is left once the field has this value, for which `matched` are the tests that hold. */
export function givenValue(field: Field, value: string | null, matched: ReadonlySet<Test>): Reduction {
  return reduction(field, indexKey(field, value ?? ""), (each) => matched.has(each));
}

/** Gives what is left for the values under a prefix. */
export function underPrefix(field: Field, prefix: string): Reduction {
  return reduction(field, prefix, (each) => mayOverlap(each.prefix, prefix) && each);
}

/** Gives what is left for the values under a prefix that pass no test but some of these. */
export function withOnly(field: Field, prefix: string, tests: ReadonlySet<Test>): Reduction {
  return reduction(field, prefix, (each) => tests.has(each) && each);
}

/** Past this many, a formula is better left whole than repeated for each. */
const FEW_BOUNDS = 12;

/** Gives the same formula without the tests that cannot hold where it does: a route's paths beside a thousand rules. */
export function withinOwnBounds(field: Field): Reduction {
  return (formula) => {
    const bounds = isAbout(formula, field) && formula.op === "and" ? findBounds(formula, field) : undefined;
    if (!bounds || bounds.length > FEW_BOUNDS) return formula;
    return or([...clusterByPrefix(bounds).keys()].map((prefix) => underPrefix(field, prefix)(formula)));
  };
}

function reduction(field: Field, prefix: string, replace: (each: Test) => Formula): Reduction {
  const done = new Map<Compound, Formula>();
  const reduce: Reduction = (formula) => {
    if (!isAbout(formula, field)) return formula;
    return formula.op === "test" ? replace(formula) : cached(done, formula, () => reduceParts(formula));
  };
  const reduceParts = (formula: Compound): Formula => {
    const { op } = formula;
    const parts = op === "or" ? indexAlternatives(formula, field)(prefix) : formula.parts;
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
export function listBoundPrefixes(formulas: readonly Formula[], field: Field): string[] {
  return formulas.flatMap((formula) => findBounds(formula, field)?.map(({ prefix }) => prefix) ?? "");
}

const alternatives = new WeakMap<Compound, (prefix: string) => readonly Node[]>();

function indexAlternatives(formula: Compound, field: Field): (prefix: string) => readonly Node[] {
  return cached(alternatives, formula, () => indexByPrefix(formula.parts, (part) => listBoundPrefixes([part], field)));
}

const joined = new WeakMap<Compound, Formula>();

/** Joins the nameless tests of the field within each `or`, since only whether one of them holds matters. */
export function joinNameless(formula: Formula, field: Field): Formula {
  if (!isAbout(formula, field) || formula.op === "test") return formula;
  return cached(joined, formula, () => {
    const parts = formula.parts.map((part) => joinNameless(part, field));
    if (formula.op === "not") return not(and(parts));
    const isNameless = (part: Formula): part is Test =>
      isAbout(part, field) && part.op === "test" && part.name === undefined && part.prefix === "";
    const nameless = formula.op === "or" ? parts.filter(isNameless) : [];
    if (nameless.length < 2)
      return parts.every((part, at) => part === formula.parts[at]) ? formula : combine(formula.op, parts);
    const either = formula.table.test(field, { regex: nameless.map(({ regex }) => `(?:${regex})`).join("|") });
    return or([...parts.filter((part) => !isNameless(part)), either]);
  });
}
