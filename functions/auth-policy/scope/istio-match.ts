/** A route match as the parts of an Istio rule. What Istio cannot express is left out, which widens the rule. */
import { headerCondition, type Operation, type RuleCondition } from "../../../shared/desired/authorization-policy.ts";
import { trimPrefix } from "../../../shared/mesh/routing/matches.ts";
import type { RouteMatch } from "../../../shared/mesh/routing/schema.ts";
import { isHostHeader } from "./wide-condition.ts";

export interface RuleParts {
  operation: Operation;
  when: RuleCondition[];
}

export function partsOf({ path, method, headers }: RouteMatch): RuleParts {
  return {
    operation: { methods: method ? [method] : undefined, paths: pathsOf(path) },
    when: headers
      .filter((header) => header.type === "Exact" && !isHostHeader(header))
      .map(({ name, value }) => headerCondition(name, [value])),
  };
}

function pathsOf({ type, value }: RouteMatch["path"]): string[] | undefined {
  if (type === "Exact") return [value];
  return type === "PathPrefix" ? [`${trimPrefix(value) || "/"}*`] : undefined;
}
