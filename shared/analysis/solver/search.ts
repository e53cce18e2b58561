/**
 * Finds every kind of request on which two sets of labelled formulas differ. It knows nothing of Kubernetes.
 *
 * Say that `denied` is "the method is not GET" before, and "the method is not GET, and the path is not under /docs"
 * after. The search fixes the method first. Its values fall into two classes, GET and any other. For GET both sides
 * say false, so that branch ends. For the other class it takes POST, and goes on to the path, which has two classes
 * too. The sides differ only under /docs, so the one region that it reports has the example `POST /docs`.
 */
import type { Field } from "../../mesh/predicate/fields.ts";
import { cached } from "../../runtime/collections.ts";
import { TooComplex } from "./automaton.ts";
import { isPlainHost } from "./domains.ts";
import { withPathFirst } from "./field-order.ts";
import { type Formula, findFirstField, identify } from "./formula.ts";
import { differs, listFormulas, type Pair, split } from "./split.ts";
import type { ValueClass } from "./value-classes.ts";
import { createSetNamer, type ValueSets } from "./value-sets.ts";

/** A label that is not here never holds. */
export type LabelledFormulas = ReadonlyMap<string, Formula>;

/** A field that is not here can have any value. `null` stands for an absent field. */
export type Values = ReadonlyMap<Field, string | null>;

/** A set of requests that no formula tells apart. */
export interface Region {
  /** One of its requests. */
  values: Values;
  /** What is left of each formula there: true, false, or a formula of the conditions that the search does not vary. Formulas that are true on both sides, or false on both, are left out. */
  remaining: readonly Pair[];
}

export interface Found<Result> {
  result: Result;
  /** The requests that it is about. A field that is not here does not matter. */
  valueSets: ValueSets;
  /** Two finds have the same key if they have the same kind and are about the same requests. */
  key: string;
}

export interface Problem {
  before: LabelledFormulas;
  after: LabelledFormulas;
  /** Every request has a method, because none is raw TCP. */
  onlyHttp: boolean;
  /** Where this label holds on both sides, no other label matters. */
  overridingLabel?: string;
  /** Once this is true the search stops and returns nothing, for a caller whose `judge` has seen all that it needs. */
  isDone?(): boolean;
  /** Regions that match differently named patterns are judged apart although they leave the same formulas, for a `judge` that looks at more than those say. */
  judgesEach?: boolean;
  /** Names a set by two patterns at once where that makes the name exact. */
  namesOverlaps?: boolean;
}

export const MAX_STEPS = 100_000;

/**
 * Gives each region in which the sides differ to `judge`. Results of one `kind` are merged, and the first stands for all.
 * It throws `TooComplex` rather than miss a region.
 */
export function search<Result extends { kind: string }>(
  { before, after, onlyHttp, overridingLabel, isDone, judgesEach, namesOverlaps }: Problem,
  judge: (region: Region) => Result | undefined,
): Found<Result>[] {
  let visited = 0;
  const holdsOnBothSides = (pair: Pair) => pair.before === true && pair.after === true;
  const isWorthSearching = (pairs: readonly Pair[]) =>
    pairs.some(differs) && !pairs.some((pair) => pair.label === overridingLabel && holdsOnBothSides(pair));

  function explore(given: readonly Pair[], values: Values): Found<Result>[] {
    if (++visited > MAX_STEPS) throw new TooComplex("its rules combine in too many ways");
    const remaining = withPathFirst(given.filter((pair) => !holdsOnBothSides(pair)));
    const field = findFirstField(listFormulas(remaining))?.field;
    if (field === undefined) {
      const result = judge({ values, remaining });
      return result ? [{ result, valueSets: new Map(), key: result.kind }] : [];
    }

    // With `bounds`, the branches cover only the values within those tests, since the sides agree on all others.
    const { branches: everyBranch, bounds } = split(remaining, field);
    const branches = everyBranch.filter(
      ({ valueClass }) => !(onlyHttp && field === "method" && valueClass.value === null),
    );
    // The first class gives the example, so `a.com` must come before `A.com`, which a report would call an odd spelling.
    const plainness = ({ valueClass }: { valueClass: ValueClass }) => Number(isPlainHost(valueClass.value));
    if (field === "host") branches.sort((a, b) => plainness(b) - plainness(a));

    const explored = new Map<string, Found<Result>[]>();
    const merged = new Map<string, { found: Found<Result>; classes: Set<ValueClass> }>();
    for (const { valueClass, pairs } of branches.filter(({ pairs }) => isWorthSearching(pairs))) {
      if (isDone?.()) return [];
      const exploreBranch = () => explore(pairs, new Map(values).set(field, valueClass.value));
      const named = judgesEach ? [...valueClass.matched].flatMap(({ name }) => name ?? []) : [];
      const apart = judgesEach ? JSON.stringify([valueClass.value === null, named.sort()]) : "";
      for (const found of cached(explored, identifyPairs(pairs) + apart, exploreBranch)) {
        cached(merged, found.key, () => ({ found, classes: new Set<ValueClass>() })).classes.add(valueClass);
      }
    }

    const everyClass = branches.map(({ valueClass }) => valueClass);
    const nameSet = merged.size > 0 ? createSetNamer(everyClass, bounds, namesOverlaps) : undefined;
    return [...merged.values()].map(({ found, classes }) => {
      if (!nameSet || (!bounds && classes.size === everyClass.length)) return found;
      const valueSet = nameSet(classes);
      const valueSets = new Map(found.valueSets).set(field, valueSet);
      return { result: found.result, valueSets, key: JSON.stringify([field, valueSet]) + found.key };
    });
  }

  const labels = [...new Set([...before.keys(), ...after.keys()])];
  const pairs = labels.map((label, id) => ({
    id,
    label,
    before: before.get(label) ?? false,
    after: after.get(label) ?? false,
  }));
  return isWorthSearching(pairs) ? explore(pairs, new Map()) : [];
}

/** Two branches with the same identity have the same left to search. */
function identifyPairs(pairs: readonly Pair[]): string {
  return pairs.map(({ id, before, after }) => `${id}:${identify(before)},${identify(after)}`).join(" ");
}
