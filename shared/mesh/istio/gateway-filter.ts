/** EnvoyFilters that are aimed at the pods of a gateway. */
import { fitLabelValue, shortHash } from "../../cluster/generated-names.ts";
import { describeObject, type KubeObject, type ObjectMeta } from "../../cluster/object.ts";
import { measureStored } from "../../cluster/stored-size.ts";
import { type ConfigPatch, envoyFilter } from "../../desired/envoy-filter.ts";
import type { JsonObject } from "../../patch/json.ts";
import type { GatewayNode, GatewayPods } from "../routing/nodes.ts";
import type { MeshSettings } from "../settings.ts";

/** A third of what etcd takes, which leaves room for the API server's own fields. */
const MAX_FILTER_BYTES = 512 * 1024;

export const ROUTER_FILTER = "envoy.filters.http.router";

/** Without this limit, a tenant's Gateway could aim our objects at anyone's pods. */
export function mayConfigure(gateway: { namespace: string }, pods: { namespace: string }, settings: MeshSettings) {
  return pods.namespace === gateway.namespace || settings.serviceNamespaces.includes(pods.namespace);
}

/** A gateway's pods outlive its class, so a gateway whose class is missing may still be Istio's. */
export function mayBeIstio({ controllerName }: GatewayNode, settings: MeshSettings): boolean {
  return controllerName === undefined || settings.controllers.includes(controllerName);
}

/** Why none of our objects can reach the gateway's pods. */
export function explainUnreachable(gateway: GatewayNode, settings: MeshSettings): string | undefined {
  if (!mayBeIstio(gateway, settings))
    return `Gateway ${gateway.key} is run by ${gateway.controllerName}, which is not Istio`;
  if (gateway.pods.some((pods) => mayConfigure(gateway, pods, settings))) return undefined;
  return `the Service in the addresses of Gateway ${gateway.key} is missing, has no selector, or is in a namespace that MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES lacks`;
}

/** The value of a label that names the Gateway or the Service whose pods an object configures. */
export function formatPodsLabel({ source: { kind, name } }: Pick<GatewayPods, "source">): string {
  return fitLabelValue(`${kind.toLowerCase()}.${name}`);
}

export function namePodsFilter(prefix: string, { source: { kind, name } }: GatewayPods): string {
  return kind === "Gateway" ? `${prefix}${name}` : `${prefix}${name}-service`;
}

/** The hash keeps apart the routes and gateways whose names would join to the same text. `page` counts from 0. */
export function nameRouteFilter(prefix: string, pods: GatewayPods, object: KubeObject, page: number): string {
  const base = namePodsFilter(prefix, pods);
  const name = `${base}-${object.metadata.name}-${shortHash(`${base} ${pods.source.kind} ${describeObject(object)}`)}`;
  return page > 0 ? `${name}-${page + 1}` : name;
}

export interface FilterOptions {
  priority: number;
  /** In Istio's root namespace a selector also picks the pods of other namespaces, unless each patch rules those out. */
  namesNamespace: boolean;
}

/** Istio ignores `targetRefs` in an EnvoyFilter before 1.27, and would then apply it to every gateway of the namespace. */
export function buildGatewayFilter(
  metadata: ObjectMeta,
  pods: GatewayPods,
  patches: readonly ConfigPatch[],
  { priority, namesNamespace }: FilterOptions,
): KubeObject {
  const proxy = { metadata: { NAMESPACE: pods.namespace } };
  return envoyFilter(metadata, {
    workloadSelector: { labels: pods.selector },
    priority,
    configPatches: namesNamespace ? patches.map((patch) => ({ ...patch, match: { ...patch.match, proxy } })) : patches,
  });
}

/** Two EnvoyFilters can select one pod, so each takes out the filter of the other. With no `before`, the filter comes first. */
export function replaceHttpFilter(name: string, typed_config: JsonObject, before?: string): ConfigPatch[] {
  const inChain = (subFilter?: string): ConfigPatch["match"] => {
    const manager = { name: "envoy.filters.network.http_connection_manager" };
    const filter = subFilter ? { ...manager, subFilter: { name: subFilter } } : manager;
    return { context: "GATEWAY", listener: { filterChain: { filter } } };
  };
  const operation = before ? "INSERT_BEFORE" : "INSERT_FIRST";
  return [
    { applyTo: "HTTP_FILTER", match: inChain(name), patch: { operation: "REMOVE" } },
    { applyTo: "HTTP_FILTER", match: inChain(before), patch: { operation, value: { name, typed_config } } },
  ];
}

/** Identifies the Envoy routes that one patch reaches: all those of this name in this virtual host. */
export function formatPatchKey(virtualHost: string, routeName: string): string {
  return `${virtualHost} ${routeName}`;
}

/** Gives the routes of this name, in this virtual host, a configuration for each of some HTTP filters. */
export function mergeIntoRoute(virtualHost: string, routeName: string, configs: JsonObject): ConfigPatch {
  return {
    applyTo: "HTTP_ROUTE",
    match: { context: "GATEWAY", routeConfiguration: { vhost: { name: virtualHost, route: { name: routeName } } } },
    patch: { operation: "MERGE", value: { typed_per_filter_config: configs } },
  };
}

/** Each page fits in one EnvoyFilter. */
export function splitBySize<Patch>(patches: readonly Patch[], emit: (patch: Patch) => ConfigPatch) {
  const pages: { patches: Patch[]; emitted: ConfigPatch[] }[] = [];
  let room = 0;
  for (const patch of patches) {
    const emitted = emit(patch);
    const size = measureStored(emitted);
    if (size > room) {
      pages.push({ patches: [], emitted: [] });
      room = MAX_FILTER_BYTES;
    }
    pages.at(-1)?.patches.push(patch);
    pages.at(-1)?.emitted.push(emitted);
    room -= size;
  }
  return pages;
}
