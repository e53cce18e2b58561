import { isPathSegment } from "../../../shared/cluster/address.ts";
import type { Kind } from "../../../shared/cluster/kind.ts";
import { isTerminating, type KubeObject, type ObjectName } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import type { Scope, Watch } from "../../../shared/reconcile/reconciler.ts";
import { unique } from "../../../shared/runtime/collections.ts";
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

/** Reads one target, and the routes that it names. Returns `undefined` if the target is gone or cannot be read. */
export async function observeTarget(reader: Reader, name: ObjectName): Promise<SmiObjects | undefined> {
  const target = await reader.get(TrafficTarget, name);
  const spec = target && readTarget(target);
  if (!target || !spec?.ok || spec.value.rules.length > MAX_ROUTES_BY_NAME) return undefined;

  const readRoutes = async (kind: Kind) => {
    const names = unique(spec.value.rules.filter((rule) => rule.kind === kind.kind).map((rule) => rule.name));
    // A name that no object can have is a missing route, and the client would refuse to ask for it.
    const reads = names.filter(isPathSegment).map((route) => ifServed(reader.get(kind, { ...name, name: route })));
    return inForce((await Promise.all(reads)).filter((route) => route !== undefined));
  };
  const [groups, tcpRoutes] = await Promise.all([readRoutes(HTTPRouteGroup), readRoutes(TCPRoute)]);
  return { targets: [target], groups, tcpRoutes };
}
