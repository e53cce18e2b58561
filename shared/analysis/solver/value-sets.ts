/**
 * Names a set of value classes by the patterns that the policies' authors wrote.
 *
 * With the paths `/a*` and `/a/secret*`, the one class that matches only the first is named `/a*` except `/a/secret*`.
 * Where the patterns cannot name a set exactly, the name says `some of` a pattern, or `some like` a value. With
 * `namesOverlaps`, it first tries the longer `*.pdf within /docs/*`.
 */
import type { Field } from "../../mesh/predicate/fields.ts";
import { append, unique } from "../../runtime/collections.ts";
import { isPlainHost } from "./domains.ts";
import type { Test } from "./formula.ts";
import { isWithin, type ValueClass } from "./value-classes.ts";

/** The values of one field for which something holds. */
export interface ValueSet {
  /** This is absent for any value, and empty for none. */
  only?: string[];
  except: string[];
  /** The set includes the requests that lack the field. This is not set for a field that every request has. */
  absent?: boolean;
}

export type ValueSets = ReadonlyMap<Field, ValueSet>;

export const isRawTcp = (valueSets: ValueSets) => valueSets.get("method")?.only?.length === 0;

/** One pattern, less its exceptions. */
interface Term {
  test: Test;
  name: string;
  except: string[];
  /** The classes that it stands for, if not all those of its test. */
  classes?: readonly ValueClass[];
}

/** With `bounds`, `classes` are only those within them, so no other test is known to have all its classes here. */
export function createSetNamer(
  classes: readonly ValueClass[],
  bounds?: ReadonlySet<Test>,
  namesOverlaps = false,
): (chosen: ReadonlySet<ValueClass>) => ValueSet {
  const valued = classes.filter(({ value }) => value !== null);
  const absence = classes.find(({ value }) => value === null);
  const classesByTest = new Map<Test, ValueClass[]>();
  for (const valueClass of valued)
    for (const test of listNamedTests(valueClass)) append(classesByTest, test, valueClass);
  const classesOfTest = (test: Test) => classesByTest.get(test) ?? [];
  const size = (test: Test) => classesOfTest(test).length;
  const broadestFirst = (a: Test, b: Test) => size(b) - size(a) || testName(b).length - testName(a).length;
  const narrowestFirst = (a: Test, b: Test) =>
    Number(isSingle(b)) - Number(isSingle(a)) || size(a) - size(b) || broadestFirst(a, b);
  // This is the class of the values that nobody has written down.
  const [rest] = valued
    .filter((valueClass) => listNamedTests(valueClass).length === 0)
    .sort((a, b) => a.matched.size - b.matched.size);

  /** Returns the fewest patterns that fit, and the classes that they leave. By default, those wholly within the classes fit. */
  function cover(among: Iterable<ValueClass>, fits?: (test: Test) => boolean) {
    const set = new Set(among);
    const left = new Set(set);
    const names: string[] = [];
    for (const test of unique([...set].flatMap(listNamedTests)).sort(broadestFirst)) {
      if (!(fits?.(test) ?? classesOfTest(test).every((valueClass) => set.has(valueClass)))) continue;
      if (classesOfTest(test).filter((valueClass) => left.delete(valueClass)).length > 0) names.push(testName(test));
    }
    return { names, left };
  }

  /** The test has no value beyond the bounds. `class` is one of its own. */
  const isAllHere = (test: Test, valueClass: ValueClass) =>
    !bounds ||
    test.form?.type === "exact" ||
    [...valueClass.matched].some((each) => bounds.has(each) && isWithin(test, each));

  /** A hostname stands for its plain spelling, unless the line has only others and says so. */
  function hostTerm(
    tests: readonly Test[],
    valueClass: ValueClass,
    inside: ReadonlySet<ValueClass>,
    hasPlain: boolean,
  ): Term | undefined {
    const test = tests.find((each) => isSingle(each) || isAllHere(each, valueClass));
    if (!test || (hasPlain && !classesOfTest(test).some((each) => inside.has(each) && isPlain(each)))) return undefined;
    const { names, left } = cover(classesOfTest(test).filter((each) => !inside.has(each)));
    const others = (isSingle(test) ? [] : [...left]).flatMap((each) => {
      const singles = listNamedTests(each).filter(isSingle).map(testName);
      return singles.length === 0 && isPlain(each) && isPlain(valueClass) ? `some like ${each.value}` : singles;
    });
    return { test, name: testName(test), except: [...names, ...others] };
  }

  /** Returns a pattern whose values outside can all be named, or else a part of one. */
  function findTerm(tests: readonly Test[], valueClass: ValueClass, inside: ReadonlySet<ValueClass>): Term | undefined {
    const isOutside = (each: ValueClass) => !inside.has(each);
    for (const test of tests) {
      const nested = cover(classesOfTest(test).filter(isOutside));
      const crossing = cover(nested.left, (other) => classesOfTest(other).every(isOutside));
      const [name, except] = [testName(test), [...nested.names, ...crossing.names]];
      if (crossing.left.size === 0 && !except.includes(name) && isAllHere(test, valueClass))
        return { test, name, except };
    }
    for (const test of namesOverlaps ? tests : []) {
      const listShared = (other: Test) => classesOfTest(test).filter(({ matched }) => matched.has(other));
      const isWhole = (other: Test) => isAllHere(test, valueClass) || isAllHere(other, valueClass);
      const other = tests.find((each) => each !== test && isWhole(each) && !listShared(each).some(isOutside));
      if (other)
        return { test, name: `${testName(test)} within ${testName(other)}`, except: [], classes: listShared(other) };
    }
    const test = tests.find((each) => bounds?.has(each)) ?? tests[0];
    return test && { test, name: `some of ${testName(test)}`, except: [] };
  }

  return (chosen) => {
    const absent = absence && chosen.has(absence);
    const inside = new Set([...chosen].filter(({ value }) => value !== null));
    // A name is no exception if only its other spellings are.
    const values = new Set([...inside].map(({ value }) => value));
    if (!bounds && rest && inside.has(rest)) {
      const { names, left } = cover(valued.filter((valueClass) => !inside.has(valueClass)));
      const partial = [...left].flatMap(
        (valueClass) => listNamedTests(valueClass).sort(broadestFirst).at(-1)?.name ?? valueClass.value ?? [],
      );
      const whole = names.filter((name) => !values.has(name)).sort();
      return { except: unique([...whole, ...partial.map((name) => `some like ${name}`)]), absent };
    }

    const isInside = (test: Test) =>
      bounds?.has(test) !== false && classesOfTest(test).every((valueClass) => inside.has(valueClass));
    const { names: only, left } = cover(inside, isInside);
    const except: string[] = [];
    const hasPlain = [...inside].some(isPlain);
    for (const valueClass of left) {
      const tests = listNamedTests(valueClass).sort(narrowestFirst);
      const term =
        tests[0]?.field === "host"
          ? hostTerm(tests, valueClass, inside, hasPlain)
          : findTerm(tests, valueClass, inside);
      only.push(term?.name ?? `some like ${valueClass.value}`);
      except.push(...(term?.except ?? []));
      for (const covered of term ? (term.classes ?? classesOfTest(term.test)) : []) left.delete(covered);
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

function listNamedTests({ matched }: ValueClass): Test[] {
  return [...matched].filter(({ name }) => name !== undefined);
}

const testName = ({ name = "" }: Test) => name;

/** A hostname is one value to a reader, although its spellings may fall into several classes. */
const isSingle = ({ literal }: Test) => literal?.at === "whole";

const isPlain = ({ value }: ValueClass) => isPlainHost(value);
