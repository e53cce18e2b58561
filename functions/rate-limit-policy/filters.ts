/** The EnvoyFilters that have a gateway's pods count requests: one that adds the filters, and one for each limited route. */
import { fitName } from "../../shared/cluster/generated-names.ts";
import { byAge, compareText, describeObject, type KubeObject, type ObjectMeta } from "../../shared/cluster/object.ts";
import { literal } from "../../shared/mesh/cel/expression.ts";
import { printCel } from "../../shared/mesh/cel/text.ts";
import {
  buildGatewayFilter,
  formatPodsLabel,
  mayBeIstio,
  mayConfigure,
  namePodsFilter,
  nameRouteFilter,
  splitBySize,
} from "../../shared/mesh/istio/gateway-filter.ts";
import { emitLimitFilters, emitLimitPatch, type LimitPatch } from "../../shared/mesh/istio/limit-patches.ts";
import { ROUTE_ANNOTATION, SOURCES_ANNOTATION } from "../../shared/mesh/kuadrant/sources.ts";
import { toSource } from "../../shared/mesh/kuadrant/targets.ts";
import type { Address } from "../../shared/mesh/limitador/instance.ts";
import type { GatewayNode, GatewayPods, RouteNode, Topology } from "../../shared/mesh/routing/nodes.ts";
import { buildRouteTables, type RouteEntry } from "../../shared/mesh/routing/route-table.ts";
import { type Finding, warning } from "../../shared/reconcile/plan.ts";
import { groupBy, unique } from "../../shared/runtime/collections.ts";
import type { EffectiveLimit, FindLimits } from "./effective-limits.ts";
import type { LimitSettings } from "./settings.ts";

/** On each EnvoyFilter, it names the Gateway or the Service whose pods the filter configures. Clusters store it. */
export const LIMITS_LABEL = "meshwright.io/limits";

export const NAME_PREFIX = "limits-";

/** Istio applies these before the filters of `auth-policy`, whose check of the route therefore stays first. */
const PRIORITY = 5;

export interface RoutePatch extends LimitPatch {
  /** The route in whose EnvoyFilter the patch goes. */
  route: RouteNode;
  limits: readonly EffectiveLimit[];
  gateways: readonly GatewayNode[];
}

export interface RouteFilter {
  object: KubeObject;
  route: RouteNode;
  patches: readonly RoutePatch[];
}

export interface LimitedPods {
  pods: GatewayPods;
  routeFilters: readonly RouteFilter[];
}

export function planRouteFilters(topology: Topology, findLimits: FindLimits, settings: LimitSettings) {
  const findings: Finding[] = [];
  const limited: LimitedPods[] = [];
  const gateways = [...topology.gateways.values()].filter((gateway) => mayBeIstio(gateway, settings));
  for (const peers of groupBy(gateways, (gateway) => gateway.peers).values()) {
    const patches = peers.slice(0, 1).flatMap((gateway) => buildPatches(gateway, topology, findLimits, findings));
    const served = peers.flatMap((gateway) =>
      gateway.pods.filter((pods) => mayConfigure(gateway, pods, settings)).map((pods) => ({ gateway, pods })),
    );
    for (const sharing of groupBy(served, ({ pods }) => `${pods.namespace}/${formatPodsLabel(pods)}`).values()) {
      const own = patches.filter((patch) => sharing.some(({ gateway }) => patch.gateways.includes(gateway)));
      const pods = sharing[0]?.pods;
      if (pods && own.length > 0) limited.push({ pods, routeFilters: buildRouteFilters(pods, own, settings) });
    }
  }
  return { limited, findings };
}

/** A patch reaches every route of its name in the virtual host. Rules that share a name therefore count together. */
function buildPatches(
  gateway: GatewayNode,
  topology: Topology,
  findLimits: FindLimits,
  findings: Finding[],
): RoutePatch[] {
  // A rule that a catch-all hides gets its patch too, so that it does not depend on another tenant's route.
  const placed = buildRouteTables(gateway).flatMap(({ virtualHosts }) =>
    virtualHosts.flatMap((host) =>
      [...host.entries, ...host.unreachable].map((entry) => ({ ...entry, virtualHost: host.envoyName })),
    ),
  );
  const byName = [...groupBy(placed, ({ virtualHost, envoyName }) => `${virtualHost} ${envoyName}`)];
  return byName
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([, namesakes]) => {
      const [holder] = namesakes.sort(byClaimToName);
      const limits = joinLimits(unique(namesakes.map(findLimits)).flatMap((each) => each.limits));
      if (!holder || limits.length === 0) return [];
      const { route, virtualHost, envoyName: routeName } = holder;
      for (const other of unique(namesakes.map((each) => each.route)).filter((each) => each !== route)) {
        const message = `Its rule ${routeName} has the name of a rule of ${describeObject(route.object)} on ${virtualHost}, so the limits of both apply to both and count together. Rename the rule.`;
        findings.push(warning(other.object, "RuleNameShared", message));
      }
      const gateways = unique(namesakes.map((each) => each.gateway));
      const isAfterAuth = limits.some(({ readsAuth }) => readsAuth);
      return { route, gateways, virtualHost, routeName, domain: nameDomain(route, topology), isAfterAuth, limits };
    });
}

