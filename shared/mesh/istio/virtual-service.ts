/**
 * A VirtualService's HTTP routes, as one proxy holds them:
 * https://istio.io/latest/docs/reference/config/networking/virtual-service/
 *
 * A route with `match: [{ uri: { prefix: /api } }]` and a delegate, whose own route has `method: { exact: GET }`, becomes
 * one entry: "the path begins with /api, and the method is GET".
 */
import * as z from "zod";
import { type KubeObject, qualifiedName } from "../../cluster/object.ts";
import { type Parsed, parse } from "../../runtime/parse.ts";
import { matchesPattern } from "../predicate/evaluate.ts";
import { type Field, headerField } from "../predicate/fields.ts";
import { ANY_VALUE, exact, exactPath, ignoringCase, type Pattern, prefix, wholeRegex } from "../predicate/patterns.ts";
import { all, match, not, type Predicate, present, unknownCondition } from "../predicate/predicate.ts";
import { isRe2 } from "../re2.ts";
import { oldestFirst, readExportTo, resolveGatewayName, resolveHost } from "./hosts.ts";
import type { Labels } from "./workload.ts";

const text = z.string().nullish();
const names = z.array(z.string()).nullish();
const textMap = z.record(z.string(), z.string()).nullish();
const stringMatch = z.strictObject({
  exact: text,
  prefix: text,
  regex: z.string().refine(isRe2OrStar, "is not valid RE2").nullish(),
});
const stringMatches = z.record(z.string(), stringMatch.nullable()).nullish();

/** Istio reads the regex `*` as "is present". */
function isRe2OrStar(regex: string): boolean {
  return regex === "*" || isRe2(regex);
}

// It is strict, since a match that loses a field takes more requests.
const httpMatch = z.strictObject({
  name: text,
  statPrefix: text,
  uri: stringMatch.nullish(),
  scheme: stringMatch.nullish(),
  method: stringMatch.nullish(),
  authority: stringMatch.nullish(),
  headers: stringMatches,
  withoutHeaders: stringMatches,
  queryParams: stringMatches,
  ignoreUriCase: z.boolean().nullish(),
  port: z.int().nullish(),
  sourceLabels: textMap,
  sourceNamespace: text,
  gateways: names,
});
const headers = z.object({ request: z.object({ set: textMap, add: textMap, remove: names }).nullish() }).nullish();
const destination = z.object({ host: z.string(), subset: text, port: z.object({ number: z.int() }).nullish() });
const httpRoute = z.object({
  match: z.array(httpMatch).nullish(),
  route: z.array(z.object({ destination, weight: z.int().nullish(), headers })).nullish(),
  redirect: z.unknown().optional(),
  directResponse: z.object({ status: z.int() }).nullish(),
  delegate: z.object({ name: z.string(), namespace: text }).nullish(),
  rewrite: z
    .object({
      uri: text,
      authority: text,
      uriRegexRewrite: z.object({ match: z.string(), rewrite: z.string().default("") }).nullish(),
    })
    .nullish(),
  headers,
  corsPolicy: z
    .object({ allowOrigin: names, allowOrigins: z.array(stringMatch).nullish(), unmatchedPreflights: text })
    .nullish()
    // No search reads this, so a mistake in it must not hide the routes.
    .catch(undefined),
});
const rawMatch = httpMatch
  .pick({ port: true, sourceLabels: true, sourceNamespace: true, gateways: true })
  .extend({ destinationSubnets: names, sourceSubnet: text, sniHosts: names });
const rawRoutes = z.array(httpRoute.pick({ route: true }).extend({ match: z.array(rawMatch).nullish() })).nullish();
const virtualServiceSpec = z.object({
  hosts: names,
  gateways: names,
  exportTo: names,
  http: z.array(httpRoute).nullish(),
  tls: rawRoutes,
  tcp: rawRoutes,
});

type StringMatch = z.output<typeof stringMatch>;
export type HttpMatch = z.output<typeof httpMatch>;
export type HttpRoute = z.output<typeof httpRoute>;

/** One route, with the VirtualService that it is written in, which may be a delegate. */
export interface PlacedRoute {
  object: KubeObject;
  index: number;
  route: HttpRoute;
}

type RawRoute = NonNullable<z.output<typeof rawRoutes>>[number] & { list: "tls" | "tcp"; index: number };

export interface VirtualServiceNode {
  object: KubeObject;
  hosts: string[];
  /** `namespace/name`, or `mesh`. */
  gateways: string[];
  /** This is absent if every namespace may see it. */
  exportTo?: string[];
  /** The routes of its delegates stand in the place of those that delegate. */
  routes: PlacedRoute[];
  /** Its `tls` routes and then its `tcp` routes, for connections that are not read as HTTP. */
  rawRoutes: RawRoute[];
  /** The `namespace/name` of each delegate that is not among the objects. */
  missingDelegates: string[];
}

export function readVirtualService({ spec }: KubeObject): Parsed<z.output<typeof virtualServiceSpec>> {
  return parse(virtualServiceSpec, spec ?? {});
}

