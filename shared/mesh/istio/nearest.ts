/** For a request that no ALLOW rule matches: the rule that came closest, and what it missed. */

import type { Observed } from "./observed.ts";
import type { Policy } from "./policy.ts";
import type { Limit, Rule } from "./rule.ts";
import type { RuleMatch } from "./stage.ts";

export interface NearMiss extends RuleMatch {
  /** The limits that the request fails. On raw TCP, these include the rule's HTTP fields. */
  readonly missed: readonly Limit[];
}

/** A rule that is about another caller is further off than one about another path, and that than another method. */
function distance(missed: readonly Limit[]): number {
  const weigh = ({ attribute }: Limit) => (attribute.startsWith("source.") ? 4 : attribute === "request.path" ? 3 : 2);
  return missed.reduce((sum, limit) => sum + weigh(limit), 0);
}

function closest<T>(candidates: readonly T[], missedOf: (candidate: T) => readonly Limit[]): T | undefined {
  return candidates.toSorted((a, b) => distance(missedOf(a)) - distance(missedOf(b)))[0];
}

function missedBy(rule: Rule, request: Observed): readonly Limit[] {
  const fails = (limit: Limit) => (limit.httpOnly && !request.http) || limit.holds(request) === false;
  const parts = [rule.sources, rule.operations, [rule.conditions]];
  const missed = parts.flatMap((alternatives) => {
    const failures = alternatives.map((limits) => limits.filter(fails));
    return closest(failures, (limits) => limits) ?? [];
  });
  // An HTTP field in one alternative keeps all the others from raw TCP.
  return missed.length > 0 || request.http ? missed : parts.flat(2).filter((limit) => limit.httpOnly);
}

export function nearestRule(policies: readonly Policy[], request: Observed): NearMiss | undefined {
  const misses = policies
    .filter(({ action }) => action === "ALLOW")
    .flatMap((policy) => policy.rules.map((rule, index) => ({ policy, rule: index, missed: missedBy(rule, request) })))
    .filter(({ missed }) => missed.length > 0);
  return closest(misses, ({ missed }) => missed);
}
