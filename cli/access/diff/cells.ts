/**
 * Splits a field's values into cells that no test tells apart, with one value from each. It walks the product of the
 * tests' automata, so a cell that has any value is found.
 */
import { boundedCache } from "../../../shared/runtime/cache.ts";
import {
  ALL_CHARACTERS,
  ALPHABET,
  automatonOf,
  BITS,
  type Characters,
  placesOf,
  type State,
  TooComplex,
} from "./automaton.ts";
import { domainOf } from "./fields.ts";
import type { Field, Test } from "./formula.ts";

export interface Cell {
  /** `null` for the field's absence. */
  value: string | null;
  matched: ReadonlySet<Test>;
}

export const MAX_STATES = 200_000;

interface Position {
  text: string;
  domain: State;
  /** The tests that can still match. */
  live: (readonly [Test, State])[];
  /** By place in the alphabet. Samples share long prefixes, along which many tests are live. */
  next: Position[];
}

const known = boundedCache<Cell[]>(2000);

/** With `bounds`, only the cells within one of those tests, which must be among `tests`. */
export function cellsOf(field: Field, tests: readonly Test[], bounds?: ReadonlySet<Test>): Cell[] {
  const key = `${field} ${tests.map((each) => `${each.id}${bounds?.has(each) ? "!" : ""}`)}`;
  const cells = known.get(key) ?? [
    ...((!bounds && listed(field, tests)) || walk(field, tests, bounds)),
    ...(domainOf(field).optional && !bounds ? [{ value: null, matched: new Set<Test>() }] : []),
  ];
  known.set(key, cells);
  return cells;
}

/** Where every test is of one value or of presence, the cells are those values and one other. */
function listed(field: Field, tests: readonly Test[]): Cell[] | undefined {
  const { regex, samples, admitsNamed } = domainOf(field);
  const anyValue = tests.filter((each) => each.regex === "");
  const exact = tests.filter((each) => each.exact);
  const values = new Set(exact.map(({ sample = "" }) => sample));
  const other = samples.find((sample) => !values.has(sample));
  if (anyValue.length + exact.length < tests.length || values.size < exact.length || other === undefined)
    return undefined;

  const domain = automatonOf(regex);
  const isPossible = ({ sample = "" }: Test) =>
    admitsNamed || (placesOf(sample)?.reduce((state, place) => state.next(place), domain).accepts ?? true);
  return [
    { value: other, matched: new Set(anyValue) },
    ...exact.filter(isPossible).map((each) => ({ value: each.sample ?? "", matched: new Set([each, ...anyValue]) })),
  ];
}

function walk(field: Field, tests: readonly Test[], bounds: ReadonlySet<Test> | undefined): Cell[] {
  const { regex, samples, admitsNamed } = domainOf(field);
  const start: Position = {
    text: "",
    domain: automatonOf(regex),
    live: tests.map((each) => [each, automatonOf(each.regex)]),
    next: [],
  };
  const cells = new Map<string, Cell>();
  const note = ({ text, domain, live }: Position) => {
    if (!domain.accepts && !(admitsNamed && live.some(([each, state]) => each.exact && state.accepts))) return;
    const matched = live.filter(([, state]) => state.accepts).map(([each]) => each);
    const key = matched.map(({ id }) => id).join();
    if (cells.has(key) || (bounds && !matched.some((each) => bounds.has(each)))) return;
    cells.set(key, { value: text, matched: new Set(matched) });
  };

  for (const sample of [...samples, ...[...(bounds ?? tests)].flatMap((each) => each.sample ?? [])]) {
    note(placesOf(sample)?.reduce(advance, start) ?? start);
  }
  // A Map's iterator also visits what is added meanwhile, so this is a breadth-first search.
  const positions = new Map([["", start]]);
  for (const position of positions.values()) {
    note(position);
    for (const place of distinctCharacters(position)) {
      if (position.domain.next(place).final === false) continue;
      const next = position.next[place] ?? stepFrom(position, place);
      if (bounds && !next.live.some(([each]) => bounds.has(each))) continue;
      const key = `${next.domain.id} ${next.live.map(([{ id }, state]) => `${id}:${state.id}`)}`;
      if (!positions.has(key)) positions.set(key, next);
    }
    if (positions.size > MAX_STATES) throw new TooComplex(`its patterns for the ${field} combine in too many ways`);
  }
  return [...cells.values()];
}

function advance(position: Position, place: number): Position {
  position.next[place] ??= stepFrom(position, place);
  return position.next[place];
}

function stepFrom({ text, domain, live }: Position, place: number): Position {
  const surviving: Position["live"] = [];
  for (const entry of live) {
    const state = entry[1].next(place);
    if (state.final !== false) surviving.push([entry[0], state]);
  }
  return { text: text + ALPHABET[place], domain: domain.next(place), live: surviving, next: [] };
}

const classes = boundedCache<number[]>(5000);

/** The place of one character from each class that the automata treat alike here. */
function distinctCharacters({ domain, live }: Position): number[] {
  const distinctions = new Set(domain.distinctions);
  for (const [, state] of live) for (const set of state.distinctions) distinctions.add(set);
  const key = [...distinctions].map((set) => set.toString(32)).join();
  const places = classes.get(key) ?? representatives(distinctions);
  classes.set(key, places);
  return places;
}

function representatives(distinctions: Iterable<Characters>): number[] {
  let sets = [ALL_CHARACTERS];
  for (const by of distinctions) sets = sets.flatMap((set) => [set & by, set & ~by]).filter(Boolean);
  return sets.map((set) => BITS.indexOf(set & -set)).sort((a, b) => a - b);
}
