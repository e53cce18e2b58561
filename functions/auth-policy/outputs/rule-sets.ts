/** The rules of an AuthorizationPolicy as a set, which can be compared with a stored one and joined to it. */
import * as z from "zod";
import { withoutPort } from "../../../shared/authorino/host-lookup.ts";
import { compareText, type KubeObject } from "../../../shared/cluster/object.ts";
import { MAX_RULES, type Operation, type Rule, rule } from "../../../shared/desired/authorization-policy.ts";
import { unique } from "../../../shared/desired/collections.ts";
import { ANY_HOST, isWildcard } from "../../../shared/gateway-api/hostnames.ts";
import { isJsonObject } from "../../../shared/patch/json.ts";

const texts = z.array(z.string()).optional();
const storedRule = z.looseObject({
  to: z.array(z.looseObject({ operation: z.looseObject({ hosts: texts, notHosts: texts, ports: texts }) })).optional(),
});

export function actionOf({ spec }: KubeObject): unknown {
  return isJsonObject(spec) ? spec.action : undefined;
}

/** A rule that is not even well formed is left out: Istio cannot be enforcing it. */
export function rulesIn({ spec }: KubeObject): Rule[] {
  const rules: unknown[] = isJsonObject(spec) && Array.isArray(spec.rules) ? spec.rules : [];
  return rules.filter((each): each is Rule => storedRule.safeParse(each).success);
}

/** The hostnames that a rule may match. */
export function hostsInRule(each: Rule): string[] {
  const { hosts = [ANY_HOST] } = operationOf(each);
  return hosts.some(isWildcard) ? [ANY_HOST] : unique(hosts.map(withoutPort));
}

/** Equal for rules that test the same methods, paths and headers. */
export function requestKey(each: Rule): string {
  const { methods, paths } = operationOf(each);
  return canonical([methods, paths, each.when]);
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
  const operations = rules.map(operationOf);
  const joined = (field: "hosts" | "ports") =>
    operations.every((each) => each[field]) ? unique(operations.flatMap((each) => each[field] ?? [])) : undefined;
  return [rule({ operation: { hosts: joined("hosts"), ports: joined("ports") } })];
}

function operationOf({ to }: Rule): Operation {
  return to?.length === 1 ? (to[0]?.operation ?? {}) : {};
}

/** The API server returns keys in its own order. */
function canonical(value: unknown): string {
  return JSON.stringify(value, (_, node: unknown) =>
    isJsonObject(node) ? Object.fromEntries(Object.entries(node).sort(([a], [b]) => compareText(a, b))) : node,
  );
}
