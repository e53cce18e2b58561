/**
 * Follows one request through hops.
 *
 * Where a condition cannot be decided, both ways are followed. Say that a DENY rule tests the client's address, which is
 * not known. One way ends in `deny`. If the other ends in `allow`, the verdict is `unknown`, and the address is the
 * reason. If no ALLOW rule grants the request, both ways end in `deny`, and so that is the verdict.
 */
import type { KubeObject } from "../../cluster/object.ts";
import { evaluate } from "../../mesh/predicate/evaluate.ts";
import { changeFacts, type Facts } from "../../mesh/predicate/fields.ts";
import { isUnknown } from "../../mesh/predicate/truth.ts";
import { unique } from "../../runtime/collections.ts";
import { summarize } from "../../runtime/parse.ts";
import type { Backend } from "../workloads.ts";
import {
  type Case,
  findCases,
  type Hop,
  isOutcome,
  type Outcome,
  type TraceStep,
  type UnknownCode,
  type Verdict,
  type Words,
} from "./hop.ts";

export type KnownVerdict = Exclude<Verdict, "unknown">;

const STRICTEST_FIRST: readonly KnownVerdict[] = ["deny", "external", "allow"];

export function isMoreOpen(a: KnownVerdict, b: KnownVerdict): boolean {
  return STRICTEST_FIRST.indexOf(a) > STRICTEST_FIRST.indexOf(b);
}

export interface Uncertainty {
  code: UnknownCode;
  reasons(): string[];
}

export interface Decision {
  verdict: Verdict;
  /** The verdict, or for `unknown` each one that the missing facts leave open, in alphabetical order. */
  possible: readonly KnownVerdict[];
  /** Says why, as a clause. */
  summary(): string;
  /** `required` if the caller must identify itself to an authorizer on every way that gets through. */
  credentials: "none" | "required";
  /** No policy has had a say. */
  byDefault: boolean;
  /** This is empty unless the verdict is `unknown`. */
  uncertainties: readonly Uncertainty[];
  routes: readonly KubeObject[];
  backends: readonly Backend[];
  steps(): TraceStep[];
  notes(): string[];
  assumptions(): string[];
}

/** A request that no hop has had a say on goes through. Combining a decision with this one leaves it as it is. */
const NOTHING_DECIDED: Decision = {
  verdict: "allow",
  possible: ["allow"],
  summary: () => "",
  credentials: "none",
  byDefault: true,
  uncertainties: [],
  routes: [],
  backends: [],
  steps: () => [],
  notes: () => [],
  assumptions: () => [],
};

export function followHops(hops: readonly Hop[], request: Facts): Decision {
  let decision = NOTHING_DECIDED;
  let facts = request;
  for (let position = 0; position < hops.length; position++) {
    const hop = hops[position] as Hop;
    const { ways, whyUnknown } = findWays(hop, facts);
    const before = facts;
    if (!whyUnknown) {
      const only = ways[0];
      if (only) decision = inSeries(decision, followCase(only, before));
      facts = factsAfter(only, before);
    } else if (ways.some((way) => way?.changes)) {
      // The later hops see another request on each way, so they are followed once for each.
      const rest = hops.slice(position + 1);
      const followWay = (way?: Case) => {
        const first = followCase(way, before);
        return first.verdict === "deny" ? first : inSeries(first, followHops(rest, factsAfter(way, before)));
      };
      return inSeries(decision, oneOf(ways.map(followWay), hop, whyUnknown));
    } else {
      decision = inSeries(
        decision,
        oneOf(
          ways.map((way) => followCase(way, before)),
          hop,
          whyUnknown,
        ),
      );
    }
    if (decision.verdict === "deny") break;
  }
  return decision;
}

function factsAfter(way: Case | undefined, facts: Facts): Facts {
  return way?.changes ? changeFacts(facts, way.changes) : facts;
}

/** Returns the cases that the request may take, with `undefined` for taking none, and if there are several, why. */
function findWays(hop: Hop, facts: Facts): { ways: (Case | undefined)[]; whyUnknown?: () => string[] } {
  const ways: (Case | undefined)[] = [];
  const undecided: { way: Case; unknown: string }[] = [];
  let fitsOne = false;
  for (const way of findCases(hop, facts)) {
    const truth = evaluate(way.when, facts);
    if (truth === false) continue;
    ways.push(way);
    if (isUnknown(truth)) undecided.push({ way, unknown: truth.unknown });
    fitsOne ||= truth === true;
    if (fitsOne && !hop.dependsOn) break;
  }
  if (!fitsOne) ways.push(undefined);
  if (ways.length === 1) return { ways };
  const whyUnknown = () => undecided.flatMap(({ way, unknown }) => way.explainUnknown?.(facts, unknown) ?? unknown);
  return { ways, whyUnknown };
}

function followCase(way: Case | undefined, facts: Facts): Decision {
  if (!way) return NOTHING_DECIDED;
  const { next = [], steps, notes, assumes } = way;
  const decision = isOutcome(next) ? decideBy(next, facts) : followHops(next, facts);
  if (!steps && !notes && !assumes) return decision;
  const { verdict, possible, summary, credentials, byDefault, uncertainties, routes, backends } = decision;
  return {
    verdict,
    possible,
    summary,
    credentials,
    byDefault,
    uncertainties,
    routes,
    backends,
    steps: () => [...(steps?.(facts) ?? []), ...decision.steps()],
    notes: () => [...decision.notes(), ...(notes?.(facts) ?? [])],
    assumptions: () => [...(assumes?.(facts) ?? []), ...decision.assumptions()],
  };
}

