/** Finds the routes that move to another AuthConfig, which tells their backends something else about a caller. */

import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { EnvoyFilter } from "../../desired/envoy-filter.ts";
import { AuthConfig, listConfigHosts } from "../../mesh/authorino/auth-config.ts";
import { readRoutePatches } from "../../mesh/istio/route-patches.ts";
import { equalJson, isJsonObject } from "../../patch/json.ts";
import { unique } from "../../runtime/collections.ts";
import type { Model } from "../model.ts";

export const OTHER_RESPONSE = "it tells backends something else about the callers that it lets through";

export function readSuccessResponse({ spec }: KubeObject): unknown {
  return isJsonObject(spec) && isJsonObject(spec.response) ? spec.response.success : undefined;
}

/** The AuthConfig of each Envoy route that has one. */
function indexConfigs(model: Model) {
  const byHost = new Map(
    model.ofKind(AuthConfig).flatMap((config) => listConfigHosts(config).map((host) => [host, config])),
  );
  const patches = model.ofKind(EnvoyFilter).filter(model.isGenerated).flatMap(readRoutePatches);
  return new Map(
    patches.map(({ filter, virtualHost, routeName, check }) => [
      `${filter.metadata.namespace} ${virtualHost} ${routeName}`,
      byHost.get(check([]).lookupKey ?? ""),
    ]),
  );
}

export function findOtherResponses(before: Model, after: Model): { name: string; reason: string }[] {
  const responds = (model: Model) => model.ofKind(AuthConfig).some(readSuccessResponse);
  if (!responds(before) && !responds(after)) return [];
  const earlier = indexConfigs(before);
  const names = [...indexConfigs(after)].flatMap(([route, later]) => {
    const was = earlier.get(route);
    // An edit to one AuthConfig is found by the check of that object.
    if (!was || !later || describeObject(was) === describeObject(later)) return [];
    return equalJson(readSuccessResponse(was), readSuccessResponse(later))
      ? []
      : describeObject(after.findSource(later) ?? later);
  });
  return unique(names).map((name) => ({ name, reason: OTHER_RESPONSE }));
}
