/**
 * Finds every kind of request that two configurations treat differently.
 *
 * It fixes one field after another, to one value from each cell of the tests that are still open, and leaves a branch
 * as soon as the two sides' signals agree. What remains is one request for each region in which they differ. The
 * signals only say where to look: the caller judges that request for real.
 */
import { cached } from "../../runtime/collections.ts";
import { TooComplex } from "./automaton.ts";
import type { Cell } from "./cells.ts";
import { type Extents, extentNamer } from "./extent.ts";
import { isPlainHost } from "./fields.ts";
import { type Field, type Formula, firstOf, type Opaque, opaquesIn } from "./formula.ts";
import { withPathFirst } from "./postpone.ts";
import { byLabel, type Signal } from "./signal.ts";
import { differs, formulasOf, type Pair, split } from "./split.ts";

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
  extents: Extents;
  key: string;
}

export const MAX_REGIONS = 100_000;

/** Results with one `kind` are merged, and the first stands for all. Throws `TooComplex` rather than miss a region. */
export function search<Result extends { kind: string }>(
  { before, after, isMesh }: { before: readonly Signal[]; after: readonly Signal[]; isMesh: boolean },
  judge: (region: Region) => Result | undefined,
): Found<Result>[] {
  let visited = 0;

  function explore(given: readonly Pair[], values: Values): Found<Result>[] {
    if (!given.some(differs)) return [];
    if (++visited > MAX_REGIONS) throw new TooComplex("its rules combine in too many ways");
    const open = withPathFirst(given);
    const formulas = formulasOf(open);
    const field = firstOf(formulas)?.field;
    if (field === undefined) {
      const rulesDiffer = open.some((pair) => !pair.routing && differs(pair));
      const variesIn = new Set(formulas.flatMap(opaquesIn).map(({ decidedBy }) => decidedBy));
      const result = judge({ values, rulesDiffer, variesIn });
      return result ? [{ result, extents: new Map(), key: result.kind }] : [];
    }

    const { branches: all, bounds } = split(open, field);
    // Only inside the mesh is there raw TCP, which has no method.
    const branches = isMesh || field !== "method" ? all : all.filter(({ cell }) => cell.value !== null);
    // The first cell gives the example, whose spelling the line then goes by.
    if (field === "host")
      branches.sort((a, b) => Number(isPlainHost(b.cell.value)) - Number(isPlainHost(a.cell.value)));
    const explored = new Map<string, Found<Result>[]>();
    const merged = new Map<string, { found: Found<Result>; cells: Set<Cell> }>();
    for (const { cell, pairs } of branches.filter(({ pairs }) => pairs.some(differs))) {
      const undecided = pairs.filter(({ before, after }) => before !== true || after !== true);
      const within = () => explore(undecided, new Map(values).set(field, cell.value));
      for (const found of cached(explored, identityOf(pairs), within)) {
        cached(merged, found.key, () => ({ found, cells: new Set<Cell>() })).cells.add(cell);
      }
    }
    const cells = branches.map(({ cell }) => cell);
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
  const [left, right] = [byLabel(before), byLabel(after)];
  return [...new Map([...left, ...right])].map(([label, { routing }], id) => ({
    id,
    before: left.get(label)?.formula ?? false,
    after: right.get(label)?.formula ?? false,
    routing,
  }));
}

/** Equal for two cells that leave the same. */
function identityOf(pairs: readonly Pair[]): string {
  const idOf = (formula: Formula) => (typeof formula === "boolean" ? formula : formula.id);
  return pairs.map(({ id, before, after }) => `${id}:${idOf(before)},${idOf(after)}`).join(" ");
}
