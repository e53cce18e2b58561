import { isPathSegment } from "../../../shared/cluster/address.ts";
import type { Kind } from "../../../shared/cluster/kind.ts";
import { isTerminating, type KubeObject, type ObjectName } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import type { Scope, Watch } from "../../../shared/reconcile/reconciler.ts";
import { cached, unique } from "../../../shared/runtime/collections.ts";
import { HTTPRouteGroup, TCPRoute, TrafficTarget } from "./kinds.ts";
import { readTarget } from "./target.ts";

/** For a target that names more routes than this, listing them is cheaper. */
const MAX_ROUTES_BY_NAME = 20;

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

/** Reads a namespace's targets and, only if there are any, its routes. */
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

/** The kind and the name of a route that a target's rule names. */
export interface RouteName {
  kind: string;
  name: string;
}

/** Returns `undefined` if the target cannot be read, or names too many routes to read them one by one. */
export function listRouteNames(target: KubeObject): RouteName[] | undefined {
  const spec = readTarget(target);
  if (!spec.ok || spec.value.rules.length > MAX_ROUTES_BY_NAME) return undefined;
  return spec.value.rules.map(({ kind, name }) => ({ kind, name }));
}

/**
 * Reads one target, and the routes that it names. The `likely` routes are read beside the target, which saves a round trip
 * if they are the right ones. Returns `undefined` if the target is gone, or `listRouteNames` cannot list its routes.
 */
export async function observeTarget(
  reader: Reader,
  { namespace, name }: ObjectName,
  likely: readonly RouteName[],
): Promise<SmiObjects | undefined> {
  const reads = new Map<string, Promise<KubeObject | undefined>>();
  const readKind = async (kind: Kind, routes: readonly RouteName[]) => {
    const names = unique(routes.filter((route) => route.kind === kind.kind).map((route) => route.name));
    const read = (route: string) =>
      cached(reads, `${kind.kind} ${route}`, () => ifServed(reader.get(kind, { namespace, name: route })));
    // A name that no object can have is a missing route, and the client would refuse to ask for it.
    const found = await Promise.all(names.filter(isPathSegment).map(read));
    return inForce(found.filter((route) => route !== undefined));
  };
  const readRoutes = (routes: readonly RouteName[]) =>
    Promise.all([readKind(HTTPRouteGroup, routes), readKind(TCPRoute, routes)]);

  const [target] = await Promise.all([reader.get(TrafficTarget, { namespace, name }), readRoutes(likely)]);
  const named = target && listRouteNames(target);
  if (!target || !named) return undefined;
  const [groups, tcpRoutes] = await readRoutes(named);
  return { targets: [target], groups, tcpRoutes };
}
