/**
 * Route rules as an Authorino condition that holds for no more than their requests. It guards a way in: the wide form
 * of `/public` also holds for `/admin/public`, and would offer that path a weaker authentication.
 */
import { equals, extract, headerSelector, matches, type Pattern } from "../../../shared/mesh/authorino/patterns.ts";
import { isRe2 } from "../../../shared/mesh/re2.ts";
import { trimPrefix } from "../../../shared/mesh/routing/matches.ts";
import type { NamedValue, RouteMatch } from "../../../shared/mesh/routing/schema.ts";
import { escapeRegex } from "../../../shared/runtime/regex.ts";
import type { PickedRule } from "./select.ts";
import { hostAlternatives, RAW_PATH } from "./wide-condition.ts";

/** No request has this method. */
export const NEVER = equals("request.method", "-");

export function tightCondition(rules: readonly PickedRule[]): Pattern {
  return {
    any: rules.map((rule) => ({ any: rule.matches.map((match) => ({ all: leavesOf(match, rule.hosts) })) })),
  };
}

export function isOneOfHosts(hosts: readonly string[]): Pattern {
  return matches("request.host", `(?i)^(${hostAlternatives(hosts)})(:.*)?$`);
}

function leavesOf({ path, method, headers, queryParams }: RouteMatch, hosts?: readonly string[]): Pattern[] {
  return [
    ...(hosts ? [isOneOfHosts(hosts)] : []),
    ...(method ? [equals("request.method", method)] : []),
    path.type === "PathPrefix"
      ? matches(RAW_PATH, `^${escapeRegex(trimPrefix(path.value))}([/?]|$)`)
      : whole(`${RAW_PATH}.${extract("?")}`, path),
    ...headers.map((header) => whole(headerSelector(header.name), header)),
    ...queryParams.map(queryLeaf),
  ];
}

function whole(selector: string, { type, value }: Omit<NamedValue, "name">): Pattern {
  if (type === "Exact") return equals(selector, value);
  const anchored = `^(?:${value})$`;
  return type === "RegularExpression" && isRe2(value) && isRe2(anchored) ? matches(selector, anchored) : NEVER;
}

/** The gateway reads the first value of a parameter, so a later one, or one planted in the path, must not count. */
function queryLeaf(parameter: NamedValue): Pattern {
  const { name } = parameter;
  if (!/^[\w.~-]+$/.test(name)) return NEVER;
  const firstMention = `${RAW_PATH}.${extract(`${name}=`)}`;
  const value = `${RAW_PATH}.${extract(`${name}=`, 1)}|${extract("&")}`;
  return { all: [matches(firstMention, "^[^?]*\\?(.*&)?$"), whole(value, parameter)] };
}
