/**
 * What a list of hops does to all requests at once, as formulas for the solver. Each effect has a label, and a formula
 * that holds for the requests which get it. For a sidecar with one ALLOW rule for GET, and a CUSTOM rule for /admin:
 *
 *     denied                  the method is not GET
 *     restricted              the method is not GET, or the path is /admin
 *     check … provider sso    the path is /admin
 *
 * The code calls the case that a request takes its way. A label names no object, so renaming or reordering policies
 * changes no formula. Two configurations treat a request alike wherever all their formulas agree.
 */
import { compareText, type KubeObject } from "../cluster/object.ts";
import { type FactChanges, mergeChanges } from "../mesh/predicate/fields.ts";
import type { Predicate } from "../mesh/predicate/predicate.ts";
import { append, cached, groupBy } from "../runtime/collections.ts";
import { type Case, type Hop, indexCases, isOutcome, type Outcome } from "./hops/hop.ts";
import { and, type Formula, FormulaTable, identify, not, or } from "./solver/formula.ts";
import type { LabelledFormulas } from "./solver/search.ts";
import { createTranslator, type Translate } from "./solver/translate.ts";

export const DENIED = "denied";
/** The request is denied, or an authorizer decides. */
export const RESTRICTED = "restricted";
/** The request is denied, or an authorizer wants credentials. */
export const CLOSED_TO_ANONYMOUS = "closed to anonymous";
/** A policy allows the request, as opposed to none having a say. */
export const GRANTED = "granted";
/** With a Service's name after it: the request may go to that Service, whose pods are not known. */
export const UNSEEN_BACKEND = "unseen backend ";

export const isCheckLabel = (label: string) => label.startsWith("check ");
export const isForwardLabel = (label: string) => label.startsWith("forward ");

export interface EffectOptions {
  /** Every request has a method, because none is raw TCP. */
  onlyHttp: boolean;
  /** Adds the labels `GRANTED` and `UNSEEN_BACKEND`. A comparison leaves them out, because they are no change of access. */
  labelGrants?: boolean;
  /** Labels where a request arrives, in place of what the layers at those pods do to it. */
  stopsAtPods?: boolean;
  /** Gives the label of a route's requests. Without this, the label names the backends and not the route. */
  labelRoute?(route: KubeObject): string;
}

const holding = (labels: readonly string[]): LabelledFormulas => new Map(labels.map((label) => [label, true]));

const NO_EFFECTS = holding([]);
const ALWAYS_DENIED = holding([DENIED, RESTRICTED, CLOSED_TO_ANONYMOUS]);

/** Everything that has been compiled for the requests that have some fields fixed. */
interface Context {
  /** The fields that earlier hops have given one value, such as the port at a backend. */
  fixed: FactChanges;
  translate: Translate;
  byHop: Map<Hop, LabelledFormulas>;
  byList: Map<readonly Hop[], LabelledFormulas[]>;
  /** The context that each case's `changes` lead to from this one. */
  afterChanges: Map<FactChanges, Context>;
}

/** The formulas of one compiler can be compared with each other. */
export class EffectCompiler {
  readonly #table = new FormulaTable();
  readonly #contexts = new Map<string, Context>();
  readonly #options: EffectOptions;

  constructor(options: EffectOptions) {
    this.#options = options;
  }

  compile(hops: readonly Hop[], fixed: FactChanges = {}): LabelledFormulas {
    return this.#series(hops, 0, this.#context(fixed));
  }

  /** Returns a predicate as a formula that can be combined with those of `compile`. */
  translate(predicate: Predicate, fixed: FactChanges = {}): Formula {
    return this.#context(fixed).translate(predicate);
  }

