/** A grant as the rules of one AuthorizationPolicy. */
import { measureStored } from "../../../shared/cluster/stored-size.ts";
import { headerCondition, MAX_RULES, type Rule, rule } from "../../../shared/desired/authorization-policy.ts";
import type { Grant } from "../access/grant.ts";
import type { Warn } from "../access/warnings.ts";

/** Each rule repeats every source, so small inputs can outgrow the 1.5 MiB that etcd stores. */
const MAX_RULE_BYTES = 1024 * 1024;

/** Builds as many of the rules as fit, in order. */
export function buildRules(grant: Grant, warn: Warn): Rule[] {
  const rules = allRules(grant);
  let bytes = 0;
  const fitting = rules.findIndex((next, index) => {
    bytes += measureStored(next);
    return index === MAX_RULES || bytes > MAX_RULE_BYTES;
  });
  if (fitting < 0) return rules;

  const limits = `A policy holds ${MAX_RULES} rules and 1 MiB at most`;
  warn("TooManyRules", `${limits}, so only the first ${fitting} of ${rules.length} are granted. Split the target.`);
  return rules.slice(0, fitting);
}

function allRules({ principals, ports, http }: Grant): Rule[] {
  if (!http) return [rule({ principals, operation: { ports } })];
  return http.map(({ methods, paths, headers }) =>
    rule({
      principals,
      operation: { ports, methods, paths },
      when: headers.map(({ name, values }) => headerCondition(name, values)),
    }),
  );
}
