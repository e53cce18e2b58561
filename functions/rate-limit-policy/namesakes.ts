/**
 * Tells apart the requests of rules that share a name. One patch reaches all their Envoy routes, and Envoy does not say
 * which of them it has picked. So the patch repeats Envoy's choice in CEL. For `shop/cart` with the rule `/` and
 * `till/till` with the rule `/till`, both named `main`, the limits of each get one more condition:
 *
 *     till/till   request.url_path == "/till" || request.url_path.startsWith("/till/")
 *     shop/cart   the negation of that
 *
 * The gateway's CEL cannot make every test of a match, such as a large regex. A request in doubt counts for each rule that
 * it may be for, so that no rule loses its limits to another's match.
 */
import { compilePredicate, FOR_LIMITS } from "../../shared/mesh/cel/compile.ts";
import {
  conjunction,
  disjunction,
  type Expression,
  fitsWithin,
  literal,
  negation,
} from "../../shared/mesh/cel/expression.ts";
import { printCel, quoteCel } from "../../shared/mesh/cel/text.ts";
import { mayOverlap, trimPrefix } from "../../shared/mesh/routing/matches.ts";
import type { RouteEntry } from "../../shared/mesh/routing/route-table.ts";
import type { NamedValue, RouteMatch } from "../../shared/mesh/routing/schema.ts";
import { cached, firstIndex, unique } from "../../shared/runtime/collections.ts";

/** The characters that a condition may spend on the rule's own matches, and again on those of others. */
const MAX_CHARACTERS = 8192;

/** Without a bound on the entries that each rule is compared with, one tenant could make every pass outlast its deadline. */
const MAX_COMPARED = 256;

/** The condition is joined with a limit's own, and must stay within what Envoy's parser takes. */
const MAX_SIZE = { depth: 24, nodes: 4000 };

/**
 * The condition that a request is for one of the `own` entries. `namesakes` are all the entries of that name, in the
 * order in which Envoy tries them. Returns `undefined` if the own matches are too large to be tested.
 */
export function describeOwnRequests(
  own: ReadonlySet<RouteEntry>,
  namesakes: readonly RouteEntry[],
): Expression | undefined {
  if (own.size === namesakes.length) return literal(true);
  const matches = unique([...own].map(({ match }) => match));
  if (matches.reduce((sum, match) => sum + compileBound(match, "may").length, 0) > MAX_CHARACTERS) return undefined;

  const ranked = rankRivals(own, namesakes);

  // The limits also count the requests of a rival for which there is no room.
  for (const room of [MAX_CHARACTERS, MAX_CHARACTERS / 4, 0]) {
    const excluded = takeFitting(ranked, room);
    const contenders = namesakes.filter((entry) => own.has(entry) || excluded.has(entry));
    const condition = describeFirstMatch(contenders, own);
    if (fitsWithin(condition, MAX_SIZE) && printCel(condition).length <= 4 * MAX_CHARACTERS) return condition;
  }
  return undefined;
}

/**
 * The condition that the first of the entries to match is one of `own`. Halving the list keeps it shallow, and repeats
 * each rival only a few times.
 */
function describeFirstMatch(entries: readonly RouteEntry[], own: ReadonlySet<RouteEntry>): Expression {
  const isOwn = (entry: RouteEntry) => own.has(entry);
  const fitsAny = (list: readonly RouteEntry[], bound: Bound) =>
    disjunction(unique(list.map(({ match }) => match)).map((match) => compileBound(match, bound).test));
  if (entries.every(isOwn) || !entries.some(isOwn)) return fitsAny(entries.filter(isOwn), "may");

  const turns = entries.flatMap((entry, index) =>
    index > 0 && isOwn(entry) !== isOwn(entries[index - 1] ?? entry) ? index : [],
  );
  const middle = turns[Math.floor(turns.length / 2)];
  const [first, rest] = [entries.slice(0, middle), entries.slice(middle)];
  const isTaken = fitsAny(
    first.filter((entry) => !isOwn(entry)),
    "must",
  );
  return disjunction([describeFirstMatch(first, own), conjunction([negation(isTaken), describeFirstMatch(rest, own)])]);
}

/**
 * The entries that may take a request before an own one does. The neighbours' come first, and the smallest of those, so
 * that no tenant can make room for its limits on a neighbour's requests by adding rivals of its own.
 */
