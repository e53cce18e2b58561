/** What an HTTPRoute's matches mean, and which of two wins a request that fits both. */
import { byAge } from "../../cluster/object.ts";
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

export function matchesOf(route: RouteNode): PlacedMatch[] {
  return route.spec.rules.flatMap(({ matches }) => matches).map((match, position) => ({ match, route, position }));
}

/** A prefix matches whole segments, so its final slash means nothing. The root's is the empty string. */
export function trimPrefix(prefix: string): string {
  return prefix.replace(/\/$/, "");
}

/** The order in which a gateway tries the matches of one hostname. */
export function byPrecedence(a: PlacedMatch, b: PlacedMatch): number {
  const [first, second] = [specificity(a.match), specificity(b.match)];
  const difference = second.map((value, index) => value - (first[index] ?? 0)).find(Boolean);
  return difference ?? (byAge(a.route.object, b.route.object) || a.position - b.position);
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
