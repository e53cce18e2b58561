/** Where the rules of Gateway API's routes and of VirtualServices send a request, and what they do to it on the way. */
import * as z from "zod";
import { Service } from "../cluster/core-kinds.ts";
import { describeObject, type KubeObject } from "../cluster/object.ts";
import { isPreflightFrom } from "../mesh/istio/cors.ts";
import { parseServiceHost, resolveHost } from "../mesh/istio/hosts.ts";
import { listPreflightOrigins, type VirtualRoute } from "../mesh/istio/virtual-service.ts";
import type { FactChanges } from "../mesh/predicate/fields.ts";
import { ANY_VALUE } from "../mesh/predicate/patterns.ts";
import type { Predicate } from "../mesh/predicate/predicate.ts";
import { GATEWAY_GROUP, ReferenceGrant } from "../mesh/routing/kinds.ts";
import { trimPrefix } from "../mesh/routing/matches.ts";
import type { RouteNode } from "../mesh/routing/nodes.ts";
import type { RouteMatch } from "../mesh/routing/schema.ts";
import { canonicalJson } from "../patch/canonical-json.ts";
import { cached, groupBy } from "../runtime/collections.ts";
import { findService, narrowToSubset, readServiceBackend } from "./backends.ts";
import { type Model, perModel } from "./model.ts";
import { editHeaders, type HeaderEdits, type PathRewrite, rewritePath } from "./rewrites.ts";
import type { Backend } from "./workloads.ts";

/** What a route does with the requests of one match. */
export interface Forwarding {
  backends: readonly Backend[];
  /** What the proxy answers by itself, if it forwards nothing. */
  answer?: string;
  /** The CORS preflights that the proxy answers by itself, although it forwards the other requests. */
  preflights?: Predicate;
  /** What is taken for granted about the route, as a clause. */
  assumption?: string;
}

interface Rewrite {
  path?: PathRewrite;
  host?: string | null;
  /** A later edit of a header wins. */
  headers: readonly (HeaderEdits | null | undefined)[];
}

function describeRewrite(model: Model, { path, host, headers }: Rewrite): Pick<Backend, "rewrite" | "rewritten"> {
  const edits = headers.flatMap((each) => each ?? []);
  if (!path && !host && edits.length === 0) return {};
  const rewritten: FactChanges = Object.assign(
    {},
    ...edits.map(editHeaders),
    path && rewritePath(path, model.mesh),
    host && { host },
  );
  return { rewrite: canonicalJson([path, host, edits]), rewritten };
}

const pairs = z
  .array(z.object({ name: z.string(), value: z.string() }))
  .nullish()
  .transform((given) => Object.fromEntries((given ?? []).map(({ name, value }) => [name, value])));
const pathModifier = z.object({ replaceFullPath: z.string().nullish(), replacePrefixMatch: z.string().nullish() });
const filter = z.object({
  type: z.string(),
  requestHeaderModifier: z.object({ set: pairs, add: pairs, remove: z.array(z.string()).nullish() }).nullish(),
  urlRewrite: z.object({ hostname: z.string().nullish(), path: pathModifier.nullish() }).nullish(),
});
const filters = z.array(filter).nullish();
const ruleFilters = z.object({ filters, backendRefs: z.array(z.object({ filters })).nullish() });
const routeFilters = z.object({ rules: z.array(ruleFilters.catch({})) });

const readRoutes = perModel(
  () => new Map<RouteNode, { rules: z.output<typeof ruleFilters>[]; known: Map<string, Forwarding> }>(),
);

