/** One step of the search: splits a field into the classes in which the sides may differ, and says what each leaves open. */
import type { Field } from "../../mesh/predicate/fields.ts";
import { indexKey } from "../../mesh/predicate/prefixes.ts";
import { indexByPrefix } from "../../runtime/prefix-index.ts";
import { disagreement, findBounds } from "./bounds.ts";
import { clusterByPrefix, type Formula, listTests, or, type Test } from "./formula.ts";
import { listClassesIn } from "./layered-classes.ts";
import { givenValue, joinNameless, listBoundPrefixes, type Reduction, underPrefix, withinOwnBounds } from "./reduce.ts";
import type { ValueClass } from "./value-classes.ts";

/** One label's formula on each side. */
export interface Pair {
  id: number;
  label: string;
  before: Formula;
  after: Formula;
}

export interface Branch {
  valueClass: ValueClass;
  /** The pairs that hold anywhere in the class. */
  pairs: Pair[];
}

export interface Split {
  branches: Branch[];
  /** This is set if the classes are only those within these tests. */
  bounds?: ReadonlySet<Test>;
}

/** Up to this many tests, a change is put in terms of them all. That gives better words than only those that changed. */
const FEW_TESTS = 12;

export function split(open: readonly Pair[], field: Field): Split {
  const pairs = reduced(open, (formula) => joinNameless(formula, field));
  const changed = findBounds(or(pairs.map(({ before, after }) => disagreement(before, after))), field);
  if (!changed) return { branches: listBranches(reduced(pairs, withinOwnBounds(field)), field) };
  const tests = listTests(listFormulas(pairs), field, FEW_TESTS + 1);
  const bounds = new Set([...changed, ...tests.filter(({ name }) => name && tests.length <= FEW_TESTS)]);

  // Each cluster meets few of the tests, so that a thousand edits cost no more than a thousand times one.
  const pairsNear = indexPairs(pairs, field);
  const branches = [...clusterByPrefix(bounds)].flatMap(([prefix, within]) => {
    const near = reduced(pairsNear(prefix), underPrefix(field, prefix));
    return near.some(differs) ? listBranches(near, field, new Set(within)) : [];
  });
  return { branches, bounds };
}

function listBranches(pairs: readonly Pair[], field: Field, bounds?: ReadonlySet<Test>): Branch[] {
  const pairsNear = indexPairs(pairs, field);
  return listClassesIn(listFormulas(pairs), field, bounds).map((valueClass) => ({
    valueClass,
    pairs: reduced(
      pairsNear(indexKey(field, valueClass.value ?? "")),
      givenValue(field, valueClass.value, valueClass.matched),
    ),
  }));
}

function indexPairs(pairs: readonly Pair[], field: Field): (prefix: string) => readonly Pair[] {
  return indexByPrefix(pairs, ({ before, after }) => listBoundPrefixes([before, after], field));
}

function reduced(pairs: readonly Pair[], reduce: Reduction): Pair[] {
  const rest: Pair[] = [];
  for (const pair of pairs) {
    const [before, after] = [reduce(pair.before), reduce(pair.after)];
    if (before !== false || after !== false) rest.push({ id: pair.id, label: pair.label, before, after });
  }
  return rest;
}

export const differs = ({ before, after }: Pair) => before !== after;

export function listFormulas(pairs: readonly Pair[]): Formula[] {
  const formulas: Formula[] = [];
  for (const { before, after } of pairs) formulas.push(before, after);
  return formulas;
}
