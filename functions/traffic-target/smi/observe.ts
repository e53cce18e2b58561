import { isTerminating, type KubeObject } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import type { Scope, Watch } from "../../../shared/reconcile/reconciler.ts";
import { HTTPRouteGroup, TCPRoute, TrafficTarget } from "./kinds.ts";

export interface SmiObjects {
  targets: KubeObject[];
  groups: KubeObject[];
  tcpRoutes: KubeObject[];
}

export const smiWatches: readonly Watch[] = [
  { kind: TrafficTarget, seeds: true },
  { kind: HTTPRouteGroup },
  { kind: TCPRoute, optional: true },
];

/** A namespace's targets and, only if there are any, its routes. */
export async function observeSmi(reader: Reader, scope: Scope): Promise<SmiObjects> {
  const targets = await reader.list(TrafficTarget, scope);
  if (targets.length === 0) return { targets, groups: [], tcpRoutes: [] };

  // Deleting a CRD deletes its routes, and their grants must end as they would one by one.
  const [groups = [], tcpRoutes = []] = await Promise.all([
    ifServed(reader.list(HTTPRouteGroup, scope)),
    ifServed(reader.list(TCPRoute, scope)),
  ]);
  return { targets, groups: inForce(groups), tcpRoutes: inForce(tcpRoutes) };
}

/** A route counts as gone once its deletion is asked for, so that no finalizer prolongs a grant. */
function inForce(routes: KubeObject[]): KubeObject[] {
  return routes.filter((route) => !isTerminating(route));
}