/** `match` is the one that the request fitted, which decides what `ReplacePrefixMatch` replaces. */
export function forwardByRule(model: Model, route: RouteNode, index: number, match?: RouteMatch): Forwarding {
  const { rules, known } = cached(readRoutes(model), route, () => ({
    rules: routeFilters.safeParse(route.object.spec).data?.rules ?? [],
    known: new Map<string, Forwarding>(),
  }));
  const own = rules[index]?.filters ?? [];
  const ofBackends = (rules[index]?.backendRefs ?? []).map((reference) => reference.filters ?? []);
  const matched = [own, ...ofBackends].flat().some(({ urlRewrite }) => urlRewrite) ? match?.path.value : undefined;
  const redirects = ({ type }: (typeof own)[number]) => type === "RequestRedirect";

  return cached(known, `${index} ${matched}`, () => {
    if (own.some(redirects)) return { backends: [], answer: "a redirect" };
    const backends = (route.spec.rules[index]?.backendRefs ?? []).flatMap((reference, position): Backend | [] => {
      if (reference.weight === 0) return [];
      const backend = readReference(model, route, reference);
      const all = [...(ofBackends[position] ?? []), ...own];
      if (all.some(redirects)) return { ...backend, workloads: [], refusal: "the route answers with a redirect" };
      const urlRewrite = all.find((each) => each.urlRewrite)?.urlRewrite;
      const path = urlRewrite?.path ? readPathModifier(urlRewrite.path, matched ?? "/") : undefined;
      const rewrite = { path, host: urlRewrite?.hostname, headers: all.map((each) => each.requestHeaderModifier) };
      return { ...backend, ...describeRewrite(model, rewrite) };
    });
    // Istio has the proxy answer a preflight from any origin, whether or not the filter allows it.
    const preflights = own.some(({ type }) => type === "CORS") && isPreflightFrom([ANY_VALUE]);
    if (backends.length > 0) return { backends, preflights };
    // Files that do not speak of a route's backends at all are taken to leave them to others, so its policies are judged.
    return model.offline && rules.every(({ backendRefs }) => !backendRefs)
      ? { backends, assumption: `${describeObject(route.object)} gets backends, without which it answers 500` }
      : { backends, answer: "the status 500, since the rule has no backend" };
  });
}

export function backendsOfRule(model: Model, route: RouteNode, index: number): readonly Backend[] {
  return forwardByRule(model, route, index, route.spec.rules[index]?.matches[0]).backends;
}

/** See `applyHTTPRouteDestination` in https://github.com/istio/istio/blob/1.29.6/pilot/pkg/networking/core/route/route.go */
function readPathModifier(
  { replaceFullPath, replacePrefixMatch }: z.output<typeof pathModifier>,
  matched: string,
): PathRewrite {
  if (typeof replacePrefixMatch !== "string") return { whole: replaceFullPath ?? "/" };
  const [prefix, by] = [trimPrefix(matched), trimPrefix(replacePrefixMatch)];
  if (by !== "") return { prefixes: [{ prefix: prefix || "/", by }] };
  return { prefixes: [`${prefix}/`, prefix].filter(Boolean).map((each) => ({ prefix: each, by: "/" })) };
}

type Reference = RouteNode["spec"]["rules"][number]["backendRefs"][number];

/** Istio takes a ServiceImport for the Service of its name. */
const SERVICE_KINDS = ["/Service", "multicluster.x-k8s.io/ServiceImport"];
const KINDS_WITHOUT_KNOWN_PODS = ["networking.istio.io/Hostname", "inference.networking.k8s.io/InferencePool"];

function readReference(model: Model, route: RouteNode, reference: Reference): Backend {
  const { group, kind, namespace = route.namespace, name, port } = reference;
  const isService = SERVICE_KINDS.includes(`${group}/${kind}`);
  const unknownPods = {
    service: `${namespace}/${name}${isService ? "" : ` (${kind})`}`,
    port,
    workloads: [],
    ports: [],
  };
  if (!isService && !KINDS_WITHOUT_KNOWN_PODS.includes(`${group}/${kind}`)) {
    return { ...unknownPods, refusal: `Istio knows no backend of the kind ${kind}, so it answers 500` };
  }

  const backend = isService ? readServiceBackend(model, { namespace, name }, port) : unknownPods;
  // A route inside the mesh needs no grant, since its callers could reach the backend without it.
  if (namespace === route.namespace || route.parents.length === 0 || isGranted(model, route, reference, namespace))
    return backend;
  const lack = `ReferenceGrant in ${namespace} lets ${describeObject(route.object)} use ${kind} ${name}`;
  const knowsNamespace = !model.offline || indexGrants(model).has(namespace) || model.find(Service, namespace, name);
  return knowsNamespace
    ? { ...unknownPods, refusal: `no ${lack}, so the gateway answers 500` }
    : { ...backend, assumption: `a ${lack}` };
}

const grantSpec = z.object({
  from: z.array(z.object({ group: z.string(), kind: z.string(), namespace: z.string() })),
  to: z.array(z.object({ group: z.string().default(""), kind: z.string(), name: z.string().nullish() })),
});

