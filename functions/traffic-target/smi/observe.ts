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
  const targets = inForce(await reader.list(TrafficTarget, scope));
  if (targets.length === 0) return { targets, groups: [], tcpRoutes: [] };

  const [groups, tcpRoutes = []] = await Promise.all([
    reader.list(HTTPRouteGroup, scope),
    ifServed(reader.list(TCPRoute, scope)),
  ]);
  return { targets, groups: inForce(groups), tcpRoutes: inForce(tcpRoutes) };
}

/**
 * An object counts as gone once its deletion is asked for. So no finalizer prolongs a grant, and we never put back
 * what the garbage collector is taking away.
 */
function inForce(objects: KubeObject[]): KubeObject[] {
  return objects.filter((object) => !isTerminating(object));
}
