/** A namespace's routes by name. Each is read and translated once, however many targets name it. */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { type Finding, invalid } from "../../../shared/reconcile/plan.ts";
import type { Parsed } from "../../../shared/runtime/parse.ts";
import type { SmiObjects } from "../smi/observe.ts";
import { readRouteGroup, readTcpRoute } from "../smi/routes.ts";
import type { RouteReference } from "../smi/target.ts";
import { RouteGroup } from "./route-group.ts";
import { quote, type Warn } from "./warnings.ts";

/** Gives `undefined`, with a warning, for a route that is missing or unreadable. */
type Lookup<Route> = (reference: RouteReference, warn: Warn) => Route | undefined;

export interface RouteIndex {
  group: Lookup<RouteGroup>;
  ports: Lookup<number[]>;
}

/** Adds an error to `findings` for each route that cannot be read. */
export function indexRoutes({ groups, tcpRoutes }: SmiObjects, findings: Finding[]): RouteIndex {
  return { group: lookupIn(groups, readGroup, findings), ports: lookupIn(tcpRoutes, readTcpRoute, findings) };
}

function readGroup(object: KubeObject): Parsed<RouteGroup> {
  const matches = readRouteGroup(object);
  return matches.ok ? { ok: true, value: new RouteGroup(object.metadata.name, matches.value) } : matches;
}

function lookupIn<Route>(
  objects: readonly KubeObject[],
  read: (object: KubeObject) => Parsed<Route>,
  findings: Finding[],
): Lookup<Route> {
  const routes = new Map<string, Parsed<Route>>();
  for (const object of objects) {
    const route = read(object);
    routes.set(object.metadata.name, route);
    if (!route.ok)
      findings.push(invalid(object, "InvalidRoute", `It cannot be read, so it grants nothing: ${route.problem}`));
  }
  return ({ kind, name }, warn) => {
    const route = routes.get(name);
    if (route?.ok) return route.value;
    if (route) warn("InvalidRoute", `${kind} ${quote(name)} cannot be read, so it grants nothing: ${route.problem}`);
    else warn("RouteNotFound", `${kind} ${quote(name)} does not exist in this namespace, so it grants nothing.`);
    return undefined;
  };
}
