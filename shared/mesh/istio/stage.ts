/** The policies of one action at a workload, and which of their rules a request matches. */
import { describeObject } from "../../cluster/object.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { isUnknown } from "../predicate/truth.ts";
import type { Observed } from "./observed.ts";
import type { Policy } from "./policy.ts";
import { ruleMatches } from "./rule.ts";
import { indexRules } from "./rule-index.ts";

export interface RuleMatch {
  readonly policy: Policy;
  /** The index in `spec.rules`. */
  readonly rule: number;
}

export interface Stage {
  readonly policies: readonly Policy[];
  /** Those that the policies beyond doubt name. */
  readonly providers: readonly string[];
  /** Why some of the policies may not be in force. */
  readonly doubts: readonly string[];
  evaluate(request: Observed): Evaluation;
}

export interface Evaluation {
  /** A rule certainly matches. */
  readonly matched: boolean;
  /** Those of the rules that certainly match. */
  readonly providers: readonly string[];
  /** Why the stage may match although no rule certainly does. */
  readonly doubts: readonly string[];
  matches(): RuleMatch[];
}

export function stageOf(policies: readonly Policy[]): Stage {
  const placed = policies.flatMap((policy, order) => policy.rules.map((rule, at) => ({ policy, order, rule, at })));
  // Generated policies repeat rules, and each is judged once.
  const alike = groupBy(placed, ({ policy: { namespace, provider, doubt }, rule }) =>
    JSON.stringify([namespace, provider, doubt, rule]),
  );
  const candidatesFor = indexRules(
    [...alike.values()].flatMap((copies) => copies.slice(0, 1).map((first) => ({ ...first, copies }))),
  );

  function evaluate(request: Observed): Evaluation {
    const open = candidatesFor(request)
      .map((each) => ({ ...each, truth: ruleMatches(each.rule, each.policy.action === "ALLOW", request) }))
      .filter(({ truth }) => truth !== false);
    const certain = open.filter(({ policy, truth }) => truth === true && !policy.doubt);
    const inOrder = (found: typeof open) =>
      found
        .flatMap(({ copies, truth }) => copies.map((copy) => ({ ...copy, truth })))
        .sort((a, b) => a.order - b.order || a.at - b.at);
    return {
      matched: certain.length > 0,
      providers: providersOf(certain.map(({ policy }) => policy)),
      doubts: inOrder(certain.length > 0 ? [] : open).map(({ policy, at, truth }) =>
        about(policy, policy.doubt ?? `rules[${at}] may match, but ${isUnknown(truth) && truth.unknown}`),
      ),
      matches: () => inOrder(certain).map(({ policy, at }) => ({ policy, rule: at })),
    };
  }

  return {
    policies,
    providers: providersOf(policies.filter(({ doubt }) => !doubt)),
    doubts: policies.flatMap((policy) => (policy.doubt ? about(policy, policy.doubt) : [])),
    evaluate,
  };
}

const about = (policy: Policy, what: string) => `${describeObject(policy.object)}: ${what}`;

function providersOf(policies: readonly Policy[]): string[] {
  return unique(policies.flatMap(({ provider }) => provider ?? [])).sort();
}
