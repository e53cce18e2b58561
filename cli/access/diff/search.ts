/**
 * Finds every kind of request that two configurations treat differently.
 *
 * It fixes one field after another, to one value from each cell of the tests that are still open, and leaves a branch
 * as soon as the two sides' signals agree. What remains is one request for each region in which they differ. The
 * signals only say where to look: the caller judges that request for real.
 */
import { cached, groupBy } from "../../../shared/collections.ts";
import { TooComplex } from "./automaton.ts";
import { type Cell, cellsOf } from "./cells.ts";
import { type Extent, extentNamer } from "./extent.ts";
import { inSearchOrder } from "./fields.ts";
import {
  boundsOf,
  disagreement,
  type Field,
  type Formula,
  given,
  indexByBounds,
  joinNameless,
  leavesOf,
  mayOverlap,
  type Opaque,
  or,
  type Test,
} from "./formula.ts";
import type { Signal } from "./signal.ts";

/** A field that is not here can have any value. `null` is an absent one. */
export type Values = ReadonlyMap<Field, string | null>;

export interface Region {
  values: Values;
  /** The sides differ in more than routing. */
  rulesDiffer: boolean;
  /** Whose conditions may treat other requests of this region otherwise than its example. */
  variesIn: ReadonlySet<Opaque["decidedBy"]>;
}

export interface Found<Result> {
  result: Result;
  /** A field that is not here does not matter. */
  extents: ReadonlyMap<Field, Extent>;
  key: string;
}

interface Pair {
  id: number;
  before: Formula;
  after: Formula;
  routing?: boolean;
}

export const MAX_REGIONS = 100_000;
/** Up to this many tests a field is split whole, which gives better words than splitting only what changed. */
const SPLIT_WHOLE = 12;

/** Results with one `kind` are merged, and the first stands for all. Throws `TooComplex` rather than miss a region. */
export function search<Result extends { kind: string }>(
  { before, after, isMesh }: { before: readonly Signal[]; after: readonly Signal[]; isMesh: boolean },
  judge: (region: Region) => Result | undefined,
): Found<Result>[] {
  let visited = 0;

  function explore(open: readonly Pair[], values: Values): Found<Result>[] {
    if (open.every(({ before, after }) => before === after)) return [];
    if (++visited > MAX_REGIONS) throw new TooComplex("its rules combine in too many ways");
    const rulesDiffer = open.some(({ before, after, routing }) => !routing && before !== after);
    const leaves = leavesOf(open.flatMap(({ before, after }) => [before, after]));
    const [field] = [...new Set(leaves.flatMap((leaf) => (leaf.op === "test" ? leaf.field : [])))].sort(inSearchOrder);
    if (field === undefined) {
      const variesIn = new Set(leaves.map((leaf) => (leaf.op === "opaque" ? leaf.decidedBy : undefined)));
      const result = judge({ values, rulesDiffer, variesIn });
      return result ? [{ result, extents: new Map(), key: result.kind }] : [];
    }

    const { pairs, cells: all, bounds } = split(open, field);
    // Only inside the mesh is there raw TCP, which has no method.
    const cells = isMesh || field !== "method" ? all : all.filter(({ value }) => value !== null);
    const branches = new Map<string, Found<Result>[]>();
    const merged = new Map<string, { found: Found<Result>; cells: Set<Cell> }>();
    const pairsAt = indexByBounds(pairs, ({ before, after }) => boundsOf(or([before, after]), field));
    for (const cell of cells) {
      const { rest, key } = narrow(pairsAt(cell.matched), field, cell);
      for (const found of cached(branches, key, () => explore(rest, new Map(values).set(field, cell.value)))) {
        cached(merged, found.key, () => ({ found, cells: new Set<Cell>() })).cells.add(cell);
      }
    }
    const extentOf = merged.size > 0 ? extentNamer(cells, bounds) : undefined;
    return [...merged.values()].map(({ found, cells: chosen }) => {
      if (!extentOf || (!bounds && chosen.size === cells.length)) return found;
      const extent = extentOf(chosen);
      return {
        ...found,
        extents: new Map(found.extents).set(field, extent),
        key: JSON.stringify([field, extent]) + found.key,
      };
    });
  }

  return explore(pairUp(before, after), new Map());
}

function pairUp(before: readonly Signal[], after: readonly Signal[]): Pair[] {
  const sides = [before, after].map((signals) => groupBy(signals, ({ label }) => label));
  const labels = new Set(sides.flatMap((side) => [...side.keys()]));
  return [...labels].map((label, id) => {
    const [left = [], right = []] = sides.map((side) => side.get(label));
    const any = (signals: readonly Signal[]) => or(signals.map(({ formula }) => formula));
    return { id, before: any(left), after: any(right), routing: (left[0] ?? right[0])?.routing };
  });
}

/** The cells of a field in which the sides may differ. */
function split(open: readonly Pair[], field: Field) {
  const pairs = open.map((pair) => ({
    ...pair,
    before: joinNameless(pair.before, field),
    after: joinNameless(pair.after, field),
  }));
  const tests = leavesOf(pairs.flatMap(({ before, after }) => [before, after])).filter(
    (leaf): leaf is Test => leaf.op === "test" && leaf.field === field,
  );
  const changed = tests.length > SPLIT_WHOLE && boundsOf(or(pairs.map((p) => disagreement(p.before, p.after))), field);
  if (!changed || tests.every(({ exact, regex }) => exact || regex === ""))
    return { pairs, cells: cellsOf(field, tests) };
  const bounds = new Set(changed);
  const near = tests.filter((each) => bounds.has(each) || changed.some((bound) => mayOverlap(bound, each)));
  return { pairs, bounds, cells: cellsOf(field, near, bounds) };
}

/** The pairs that still matter within a cell, and a key that is equal for cells which leave the same. */
function narrow(pairs: readonly Pair[], field: Field, { matched }: Cell): { rest: Pair[]; key: string } {
  const idOf = (formula: Formula) => (typeof formula === "boolean" ? formula : formula.id);
  const rest: Pair[] = [];
  let key = "";
  for (const pair of pairs) {
    const before = given(pair.before, field, matched);
    const after = pair.after === pair.before ? before : given(pair.after, field, matched);
    if (before === false && after === false) continue;
    key += `${pair.id}:${idOf(before)},${idOf(after)} `;
    if (before !== true || after !== true) rest.push({ ...pair, before, after });
  }
  return { rest, key };
}
