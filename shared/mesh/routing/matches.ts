/** What a route's matches mean, and which of two wins a request that fits both. */

import { byAge } from "../../cluster/object.ts";
import { escapeRegex } from "../../runtime/regex.ts";
import { type Field, headerField } from "../predicate/fields.ts";
import { exact, exactPath, pathPrefix, wholeRegex } from "../predicate/patterns.ts";
import { all, any, match, type Predicate, unknownCondition } from "../predicate/predicate.ts";
import { isRe2 } from "../re2.ts";
import { isWildcard } from "./hostnames.ts";
import type { RouteNode } from "./nodes.ts";
import type { NamedValue, RouteMatch } from "./schema.ts";

/** A match, with its place among those of its route. */
export interface PlacedMatch {
  match: RouteMatch;
  route: RouteNode;
  position: number;
}

/** Gateway API leaves the rank of a regular expression open. Istio tries those last. */
const PATH_TYPES = ["RegularExpression", "PathPrefix", "Exact"];

/** A prefix matches whole segments, so its final slash means nothing. The root's is the empty string. */
export function trimPrefix(prefix: string): string {
  return prefix.replace(/\/$/, "");
}

/**
 * The requests that fit a match:
 * https://gateway-api.sigs.k8s.io/reference/spec/#httproutematch
 */
export function routeMatchPredicate({ path, method, headers, queryParams }: RouteMatch): Predicate {
  const isRepeated = ({ name }: NamedValue) =>
    headers.filter((other) => other.name.toLowerCase() === name.toLowerCase()).length > 1;
  const headerTests = headers.map((header) =>
    isRepeated(header)
      ? unknownCondition(`a route match repeats the header ${header.name}`, JSON.stringify(header))
      : valueTest(headerField(header.name), header),
  );
  const pathStem = trimPrefix(path.value);
  return all([
    path.type === "PathPrefix" ? pathStem === "" || match("path", pathPrefix(pathStem)) : valueTest("path", path),
    method === undefined || match("method", exact(method)),
    ...headerTests,
    ...queryParams.map((parameter) => valueTest(`query ${parameter.name}`, parameter)),
  ]);
}

function valueTest(field: Field, { type, value }: Omit<NamedValue, "name">): Predicate {
  if (type === "Exact") return match(field, field === "path" ? exactPath(value) : exact(value));
  if (type === "RegularExpression" && value && isRe2(value)) return match(field, wholeRegex(value));
  return unknownCondition(`a route's ${type} match on the ${field} cannot be read`, `${field} ${type} ${value}`);
}

/** The order in which a gateway tries the matches of the routes that declare one hostname. */
export function byPrecedence(a: PlacedMatch, b: PlacedMatch): number {
  const [first, second] = [rankMatch(a), rankMatch(b)];
  const difference = second.map((value, index) => value - (first[index] ?? 0)).find(Boolean);
  return difference ?? (byAge(a.route.object, b.route.object) || a.position - b.position);
}

/** A gRPC match that names no method has no path for Istio, which then tries it after the regular expressions. */
function rankMatch({ match, route }: PlacedMatch): number[] {
  const hasPath = route.object.kind !== "GRPCRoute" || match.path.value !== "/";
  return [hasPath ? 1 : 0, ...specificity(match)];
}

export function specificity({ path, method, headers, queryParams }: RouteMatch): number[] {
  const { length } = path.type === "PathPrefix" ? trimPrefix(path.value) : path.value;
  return [PATH_TYPES.indexOf(path.type), length, method ? 1 : 0, headers.length, queryParams.length];
}

/** Whether the match declares each of these headers and query parameters too. */
export function declaresAll(match: RouteMatch, wanted: Partial<Pick<RouteMatch, "headers" | "queryParams">>): boolean {
  const { headers = [], queryParams = [] } = wanted;
  const sameTest = (a: NamedValue, b: NamedValue) => a.type === b.type && a.value === b.value;
  return (
    headers.every((a) => match.headers.some((b) => a.name.toLowerCase() === b.name.toLowerCase() && sameTest(a, b))) &&
    queryParams.every((a) => match.queryParams.some((b) => a.name === b.name && sameTest(a, b)))
  );
}

/** False only if no request can fit both matches, as far as their methods and literal paths tell. */
export function mayOverlap(a: RouteMatch, b: RouteMatch): boolean {
  if (a.method !== undefined && b.method !== undefined && a.method !== b.method) return false;
  if (![a, b].every(({ path }) => path.type === "Exact" || path.type === "PathPrefix")) return true;
  const covers = ({ path: outer }: RouteMatch, { path: inner }: RouteMatch) =>
    outer.type === "Exact" ? outer.value === inner.value : `${inner.value}/`.startsWith(`${trimPrefix(outer.value)}/`);
  return covers(a, b) || covers(b, a);
}

/**
 * The requests whose `Host` names one of these hosts, in any spelling that a backend might take for it: in any case,
 * with a final dot, and with anything after a colon.
 */
export function hostsPredicate(hosts: readonly string[]): Predicate {
  const toRegex = (host: string) => (isWildcard(host) ? `.*${escapeRegex(host.slice(1))}` : escapeRegex(host));
  return any(hosts.map((host) => match("host", wholeRegex(`(?i:${toRegex(host)})\\.?(?::.*)?`))));
}
