/** The rules of one virtual host as formulas: which requests each takes, and how its EnvoyFilter marks them. */
import type { Mark, RoutePatch } from "../../mesh/authorino/route-keys.ts";
import { routeMatchPredicate, specificity, trimPrefix } from "../../mesh/routing/matches.ts";
import { exactPermission, type Permission } from "../../mesh/routing/permissions.ts";
import type { NamedValue, RouteMatch } from "../../mesh/routing/schema.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { append, once } from "../../runtime/collections.ts";
import { escapeRegex } from "../../runtime/regex.ts";
import type { RouteEntry } from "../route-tables.ts";
import { and, type Field, type Formula, not, opaque, or, test } from "./formula.ts";
import { exactly, exactPath, fieldOfHeader, wholly } from "./patterns.ts";

export interface MarkedRule {
  entry: RouteEntry;
  /** Of two rules that fit one request, their places alone say which wins. A rule for other requests moves neither. */
  place: string;
  taken: Formula;
  /** For the requests that it wins. One that gets no mark, not even `null`, is refused. */
  marks: ReadonlyMap<Mark | null, Formula>;
  key?: string;
}

/** `entries` are in the order in which they are tried. */
export function markedRules(
  entries: readonly RouteEntry[],
  patchOn: (entry: RouteEntry) => RoutePatch | undefined,
): MarkedRule[] {
  const readerFor = once(() => permissionReader(entries.map(({ match }) => match)));
  const ties = new Map<string, { match: RouteMatch; turn: number }[]>();
  return entries.map((entry, rank) => {
    const { match } = entry;
    const peers = `${specificity(match)} ${match.path.type === "RegularExpression" ? "" : trimPrefix(match.path.value)}`;
    const turn =
      1 +
      (ties.get(peers) ?? []).reduce(
        (last, peer) => (peer.turn > last && !areApart(peer.match, match) ? peer.turn : last),
        0,
      );
    append(ties, peers, { match, turn });
    const patch = patchOn(entry);
    const marks = patch ? marksOf(patch, readerFor()(match, rank)) : new Map([[null, true]]);
    return { entry, place: `rule ${peers} ${turn}`, taken: matching(match), marks, key: patch?.key };
  });
}

/** No request has both rules' method, headers and query parameters. */
function areApart(one: RouteMatch, other: RouteMatch): boolean {
  const clash = (a: NamedValue, b: NamedValue) => a.type === "Exact" && b.type === "Exact" && a.value !== b.value;
  return (
    (one.method !== undefined && other.method !== undefined && one.method !== other.method) ||
    one.headers.some((a) => other.headers.some((b) => a.name.toLowerCase() === b.name.toLowerCase() && clash(a, b))) ||
    one.queryParams.some((a) => other.queryParams.some((b) => a.name === b.name && clash(a, b)))
  );
}

type Reader = (permission: Permission) => Formula;

function marksOf({ check, key, scope }: RoutePatch, read: Reader): MarkedRule["marks"] {
  const [belongs, isJudged] = [read(check), scope ? read(scope) : true];
  return new Map<Mark | null, Formula>([
    [null, !key && not(belongs)],
    ["keyed", key ? and([belongs, isJudged]) : false],
    ["open", key ? and([belongs, not(isJudged)]) : belongs],
  ]);
}

/**
 * Reads a permission for the requests that one rule wins, which pass its own tests and fit no earlier rule. So the
 * check of a filter that is up to date comes to `true`. A test that no rule has any longer is left to `explain`.
 */
function permissionReader(matches: readonly RouteMatch[]): (match: RouteMatch, rank: number) => Reader {
  const ranks = new Map<string, number>();
  const formulas = new Map<string, Formula>();
  for (const [rank, match] of [...matches.entries()].reverse()) {
    const whole = exactPermission(routeMatchPredicate(match));
    if (whole) ranks.set(canonicalJson(whole), rank);
    const conditions = conditionsOf(match);
    for (const [at, each] of testsOf(match).entries())
      if (each) formulas.set(canonicalJson(each), conditions[at] ?? true);
  }

  return (match, rank) => {
    const own = new Set(testsOf(match).flatMap((each) => (each ? canonicalJson(each) : [])));
    const read: Reader = (permission) => {
      const text = canonicalJson(permission);
      if ("any" in permission || own.has(text)) return true;
      if ((ranks.get(text) ?? rank) < rank) return false;
      const known = formulas.get(text);
      if (known !== undefined) return known;
      if ("and_rules" in permission) return and(permission.and_rules.rules.map(read));
      if ("or_rules" in permission) return or(permission.or_rules.rules.map(read));
      return "not_rule" in permission ? not(read(permission.not_rule)) : opaque(text, "istio");
    };
    return read;
  };
}

function matching(match: RouteMatch): Formula {
  return and(conditionsOf(match));
}

/** In the order of `testsOf`. */
function conditionsOf({ path, method, headers, queryParams }: RouteMatch): Formula[] {
  const comparing = (field: Field, { type, value }: Omit<NamedValue, "name">) =>
    test(
      field,
      type === "RegularExpression" ? wholly(value) : field === "path" ? exactPath(value) : exactly(value, value),
    );
  return [
    path.type === "PathPrefix" ? underPath(trimPrefix(path.value)) : comparing("path", path),
    method === undefined || test("method", exactly(method, method)),
    ...headers.map((header) => comparing(fieldOfHeader(header.name), header)),
    ...queryParams.map((parameter) => comparing(`query ${parameter.name}`, parameter)),
  ];
}

/** The path and what is below it. */
export function underPath(path: string): Formula {
  if (path === "" || path === "/") return true;
  const regex = `^${escapeRegex(path)}${path.endsWith("/") ? "" : "(?:/|$)"}`;
  return test("path", { regex, name: path, sample: path, literal: { is: "start", text: `${trimPrefix(path)}/` } });
}

function testsOf({ path, method, headers, queryParams }: RouteMatch): (Permission | undefined)[] {
  const base = { path: { type: "PathPrefix", value: "/" }, headers: [], queryParams: [] };
  const parts = [
    { path },
    { method },
    ...headers.map((h) => ({ headers: [h] })),
    ...queryParams.map((q) => ({ queryParams: [q] })),
  ];
  return parts.map((part) => exactPermission(routeMatchPredicate({ ...base, ...part })));
}
