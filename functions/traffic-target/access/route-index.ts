/** A namespace's routes by name. Each is read and translated once, however many targets name it. */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Parsed } from "../../../shared/schema/parse.ts";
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

export function indexRoutes(groups: readonly KubeObject[], tcpRoutes: readonly KubeObject[]): RouteIndex {
  return { group: lookupIn(groups, readGroup), ports: lookupIn(tcpRoutes, readTcpRoute) };
}

function readGroup(object: KubeObject): Parsed<RouteGroup> {
  const matches = readRouteGroup(object);
  return matches.ok ? { ok: true, value: new RouteGroup(object.metadata.name, matches.value) } : matches;
}

function lookupIn<Route>(objects: readonly KubeObject[], read: (object: KubeObject) => Parsed<Route>): Lookup<Route> {
  const routes = new Map(objects.map((object) => [object.metadata.name, read(object)]));
  return ({ kind, name }, warn) => {
    const route = routes.get(name);
    if (route?.ok) return route.value;
    if (route) warn("InvalidRoute", `${kind} ${quote(name)} cannot be read, so it grants nothing: ${route.problem}`);
    else warn("RouteNotFound", `${kind} ${quote(name)} does not exist in this namespace, so it grants nothing.`);
    return undefined;
  };
}