/** Returns those that can be read and are not delegates, the oldest first. */
export function readVirtualServices(objects: readonly KubeObject[]): VirtualServiceNode[] {
  const all = objects.toSorted(oldestFirst).flatMap((object) => {
    const read = readVirtualService(object);
    if (!read.ok) return [];
    const { hosts, gateways, exportTo, http } = read.value;
    return {
      object,
      hosts: (hosts ?? []).map((host) => resolveHost(host, object)),
      gateways: (gateways?.length ? gateways : ["mesh"]).map((name) => resolveGatewayName(name, object)),
      exportTo: readExportTo(exportTo, object),
      routes: (http ?? []).map((route, index) => ({ object, index, route: withResolvedGateways(route, object) })),
      rawRoutes: (["tls", "tcp"] as const).flatMap((list) =>
        (read.value[list] ?? []).map((route, index) => ({ ...route, list, index })),
      ),
    };
  });
  const delegates = new Map(
    all.filter(({ hosts }) => hosts.length === 0).map((each) => [qualifiedName(each.object.metadata), each]),
  );

  return all
    .filter(({ hosts }) => hosts.length > 0)
    .map((root) => {
      const { namespace = "" } = root.object.metadata;
      const missingDelegates: string[] = [];
      const routes = root.routes.flatMap((placed) => {
        if (!placed.route.delegate) return [placed];
        const key = `${placed.route.delegate.namespace || namespace}/${placed.route.delegate.name}`;
        const delegate = delegates.get(key);
        if (!delegate) missingDelegates.push(key);
        if (!delegate || delegate.exportTo?.includes(namespace) === false) return [];
        return delegate.routes.flatMap((own) => mergeRoutes(placed.route, own));
      });
      return { ...root, routes, missingDelegates };
    });
}

function withResolvedGateways(route: HttpRoute, object: KubeObject): HttpRoute {
  const resolve = (each: HttpMatch) => ({
    ...each,
    gateways: each.gateways?.map((name) => resolveGatewayName(name, object)),
  });
  return { ...route, match: route.match?.map(resolve) };
}

/** Istio drops a delegate's route unless each of its matches lies within one of the root's. */
function mergeRoutes(root: HttpRoute, placed: PlacedRoute): PlacedRoute[] {
  const { route } = placed;
  const [outer, inner] = [root.match ?? [], route.match ?? []];
  const merged = inner.map((own) =>
    outer.filter((each) => liesWithin(own, each)).map((each) => mergeMatches(each, own)),
  );
  if (outer.length > 0 && merged.some(({ length }) => length === 0)) return [];
  const match = outer.length > 0 && inner.length > 0 ? merged.flat() : [...outer, ...inner];
  const inherited = {
    rewrite: route.rewrite ?? root.rewrite,
    headers: route.headers ?? root.headers,
    directResponse: route.directResponse ?? root.directResponse,
    corsPolicy: route.corsPolicy ?? root.corsPolicy,
  };
  return [{ ...placed, route: { ...route, ...inherited, match } }];
}

const SINGLE_FIELDS = ["uri", "scheme", "method", "authority"] as const;
const NAMED_FIELDS = ["headers", "withoutHeaders", "queryParams"] as const;

/** See `hasConflict` in https://github.com/istio/istio/blob/1.29.6/pilot/pkg/model/virtualservice.go */
function liesWithin(own: HttpMatch, root: HttpMatch): boolean {
  const isNarrower = (inner?: StringMatch | null, outer?: StringMatch | null) => {
    if (!inner || !outer) return true;
    if (outer.exact) return inner.exact === outer.exact;
    return Boolean(outer.prefix && (inner.prefix || inner.exact)?.startsWith(outer.prefix));
  };
  return (
    SINGLE_FIELDS.every((field) => isNarrower(own[field], root[field])) &&
    NAMED_FIELDS.every((field) =>
      Object.entries(own[field] ?? {}).every(([name, test]) => isNarrower(test, root[field]?.[name])),
    ) &&
    Boolean(own.ignoreUriCase) === Boolean(root.ignoreUriCase) &&
    (!own.port || !root.port || own.port === root.port) &&
    (!root.sourceNamespace || own.sourceNamespace === root.sourceNamespace) &&
    Object.entries(own.sourceLabels ?? {}).every(([key, value]) => (root.sourceLabels?.[key] ?? value) === value) &&
    (!root.gateways?.length || (own.gateways ?? []).every((name) => root.gateways?.includes(name)))
  );
}

function mergeMatches(root: HttpMatch, own: HttpMatch): HttpMatch {
  return {
    ...own,
    ...Object.fromEntries(SINGLE_FIELDS.map((field) => [field, own[field] ?? root[field]])),
    ...Object.fromEntries(NAMED_FIELDS.map((field) => [field, { ...root[field], ...own[field] }])),
    port: own.port || root.port,
    sourceLabels: { ...root.sourceLabels, ...own.sourceLabels },
    gateways: own.gateways?.length ? own.gateways : root.gateways,
  };
}