/**
 * Limitador keeps the counts of each domain apart. Kuadrant's domain is the route's `namespace/name`, which a GRPCRoute
 * keeps unless an HTTPRoute has it too.
 */
function nameDomain(route: RouteNode, { routes }: Topology): string {
  const isTaken = route.object.kind === "GRPCRoute" && routes.has(route.key);
  return isTaken ? `${route.key}/grpc` : route.key;
}

/** The `namespace/name` of the route whose limits count in a domain. */
export function readDomainRoute(domain: string): string {
  return domain.split("/", 2).join("/");
}

/** A rule that Istio has named holds its name, and otherwise the rule of the oldest route does. */
function byClaimToName(a: RouteEntry, b: RouteEntry): number {
  const isNamed = ({ route, rule }: RouteEntry) => Number(route.spec.rules[rule]?.name !== undefined);
  return (
    isNamed(a) - isNamed(b) ||
    byAge(a.route.object, b.route.object) ||
    compareText(b.route.object.kind, a.route.object.kind)
  );
}

/**
 * A descriptor has one value for each id. So a limit that comes with two conditions always applies, and a policy
 * whose limit is made to have the id of a higher one cannot switch that off.
 */
function joinLimits(limits: readonly EffectiveLimit[]): EffectiveLimit[] {
  return [...groupBy(limits, ({ id }) => id).values()].flatMap(([first, ...others]) => {
    if (!first || others.length === 0) return first ?? [];
    const conditions = new Set([first, ...others].map(({ when }) => printCel(when)));
    return conditions.size === 1 ? first : { ...first, when: literal(true) };
  });
}

function buildMetadata(name: string, pods: GatewayPods): ObjectMeta {
  return { name: fitName(name), namespace: pods.namespace, labels: { [LIMITS_LABEL]: formatPodsLabel(pods) } };
}

function chooseOptions(pods: GatewayPods, { rootNamespace }: LimitSettings) {
  return { priority: PRIORITY, namesNamespace: pods.namespace === rootNamespace };
}

function buildRouteFilters(pods: GatewayPods, all: readonly RoutePatch[], settings: LimitSettings): RouteFilter[] {
  return [...groupBy(all, ({ route }) => route)].flatMap(([route, own]) =>
    splitBySize(own, emitLimitPatch).map(({ patches, emitted }, page) => {
      const policies = unique(patches.flatMap(({ limits }) => limits.map(({ policy }) => policy)));
      const sources = policies.flatMap(({ object, target }) => (target ? toSource(object, target.reference) : []));
      const annotations = {
        [ROUTE_ANNOTATION]: describeObject(route.object),
        [SOURCES_ANNOTATION]: JSON.stringify(sources),
      };
      const metadata = { ...buildMetadata(nameRouteFilter(NAME_PREFIX, pods, route.object, page), pods), annotations };
      return { object: buildGatewayFilter(metadata, pods, emitted, chooseOptions(pods, settings)), route, patches };
    }),
  );
}

export function buildPodsFilter(pods: GatewayPods, limitador: Address, settings: LimitSettings): KubeObject {
  const metadata = buildMetadata(namePodsFilter(NAME_PREFIX, pods), pods);
  return buildGatewayFilter(metadata, pods, emitLimitFilters(limitador, settings), chooseOptions(pods, settings));
}

/** Identifies the pods that one of our filters configures. It is `undefined` for anyone else's filter. */
export function readPodsKey({ metadata: { namespace, labels } }: KubeObject): string | undefined {
  const label = labels?.[LIMITS_LABEL];
  return label === undefined ? undefined : `${namespace}/limits/${label}`;
}

export function formatPodsKey(pods: GatewayPods): string {
  return `${pods.namespace}/limits/${formatPodsLabel(pods)}`;
}