function rankRivals(own: ReadonlySet<RouteEntry>, namesakes: readonly RouteEntry[]): RouteEntry[] {
  const placed = namesakes.flatMap((entry, place) => (own.has(entry) ? { entry, place } : []));
  const last = placed.at(-1);
  const isRival = (other: RouteEntry) => {
    const start = namesakes.indexOf(other);
    return placed.some(({ entry, place }) => place > start && mayOverlap(entry.match, other.match));
  };
  const isNear = matchRelatedPaths([...own]);
  const earlier = namesakes.slice(0, last?.place).filter((entry) => !own.has(entry) && isNear(entry));
  return [false, true].flatMap((isLocal) =>
    earlier
      .filter(({ route }) => (route.namespace === last?.entry.route.namespace) === isLocal)
      .slice(0, MAX_COMPARED)
      .filter(isRival)
      .sort((a, b) => measureRival(a) - measureRival(b)),
  );
}

/**
 * Returns a quick test of whether an entry's path is above or below one of these. Entries on other paths can take none
 * of their requests, so they must not use up the comparisons.
 */
function matchRelatedPaths(entries: readonly RouteEntry[]): (other: RouteEntry) => boolean {
  const readStem = ({ match: { path } }: RouteEntry) =>
    path.type === "Exact" || path.type === "PathPrefix" ? `${trimPrefix(path.value)}/` : "";
  const stems = unique(entries.map(readStem));
  const topmost = stems.filter((stem) => !stems.some((above) => above !== stem && stem.startsWith(above))).sort();
  return (other) => {
    const stem = readStem(other);
    const next = firstIndex(topmost, (each) => each >= stem);
    const [above, below] = [topmost[next - 1], topmost[next]];
    return (above !== undefined && stem.startsWith(above)) || below?.startsWith(stem) === true;
  };
}

function takeFitting(ranked: readonly RouteEntry[], room: number): Set<RouteEntry> {
  const taken = new Set<RouteEntry>();
  let left = room;
  for (const rival of ranked) {
    left -= measureRival(rival);
    if (left < 0) break;
    taken.add(rival);
  }
  return taken;
}

const measureRival = ({ match }: RouteEntry) => compileBound(match, "must").length;

/** A test holds for every request that `may` fit a match, or only for those that `must` fit it. */
type Bound = "may" | "must";

type CompiledMatches = WeakMap<RouteMatch, { test: Expression; length: number }>;

const compiled: Record<Bound, CompiledMatches> = { may: new WeakMap(), must: new WeakMap() };

/** The tests are compiled as a policy's predicates are, which checks each regex and guards each header. */
function compileBound(match: RouteMatch, bound: Bound) {
  return cached(compiled[bound], match, () => {
    const results = listTests(match, bound).map((text) => compilePredicate(text, FOR_LIMITS));
    const test = conjunction(results.map((result) => (result.ok ? result.expression : literal(bound === "may"))));
    return { test, length: printCel(test).length };
  });
}

function listTests({ path, method, headers, queryParams }: RouteMatch, bound: Bound): string[] {
  const stem = trimPrefix(path.value);
  const isBelow = `request.url_path == ${quoteCel(stem)} || request.url_path.startsWith(${quoteCel(`${stem}/`)})`;
  const prefixTests = stem === "" ? [] : [isBelow];
  // Istio keeps only one of the tests of a repeated name.
  const selectTested = (values: readonly NamedValue[]) =>
    values.filter(
      ({ name }) =>
        bound === "must" || values.filter((other) => other.name.toLowerCase() === name.toLowerCase()).length === 1,
    );
  return [
    ...(path.type === "PathPrefix" ? prefixTests : [formatTest("request.url_path", path)]),
    ...(method === undefined ? [] : [`request.method == ${quoteCel(method)}`]),
    ...selectTested(headers).map((header) => formatTest(formatHeader(header.name.toLowerCase()), header)),
    ...selectTested(queryParams).map((parameter) => formatQueryTest(parameter, bound)),
  ];
}

/** Envoy tests the first value of a repeated parameter, so a match is certain only at the start of the query. */
function formatQueryTest({ type, name, value }: NamedValue, bound: Bound): string {
  const pair = `${name}=${value}`;
  if (type !== "Exact" || pair.includes("&")) return String(bound === "may");
  return bound === "may"
    ? `${quoteCel(pair)} in request.query.split("&")`
    : `request.query == ${quoteCel(pair)} || request.query.startsWith(${quoteCel(`${pair}&`)})`;
}

function formatHeader(name: string): string {
  return name === "host" ? "request.host" : `request.headers[${quoteCel(name)}]`;
}

function formatTest(attribute: string, { type, value }: Omit<NamedValue, "name">): string {
  return type === "Exact"
    ? `${attribute} == ${quoteCel(value)}`
    : `${attribute}.matches(${quoteCel(`^(?:${value})$`)})`;
}
