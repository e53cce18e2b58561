/**
 * Finds the rate limits that are lost or raised, and those that are new or lowered.
 *
 * A limit is kept if each request that it counted, and that still gets through, is counted by a limit that is at least as
 * strict. The solver looks for a request that is not. So a renamed policy or a deleted route loses nothing, and a new
 * route that takes requests away from a limited one does.
 */
import { describeObject } from "../../cluster/object.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { DENIED, EffectCompiler } from "../effects.ts";
import { type EnforcedLimit, listEnforcedLimits, WHILE_LIMITADOR_ANSWERS } from "../enforced-limits.ts";
import { takeFingerprint } from "../fingerprint.ts";
import { ingressHops } from "../hops/ingress.ts";
import type { Model } from "../model.ts";
import { TooComplex } from "../solver/automaton.ts";
import { and, type Formula, not, or } from "../solver/formula.ts";
import { type LabelledFormulas, search } from "../solver/search.ts";
import type { ValueSets } from "../solver/value-sets.ts";
import type { AccessChange } from "./change.ts";
import { listIngresses } from "./ingress.ts";
import { describeUrls, list } from "./wording.ts";

/** docs/review.md lists these, and users may depend on them. */
export const LIMIT_CODES = ["limit-removed", "limit-raised", "limit-added", "limit-lowered"] as const;

interface Side {
  model: Model;
  limits: EnforcedLimit[];
  /** The effects at each socket. */
  effects: LabelledFormulas[];
}

/** The requests that lack a limit on the other side, or that have only a looser one. */
interface Gap {
  limit: EnforcedLimit;
  looser?: EnforcedLimit;
  valueSets: ValueSets[];
}

export function compareLimits(before: Model, after: Model): AccessChange[] {
  const limits = [listEnforcedLimits(before), listEnforcedLimits(after)] as const;
  if (limits.every(({ length }) => length === 0)) return [];
  const compiler = new EffectCompiler({ onlyHttp: true, labelRoute: describeObject });
  const sockets = listIngresses([before, after]).flatMap(({ socket, via }) => (via ? [] : socket));
  const compile = (model: Model) =>
    sockets.map((socket) => compiler.compile(ingressHops(model, socket), { source: null }));
  const earlier = { model: before, limits: limits[0], effects: compile(before) };
  const later = { model: after, limits: limits[1], effects: compile(after) };

  try {
    const lost = findGaps(earlier, later, compiler);
    // A limit whose window has changed may be both looser and stricter, and is then reported only as raised.
    const gained = findGaps(later, earlier, compiler).filter(
      ({ limit }) => !lost.some(({ looser }) => looser && identify(looser) === identify(limit)),
    );
    return [...lost.map((gap) => writeLoss(gap, before, after)), ...gained.map((gap) => writeGain(gap, after))];
  } catch (error) {
    if (!(error instanceof TooComplex)) throw error;
    const summary = `rate limits: the search was given up, since ${error.message}`;
    const fingerprint = takeFingerprint("search-given-up", limits[1].map(identify));
    return [{ direction: "unjudged", code: "not-searched", fingerprint, summary, affects: [] }];
  }
}

function identify({ conditions, counters, requests, seconds }: EnforcedLimit): string {
  return JSON.stringify([conditions.toSorted(), counters.map(({ id }) => id).sort(), requests, seconds]);
}

/** The other limit counts every request that the first does, and splits them among no more counters. */
function countsAsWidely(other: EnforcedLimit, limit: EnforcedLimit): boolean {
  return (
    other.conditions.every((condition) => limit.conditions.includes(condition)) &&
    other.counters.every(({ id }) => limit.counters.some((counter) => counter.id === id))
  );
}

/** A longer window with the same average rate admits a larger burst, and so is looser. */
function isAsStrict(other: EnforcedLimit, limit: EnforcedLimit): boolean {
  return countsAsWidely(other, limit) && other.requests * Math.ceil(limit.seconds / other.seconds) <= limit.requests;
}

