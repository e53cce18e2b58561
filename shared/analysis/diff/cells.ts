/**
 * Splits a field's values into cells that no test tells apart, with one value from each. It walks the product of the
 * tests' automata, so a cell that has any value is found.
 */

import { boundedCache } from "../../runtime/cache.ts";
import { cached } from "../../runtime/collections.ts";
import { ALPHABET, placesOf, refine } from "./alphabet.ts";
import { automatonOf, type State, TooComplex } from "./automaton.ts";
import { domainOf } from "./fields.ts";
import type { Field, Test } from "./formula.ts";
import { clustersOf, keyOf } from "./stems.ts";

export interface Cell {
  /** `null` for the field's absence. */
  value: string | null;
  matched: ReadonlySet<Test>;
}

export const MAX_STATES = 200_000;

interface Position {
  domain: State;
  /** The tests that can still match. */
  live: { test: Test; state: State }[];
  /** By place in the alphabet, and `null` where no wanted value goes on. */
  next: Map<number, Position | null>;
}

const known = boundedCache<Cell[]>(2000);

/** With `bounds`, only the cells within one of those tests, which must be among `tests`. */
export function cellsOf(field: Field, tests: readonly Test[], bounds?: ReadonlySet<Test>): Cell[] {
  const key = `${field} ${tests.map((each) => `${each.id}${bounds?.has(each) ? "!" : ""}`)}`;
  return cached(known, key, () => [
    ...(listed(field, tests)?.filter(({ matched }) => !bounds || [...matched].some((each) => bounds.has(each))) ??
      walk(field, tests, bounds, new Set(domainOf(field).admitsNamed ? tests.filter(isUnusual) : []))),
    ...(domainOf(field).optional && !bounds ? [{ value: null, matched: new Set<Test>() }] : []),
  ]);
}

/** Whether every value that the one test matches, the other does. */
export function isWithin(inner: Test, outer: Test): boolean {
  return (
    inner === outer || cellsOf(inner.field, [inner, outer], new Set([inner])).every(({ matched }) => matched.has(outer))
  );
}

/** Where no two tests share a value, bar those of presence, the cells are their samples and one other. */
function listed(field: Field, tests: readonly Test[]): Cell[] | undefined {
  const { samples, admitsNamed } = domainOf(field);
  const anyValue = tests.filter((each) => each.regex === "");
  const valued = tests.filter((each) => each.regex !== "");
  const other = samples.find((sample) => !valued.some(({ stem }) => keyOf(field, sample).startsWith(stem)));
  if (other === undefined || clustersOf(valued).size < valued.length) return undefined;

  const cells: Cell[] = [{ value: other, matched: new Set(anyValue) }];
  for (const each of valued) {
    const { sample, exact } = each;
    if (sample === undefined) return undefined;
    if (exact ? admitsNamed || isUsual(field, sample) !== false : isUsual(field, sample))
      cells.push({ value: sample, matched: new Set([each, ...anyValue]) });
    else if (!exact) return undefined;
  }
  return cells;
}

/** Whether the field's domain has the value. Nothing for one outside the alphabet. */
function isUsual(field: Field, value: string): boolean | undefined {
  return placesOf(value)?.reduce((state, place) => state.next(place), automatonOf(domainOf(field).regex)).accepts;
}

const unusual = new Map<Test, boolean>();

/** It matches no value of its field's domain, so its author knows of values of another form. */
function isUnusual(test: Test): boolean {
  const { field, sample = "", exact } = test;
  const hasUsual = () =>
    isUsual(field, sample) || (!exact && walk(field, [test], new Set([test]), new Set()).length > 0);
  return cached(unusual, test, () => !hasUsual());
}

/** What the `admitted` tests match counts as a value, although the domain lacks it. */
function walk(
  field: Field,
  tests: readonly Test[],
  bounds: ReadonlySet<Test> | undefined,
  admitted: ReadonlySet<Test>,
): Cell[] {
  const { regex, samples } = domainOf(field);
  const isWanted = ({ test }: { test: Test }) => !bounds || bounds.has(test);
  const positions = new Map<string, Position>();
  const start: Position = {
    domain: automatonOf(regex),
    live: tests.map((test) => ({ test, state: automatonOf(test.regex) })),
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

  const cells = new Map<string, Cell>();
  const cellKey = (matched: Position["live"]) => matched.map(({ test }) => test.id).join();
  function note({ domain, live }: Position, value: string): void {
    if (!domain.accepts && !live.some(({ test, state }) => admitted.has(test) && state.accepts)) return;
    const matched = live.filter(({ state }) => state.accepts);
    if (bounds && !matched.some(isWanted)) return;
    cached(cells, cellKey(matched), () => ({ value, matched: new Set(matched.map(({ test }) => test)) }));
  }

  for (const sample of [...samples, ...[...(bounds ?? tests)].flatMap((each) => each.sample ?? [])]) {
    const end = placesOf(sample)?.reduce(advance, start);
    if (end) note(end, sample);
  }
  // A Map's iterator also visits what is added meanwhile, so this is a breadth-first search.
  const reached = new Map([[start, ""]]);
  for (const [position, text] of reached) {
    note(position, text);
    const { domain, live } = position;
    // No longer text can change what matches, so one value is enough.
    if (live.every(({ state }) => state.final) && cells.has(cellKey(live))) continue;
    // Outside the domain one caller could be in any set of namespaces, and each set would be a cell.
    const named = admitted.size > 0 && !text.includes("/ns/") ? live.filter(({ test }) => admitted.has(test)) : [];
    for (const place of live.reduce((classes, { state }) => refine(classes, state.classes), domain.classes).leaders) {
      const next =
        (domain.next(place).final !== false || named.some(({ state }) => state.next(place).final !== false)) &&
        advance(position, place);
      if (next && !reached.has(next)) reached.set(next, text + ALPHABET[place]);
    }
  }
  return [...cells.values()];
}