function decideBy(outcome: Outcome, facts: Facts): Decision {
  const say = (words: Words) => () => (typeof words === "string" ? words : words(facts));
  switch (outcome.type) {
    case "forward":
      return { ...NOTHING_DECIDED, routes: [outcome.route], backends: outcome.backends };
    case "deny":
      return { ...NOTHING_DECIDED, ...conclude(["deny"], [], say(outcome.summary)), byDefault: false };
    case "allow": {
      const { checks, summary, credentials, byDefault = false } = outcome;
      const verdict = checks.length > 0 ? "external" : "allow";
      return { ...NOTHING_DECIDED, ...conclude([verdict], [], say(summary)), credentials, byDefault };
    }
    case "unknown": {
      const uncertainty = { code: outcome.code, reasons: () => [outcome.summary] };
      return {
        ...NOTHING_DECIDED,
        ...conclude(STRICTEST_FIRST, [uncertainty], say(outcome.summary)),
        byDefault: false,
      };
    }
  }
}

/** With one possible verdict the uncertainties no longer matter. With several, they are the summary. */
function conclude(verdicts: readonly KnownVerdict[], uncertainties: readonly Uncertainty[], summary: () => string) {
  const possible = verdicts.length === 1 ? verdicts : unique(verdicts).sort();
  const only = possible[0];
  if (only && possible.length === 1) return { verdict: only, possible, uncertainties: [], summary };
  const listReasons = () => summarize(unique(uncertainties.flatMap(({ reasons }) => reasons())));
  return { verdict: "unknown" as const, possible, uncertainties, summary: listReasons };
}

/** The request must pass both, so the stricter verdict stands. */
function inSeries(first: Decision, second: Decision): Decision {
  if (first === NOTHING_DECIDED) return second;
  if (second === NOTHING_DECIDED) return first;
  const verdicts: KnownVerdict[] = [];
  for (const a of first.possible) for (const b of second.possible) verdicts.push(isMoreOpen(a, b) ? b : a);
  const summary = () => {
    // The summary comes from a hop whose own verdict is the final one. For `allow`, a later grant is preferred.
    const [verdict] = verdicts;
    const preferred = verdict === "allow" && !second.byDefault ? [second, first] : [first, second];
    const agreeing = preferred.filter((each) => each.verdict === verdict);
    return agreeing.map((each) => each.summary()).find(Boolean) ?? "";
  };
  const concluded = conclude(verdicts, join(first.uncertainties, second.uncertainties), summary);
  // Every hop of every request that `diff` judges comes through here, so no object is spread.
  return {
    verdict: concluded.verdict,
    possible: concluded.possible,
    summary: concluded.summary,
    credentials: first.credentials === "required" ? "required" : second.credentials,
    byDefault: first.byDefault && second.byDefault,
    uncertainties: concluded.uncertainties,
    routes: join(first.routes, second.routes),
    backends: join(first.backends, second.backends),
    steps: () => [...first.steps(), ...second.steps()],
    notes: () => [...first.notes(), ...second.notes()],
    assumptions: () => [...first.assumptions(), ...second.assumptions()],
  };
}

function join<Item>(first: readonly Item[], second: readonly Item[]): readonly Item[] {
  if (first.length === 0) return second;
  return second.length === 0 ? first : unique([...first, ...second]);
}

/** Past this many ways that a missing fact leaves open, their steps would bury the answer. */
const MOST_WAYS_SHOWN = 3;

/** The request takes one of these ways through the hop, and it is not known which. */
function oneOf(ways: readonly Decision[], { dependsOn }: Hop, explainUnknown: () => string[]): Decision {
  const verdicts = unique(ways.map(({ verdict }) => verdict)).sort();
  const own: Uncertainty = dependsOn
    ? { code: "several-ways", reasons: () => [`it is ${verdicts.join(" or ")}, depending on ${dependsOn}`] }
    : { code: "unknown-condition", reasons: explainUnknown };
  // Not knowing the way is a reason only if the ways end differently.
  const endings = dependsOn ? verdicts : unique(ways.map(({ possible }) => possible.join()));
  const uncertainties = [...(endings.length > 1 ? [own] : []), ...ways.flatMap((way) => way.uncertainties)];
  const passing = ways.filter(({ verdict }) => verdict !== "deny");

  const steps = () => {
    if (dependsOn)
      return [...new Map(ways.map((way) => way.steps()).map((each) => [identifySteps(each), each])).values()].flat();
    const shown = passing.length > 0 ? passing : ways;
    const all = shown.length > MOST_WAYS_SHOWN ? [] : shown.flatMap((way) => way.steps());
    return [...new Map(all.map((step) => [identifySteps([step]), step])).values()];
  };
  const summary = () => ways.map((way) => way.summary()).findLast(Boolean) ?? "";
  return {
    byDefault: ways.every(({ byDefault }) => byDefault),
    routes: unique(ways.flatMap(({ routes }) => routes)),
    backends: unique(ways.flatMap(({ backends }) => backends)),
    notes: () => ways.flatMap(({ notes }) => notes()),
    assumptions: () => ways.flatMap(({ assumptions }) => assumptions()),
    ...conclude(
      ways.flatMap(({ possible }) => possible),
      uncertainties,
      summary,
    ),
    credentials:
      passing.length > 0 && passing.every(({ credentials }) => credentials === "required") ? "required" : "none",
    steps,
  };
}

function identifySteps(steps: readonly TraceStep[]): string {
  return JSON.stringify(steps.map(({ stage, object, text }) => [stage, object?.metadata, text]));
}
