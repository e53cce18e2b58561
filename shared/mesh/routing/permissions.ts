/**
 * Predicates as permissions of Envoy's RBAC filter, which reads a request just as Envoy's router does, and back:
 * https://www.envoyproxy.io/docs/envoy/latest/api-v3/config/rbac/v3/rbac.proto#config-rbac-v3-permission
 */
import * as z from "zod";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { escapeRegex } from "../../runtime/regex.ts";
import { headerField, splitField } from "../predicate/fields.ts";
import {
  exact,
  exactPath,
  firstParameterRegex,
  type Pattern,
  pathPrefix,
  prefix,
  wholeRegex,
} from "../predicate/patterns.ts";
import { all, any, type FieldMatch, match, not, type Predicate, unknownCondition } from "../predicate/predicate.ts";
import { isRe2 } from "../re2.ts";

export type TextMatcher = { exact: string } | { prefix: string } | { safe_regex: { regex: string } };

export type Permission =
  | { any: true }
  | { url_path: { path: TextMatcher } }
  | { header: { name: string; string_match: TextMatcher } }
  | { and_rules: { rules: Permission[] } }
  | { or_rules: { rules: Permission[] } }
  | { not_rule: Permission };

const EVERY_REQUEST: Permission = { any: true };

function anyOf(rules: Permission[]): Permission {
  return (rules.length === 1 && rules[0]) || { or_rules: { rules } };
}

function allOf(rules: Permission[]): Permission {
  return rules.length > 1 ? { and_rules: { rules } } : (rules[0] ?? EVERY_REQUEST);
}

/**
 * Replaces each test that RBAC cannot express, so that the result holds for every request that the predicate holds for.
 * Its negation then holds for none of them.
 */
export function widenForRbac(predicate: Predicate, widens = true): Predicate {
  if (typeof predicate === "boolean") return predicate;
  switch (predicate.type) {
    case "all":
      return all(predicate.parts.map((part) => widenForRbac(part, widens)));
    case "any":
      return any(predicate.parts.map((part) => widenForRbac(part, widens)));
    case "not":
      return not(widenForRbac(predicate.part, !widens));
    case "match":
      if (emitMatch(predicate)) return predicate;
      return widens && widenQueryMatch(predicate);
    default:
      return widens;
  }
}

/** RBAC has no test of a query parameter. This one holds if any value of the parameter fits, and not only the first. */
function widenQueryMatch({ field, pattern: { form } }: FieldMatch): Predicate {
  const { kind, name } = splitField(field);
  if (kind !== "query" || !form) return true;
  const valueRegex =
    form.type === "regex" ? form.text.replace(/^\^/, "").replace(/(?<!\\)\$$/, "") : escapeRegex(form.text);
  // An anchor or an unclosed quotation would mean something else inside a longer expression.
  const isEmbeddable = !/(?<!\[)\^|\$|\\\[|\\[AbBzQ]/.test(valueRegex) && isRe2(valueRegex);
  const regex = `.*[?&]${escapeRegex(name)}(?:=(?:${isEmbeddable ? valueRegex : ".*"}))?(?:&.*)?`;
  return match("path and query", wholeRegex(regex));
}

/** The permission for at least the predicate's requests, and for exactly those if RBAC can express it. */
export function emitPermission(predicate: Predicate): Permission {
  return exactPermission(widenForRbac(predicate)) ?? EVERY_REQUEST;
}

/** Returns `undefined` if Envoy's RBAC cannot express one of the predicate's tests. */
export function exactPermission(predicate: Predicate): Permission | undefined {
  if (typeof predicate === "boolean") return predicate ? EVERY_REQUEST : { not_rule: EVERY_REQUEST };
  switch (predicate.type) {
    case "all":
    case "any": {
      const rules = predicate.parts.flatMap((part) => exactPermission(part) ?? []);
      if (rules.length < predicate.parts.length) return undefined;
      return predicate.type === "all" ? allOf(rules) : anyOf(rules);
    }
    case "not": {
      const negated = exactPermission(predicate.part);
      return negated && { not_rule: negated };
    }
    case "match":
      return emitMatch(predicate);
    default:
      return undefined;
  }
}

function emitMatch({ field, pattern: { form } }: FieldMatch): Permission | undefined {
  if (!form) return undefined;
  const { kind, name } = splitField(field);
  const onPath = (path: TextMatcher): Permission => ({ url_path: { path } });
  const onHeader = (header: string, matcher: TextMatcher): Permission => ({
    header: { name: header, string_match: matcher },
  });
  if (kind === "query") {
    const regex = form.type === "exact" ? firstParameterRegex(name, form.text) : undefined;
    return regex === undefined ? undefined : onHeader(":path", { safe_regex: { regex } });
  }
  if (form.type === "path prefix") return anyOf([onPath({ exact: form.text }), onPath({ prefix: `${form.text}/` })]);

  const { type, text } = form;
  const matcher =
    type === "regex" ? { safe_regex: { regex: text } } : type === "exact" ? { exact: text } : { prefix: text };
  if (kind === "path") return onPath(matcher);
  if (kind === "header") return onHeader(name, matcher);
  if (kind === "host") return onHeader(":authority", matcher);
  if (kind === "path and query") return onHeader(":path", matcher);
  return kind === "method" ? onHeader(":method", matcher) : undefined;
}

const textMatcher = z.union([
  z.strictObject({ exact: z.string() }),
  z.strictObject({ prefix: z.string() }),
  z.strictObject({ safe_regex: z.strictObject({ regex: z.string() }) }),
]);
const ruleList = z.strictObject({ rules: z.array(z.unknown()) });
const storedPermission = z.strictObject({
  any: z.literal(true).optional(),
  url_path: z.strictObject({ path: textMatcher }).optional(),
  header: z.strictObject({ name: z.string(), string_match: textMatcher }).optional(),
  and_rules: ruleList.optional(),
  or_rules: ruleList.optional(),
  not_rule: z.unknown().optional(),
});

/** The inverse of `exactPermission`. A permission of another form is an unknown condition. */
export function readPermission(stored: unknown): Predicate {
  const permission = storedPermission.safeParse(stored).data ?? {};
  const { url_path, header, and_rules, or_rules, not_rule } = permission;
  if (permission.any) return true;
  if (url_path) return match("path", readMatcher(url_path.path, exactPath));
  if (header) return match(headerField(header.name), readMatcher(header.string_match, exact));
  if (and_rules) return all(and_rules.rules.map(readPermission));
  if (or_rules) return joinAlternatives(or_rules.rules.map(readPermission));
  if (not_rule) return not(readPermission(not_rule));
  return unknownCondition("an RBAC permission has a form that is not modelled", canonicalJson(stored));
}

function readMatcher(matcher: TextMatcher, readExact: (text: string) => Pattern): Pattern {
  if ("exact" in matcher) return readExact(matcher.exact);
  return "prefix" in matcher ? prefix(matcher.prefix) : wholeRegex(matcher.safe_regex.regex);
}

/** The path `/a` or the prefix `/a/` is read as one path prefix, so that a report names it as the route does. */
function joinAlternatives(alternatives: readonly Predicate[]): Predicate {
  const [whole, below, ...more] = alternatives.map((each) =>
    typeof each !== "boolean" && each.type === "match" && each.field === "path" ? each.pattern.form : undefined,
  );
  const isPair = more.length === 0 && whole?.type === "exact" && below?.type === "prefix";
  const isPathPrefix = isPair && below.text === `${whole.text}/` && /[^/]$/.test(whole.text);
  return isPathPrefix ? match("path", pathPrefix(whole.text)) : any(alternatives);
}
