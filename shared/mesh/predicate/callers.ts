/** Conditions on the pod that sends a request: its namespace and its labels. */
import type { LabelRequirement, LabelSelector } from "../../cluster/selector.ts";
import { escapeRegex } from "../../runtime/regex.ts";
import { exact, type Pattern } from "./patterns.ts";
import { all, any, match, not, type Predicate, present } from "./predicate.ts";

/** The principals of a namespace's accounts. `namespaceRegex` stands in for a name that has wildcards. */
export function matchAccounts(
  namespace: string,
  trustDomain: string,
  namespaceRegex = escapeRegex(namespace),
): Pattern {
  return {
    regex: `/ns/${namespaceRegex}/`,
    name: `any account in ${namespace}`,
    sample: `${trustDomain}/ns/${namespace.replaceAll("*", "x")}/sa/anyone`,
  };
}

export function callerIsIn(namespace: string, trustDomain: string): Predicate {
  return match("source", matchAccounts(namespace, trustDomain));
}

export function callerHasLabels({ matchLabels = {}, matchExpressions = [] }: LabelSelector): Predicate {
  const equalities = Object.entries(matchLabels).map(([key, value]) => match(`label ${key}`, exact(value)));
  return all([...equalities, ...matchExpressions.map(meetsRequirement)]);
}

function meetsRequirement({ key, operator, values = [] }: LabelRequirement): Predicate {
  const holds =
    values.length > 0 ? any(values.map((value) => match(`label ${key}`, exact(value)))) : present(`label ${key}`);
  return operator === "In" || operator === "Exists" ? holds : not(holds);
}
