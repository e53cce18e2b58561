/** What the EnvoyFilters of AuthPolicies have attached to a gateway's routes. */

import { byAge, type KubeObject } from "../cluster/object.ts";
import { EnvoyFilter } from "../desired/envoy-filter.ts";
import { envoyRouteName, type RoutePatch, routePatchesIn } from "../mesh/authorino/route-keys.ts";
import { readFilterSelector } from "../mesh/istio/envoy-filter.ts";
import type { GatewayNode } from "../mesh/routing/nodes.ts";
import type { Model } from "./model.ts";
import type { RouteEntry } from "./route-tables.ts";

export interface FoundPatch extends RoutePatch {
  filter: KubeObject;
}

const built = new WeakMap<Model, Map<string, FoundPatch>>();

/** `host` is the hostname under which the entry is routed. */
export function patchOn(model: Model, gateway: GatewayNode, host: string, entry: RouteEntry): FoundPatch | undefined {
  const patches = built.get(model) ?? indexPatches(model);
  built.set(model, patches);
  const { route, rule, listener } = entry;
  const name = envoyRouteName(route.object, route.spec.rules[rule] ?? {}, rule);
  return patches.get(`${gateway.key} ${host}:${listener.port} ${name}`);
}

/** Istio applies the oldest filter first, so the newest has the last word. */
function indexPatches(model: Model): Map<string, FoundPatch> {
  const filters = model.ofKind(EnvoyFilter).filter((filter) => model.isGenerated(filter));
  const patches = new Map<string, FoundPatch>();
  for (const filter of filters.sort(byAge)) {
    for (const { key } of gatewaysUnder(model, filter)) {
      for (const patch of routePatchesIn(filter))
        patches.set(`${key} ${patch.virtualHost} ${patch.routeName}`, { ...patch, filter });
    }
  }
  return patches;
}

export function gatewaysUnder(model: Model, filter: KubeObject): GatewayNode[] {
  const appliesTo = readFilterSelector(filter, model.settings.rootNamespace);
  return [...model.topology.gateways.values()].filter((gateway) =>
    model.gatewayProxies(gateway).some(({ workload }) => appliesTo(workload)),
  );
}
