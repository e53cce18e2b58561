/** Route rules as an Authorino condition that holds for at least their requests, since a miss skips the check. */
import { equals, extract, headerSelector, matches, type Pattern } from "../../../shared/mesh/authorino/patterns.ts";
import { isRe2 } from "../../../shared/mesh/re2.ts";
import { ANY_HOST, isWildcard } from "../../../shared/mesh/routing/hostnames.ts";
import { trimPrefix } from "../../../shared/mesh/routing/matches.ts";
import type { NamedValue, RouteMatch } from "../../../shared/mesh/routing/schema.ts";
import { escapeRegex } from "../../../shared/runtime/regex.ts";
import type { PickedRule } from "./select.ts";

/** Percent-decoded, without the query, and empty for `//admin`, which Authorino takes for a host. */
const DECODED_PATH = "request.url_path";
/** As the gateway routed it, with the query. */
export const RAW_PATH = "request.path";

const ALWAYS = matches(DECODED_PATH, ".*");

export function wideCondition(rules: readonly PickedRule[]): { any: Pattern[] } {
  return {
    any: rules.map((rule) => ({ any: rule.matches.map((match) => ({ all: leavesOf(match, rule.hosts) })) })),
  };
}

export function hostAlternatives(hosts: readonly string[]): string {
  return hosts.map((host) => (isWildcard(host) ? `.*${escapeRegex(host.slice(1))}` : escapeRegex(host))).join("|");
}

/** Envoy renames this header, so no test of it by name would hold. */
export function isHostHeader({ name }: NamedValue): boolean {
  return name.toLowerCase() === "host";
}

function leavesOf({ path, method, headers, queryParams }: RouteMatch, hosts?: readonly string[]): Pattern[] {
  return [
    ...(hosts && !hosts.includes(ANY_HOST) ? [matches("request.host", `(?i)${hostAlternatives(hosts)}`)] : []),
    ...(method ? [equals("request.method", method)] : []),
    pathLeaf(path),
    ...headers.flatMap((header) => (isHostHeader(header) ? [] : comparing(headerSelector(header.name), header))),
    ...queryParams.flatMap((parameter) => queryLeaf(parameter, path)),
  ];
}

/** No leaf for a test that Authorino could not make. */
function comparing(selector: string, { type, value }: NamedValue): Pattern[] {
  if (type === "Exact") return [equals(selector, value)];
  return type === "RegularExpression" && isRe2(value) ? [matches(selector, value)] : [];
}

function pathLeaf({ type, value }: RouteMatch["path"]): Pattern {
  if (type === "RegularExpression" && isRe2(value) && !value.includes("%")) {
    const leaf = matches(DECODED_PATH, value);
    return survivesDecoding(value) ? leaf : { any: [leaf, matches(RAW_PATH, "^//|^[^?]*%")] };
  }
  const decoded = decodePath(type === "PathPrefix" ? trimPrefix(value) : value);
  if (decoded === undefined) return ALWAYS;
  if (type === "Exact") return equals(DECODED_PATH, decoded);
  return type === "PathPrefix" ? matches(DECODED_PATH, `${escapeRegex(decoded)}.*`) : ALWAYS;
}

function decodePath(path: string): string | undefined {
  try {
    return decodeURIComponent(path);
  } catch {
    return undefined;
  }
}

/**
 * The gateway matches `/a/[^/]+/b` against `/a/x%2Fy/b`, and Authorino against `/a/x/y/b`. The two agree for sure only
 * if the expression starts with a literal segment, and nothing in it but a final `.*` can match a percent sign.
 */
function survivesDecoding(regex: string): boolean {
  const rest = regex
    .replace(/\.\*$/, "")
    .replace(/\\[.dw/-]|\[(?:a-z|A-Z|0-9|[\w.])+-?\]/g, "x")
    .replace(/\([\w|/-]+\)/g, "x");
  return /^\^?\/\w(?![?*{])[\w/+*?{},-]*\$?$/.test(rest);
}

function queryLeaf(parameter: NamedValue, path: RouteMatch["path"]): Pattern[] {
  const { name, type, value } = parameter;
  if (!/^[\w.~-]+$/.test(name)) return [];
  const leaves = ["?", "&"].flatMap((before) =>
    comparing(`${RAW_PATH}.${extract(`${before}${name}=`, 1)}|${extract("&")}`, parameter),
  );
  if (leaves.length === 0) return [];
  if (path.type === "Exact" && type === "Exact" && !/[&?"\\]/.test(path.value + value)) return [{ any: leaves }];
  // Those leaves cut the text at the first `&q=` or `?q=`, which a caller can plant ahead of the real one.
  const decoy = `^[^?]*&${escapeRegex(name)}=|\\?.*[?"\\\\]`;
  return [{ any: [...leaves, matches(RAW_PATH, decoy)] }];
}