  #context(fixed: FactChanges): Context {
    const entries = Object.entries(fixed).sort((a, b) => compareText(a[0], b[0]));
    return cached(this.#contexts, JSON.stringify(entries), () => ({
      fixed,
      translate: createTranslator(this.#table, { fixed, onlyHttp: this.#options.onlyHttp }),
      byHop: new Map(),
      byList: new Map(),
      afterChanges: new Map(),
    }));
  }

  /** The effects of the hops from `start` on. A request has an effect if any hop gives it that effect. */
  #series(hops: readonly Hop[], start: number, context: Context): LabelledFormulas {
    const hop = hops[start];
    if (!hop) return NO_EFFECTS;
    const known = cached(context.byList, hops, () => []);
    known[start] ??= this.#hopAndRest(hop, context, (later) => this.#series(hops, start + 1, later));
    return known[start];
  }

  /** The effects of one hop, together with those of the hops after it, which see the fields that it changes. */
  #hopAndRest(hop: Hop, context: Context, compileRest: (context: Context) => LabelledFormulas): LabelledFormulas {
    if (hop.onlyReports) return compileRest(context);
    const own = cached(context.byHop, hop, () => this.#choose(hop, context, (way) => this.#next(way, context)));
    if (own.get(DENIED) === true) return own;
    if (!hop.cases.some(({ changes }) => changes)) return unite([own, compileRest(context)]);

    // The later hops see another request after each case. Often none of them reads what has changed.
    const restAfter = (way?: Case) => {
      const changes = way?.changes;
      return compileRest(
        changes
          ? cached(context.afterChanges, changes, () => this.#context(mergeChanges(context.fixed, changes)))
          : context,
      );
    };
    const ways = hop.cases.some(({ when }) => when === true) ? hop.cases : [...hop.cases, undefined];
    const [rest = NO_EFFECTS, ...others] = ways
      .filter((way) => context.translate(way?.when ?? true) !== false)
      .map(restAfter);
    const isSameAfterEach = others.every((other) => areSame(other, rest));
    return unite([own, isSameAfterEach ? rest : this.#choose(hop, context, restAfter)]);
  }

  /** The effects of a case's outcome, or of the hops that it leads to. */
  #next(way: Case | undefined, context: Context): LabelledFormulas {
    if (!way?.next) return NO_EFFECTS;
    if (this.#options.stopsAtPods && way.identifyArrival) return holding([`arrives ${way.identifyArrival()}`]);
    return isOutcome(way.next) ? this.#outcome(way.next, context) : this.#series(way.next, 0, context);
  }

  #outcome(outcome: Outcome, { translate, fixed }: Context): LabelledFormulas {
    switch (outcome.type) {
      case "deny":
        return ALWAYS_DENIED;
      case "unknown":
        return holding([`unknown ${outcome.code} ${outcome.id}`]);
      case "forward": {
        const backends = outcome.backends.map(({ service, port, subset, rewrite }) => [service, port, subset, rewrite]);
        const label = `forward ${this.#options.labelRoute?.(outcome.route) ?? JSON.stringify(backends)}`;
        const unseen = this.#options.labelGrants
          ? outcome.backends.filter(({ workloads }) => workloads.length === 0)
          : [];
        return holding([label, ...unseen.map(({ service }) => UNSEEN_BACKEND + service)]);
      }
      case "allow": {
        const { checks, credentials, byDefault } = outcome;
        const labels = [
          ...(this.#options.labelGrants && !byDefault ? [GRANTED] : []),
          ...(checks.length > 0 ? [RESTRICTED] : []),
          ...(credentials === "required" ? [CLOSED_TO_ANONYMOUS] : []),
        ];
        return unite([
          holding(labels),
          ...checks.map(({ id, when = true }) => new Map([[`check ${fixed.proxy ?? "first"} ${id}`, translate(when)]])),
        ]);
      }
    }
  }

  /** Gives each request the effects of the case that it takes. `undefined` stands for taking none. */
  #choose(hop: Hop, { translate }: Context, compileWay: (way?: Case) => LabelledFormulas): LabelledFormulas {
    if (hop.dependsOn) {
      const ways = hop.cases.map((way) => ({ when: translate(way.when), effects: compileWay(way) }));
      const fitsNone = not(or(ways.map(({ when }) => when)));
      return unite([this.#anyOneOf(ways), fitsNone === false ? NO_EFFECTS : within(fitsNone, compileWay())]);
    }

    const earlier = new Map<Case, Formula>();
    const parts: LabelledFormulas[] = [];
    for (const way of hop.cases) {
      const when = translate(way.when);
      if (when === false) continue;
      const effects = compileWay(way);
      if (effects.size > 0) {
        const rivals = earlier.size > 0 ? indexCases(hop).overlapping(way.when) : [];
        const takenEarlier = or(rivals.map((rival) => earlier.get(rival) ?? false));
        parts.push(within(and([when, not(takenEarlier)]), effects));
      }
      if (when === true) return unite(parts);
      earlier.set(way, when);
    }
    const otherwise = compileWay();
    return unite(otherwise.size > 0 ? [...parts, within(not(or([...earlier.values()])), otherwise)] : parts);
  }

  /**
   * A request certainly has an effect if every way that it may take gives it. If only some do, that depends on a
   * variable. One variable serves every hop, since the formulas need only tell "every way" from "some way", so the number
   * and the order of the ways do not count. A backend counts as reached if some way leads to it.
   */
  #anyOneOf(given: readonly { when: Formula; effects: LabelledFormulas }[]): LabelledFormulas {
    const alike = groupBy(
      given.filter(({ when }) => when !== false),
      ({ effects }) => identifyEffects(effects),
    );
    const ways = [...alike.values()].map((group) => ({
      when: or(group.map(({ when }) => when)),
      effects: group[0]?.effects ?? NO_EFFECTS,
    }));
    const onSomeWay = unite(ways.map(({ when, effects }) => within(when, effects)));
    if (ways.length < 2) return onSomeWay;

    const takesThatWay = this.#table.variable("the way that the request takes");
    const combined = [...onSomeWay].map(([label, some]): [string, Formula] => {
      const every = and(ways.map(({ when, effects }) => or([not(when), effects.get(label) ?? false])));
      return [label, isForwardLabel(label) || every === some ? some : and([some, or([every, takesThatWay])])];
    });
    return new Map(combined);
  }
}

/** Keeps the effects only for the requests for which `where` holds. */
function within(where: Formula, effects: LabelledFormulas): LabelledFormulas {
  if (where === true) return effects;
  if (where === false) return NO_EFFECTS;
  const narrowed = new Map<string, Formula>();
  for (const [label, formula] of effects) narrowed.set(label, and([where, formula]));
  return narrowed;
}

function unite(all: readonly LabelledFormulas[]): LabelledFormulas {
  const given = all.filter(({ size }) => size > 0);
  if (given.length < 2) return given[0] ?? NO_EFFECTS;
  const byLabel = new Map<string, Formula[]>();
  for (const effects of given)
    for (const [label, formula] of effects) if (formula !== false) append(byLabel, label, formula);
  return new Map([...byLabel].map(([label, formulas]) => [label, or(formulas)]));
}

export function areSame(a: LabelledFormulas, b: LabelledFormulas): boolean {
  return a === b || (isWithin(a, b) && isWithin(b, a));
}

function isWithin(some: LabelledFormulas, others: LabelledFormulas): boolean {
  for (const [label, formula] of some) if ((others.get(label) ?? false) !== formula) return false;
  return true;
}

function identifyEffects(effects: LabelledFormulas): string {
  return [...effects]
    .map(([label, formula]) => `${identify(formula)} ${label}`)
    .sort()
    .join("\n");
}
