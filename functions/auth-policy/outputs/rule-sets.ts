/** The rules of an AuthorizationPolicy as a set, which can be compared with a stored one and joined to it. */
import * as z from "zod";
import { compareText, type KubeObject } from "../../../shared/cluster/object.ts";
import { MAX_RULES, type Operation, type Rule, rule } from "../../../shared/desired/authorization-policy.ts";
import { withoutPort } from "../../../shared/mesh/authorino/host-lookup.ts";
import { MARK_CONDITION } from "../../../shared/mesh/authorino/route-keys.ts";
import { ANY_HOST, isWildcard } from "../../../shared/mesh/routing/hostnames.ts";
import { equalJson, isJsonObject } from "../../../shared/patch/json.ts";
import { unique } from "../../../shared/runtime/collections.ts";

const texts = z.array(z.string()).optional();
const storedRule = z.looseObject({
  to: z.array(z.looseObject({ operation: z.looseObject({ hosts: texts, notHosts: texts, ports: texts }) })).optional(),
  when: z.array(z.looseObject({ key: z.string() })).optional(),
});

export function actionOf({ spec }: KubeObject): unknown {
  return isJsonObject(spec) ? spec.action : undefined;
}

/** A rule that is not even well formed is left out: Istio cannot be enforcing it. */
export function rulesIn({ spec }: KubeObject): Rule[] {
  const rules: unknown[] = isJsonObject(spec) && Array.isArray(spec.rules) ? spec.rules : [];
  return rules.filter((each): each is Rule => storedRule.safeParse(each).success);
}

/** It sends every keyed request to Authorino, so that a filter which is behind cannot lift a denial for nothing. */
export const KEYED_RULE: Rule = { when: [{ key: MARK_CONDITION, values: ["keyed"] }] };

const isKeyedRule = (each: Rule) => equalJson(each, KEYED_RULE);

/** The hostnames on which a rule protects something of its own accord. */
export function hostsInRule(each: Rule): string[] {
  if (isKeyedRule(each)) return [];
  const { hosts = [ANY_HOST] } = operationOf(each);
  return hosts.some(isWildcard) ? [ANY_HOST] : unique(hosts.map(withoutPort));
}

/** Equal for rules that test the same methods, paths and headers. */
export function requestKey(each: Rule): string {
  const { methods, paths } = operationOf(each);
  return canonical([methods, paths, (each.when ?? []).filter(({ key }) => key !== MARK_CONDITION)]);
}

export function missingFrom(others: readonly Rule[], rules: readonly Rule[]): Rule[] {
  const known = new Set(others.map(canonical));
  return rules.filter((each) => !known.has(canonical(each)));
}

export function distinct(rules: readonly Rule[]): Rule[] {
  return [...new Map(rules.map((each) => [canonical(each), each])).values()];
}

/** The rules themselves if a policy can hold them; otherwise one rule for all their hosts. */
export function fitRules(rules: readonly Rule[]): readonly Rule[] {
  if (rules.length <= MAX_RULES) return rules;
  const operations = rules.filter((each) => !isKeyedRule(each)).map(operationOf);
  const joined = (field: "hosts" | "ports") =>
    operations.every((each) => each[field]) ? unique(operations.flatMap((each) => each[field] ?? [])) : undefined;
  return [rule({ operation: { hosts: joined("hosts"), ports: joined("ports") } }), ...rules.filter(isKeyedRule)];
}

export function operationOf({ to }: Rule): Operation {
  return to?.length === 1 ? (to[0]?.operation ?? {}) : {};
}

/** The API server returns keys in its own order. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (_, node: unknown) =>
    isJsonObject(node) ? Object.fromEntries(Object.entries(node).sort(([a], [b]) => compareText(a, b))) : node,
  );
}
