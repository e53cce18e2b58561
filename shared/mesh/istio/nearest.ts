/** For a request that no ALLOW rule matches, this finds the rule that came closest and what the request missed. */
import { evaluate } from "../predicate/evaluate.ts";
import type { Facts } from "../predicate/fields.ts";
import type { Enforcer } from "./attributes.ts";
import type { PlacedRule, Policy } from "./policy.ts";
import { IS_HTTP, isLayer4, listMatchers, type Matcher, type Rule } from "./rule.ts";

export interface NearMiss extends PlacedRule {
  /** The matchers that the request fails. On raw TCP, these include the rule's HTTP fields. */
  readonly missed: readonly Matcher[];
}

export function findNearestRule(
  policies: readonly Policy[],
  facts: Facts,
  enforcer: Enforcer = "Envoy",
): NearMiss | undefined {
  const misses = policies
    .filter(({ action }) => action === "ALLOW")
    .flatMap((policy) =>
      policy.rules.map((rule, index) => ({ policy, rule: index, missed: listMissed(rule, facts, enforcer) })),
    )
    .filter(({ missed }) => missed.length > 0);
  return pickClosest(misses, ({ missed }) => missed);
}

function listMissed(rule: Rule, facts: Facts, enforcer: Enforcer): readonly Matcher[] {
  const isHttp = evaluate(IS_HTTP, facts) !== false;
  const isUnseen = (matcher: Matcher) => (enforcer === "ztunnel" ? !isLayer4(matcher) : matcher.httpOnly && !isHttp);
  const fails = (matcher: Matcher) => isUnseen(matcher) || evaluate(matcher.when, facts) === false;
  const missed = [rule.sources, rule.operations, [rule.conditions]].flatMap((alternatives) => {
    const failures = alternatives.map((matchers) => matchers.filter(fails));
    return pickClosest(failures, (matchers) => matchers) ?? [];
  });
  // An HTTP field in one alternative keeps all the others from raw TCP.
  return missed.length > 0 ? missed : listMatchers(rule).filter(isUnseen);
}

function pickClosest<Item>(
  candidates: readonly Item[],
  missedBy: (item: Item) => readonly Matcher[],
): Item | undefined {
  return candidates.toSorted((a, b) => distance(missedBy(a)) - distance(missedBy(b)))[0];
}

/** A rule about another caller is further off than one about another path, and that than one about another method. */
function distance(missed: readonly Matcher[]): number {
  const weigh = ({ attribute }: Matcher) =>
    attribute.startsWith("source.") ? 4 : attribute === "request.path" ? 3 : 2;
  return missed.reduce((sum, matcher) => sum + weigh(matcher), 0);
}
