/** An Istio rule, and why a request misses one, in the words that `explain` prints. */
import { TAG_CONDITION } from "../../mesh/authorino/route-keys.ts";
import type { Enforcer } from "../../mesh/istio/attributes.ts";
import { shortPrincipal } from "../../mesh/istio/mesh.ts";
import type { PlacedRule } from "../../mesh/istio/policy.ts";
import { isLayer4, type Matcher } from "../../mesh/istio/rule.ts";
import { decodeAddress } from "../../mesh/predicate/addresses.ts";
import { type Facts, type Field, headerField } from "../../mesh/predicate/fields.ts";

const VALUES_SHOWN = 6;

export function describeRule({ policy, rule }: PlacedRule): string[] {
  const { sources = [], operations = [], conditions = [] } = policy.rules[rule] ?? {};
  const lines = [sources, operations, [conditions]].flatMap((alternatives) =>
    alternatives.flatMap((matchers, alternative) =>
      matchers.map((matcher, position) => (alternative > 0 && position === 0 ? "or " : "") + describeMatcher(matcher)),
    ),
  );
  return lines.length > 0 ? lines : ["every request"];
}

export function describeMiss(matcher: Matcher, facts: Facts, enforcer: Enforcer): string {
  const isUnseen = enforcer === "ztunnel" && !isLayer4(matcher);
  return `${describeMatcher(matcher)}, but ${isUnseen ? "ztunnel cannot test that" : describeFact(matcher, facts)}`;
}

function describeMatcher({ field, attribute, values, negated }: Matcher): string {
  if (attribute === TAG_CONDITION) return `route tag: ${negated ? "not " : ""}${values.join(" or ")}`;
  const name = field.startsWith("when") ? `${attribute}${negated ? " not" : ""}` : field.replace(/.*\./, "");
  const rest = values.length > VALUES_SHOWN ? ` and ${values.length - VALUES_SHOWN} more` : "";
  return `${name}: ${values
    .slice(0, VALUES_SHOWN)
    .map((value) => shortPrincipal(value))
    .join(", ")}${rest}`;
}

const PLAIN_FIELDS = new Map<string, Field>([
  ["destination.port", "port"],
  ["request.method", "method"],
  ["request.path", "path"],
  ["request.host", "host"],
]);

const ADDRESS_FIELDS = new Map<string, Field>([
  ["source.ip", "source ip"],
  ["remote.ip", "remote ip"],
  ["destination.ip", "destination ip"],
]);

function describeFact({ attribute, httpOnly }: Matcher, facts: Facts): string {
  if (httpOnly && facts("method") === null) return "raw TCP has no such field";
  if (attribute.startsWith("request.auth"))
    return facts("token") === null ? "it has no token" : "the token's claims differ";
  const addressField = ADDRESS_FIELDS.get(attribute);
  if (addressField) return `the address is ${decodeAddress(String(facts(addressField)))}`;
  const plainField = PLAIN_FIELDS.get(attribute);
  if (plainField) return `the ${plainField} is ${facts(plainField)}`;
  if (attribute.startsWith("source.")) {
    const principal = facts("source");
    return typeof principal === "string" ? `the caller is ${shortPrincipal(principal)}` : "the caller has no identity";
  }
  const [, header] = /^request\.headers\[(.*)\]$/.exec(attribute) ?? [];
  const value = facts(header ? headerField(header) : `metadata ${attribute}`);
  return typeof value === "string" ? `it is ${value}` : `it is not ${header ? "sent" : "set"}`;
}
