/** Istio rules that pass over a request which the gateway's route check has marked. */

import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Rule, RuleCondition } from "../../../shared/desired/authorization-policy.ts";
import { MARK_CONDITION, type Mark } from "../../../shared/mesh/authorino/route-keys.ts";
import { actionOf, operationOf, rulesIn } from "../outputs/rule-sets.ts";

export function unlessMarked(rule: Rule, ...marks: Mark[]): Rule {
  return { ...rule, when: [...(rule.when ?? []), { key: MARK_CONDITION, notValues: marks }] };
}

/** The hosts that a stored policy denies to requests without a mark. */
export function hostsAwaitingMark(policy: KubeObject): string[] {
  if (actionOf(policy) !== "DENY") return [];
  const testsMark = ({ key }: RuleCondition) => key === MARK_CONDITION;
  return rulesIn(policy).flatMap((rule) => (rule.when?.some(testsMark) && operationOf(rule).hosts) || []);
}
