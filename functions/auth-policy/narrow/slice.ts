/**
 * The changes that need no read of the whole cluster: an edit to the rules of a route's policy, and Authorino's report on
 * them. Both change the route's AuthConfigs and the statuses of its policies at most.
 *
 * A narrow pass gives the usual plan a slice of the cluster: the route, its gateways, and the policies on those. A route's
 * EnvoyFilter also depends on what no query can find, such as another tenant's rule of the same name. So the pass never
 * writes one. It goes ahead only if the slice yields the very filters that are stored, and if the status that a wide pass
 * left names no trouble. Together these show that nothing outside the slice bore on the policy.
 *
 * That argument does not cover an AuthConfig. Every object that bears on its content must be in the slice, or the pass
 * could write rules that such an object forbids.
 */

import { isPathSegment } from "../../../shared/cluster/address.ts";
import { isKind, type Kind } from "../../../shared/cluster/kind.ts";
import { type KubeObject, objectKey, qualifiedName } from "../../../shared/cluster/object.ts";
import type { Reader } from "../../../shared/cluster/reader.ts";
import { EnvoyFilter, ownedEnvoyFilters } from "../../../shared/desired/envoy-filter.ts";
import { AuthConfig, listConfigHosts, readReadiness } from "../../../shared/mesh/authorino/auth-config.ts";
import { AuthPolicy } from "../../../shared/mesh/kuadrant/kinds.ts";
import { ROUTE_ANNOTATION } from "../../../shared/mesh/kuadrant/sources.ts";
import { deployedPods } from "../../../shared/mesh/routing/gateway-pods.ts";
import { Gateway, GRPCRoute, HTTPRoute } from "../../../shared/mesh/routing/kinds.ts";
import type { GatewayPods } from "../../../shared/mesh/routing/nodes.ts";
import { hasNamedRule, readAddressServices } from "../../../shared/mesh/routing/read-objects.ts";
import { grpcRouteSchema, httpRouteSchema } from "../../../shared/mesh/routing/schema.ts";
import { buildTopology } from "../../../shared/mesh/routing/topology.ts";
import { changeToEnsure } from "../../../shared/reconcile/change.ts";
import type { Write } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { cached, unique } from "../../../shared/runtime/collections.ts";
import { hasSameRules } from "../auth-config.ts";
import { formatRouteFilterName } from "../gateway/objects.ts";
import { formatGuardKey, readIstioSource } from "../labels.ts";
import type { Observed } from "../observe.ts";
import { plan } from "../plan.ts";
import type { AuthSettings } from "../settings.ts";

export interface Slice extends Observed {
  /** The route's EnvoyFilters as they are stored. */
  filters: readonly KubeObject[];
}

/** A key that Authorino does not have may fall to an AuthConfig in any namespace. While it reconciles, it lists none. */
export function hasLostKey(config: KubeObject): boolean {
  const { explanation, linked } = readReadiness(config);
  const [key = ""] = listConfigHosts(config);
  return explanation !== undefined && explanation !== "Reconciling" && !linked.has(key);
}

/**
 * Reads a route's gateways, its filters on their pods, and the policies of the gateways' namespaces other than its own.
 * Returns `undefined` for a route of a ListenerSet, whose gateway only another read would tell.
 */
export async function readAroundRoute(reader: Reader, route: KubeObject, settings: AuthSettings) {
  const schema = isKind(route, GRPCRoute) ? grpcRouteSchema : httpRouteSchema;
  const parents = schema.safeParse(route).data?.spec.parentRefs.filter(({ kind }) => kind !== "Service");
  const names = parents?.map(({ namespace = route.metadata.namespace ?? "", name }) => ({ namespace, name })) ?? [];
  const canBeRead = names.every(({ namespace, name }) => isPathSegment(namespace) && isPathSegment(name));
  if (!canBeRead || !parents?.every(({ kind }) => kind === Gateway.kind)) return undefined;

  const filterReads = new Map<string, Promise<KubeObject | undefined>>();
  const readFilter = (pods: GatewayPods) =>
    cached(filterReads, formatGuardKey(pods), () =>
      reader.get(EnvoyFilter, { namespace: pods.namespace, name: formatRouteFilterName(pods, route) }),
    );
  const distinct = [...new Map(names.map((name) => [qualifiedName(name), name])).values()];
  const namespaces = unique(distinct.map(({ namespace }) => namespace));
  const [found, lists] = await Promise.all([
    Promise.all(distinct.map((name) => reader.get(Gateway, name))),
    Promise.all(
      namespaces.flatMap((namespace) =>
        namespace === route.metadata.namespace ? [] : reader.list(AuthPolicy, { namespace }),
      ),
    ),
    // Istio deploys the pods of most Gateways, so the name of the filter is known before the Gateway is read.
    Promise.all(distinct.map(({ namespace, name }) => readFilter(deployedPods(namespace, name)))),
  ]);

  const gateways = found.filter((gateway) => gateway !== undefined);
  const services = await readAddressServices(reader, gateways, settings);
  const topology = buildTopology({ classes: [], gateways, routes: [], services, namespaces: [] }, { offline: false });
  await Promise.all([...topology.gateways.values()].flatMap(({ pods }) => pods.map(readFilter)));
  const filters = (await Promise.all(filterReads.values())).filter((filter) => filter !== undefined);
  return {
    objects: { gateways, routes: [route], listenerSets: [], services, namespaces: [], filters },
    gatewayNamespaces: namespaces,
    otherPolicies: lists.flat(),
  };
}

/**
 * Plans the slice, and returns the writes of its AuthConfigs and its policies. Those for guards and Gateways are dropped,
 * since they depend on the policies that the slice lacks. Returns `undefined` if the route or its filters need a write.
 */
export function planSlice(slice: Slice, context: PlanContext<unknown>, settings: AuthSettings) {
  const { writes, findings = [] } = plan(slice, { ...context, calls: new Map() }, settings);
  const select = (kind: Kind) => writes.filter(({ object }) => isKind(object, kind));
  const filters = select(EnvoyFilter).filter(({ object }) => object.metadata.annotations?.[ROUTE_ANNOTATION]);
  const isStored = ({ object }: Write) => slice.filters.some((stored) => isUpToDate(stored, object));
  const isSettled = filters.length === slice.filters.length && filters.every(isStored);
  if (!isSettled || [HTTPRoute, GRPCRoute].some((kind) => select(kind).length > 0)) return undefined;

  // A rule loses a name of its own to an older route's rule, and is then denied. No query finds that route, and if its
  // event was lost, new rules would admit callers whom a wide pass refuses. A rule that Istio has named never loses.
  const configs = select(AuthConfig);
  const changesRules = ({ object }: Write) =>
    context.existing.some((stored) => objectKey(stored) === objectKey(object) && !hasSameRules(stored, object));
  if (slice.routes.some(hasNamedRule) && configs.some(changesRules)) return undefined;
  return { configs, policies: select(AuthPolicy), findings };
}

/** The statuses follow the AuthConfigs, and nothing waits for the writes that were dropped. */
export function orderSliceWrites(configs: readonly Write[], policies: readonly Write[]): Write[] {
  const first = configs.map((write) => ({ ...write, after: [] }));
  return [...first, ...policies.map((write) => ({ ...write, after: first }))];
}

function isUpToDate(stored: KubeObject, wanted: KubeObject): boolean {
  return objectKey(stored) === objectKey(wanted) && !changeToEnsure(wanted, stored, ownedEnvoyFilters(readIstioSource));
}