/** The proxy that routes, and the listener on which it got the request. */
export interface RoutingProxy {
  /** `namespace/name`, or `mesh`. */
  gateway: string;
  port: number;
  scheme: "http" | "https";
  /** The condition that the proxy's own pod has these labels and, if one is given, this namespace. */
  isSelected(labels: Labels, namespace?: string): Predicate;
}

export interface VirtualRoute extends PlacedRoute {
  match: HttpMatch;
  when: Predicate;
}

/** Lists the routes in the order in which the proxy tries them. Istio ends the list at the first that takes everything. */
export function listVirtualRoutes({ routes }: VirtualServiceNode, proxy: RoutingProxy): VirtualRoute[] {
  const entries = routes.flatMap((placed) => {
    const matches: readonly HttpMatch[] = placed.route.match?.length ? placed.route.match : [{}];
    return matches.map((each) => ({ ...placed, match: each, when: readMatch(each, proxy) }));
  });
  const served = entries.filter(({ when }) => when !== false);
  return served.slice(0, served.findIndex(isCatchAll) + 1 || undefined);
}

/** Lists the routes for raw connections, in their order. Neither the address that is called nor its TLS server name is known. */
export function listRawRoutes(
  { object, rawRoutes }: VirtualServiceNode,
  proxy: RoutingProxy,
): (VirtualRoute & Pick<RawRoute, "list">)[] {
  return rawRoutes.flatMap(({ match: matches, route, list, index }) =>
    (matches?.length ? matches : [{}]).map(({ destinationSubnets, sniHosts, sourceSubnet: _, ...usual }) => {
      const unseen = [...(destinationSubnets ?? []), ...(sniHosts ?? [])];
      const isMeant = unseen.length === 0 || unknownCondition(`a ${list} route takes only ${unseen.join(" and ")}`);
      return { object, list, index, route: { route }, match: usual, when: all([readMatch(usual, proxy), isMeant]) };
    }),
  );
}

/** A test of the scheme holds for every request on one listener, but Istio does not count such a route as a catch-all. */
export function isCatchAll({ when, match }: VirtualRoute): boolean {
  return when === true && !match.scheme;
}

/** Lists the origins whose CORS preflights the route answers. With `IGNORE` it answers those that it refuses too. */
export function listPreflightOrigins({ corsPolicy }: HttpRoute): Pattern[] {
  const { allowOrigin, allowOrigins, unmatchedPreflights } = corsPolicy ?? {};
  if (unmatchedPreflights === "IGNORE") return [ANY_VALUE];
  return allowOrigins?.map(toPattern) ?? allowOrigin?.map((origin) => exact(origin)) ?? [];
}

function readMatch(given: HttpMatch, proxy: RoutingProxy): Predicate {
  const { port, gateways, sourceLabels, sourceNamespace, scheme, method, authority } = given;
  if (port && port !== proxy.port) return false;
  const listTests = (field: (typeof NAMED_FIELDS)[number]) => Object.entries(given[field] ?? {});
  return all([
    gateways?.length
      ? gateways.includes(proxy.gateway)
      : proxy.isSelected(sourceLabels ?? {}, sourceNamespace || undefined),
    !scheme || matchesPattern(toPattern(scheme), proxy.scheme) === true,
    readUri(given),
    !method || match("method", toPattern(method)),
    !authority || match("host", toPattern(authority)),
    ...listTests("headers").map(([name, test]) => hasHeader(name, test)),
    ...listTests("withoutHeaders").map(([name, test]) => lacksHeader(name, test)),
    ...listTests("queryParams").map(([name, test]) => match(`query ${name}`, toPattern(test))),
  ]);
}

function readUri({ uri, ignoreUriCase }: HttpMatch): Predicate {
  if (!uri || uri.prefix === "/" || uri.regex === ".*") return true;
  if (typeof uri.regex === "string") return match("path", toPattern(uri));
  const pattern = typeof uri.exact === "string" ? exactPath(uri.exact) : toPattern(uri);
  return match("path", ignoreUriCase ? ignoringCase(pattern) : pattern);
}

function toPattern(test: StringMatch | null): Pattern {
  if (typeof test?.exact === "string") return exact(test.exact);
  if (test?.prefix) return prefix(test.prefix);
  return typeof test?.regex === "string" && test.regex !== "*" ? wholeRegex(test.regex) : ANY_VALUE;
}

function hasHeader(name: string, test: StringMatch | null): Predicate {
  if (!name.startsWith("@")) return match(headerField(name), toPattern(test));
  return unknownCondition("routing by a token's claims is not modelled", JSON.stringify([name, test]));
}

/** Envoy takes a missing header for an empty one here, so a test that the empty text passes refuses its absence too. */
function lacksHeader(name: string, test: StringMatch | null): Predicate {
  const field: Field = headerField(name);
  const pattern = toPattern(test);
  const refusesAbsence = pattern !== ANY_VALUE && matchesPattern(pattern, "") === true;
  return all([not(hasHeader(name, test)), !refusesAbsence || present(field)]);
}
