/** The EnvoyFilters that have a gateway's pods count requests: one that adds the filters, and one for each limited route. */

import { fitName } from "../../shared/cluster/generated-names.ts";
import { describeObject, type KubeObject, type ObjectMeta } from "../../shared/cluster/object.ts";
import {
  buildGatewayFilter,
  formatPodsLabel,
  namePodsFilter,
  nameRouteFilter,
  splitBySize,
} from "../../shared/mesh/istio/gateway-filter.ts";
import { emitLimitFilters, emitLimitPatch } from "../../shared/mesh/istio/limit-patches.ts";
import { ROUTE_ANNOTATION, SOURCES_ANNOTATION } from "../../shared/mesh/kuadrant/sources.ts";
import { toSource } from "../../shared/mesh/kuadrant/targets.ts";
import type { Address } from "../../shared/mesh/limitador/instance.ts";
import type { GatewayPods, RouteNode } from "../../shared/mesh/routing/nodes.ts";
import { groupBy, unique } from "../../shared/runtime/collections.ts";
import type { RoutePatch } from "./patches.ts";
import type { LimitSettings } from "./settings.ts";

/** On each EnvoyFilter, it names the Gateway or the Service whose pods the filter configures. Clusters store it. */
export const LIMITS_LABEL = "meshwright.io/limits";

export const NAME_PREFIX = "limits-";

/** Istio applies these before the filters of `auth-policy`, whose check of the route therefore stays first. */
const PRIORITY = 5;

/** An object's annotations hold 256 KiB. A filter that the API server refused would take the gateway's limits with it. */
const MAX_SOURCES = 200;

export interface RouteFilter {
  object: KubeObject;
  route: RouteNode;
}

export interface LimitedPods {
  pods: GatewayPods;
  routeFilters: readonly RouteFilter[];
}

function buildMetadata(name: string, pods: GatewayPods): ObjectMeta {
  return { name: fitName(name), namespace: pods.namespace, labels: { [LIMITS_LABEL]: formatPodsLabel(pods) } };
}

function chooseOptions(pods: GatewayPods, { rootNamespace }: LimitSettings) {
  return { priority: PRIORITY, namesNamespace: pods.namespace === rootNamespace };
}

export function buildRouteFilters(
  pods: GatewayPods,
  all: readonly RoutePatch[],
  settings: LimitSettings,
): RouteFilter[] {
  return [...groupBy(all, ({ route }) => route)].flatMap(([route, own]) =>
    splitBySize(own, emitLimitPatch).map(({ patches, emitted }, page) => {
      const policies = unique(patches.flatMap(({ limits }) => limits.map(({ policy }) => policy)));
      const sources = policies.flatMap(({ object, target }) => (target ? toSource(object, target.reference) : []));
      const annotations = {
        [ROUTE_ANNOTATION]: describeObject(route.object),
        [SOURCES_ANNOTATION]: JSON.stringify(sources.slice(0, MAX_SOURCES)),
      };
      const metadata = { ...buildMetadata(nameRouteFilter(NAME_PREFIX, pods, route.object, page), pods), annotations };
      return { object: buildGatewayFilter(metadata, pods, emitted, chooseOptions(pods, settings)), route };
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

/** The `namespace/name` of the route that a filter is for. */
export function readRouteKey({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[ROUTE_ANNOTATION]?.split(" ")[1];
}
