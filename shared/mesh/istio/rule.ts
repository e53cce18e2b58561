/**
 * One rule of an AuthorizationPolicy, as a predicate.
 *
 *     from: [{ source: { namespaces: [shop] } }]
 *     to:   [{ operation: { methods: [GET], notPaths: [/admin*] } }, { operation: { ports: ["9090"] } }]
 *
 * has one source with one matcher, and two operations with two matchers and one. It holds when the caller is in `shop`,
 * and either the request is a GET outside `/admin*` or the port is 9090.
 */
import { all, any, not, type Predicate, present } from "../predicate/predicate.ts";
import { type Attribute, findAttribute, OPERATION_ATTRIBUTES, type PolicyContext } from "./attributes.ts";
import { negateField, OPERATION_FIELDS, type RuleSpec, SOURCE_FIELDS } from "./schema.ts";

export const IS_HTTP = present("method");

/** One list of values in a rule. */
export interface Matcher {
  /** Where it stands in the rule: `to[0].operation.notPaths`, `when[1].values`. */
  readonly field: string;
  /** What it tests: a `when` key such as `source.principal`, or `request.host`, `request.method`, `request.path`. */
  readonly attribute: string;
  readonly values: readonly string[];
  /** The request must match none of the values, rather than one. */
  readonly negated: boolean;
  readonly httpOnly: boolean;
  readonly readsToken: boolean;
  /** The requests that satisfy it. */
  readonly when: Predicate;
}

export interface Rule {
  /** A rule with no `from` has one source with no matchers, and likewise for `to`. */
  readonly sources: readonly (readonly Matcher[])[];
  readonly operations: readonly (readonly Matcher[])[];
  readonly conditions: readonly Matcher[];
  /** The requests that satisfy all the matchers of one source, all those of one operation, and all the conditions. */
  readonly when: Predicate;
}

export interface RuleContext extends PolicyContext {
  readonly action: "CUSTOM" | "DENY" | "ALLOW";
  /** Is called for each field that istiod or Envoy would refuse. */
  refuse(field: string, problem: string): void;
}

type ValueLists = Readonly<Record<string, readonly string[] | null | undefined>>;

/** One list of values that a rule may have, such as `notPaths`, and what it tests. */
interface ListField {
  name: string;
  negated: boolean;
  key: string;
  attribute: Attribute | undefined;
}

/** Each field, such as `paths`, has an opposite, `notPaths`. */
function withOpposite(name: string, key: string, attribute = findAttribute(key)): ListField[] {
  return [false, true].map((negated) => ({ name: negated ? negateField(name) : name, negated, key, attribute }));
}

const operationAttributes = new Map<string, Attribute>(Object.entries(OPERATION_ATTRIBUTES));
const listFields = (fields: Record<string, string>) =>
  Object.entries(fields).flatMap(([name, key]) => withOpposite(name, key, operationAttributes.get(key)));
const SOURCE_LISTS = listFields(SOURCE_FIELDS);
const OPERATION_LISTS = listFields(OPERATION_FIELDS);

export function readRule(spec: RuleSpec, context: RuleContext): Rule {
  const readPart = (at: string, lists: ValueLists, fields: readonly ListField[]) =>
    fields
      .filter(({ name }) => lists[name]?.length)
      .flatMap((field) => readMatcher(at, field, lists[field.name] ?? [], context));
  const sources = spec.from?.length
    ? spec.from.map(({ source }, index) => readPart(`from[${index}].source`, source, SOURCE_LISTS))
    : [[]];
  const operations = spec.to?.length
    ? spec.to.map(({ operation }, index) => readPart(`to[${index}].operation`, operation, OPERATION_LISTS))
    : [[]];
  const conditions = (spec.when ?? []).flatMap(({ key, ...lists }, index) =>
    readPart(`when[${index}]`, lists, withOpposite("values", key)),
  );
  const when =
    context.enforcer === "ztunnel"
      ? combineAtLayer4([sources, operations, ...conditions.map((each) => [[each]])], context)
      : combine([sources, operations, [conditions]], context);
  return { sources, operations, conditions, when };
}

const LAYER_4_KEYS = ["source.ip", "source.namespace", "source.principal", "destination.ip", "destination.port"];

/** Whether ztunnel can test what the matcher does. It has more of the fields of `source` than it has keys for `when`. */
export function isLayer4({ attribute, field }: Matcher): boolean {
  const isCallerField = field.startsWith("from") && attribute.startsWith("source.");
  return isCallerField || LAYER_4_KEYS.includes(attribute);
}

/**
 * istiod drops an ALLOW rule that has any other field. From a DENY rule it drops only those fields, but ztunnel then
 * skips an alternative that is left empty. So a DENY on a path and a port closes the port, and one on a path alone does
 * nothing. See `handleRule` in
 * https://github.com/istio/istio/blob/1.29.6/pilot/pkg/serviceregistry/kube/controller/ambient/authorization.go
 * and `matches` in https://github.com/istio/ztunnel/blob/1.29.6/src/rbac.rs
 */
function combineAtLayer4(parts: readonly (readonly (readonly Matcher[])[])[], { action }: RuleContext): Predicate {
  if (action === "ALLOW" && !parts.flat(2).every(isLayer4)) return false;
  const satisfies = (matchers: readonly Matcher[]) => {
    const kept = matchers.filter(isLayer4);
    return (kept.length > 0 || matchers.length === 0) && all(kept.map(({ when }) => when));
  };
  return all(parts.map((alternatives) => any(alternatives.map(satisfies))));
}

export function listMatchers({ sources, operations, conditions }: Rule): Matcher[] {
  return [...sources, ...operations, conditions].flat();
}

/**
 * On raw TCP, Istio errs towards closing. It drops an ALLOW rule that has an HTTP field anywhere, even in another of
 * its alternatives. From any other rule it drops only those fields, so that the rule matches more:
 * https://istio.io/latest/docs/concepts/security/#using-istio-authorization-on-plain-tcp-protocols
 */
function combine(parts: readonly (readonly (readonly Matcher[])[])[], { action }: RuleContext): Predicate {
  const holdsWith = (counts: (matcher: Matcher) => boolean) => {
    const satisfies = (matchers: readonly Matcher[]) => all(matchers.filter(counts).map(({ when }) => when));
    return all(parts.map((alternatives) => any(alternatives.map(satisfies))));
  };
  const whole = holdsWith(() => true);
  if (!parts.flat(2).some(({ httpOnly }) => httpOnly)) return whole;
  const overHttp = all([IS_HTTP, whole]);
  return action === "ALLOW" ? overHttp : any([overHttp, all([not(IS_HTTP), holdsWith(({ httpOnly }) => !httpOnly)])]);
}

/** Returns no matcher for a list that istiod or Envoy would refuse. */
function readMatcher(
  at: string,
  { name, negated, key, attribute }: ListField,
  values: readonly string[],
  context: RuleContext,
): Matcher | [] {
  const field = `${at}.${name}`;
  const refuse = (where: string, problem: string): [] => {
    context.refuse(where, problem);
    return [];
  };
  if (!attribute) return refuse(`${at}.key`, "not an attribute that Istio knows");
  if (attribute.identity && context.action === "CUSTOM") return refuse(field, "a CUSTOM policy cannot test identity");
  if (attribute.accepts && !values.every(attribute.accepts)) return refuse(field, "has an invalid value");

  const matches = attribute.matches(values, context);
  const { httpOnly = false, readsToken = false } = attribute;
  return { field, attribute: key, values, negated, httpOnly, readsToken, when: negated ? not(matches) : matches };
}
