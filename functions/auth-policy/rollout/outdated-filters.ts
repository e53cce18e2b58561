/** A policy's new rules must not judge a route that it had only under its old ones. */

import { isKind } from "../../../shared/cluster/kind.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { withoutServerDefaults } from "../../../shared/mesh/authorino/auth-config.ts";
import { type RoutePatch, routePatchesIn } from "../../../shared/mesh/authorino/route-keys.ts";
import { cloneJson, equalJson } from "../../../shared/patch/json.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { withoutGuard } from "../hosts/guard.ts";
import type { Outputs } from "../outputs/outputs.ts";
import type { Stored } from "../stored.ts";

/** The stored filters that have to go before the AuthConfig changes: they give its key to requests that it is losing. */
export function outdatedFilters({ standing, config, filters }: Outputs, stored: Stored): KubeObject[] {
  const { source } = standing.policy;
  const current = stored.configOf(source);
  const own = stored.of(source).filter((object) => isKind(object, EnvoyFilter));
  if (own.length === 0 || !config || !current || equalJson(rulesIn(current), rulesIn(config))) return [];

  const placeOf = ({ virtualHost, routeName }: RoutePatch) => `${virtualHost} ${routeName}`;
  const wanted = groupBy(filters.flatMap(routePatchesIn), placeOf);
  const stays = (patch: RoutePatch) =>
    wanted.get(placeOf(patch))?.some((each) => equalJson(cloneJson(each), cloneJson(patch)));
  return own.filter((filter) => routePatchesIn(filter).some((patch) => patch.key && !stays(patch)));
}

/** What the policy's author wrote: the spec without its hosts, its guard, or the scope that ends its `when`. */
function rulesIn(config: KubeObject): unknown {
  const { hosts: _, when = [], ...rules } = withoutGuard(withoutServerDefaults(config).spec);
  return cloneJson({ ...rules, when: when.slice(0, -1) });
}