function findGaps(own: Side, other: Side, compiler: EffectCompiler): Gap[] {
  const counted = (limits: readonly EnforcedLimit[], effects?: LabelledFormulas): Formula =>
    or(
      limits.map(({ route, when = true }) =>
        and([effects?.get(`forward ${describeObject(route)}`) ?? false, compiler.translate(when)]),
      ),
    );

  return [...groupBy(own.limits, identify).values()].flatMap((alike) => {
    const limit = alike[0] as EnforcedLimit;
    const keeping = other.limits.filter((each) => isAsStrict(each, limit));
    const valueSets = own.effects.flatMap((effects, socket) => {
      const others = other.effects[socket];
      const [had, has] = [counted(alike, effects), counted(keeping, others)];
      const gap =
        had !== has && and([had, not(has), not(effects.get(DENIED) ?? false), not(others?.get(DENIED) ?? false)]);
      const problem = { before: new Map(), after: new Map([["gap", gap]]), onlyHttp: true };
      return search(problem, () => ({ kind: "gap" })).map((found) => found.valueSets);
    });
    if (valueSets.length === 0) return [];

    const findOnRoute = (limits: readonly EnforcedLimit[], { route }: EnforcedLimit) =>
      limits.filter((each) => describeObject(each.route) === describeObject(route));
    const edited = alike.find((each) => findOnRoute(keeping, each).length === 0) ?? limit;
    const unchanged = new Set(findOnRoute(own.limits, edited).map(identify));
    const looser = findOnRoute(other.limits, edited).find(
      (each) => !unchanged.has(identify(each)) && (countsAsWidely(each, limit) || countsAsWidely(limit, each)),
    );
    return { limit: edited, looser, valueSets };
  });
}

function describeLimit({ requests, seconds, counters }: EnforcedLimit): string {
  const each = counters.length > 0 ? ` for each ${counters.map(({ name }) => name).join(" and ")}` : "";
  return `${requests} requests in ${seconds} s${each}`;
}

function writeGap(code: (typeof LIMIT_CODES)[number], { limit, looser, valueSets }: Gap) {
  const requests = unique(valueSets.map((sets) => JSON.stringify([...sets].sort()))).sort();
  const listHosts = (sets: ValueSets) => sets.get("host")?.only ?? ["any host"];
  return {
    urls: list(unique(valueSets.map((sets) => describeUrls(sets, listHosts(sets))))),
    line: {
      code,
      fingerprint: takeFingerprint(code, identify(limit), looser && identify(looser), requests),
      affects: unique(valueSets.flatMap(listHosts)).sort(),
    },
  };
}

function writeLoss(gap: Gap, before: Model, after: Model): AccessChange {
  const { limit, looser } = gap;
  const { urls, line } = writeGap(looser ? "limit-raised" : "limit-removed", gap);
  const edited = looser?.policy ?? limit.route;
  const origin = after.originOf(edited) ?? before.originOf(edited);
  const summary = `the limit of ${describeLimit(limit)} on ${urls} ${describeLoss(gap)}`;
  return { direction: "widened", ...line, summary, ...origin };
}

function describeLoss({ limit, looser }: Gap): string {
  if (!looser) return "is gone";
  if (describeLimit(looser) !== describeLimit(limit)) return `is now ${describeLimit(looser)}`;
  const failsOpen = ({ conditions }: EnforcedLimit) => conditions.includes(WHILE_LIMITADOR_ANSWERS);
  return failsOpen(looser) && !failsOpen(limit) ? "no longer holds while Limitador is down" : "counts fewer requests";
}

function writeGain(gap: Gap, after: Model): AccessChange {
  const { limit, looser } = gap;
  const { urls, line } = writeGap(looser ? "limit-lowered" : "limit-added", gap);
  const summary = `the limit on ${urls} is now ${describeLimit(limit)}`;
  return { direction: "narrowed", ...line, summary, ...after.originOf(limit.policy ?? limit.route) };
}
