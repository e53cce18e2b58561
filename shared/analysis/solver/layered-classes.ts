/**
 * Finds the classes of many tests by many small walks, where one large walk would cost the square of their number.
 *
 * Take the paths `/a*`, `/a/b*` and `/c*`. A value under `/a/b` can only pass the first two tests, so its classes come from
 * a walk of those two. In general, the classes whose longest prefix is a given one depend only on the tests above it.
 */
import type { Field } from "../../mesh/predicate/fields.ts";
import { indexKey } from "../../mesh/predicate/prefixes.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { indexByPrefix } from "../../runtime/prefix-index.ts";
import { type Formula, listTests, type Test } from "./formula.ts";
import { listBoundPrefixes, withOnly } from "./reduce.ts";
import { listClasses, type ValueClass } from "./value-classes.ts";

/** Up to this many tests, one walk is cheaper. With more, it costs the square of their number or worse. */
const FEW = 12;

/** With `bounds`, it returns only the classes within one of those tests. */
export function listClassesIn(formulas: readonly Formula[], field: Field, bounds?: ReadonlySet<Test>): ValueClass[] {
  const tests = listTests([...formulas, ...(bounds ?? [])], field);
  if (tests.length <= FEW) return listClasses(field, tests, bounds);
  const testsNear = indexByPrefix(tests, ({ prefix }) => [prefix]);
  const formulasNear = indexByPrefix(formulas, (formula) => listBoundPrefixes([formula], field));
  const above = (key: string) => testsNear(key).filter(({ prefix }) => key.startsWith(prefix));
  const isWanted = (some: Iterable<Test>) => !bounds || [...some].some((each) => bounds.has(each));

  /** A walk may come upon a value that a deeper test is about. It is then repeated with that test. */
  function layer(prefix: string, own: readonly Test[], known = new Set(above(prefix))): ValueClass[] {
    const left = formulasNear(prefix).map(withOnly(field, prefix, known));
    const needed = [...known].filter((each) => each.name !== undefined || each.prefix !== "" || bounds?.has(each));
    const classes = listClasses(field, listTests([...needed, ...left], field), prefix ? new Set(own) : undefined);
    const met = classes.flatMap(({ value }) => (value === null ? [] : above(indexKey(field, value))));
    if (met.some((each) => !known.has(each))) return layer(prefix, own, new Set([...known, ...met]));
    return classes.filter(
      ({ matched }) => isWanted(matched) && [...matched].every((each) => prefix.startsWith(each.prefix)),
    );
  }

  const byPrefix = groupBy(tests, ({ prefix }) => prefix);
  const prefixes = unique(["", ...byPrefix.keys()]).filter((prefix) => isWanted(above(prefix)));
  return prefixes.flatMap((prefix) => layer(prefix, byPrefix.get(prefix) ?? []));
}
