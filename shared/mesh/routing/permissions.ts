/** Route matches as permissions of Envoy's RBAC filter, which reads a request just as Envoy's router does. */

import { escapeRegex } from "../../runtime/regex.ts";
import { isRe2 } from "../re2.ts";
import { trimPrefix } from "./matches.ts";
import type { NamedValue, RouteMatch } from "./schema.ts";

export type TextMatcher = { exact: string } | { prefix: string } | { safe_regex: { regex: string } };

export type Permission =
  | { any: true }
  | { url_path: { path: TextMatcher } }
  | { header: { name: string; string_match: TextMatcher } }
  | { and_rules: { rules: Permission[] } }
  | { or_rules: { rules: Permission[] } }
  | { not_rule: Permission };

const ANY: Permission = { any: true };

export function anyOf(rules: Permission[]): Permission {
  return (rules.length === 1 && rules[0]) || { or_rules: { rules } };
}

/** At least the requests that fit a match and none of the rivals; exactly those, if every test can be expressed. */
export function permissionFor(match: RouteMatch, rivals: readonly RouteMatch[]): Permission {
  const excluded = rivals.flatMap((rival) => exactPermission(rival) ?? []);
  return allOf([...testsOf(match), excluded.length > 0 ? { not_rule: anyOf(excluded) } : ANY]);
}

/** Nothing if one of the match's tests cannot be expressed. */
export function exactPermission(match: RouteMatch): Permission | undefined {
  const tests = testsOf(match);
  return tests.every(Boolean) ? allOf(tests) : undefined;
}

function allOf(tests: readonly (Permission | undefined)[]): Permission {
  const rules = tests.flatMap((test) => (test && test !== ANY ? test : []));
  return rules.length > 1 ? { and_rules: { rules } } : (rules[0] ?? ANY);
}

/** A test that cannot be expressed is `undefined`. */
export function testsOf({ path, method, headers, queryParams }: RouteMatch): (Permission | undefined)[] {
  const isRepeated = ({ name }: NamedValue) =>
    headers.filter((other) => other.name.toLowerCase() === name.toLowerCase()).length > 1;
  return [
    pathTest(path),
    method ? header(":method", { exact: method }) : ANY,
    ...headers.map((each) => (isRepeated(each) ? undefined : header(each.name.toLowerCase(), matcherOf(each)))),
    ...queryParams.map((each) => header(":path", queryMatcher(each))),
  ];
}

function pathTest(path: RouteMatch["path"]): Permission | undefined {
  const test = (matcher: TextMatcher): Permission => ({ url_path: { path: matcher } });
  if (path.type !== "PathPrefix") {
    const matcher = matcherOf(path);
    return matcher && test(matcher);
  }
  const stem = trimPrefix(path.value);
  return stem ? anyOf([test({ exact: stem }), test({ prefix: `${stem}/` })]) : ANY;
}

function header(name: string, matcher: TextMatcher | undefined): Permission | undefined {
  return matcher && { header: { name, string_match: matcher } };
}

function matcherOf({ type, value }: Omit<NamedValue, "name">): TextMatcher | undefined {
  if (type === "Exact") return { exact: value };
  return type === "RegularExpression" && value && isRe2(value) ? { safe_regex: { regex: value } } : undefined;
}

/** The router reads a parameter's first value, so only parameters of other names may come before it. */
function queryMatcher({ type, name, value }: NamedValue): TextMatcher | undefined {
  if (type !== "Exact" || !/^[\w.~-]{1,64}$/.test(name) || value.includes("&")) return undefined;
  // RE2 has no negation. Another name stops short of this one, departs from it, or goes on after it.
  const other = [...name]
    .map(escapeRegex)
    .reduceRight((rest, next) => `(?:[^&${next}][^&]*|${next}${rest})?`, "[^&=][^&]*");
  return { safe_regex: { regex: `[^?]*\\?(?:${other}&)*${escapeRegex(`${name}=${value}`)}(?:&.*)?` } };
}
