/** Splits a field into the cells in which two configurations may differ, and says what each leaves open. */
import { indexByPrefix } from "../../runtime/prefix-index.ts";
import { boundsOf, disagreement } from "./bounds.ts";
import type { Cell } from "./cells.ts";
import { type Field, type Formula, or, type Test, testsIn } from "./formula.ts";
import { cellsIn } from "./layers.ts";
import { givenValue, joinNameless, type Reduction, stemsOf, underStem, withinOwnBounds } from "./reduce.ts";
import { clustersOf, keyOf } from "./stems.ts";

/** One label's formula on each side. */
export interface Pair {
  id: number;
  before: Formula;
  after: Formula;
  routing?: boolean;
}

export interface Branch {
  cell: Cell;
  /** The pairs that hold anywhere in the cell. */
  pairs: Pair[];
}

export interface Split {
  branches: Branch[];
  /** Set if the cells are only those within these tests. */
  bounds?: ReadonlySet<Test>;
}

/** Up to this many tests, a change is put in terms of them all. That gives better words than only those that changed. */
const FEW_TESTS = 12;

export function split(open: readonly Pair[], field: Field): Split {
  const pairs = reduced(open, (formula) => joinNameless(formula, field));
  const changed = boundsOf(or(pairs.map(({ before, after }) => disagreement(before, after))), field);
  if (!changed) return { branches: branchesOf(reduced(pairs, withinOwnBounds(field)), field) };
  const tests = testsIn(formulasOf(pairs), field, FEW_TESTS + 1);
  const bounds = new Set([...changed, ...tests.filter(({ name }) => name && tests.length <= FEW_TESTS)]);

  // Each cluster meets few of the tests, so that a thousand edits cost no more than a thousand times one.
  const pairsNear = indexPairs(pairs, field);
  const branches = [...clustersOf(bounds)].flatMap(([stem, within]) => {
    const near = reduced(pairsNear(stem), underStem(field, stem));
    return near.some(differs) ? branchesOf(near, field, new Set(within)) : [];
  });
  return { branches, bounds };
}

function branchesOf(pairs: readonly Pair[], field: Field, bounds?: ReadonlySet<Test>): Branch[] {
  const pairsNear = indexPairs(pairs, field);
  return cellsIn(formulasOf(pairs), field, bounds).map((cell) => ({
    cell,
    pairs: reduced(pairsNear(keyOf(field, cell.value ?? "")), givenValue(field, cell.value, cell.matched)),
  }));
}

function indexPairs(pairs: readonly Pair[], field: Field): (stem: string) => readonly Pair[] {
  return indexByPrefix(pairs, ({ before, after }) => stemsOf([before, after], field));
}

function reduced(pairs: readonly Pair[], reduce: Reduction): Pair[] {
  const rest: Pair[] = [];
  for (const pair of pairs) {
    const [before, after] = [reduce(pair.before), reduce(pair.after)];
    if (before !== false || after !== false) rest.push({ id: pair.id, before, after, routing: pair.routing });
  }
  return rest;
}

export const differs = ({ before, after }: Pair) => before !== after;
export const formulasOf = (pairs: readonly Pair[]) => pairs.flatMap(({ before, after }) => [before, after]);
