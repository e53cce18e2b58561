/** One rule of a policy: the limits that it sets, and whether a request meets them. */

import { every, negate, some, type Truth } from "../predicate/truth.ts";
import { type Attribute, attributeNamed, OPERATION_ATTRIBUTES, type PolicyContext } from "./attributes.ts";
import type { Observed } from "./observed.ts";
import { negativeOf, OPERATION_FIELDS, type RuleSpec, SOURCE_FIELDS } from "./schema.ts";

/** One list of values in a rule. */
export interface Limit {
  /** Where it stands in the rule: `to[0].operation.notPaths`, `when[1].values`. */
  readonly field: string;
  /** What it tests: a `when` key such as `source.principal`, or `request.host`, `request.method`, `request.path`. */
  readonly attribute: string;
  readonly values: readonly string[];
  /** The request must match none of the values, rather than one. */
  readonly negated: boolean;
  readonly httpOnly: boolean;
  holds(request: Observed): Truth;
}

/** Matches when all the limits of one source, all those of one operation, and all the conditions hold. */
export interface Rule {
  /** A rule with no `from` has one source with no limits; likewise for `to`. */
  readonly sources: readonly (readonly Limit[])[];
  readonly operations: readonly (readonly Limit[])[];
  readonly conditions: readonly Limit[];
  readonly needsHttp: boolean;
}

export interface RuleContext extends PolicyContext {
  readonly custom: boolean;
  /** Told of each field that istiod or Envoy would refuse. */
  refuse(field: string, problem: string): void;
}

type Lists = Readonly<Record<string, readonly string[] | null | undefined>>;

const ofOperation = new Map<string, Attribute>(Object.entries(OPERATION_ATTRIBUTES));

export function compileRule(spec: RuleSpec, context: RuleContext): Rule {
  const part = (at: string, lists: Lists, fields: Record<string, string>) =>
    Object.entries(fields).flatMap(([name, key]) =>
      compileLimits(at, lists, name, key, ofOperation.get(key) ?? attributeNamed(key), context),
    );
  const sources = spec.from?.length
    ? spec.from.map((f, i) => part(`from[${i}].source`, f.source, SOURCE_FIELDS))
    : [[]];
  const operations = spec.to?.length
    ? spec.to.map((t, i) => part(`to[${i}].operation`, t.operation, OPERATION_FIELDS))
    : [[]];
  const conditions = (spec.when ?? []).flatMap(({ key, ...lists }, i) =>
    compileLimits(`when[${i}]`, lists, "values", key, attributeNamed(key), context),
  );
  const needsHttp = [...sources, ...operations, conditions].flat().some((limit) => limit.httpOnly);
  return { sources, operations, conditions, needsHttp };
}

/** The limits of a field and of its `negate` twin. */
function compileLimits(
  at: string,
  lists: Lists,
  name: string,
  key: string,
  attribute: Attribute | undefined,
  context: RuleContext,
): Limit[] {
  return [name, negativeOf(name)].flatMap((list) => {
    const values = lists[list];
    if (!values?.length) return [];
    const field = `${at}.${list}`;
    if (!attribute) context.refuse(`${at}.key`, "negate an attribute that Istio knows");
    else if (attribute.identity && context.custom) context.refuse(field, "a CUSTOM policy cannot test identity");
    else if (attribute.accepts && !values.every(attribute.accepts)) context.refuse(field, "has an invalid value");
    else {
      const matches = attribute.compile(values, context);
      const negated = list !== name;
      const holds = negated ? (request: Observed) => negate(matches(request)) : matches;
      return [{ field, attribute: key, values, negated, httpOnly: attribute.httpOnly ?? false, holds }];
    }
    return [];
  });
}

/**
 * On raw TCP, Istio errs towards closing. It drops an ALLOW rule that has an HTTP field anywhere, even in another
 * of its alternatives; from any other rule it drops only those fields, so that the rule matches more.
 */
export function ruleMatches(rule: Rule, allows: boolean, request: Observed): Truth {
  if (allows && rule.needsHttp && !request.http) return false;
  const allHold = (limits: readonly Limit[]) =>
    every(limits, (limit) => (limit.httpOnly && !request.http) || limit.holds(request));
  return every([rule.sources, rule.operations, [rule.conditions]], (alternatives) => some(alternatives, allHold));
}
