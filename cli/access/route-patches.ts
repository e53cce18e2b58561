/** What the EnvoyFilters of AuthPolicies have attached to a gateway's routes. */
import { gatewayByLabels, labelKey, sourceByLabels } from "../../functions/auth-policy/marks.ts";
import { envoyRouteName, type RoutePatch, routePatchesIn } from "../../shared/authorino/route-keys.ts";
import { byAge, type KubeObject } from "../../shared/cluster/object.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import type { GatewayNode } from "../../shared/gateway-api/topology.ts";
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
  return patches.get(`${labelKey(gateway.object.metadata)} ${host}:${listener.port} ${name}`);
}

/** Istio applies the oldest filter first, so the newest has the last word. */
function indexPatches(model: Model): Map<string, FoundPatch> {
  const filters = model.ofKind(EnvoyFilter).filter((filter) => sourceByLabels(filter) !== undefined);
  return new Map(
    filters
      .sort(byAge)
      .flatMap((filter) =>
        routePatchesIn(filter).map((patch): [string, FoundPatch] => [
          `${gatewayByLabels(filter)} ${patch.virtualHost} ${patch.routeName}`,
          { ...patch, filter },
        ]),
      ),
  );
}
