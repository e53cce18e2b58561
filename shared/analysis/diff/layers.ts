/**
 * The cells of many tests, from small walks. The tests that a value passes all have stems that begin its key, so the
 * cells whose longest stem is a given one depend only on the tests above that stem.
 */
import { groupBy, unique } from "../../runtime/collections.ts";
import { indexByPrefix } from "../../runtime/prefix-index.ts";
import { type Cell, cellsOf } from "./cells.ts";
import { type Field, type Formula, type Test, testsIn } from "./formula.ts";
import { stemsOf, withOnly } from "./reduce.ts";
import { keyOf } from "./stems.ts";

/** Up to this many tests, one walk is cheaper. With more, it costs the square of their number or worse. */
const FEW = 12;

/** With `bounds`, only the cells within one of those tests. */
export function cellsIn(formulas: readonly Formula[], field: Field, bounds?: ReadonlySet<Test>): Cell[] {
  const tests = testsIn([...formulas, ...(bounds ?? [])], field);
  if (tests.length <= FEW) return cellsOf(field, tests, bounds);
  const testsNear = indexByPrefix(tests, ({ stem }) => [stem]);
  const formulasNear = indexByPrefix(formulas, (formula) => stemsOf([formula], field));
  const above = (key: string) => testsNear(key).filter(({ stem }) => key.startsWith(stem));
  const isWanted = (some: Iterable<Test>) => !bounds || [...some].some((each) => bounds.has(each));

  /** A walk may come upon a value that a deeper test is about. It is then repeated with that test. */
  function layer(stem: string, own: readonly Test[], known = new Set(above(stem))): Cell[] {
    const left = formulasNear(stem).map(withOnly(field, stem, known));
    const needed = [...known].filter((each) => each.name !== undefined || each.stem !== "" || bounds?.has(each));
    const cells = cellsOf(field, testsIn([...needed, ...left], field), stem ? new Set(own) : undefined);
    const met = cells.flatMap(({ value }) => (value === null ? [] : above(keyOf(field, value))));
    if (met.some((each) => !known.has(each))) return layer(stem, own, new Set([...known, ...met]));
    return cells.filter(({ matched }) => isWanted(matched) && [...matched].every((each) => stem.startsWith(each.stem)));
  }

  const byStem = groupBy(tests, ({ stem }) => stem);
  const stems = unique(["", ...byStem.keys()]).filter((stem) => isWanted(above(stem)));
  return stems.flatMap((stem) => layer(stem, byStem.get(stem) ?? []));
}