const indexGrants = perModel((model) => {
  const grants = model
    .ofKind(ReferenceGrant)
    .map(({ metadata, spec }) => ({ ...metadata, ...grantSpec.safeParse(spec).data }));
  return groupBy(grants, ({ namespace }) => namespace);
});

/** https://gateway-api.sigs.k8s.io/api-types/referencegrant/ */
function isGranted(model: Model, route: RouteNode, { group, kind, name }: Reference, namespace: string): boolean {
  return (indexGrants(model).get(namespace) ?? []).some(
    ({ from = [], to = [] }) =>
      from.some(
        (each) => each.group === GATEWAY_GROUP && each.kind === route.object.kind && each.namespace === route.namespace,
      ) && to.some((each) => each.group === group && each.kind === kind && (each.name ?? name) === name),
  );
}

/** `listenerPort` is the port of a destination that names none and whose Service has several. */
export function forwardByVirtualRoute(
  model: Model,
  { object, route, match }: VirtualRoute,
  listenerPort: number,
): Forwarding {
  if (route.redirect) return { backends: [], answer: "a redirect" };
  if (route.directResponse) return { backends: [], answer: `the status ${route.directResponse.status}` };
  const { uri, uriRegexRewrite, authority } = route.rewrite ?? {};
  const byRegex = uriRegexRewrite && { regex: uriRegexRewrite.match, by: uriRegexRewrite.rewrite };
  const path = byRegex ?? (uri ? replaceMatchedUri(match, uri) : undefined);

  const destinations = route.route ?? [];
  const backends = destinations
    .filter(({ weight }) => destinations.length === 1 || weight)
    .map(({ destination: { host, subset, port }, headers }): Backend => {
      const rewrite = { path, host: authority, headers: [headers?.request, route.headers?.request] };
      const backend = readDestination(model, object, host, port?.number, listenerPort);
      return { ...(subset ? narrowToSubset(model, backend, subset) : backend), ...describeRewrite(model, rewrite) };
    });
  if (backends.length === 0) return { backends, answer: "an error, since the route has no destination" };
  return { backends, preflights: isPreflightFrom(listPreflightOrigins(route)) };
}

/** Envoy replaces the part of the path that the route matched, which for anything but a prefix is all of it. */
function replaceMatchedUri({ uri, ignoreUriCase }: VirtualRoute["match"], by: string): PathRewrite {
  if (uri && typeof uri.prefix !== "string") return { whole: by };
  const prefix = uri?.prefix ?? "/";
  return ignoreUriCase ? { regex: `^.{${prefix.length}}`, by } : { prefixes: [{ prefix, by }] };
}

function readDestination(
  model: Model,
  object: KubeObject,
  host: string,
  port: number | undefined,
  listenerPort: number,
): Backend {
  const name = parseServiceHost(resolveHost(host, object));
  if (!name) return { service: `${host} (a host)`, port, workloads: [], ports: [] };
  const [only, ...others] = findService(model, name)?.spec.ports ?? [];
  return readServiceBackend(model, name, port ?? (only && others.length === 0 ? only.port : listenerPort));
}

const mirroringRule = z.object({
  filters: z.array(z.looseObject({ type: z.string() })).nullish(),
  matches: z.unknown().optional(),
});
const mirroring = z.looseObject({
  rules: z.array(mirroringRule.extend({ backendRefs: z.array(mirroringRule).nullish() })),
});
const mirroringHttp = z.looseObject({ http: z.array(z.looseObject({})) });

/** Each mirror of an HTTPRoute or a VirtualService, with what chooses the requests that it copies. */
export function listMirrors({ spec }: KubeObject): string[] {
  const { parentRefs, hostnames, rules } = mirroring.safeParse(spec).data ?? { rules: [] };
  const ofRules = rules.flatMap((rule) =>
    [rule, ...(rule.backendRefs ?? [])]
      .flatMap((part) => part.filters ?? [])
      .filter(({ type }) => type === "RequestMirror")
      .map((mirror) => canonicalJson([parentRefs, hostnames, rule.matches, mirror])),
  );
  const { gateways, hosts, http } = mirroringHttp.safeParse(spec).data ?? { http: [] };
  const ofRoutes = http.flatMap(({ match, mirror, mirrors }) =>
    (mirror ?? mirrors) ? canonicalJson([gateways, hosts, match, mirror, mirrors]) : [],
  );
  return [...ofRules, ...ofRoutes];
}
