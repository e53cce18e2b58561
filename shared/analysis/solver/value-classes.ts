/**
 * Splits a field's values into classes that no test tells apart, with one value from each.
 *
 * The paths `/a*` and `*.css` make four classes: `/` matches neither, `/a` the first, `/x.css` the second, and `/a.css`
 * both. To find them, it walks all the tests' automata in step, so a class that has any value is found.
 */
import type { Field } from "../../mesh/predicate/fields.ts";
import { indexKey } from "../../mesh/predicate/prefixes.ts";
import { cached } from "../../runtime/collections.ts";
import { ALPHABET, refine, toPlaces } from "./alphabet.ts";
import { buildAutomaton, type State, TooComplex } from "./automaton.ts";
import { requireDomain } from "./domains.ts";
import { clusterByPrefix, type FormulaTable, type Test } from "./formula.ts";

export interface ValueClass {
  /** One of its values. `null` stands for the field's absence. */
  value: string | null;
  matched: ReadonlySet<Test>;
}

export const MAX_STATES = 200_000;

/** Where all the automata are after some text. */
interface Position {
  domain: State;
  /** The tests that can still match. */
  live: { test: Test; state: State }[];
  /** The position after each place in the alphabet, or `null` where no wanted value goes on. */
  next: Map<number, Position | null>;
}

const knownByTable = new WeakMap<FormulaTable, Map<string, ValueClass[]>>();

/** With `bounds`, it returns only the classes within one of those tests, which must be among `tests`. */
export function listClasses(field: Field, tests: readonly Test[], bounds?: ReadonlySet<Test>): ValueClass[] {
  const key = `${field} ${tests.map((each) => `${each.id}${bounds?.has(each) ? "!" : ""}`)}`;
  const known = tests[0]
    ? cached(knownByTable, tests[0].table, () => new Map<string, ValueClass[]>())
    : new Map<string, ValueClass[]>();
  return cached(known, key, () => [
    ...(listDisjointClasses(field, tests)?.filter(
      ({ matched }) => !bounds || [...matched].some((each) => bounds.has(each)),
    ) ?? walk(field, tests, bounds, new Set(requireDomain(field).admitsNamed ? tests.filter(isUnusual) : []))),
    ...(requireDomain(field).optional && !bounds ? [{ value: null, matched: new Set<Test>() }] : []),
  ]);
}

/** Whether every value that the one test matches, the other does. */
export function isWithin(inner: Test, outer: Test): boolean {
  return (
    inner === outer ||
    listClasses(inner.field, [inner, outer], new Set([inner])).every(({ matched }) => matched.has(outer))
  );
}

/** Where no two tests share a value, apart from tests of presence, no walk is needed: each test has a class, and one is left. */
function listDisjointClasses(field: Field, tests: readonly Test[]): ValueClass[] | undefined {
  const { samples, admitsNamed } = requireDomain(field);
  const anyValue = tests.filter((each) => each.regex === "");
  const valued = tests.filter((each) => each.regex !== "");
  const other = samples.find((sample) => !valued.some(({ prefix }) => indexKey(field, sample).startsWith(prefix)));
  if (other === undefined || clusterByPrefix(valued).size < valued.length) return undefined;

  const classes: ValueClass[] = [{ value: other, matched: new Set(anyValue) }];
  for (const each of valued) {
    const { sample } = each;
    const exact = each.form?.type === "exact";
    if (sample === undefined) return undefined;
    if (exact ? admitsNamed || isUsual(field, sample) !== false : isUsual(field, sample))
      classes.push({ value: sample, matched: new Set([each, ...anyValue]) });
    else if (!exact) return undefined;
  }
  return classes;
}

/** Whether the field's domain has the value. Returns `undefined` for one outside the alphabet. */
function isUsual(field: Field, value: string): boolean | undefined {
  return toPlaces(value)?.reduce((state, place) => state.next(place), buildAutomaton(requireDomain(field).regex))
    .accepts;
}

const unusual = new WeakMap<Test, boolean>();

/** An unusual test matches no value of its field's domain, so its author knows of values of another form. */
function isUnusual(test: Test): boolean {
  const { field, sample = "", form } = test;
  const hasUsual = () =>
    isUsual(field, sample) || (form?.type !== "exact" && walk(field, [test], new Set([test]), new Set()).length > 0);
  return cached(unusual, test, () => !hasUsual());
}

/** What the `admitted` tests match counts as a value, although the domain lacks it. */
function walk(
  field: Field,
  tests: readonly Test[],
  bounds: ReadonlySet<Test> | undefined,
  admitted: ReadonlySet<Test>,
): ValueClass[] {
  const { regex, samples } = requireDomain(field);
  const isWanted = ({ test }: { test: Test }) => !bounds || bounds.has(test);
  const positions = new Map<string, Position>();
  const start: Position = {
    domain: buildAutomaton(regex),
    live: tests.map((test) => ({ test, state: buildAutomaton(test.regex) })),
    next: new Map(),
  };

  function step(from: Position, place: number): Position | null {
    if (bounds && !from.live.some((each) => isWanted(each) && each.state.next(place).final !== false)) return null;
    const domain = from.domain.next(place);
    const live: Position["live"] = [];
    let key = `${domain.id}`;
    for (const { test, state: earlier } of from.live) {
      const state = earlier.next(place);
      if (state.final === false) continue;
      live.push({ test, state });
      key += ` ${test.id}:${state.id}`;
    }
    if (positions.size > MAX_STATES) throw new TooComplex(`its patterns for the ${field} combine in too many ways`);
    return cached(positions, key, () => ({ domain, live, next: new Map() }));
  }
  const advance = (from: Position | null, place: number) => from && cached(from.next, place, () => step(from, place));

  const classes = new Map<string, ValueClass>();
  const classKey = (matched: Position["live"]) => matched.map(({ test }) => test.id).join();
  function note({ domain, live }: Position, value: string): void {
    if (!domain.accepts && !live.some(({ test, state }) => admitted.has(test) && state.accepts)) return;
    const matched = live.filter(({ state }) => state.accepts);
    if (bounds && !matched.some(isWanted)) return;
    cached(classes, classKey(matched), () => ({ value, matched: new Set(matched.map(({ test }) => test)) }));
  }

  for (const sample of [...samples, ...[...(bounds ?? tests)].flatMap((each) => each.sample ?? [])]) {
    const end = toPlaces(sample)?.reduce(advance, start);
    if (end) note(end, sample);
  }
  // A Map's iterator also visits what is added meanwhile, so this is a breadth-first search.
  const reached = new Map([[start, ""]]);
  for (const [position, text] of reached) {
    note(position, text);
    const { domain, live } = position;
    // No longer text can change what matches, so one value is enough.
    if (live.every(({ state }) => state.final) && classes.has(classKey(live))) continue;
    // Outside the domain one caller could be in any set of namespaces, and each set would be a class.
    const named = admitted.size > 0 && !text.includes("/ns/") ? live.filter(({ test }) => admitted.has(test)) : [];
    for (const place of live.reduce((classes, { state }) => refine(classes, state.classes), domain.classes).leaders) {
      const next =
        (domain.next(place).final !== false || named.some(({ state }) => state.next(place).final !== false)) &&
        advance(position, place);
      if (next && !reached.has(next)) reached.set(next, text + ALPHABET[place]);
    }
  }
  return [...classes.values()];
}
