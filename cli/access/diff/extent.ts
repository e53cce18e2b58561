/** Names a set of cells by the patterns that the policies' authors wrote. */
import { append, unique } from "../../../shared/collections.ts";
import type { Cell } from "./cells.ts";
import type { Test } from "./formula.ts";

/** The values of one field for which something holds. */
export interface Extent {
  /** Absent for any value; empty for none. */
  only?: string[];
  except: string[];
  /** It holds when the field is absent. Not set for a field that cannot be. */
  absent?: boolean;
}

/** With `bounds`, `cells` are only those within them, so no other test is known to have all its cells here. */
export function extentNamer(cells: readonly Cell[], bounds?: ReadonlySet<Test>): (chosen: ReadonlySet<Cell>) => Extent {
  const valued = cells.filter(({ value }) => value !== null);
  const absence = cells.find(({ value }) => value === null);
  const cellsOf = new Map<Test, Cell[]>();
  for (const cell of valued) for (const test of namesOf(cell)) append(cellsOf, test, cell);
  const size = (test: Test) => cellsOf.get(test)?.length ?? 0;
  const broadestFirst = (a: Test, b: Test) => size(b) - size(a) || (b.name ?? "").length - (a.name ?? "").length;
  const narrowestFirst = (a: Test, b: Test) =>
    Number(isSingle(b)) - Number(isSingle(a)) || size(a) - size(b) || broadestFirst(a, b);
  // The cell of the values that nobody has written down.
  const [rest] = valued.filter((cell) => namesOf(cell).length === 0).sort((a, b) => a.matched.size - b.matched.size);

  /** The fewest patterns that lie wholly within the set, and the cells that they leave. */
  function cover(set: ReadonlySet<Cell>, eligible: ReadonlySet<Test> | undefined) {
    const left = new Set(set);
    const names: string[] = [];
    for (const test of unique([...set].flatMap(namesOf)).sort(broadestFirst)) {
      const own = cellsOf.get(test) ?? [];
      if (eligible?.has(test) === false || !own.every((cell) => set.has(cell))) continue;
      if (own.filter((cell) => left.delete(cell)).length > 0) names.push(test.name ?? "");
    }
    return { names, left };
  }

  return (chosen) => {
    const absent = absence && chosen.has(absence);
    const inside = new Set([...chosen].filter(({ value }) => value !== null));
    const outsideOf = (among: readonly Cell[]) => {
      const { names, left } = cover(new Set(among.filter((cell) => !inside.has(cell))), undefined);
      return { names, left: [...left] };
    };
    if (!bounds && rest && inside.has(rest)) {
      const { names, left } = outsideOf(valued);
      const partial = left.flatMap((cell) => namesOf(cell).sort(broadestFirst).at(-1)?.name ?? cell.value ?? []);
      return { except: unique([...names.sort(), ...partial.map((name) => `some like ${name}`)]), absent };
    }

    const { names: only, left } = cover(inside, bounds);
    const except: string[] = [];
    for (const cell of left) {
      const narrowest = namesOf(cell).sort(narrowestFirst)[0];
      const own = (narrowest && cellsOf.get(narrowest)) ?? [];
      only.push(narrowest?.name ?? `some like ${cell.value}`);
      const outside = outsideOf(own);
      except.push(...outside.names, ...outside.left.flatMap((each) => singleNames(each, narrowest)));
      for (const covered of own) left.delete(covered);
    }
    return {
      only: unique(only).sort(),
      except: unique(except)
        .filter((name) => !only.includes(name))
        .sort(),
      absent,
    };
  };
}

function namesOf({ matched }: Cell): Test[] {
  return [...matched].filter(({ name }) => name !== undefined);
}

/** A hostname is one value to a reader, although its spellings may fall into several cells. */
const isSingle = ({ literal }: Test) => literal?.is === "whole";

function singleNames(cell: Cell, within: Test | undefined): string[] {
  return within && isSingle(within) ? [] : namesOf(cell).flatMap((test) => (isSingle(test) && test.name) || []);
}
