/**
 * Tells apart the requests of rules that share a name. One patch reaches all their Envoy routes, and Envoy does not say
 * which of them it has picked. So the patch repeats Envoy's choice in CEL. For `shop/cart` with the rule `/` and
 * `till/till` with the rule `/till`, both named `main`, the limits of each get one more condition:
 *
 *     till/till   request.url_path == "/till" || request.url_path.startsWith("/till/")
 *     shop/cart   the negation of that
 *
 * A test that the gateway's CEL cannot make, such as one of a query parameter, counts as true. A request in doubt is
 * thereby taken for the earlier rule's, whose author could also have had it by leaving that test out.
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
import { cached, unique } from "../../shared/runtime/collections.ts";

/** The characters that a condition may spend on the rule's own matches, and again on those of others. */
const MAX_CHARACTERS = 8192;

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
  if (matches.reduce((sum, match) => sum + compileMatch(match).length, 0) > MAX_CHARACTERS) return undefined;

  const placed = [...own].map((entry) => {
    const earlier = namesakes.slice(0, namesakes.indexOf(entry));
    return { entry, rivals: earlier.filter((other) => !own.has(other) && mayOverlap(other.match, entry.match)) };
  });
  const excluded = chooseExclusions(unique(placed.flatMap(({ rivals }) => rivals)), placed[0]?.entry.route.namespace);
  const fitsAny = (list: readonly RouteMatch[]) => disjunction(unique(list).map((match) => compileMatch(match).test));
  const subtract = (kept: readonly RouteMatch[], rivals: readonly RouteEntry[]) => {
    const taken = rivals.filter((rival) => excluded.has(rival)).map(({ match }) => match);
    return conjunction([fitsAny(kept), negation(fitsAny(taken))]);
  };

  // The exact condition repeats a rival for each own match. The short one may leave out more than the rivals get.
  const exact = disjunction(placed.map(({ entry, rivals }) => subtract([entry.match], rivals)));
  const isSmall = (condition: Expression) =>
    fitsWithin(condition, MAX_SIZE) && printCel(condition).length <= 3 * MAX_CHARACTERS;
  return [exact, subtract(matches, [...excluded])].find(isSmall);
}

/**
 * The limits also count the requests of a rival that is left out. Those are the rule's own namespace's and then the
 * largest, so that no tenant can make room for its limits on a neighbour's requests by adding matches of its own.
 */
function chooseExclusions(rivals: readonly RouteEntry[], namespace: string | undefined): Set<RouteEntry> {
  const isLocal = ({ route }: RouteEntry) => Number(route.namespace === namespace);
  const measure = ({ match }: RouteEntry) => compileMatch(match).length;
  const chosen = new Set<RouteEntry>();
  let room = MAX_CHARACTERS;
  for (const rival of rivals.toSorted((a, b) => isLocal(a) - isLocal(b) || measure(a) - measure(b))) {
    room -= measure(rival);
    if (room >= 0) chosen.add(rival);
  }
  return chosen;
}

const compiled = new WeakMap<RouteMatch, { test: Expression; length: number }>();

/** The tests are compiled as a policy's predicates are, which checks each regex and guards each header. */
function compileMatch(match: RouteMatch) {
  return cached(compiled, match, () => {
    const results = listTests(match).map((text) => compilePredicate(text, FOR_LIMITS));
    const test = conjunction(results.flatMap((result) => (result.ok ? result.expression : [])));
    return { test, length: printCel(test).length };
  });
}

function listTests({ path, method, headers }: RouteMatch): string[] {
  const stem = trimPrefix(path.value);
  const isBelow = `request.url_path == ${quoteCel(stem)} || request.url_path.startsWith(${quoteCel(`${stem}/`)})`;
  const prefixTests = stem === "" ? [] : [isBelow];
  // Istio keeps only one of the tests of a repeated header.
  const isSingle = ({ name }: NamedValue) =>
    headers.filter((other) => other.name.toLowerCase() === name.toLowerCase()).length === 1;
  return [
    ...(path.type === "PathPrefix" ? prefixTests : [formatTest("request.url_path", path)]),
    ...(method === undefined ? [] : [`request.method == ${quoteCel(method)}`]),
    ...headers.filter(isSingle).map((header) => formatTest(formatHeader(header.name.toLowerCase()), header)),
  ];
}

function formatHeader(name: string): string {
  return name === "host" ? "request.host" : `request.headers[${quoteCel(name)}]`;
}

function formatTest(attribute: string, { type, value }: Omit<NamedValue, "name">): string {
  return type === "Exact"
    ? `${attribute} == ${quoteCel(value)}`
    : `${attribute}.matches(${quoteCel(`^(?:${value})$`)})`;
}
