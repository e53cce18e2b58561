/** Names a set of cells by the patterns that the policies' authors wrote. */
import { append, unique } from "../../runtime/collections.ts";
import { type Cell, isWithin } from "./cells.ts";
import { isPlainHost } from "./fields.ts";
import type { Field, Test } from "./formula.ts";

/** The values of one field for which something holds. */
export interface Extent {
  /** Absent for any value; empty for none. */
  only?: string[];
  except: string[];
  /** It holds when the field is absent. Not set for a field that cannot be. */
  absent?: boolean;
}

export type Extents = ReadonlyMap<Field, Extent>;

export const isRawTcp = (extents: Extents) => extents.get("method")?.only?.length === 0;

/** One pattern, less its exceptions. */
interface Term {
  test: Test;
  name: string;
  except: string[];
}

/** With `bounds`, `cells` are only those within them, so no other test is known to have all its cells here. */
export function extentNamer(cells: readonly Cell[], bounds?: ReadonlySet<Test>): (chosen: ReadonlySet<Cell>) => Extent {
  const valued = cells.filter(({ value }) => value !== null);
  const absence = cells.find(({ value }) => value === null);
  const cellsByTest = new Map<Test, Cell[]>();
  for (const cell of valued) for (const test of namesOf(cell)) append(cellsByTest, test, cell);
  const cellsOf = (test: Test) => cellsByTest.get(test) ?? [];
  const size = (test: Test) => cellsOf(test).length;
  const broadestFirst = (a: Test, b: Test) => size(b) - size(a) || nameOf(b).length - nameOf(a).length;
  const narrowestFirst = (a: Test, b: Test) =>
    Number(isSingle(b)) - Number(isSingle(a)) || size(a) - size(b) || broadestFirst(a, b);
  // The cell of the values that nobody has written down.
  const [rest] = valued.filter((cell) => namesOf(cell).length === 0).sort((a, b) => a.matched.size - b.matched.size);

  /** The fewest patterns that fit, and the cells that they leave. By default, those wholly within the cells fit. */
  function cover(among: Iterable<Cell>, fits?: (test: Test) => boolean) {
    const set = new Set(among);
    const left = new Set(set);
    const names: string[] = [];
    for (const test of unique([...set].flatMap(namesOf)).sort(broadestFirst)) {
      if (!(fits?.(test) ?? cellsOf(test).every((cell) => set.has(cell)))) continue;
      if (cellsOf(test).filter((cell) => left.delete(cell)).length > 0) names.push(nameOf(test));
    }
    return { names, left };
  }

  /** The test has no value beyond the bounds. `cell` is one of its own. */
  const isAllHere = (test: Test, cell: Cell) =>
    !bounds || test.exact || [...cell.matched].some((each) => bounds.has(each) && isWithin(test, each));

  /** A hostname stands for its plain spelling, unless the line has only others and says so. */
  function hostTerm(
    tests: readonly Test[],
    cell: Cell,
    inside: ReadonlySet<Cell>,
    hasPlain: boolean,
  ): Term | undefined {
    const test = tests.find((each) => isSingle(each) || isAllHere(each, cell));
    if (!test || (hasPlain && !cellsOf(test).some((each) => inside.has(each) && isPlain(each)))) return undefined;
    const { names, left } = cover(cellsOf(test).filter((each) => !inside.has(each)));
    const others = (isSingle(test) ? [] : [...left]).flatMap((each) => {
      const singles = namesOf(each).filter(isSingle).map(nameOf);
      return singles.length === 0 && isPlain(each) && isPlain(cell) ? `some like ${each.value}` : singles;
    });
    return { test, name: nameOf(test), except: [...names, ...others] };
  }

  /** A pattern whose values outside can all be named, or else a part of one. */
  function termOf(tests: readonly Test[], cell: Cell, inside: ReadonlySet<Cell>): Term | undefined {
    const isOutside = (each: Cell) => !inside.has(each);
    for (const test of tests) {
      const nested = cover(cellsOf(test).filter(isOutside));
      const crossing = cover(nested.left, (other) => cellsOf(other).every(isOutside));
      const [name, except] = [nameOf(test), [...nested.names, ...crossing.names]];
      if (crossing.left.size === 0 && !except.includes(name) && isAllHere(test, cell)) return { test, name, except };
    }
    const test = tests.find((each) => bounds?.has(each)) ?? tests[0];
    return test && { test, name: `some of ${nameOf(test)}`, except: [] };
  }

  return (chosen) => {
    const absent = absence && chosen.has(absence);
    const inside = new Set([...chosen].filter(({ value }) => value !== null));
    // A name is no exception if only its other spellings are.
    const values = new Set([...inside].map(({ value }) => value));
    if (!bounds && rest && inside.has(rest)) {
      const { names, left } = cover(valued.filter((cell) => !inside.has(cell)));
      const partial = [...left].flatMap((cell) => namesOf(cell).sort(broadestFirst).at(-1)?.name ?? cell.value ?? []);
      const whole = names.filter((name) => !values.has(name)).sort();
      return { except: unique([...whole, ...partial.map((name) => `some like ${name}`)]), absent };
    }

    const isInside = (test: Test) => bounds?.has(test) !== false && cellsOf(test).every((cell) => inside.has(cell));
    const { names: only, left } = cover(inside, isInside);
    const except: string[] = [];
    const hasPlain = [...inside].some(isPlain);
    for (const cell of left) {
      const tests = namesOf(cell).sort(narrowestFirst);
      const term = tests[0]?.field === "host" ? hostTerm(tests, cell, inside, hasPlain) : termOf(tests, cell, inside);
      only.push(term?.name ?? `some like ${cell.value}`);
      except.push(...(term?.except ?? []));
      for (const covered of term ? cellsOf(term.test) : []) left.delete(covered);
    }
    return {
      only: unique(only).sort(),
      except: unique(except)
        .filter((name) => !only.includes(name) && !values.has(name))
        .sort(),
      absent,
    };
  };
}

function namesOf({ matched }: Cell): Test[] {
  return [...matched].filter(({ name }) => name !== undefined);
}

const nameOf = ({ name = "" }: Test) => name;

/** A hostname is one value to a reader, although its spellings may fall into several cells. */
const isSingle = ({ literal }: Test) => literal?.is === "whole";

const isPlain = ({ value }: Cell) => isPlainHost(value);
