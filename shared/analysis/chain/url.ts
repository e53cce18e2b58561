/** A request from outside: which Gateway or Route takes it. */

import { describeObject } from "../../cluster/object.ts";
import { withoutPort } from "../../mesh/authorino/host-lookup.ts";
import { isWildcard, wildcardsOver } from "../../mesh/routing/hostnames.ts";
import type { RouteNode, Topology } from "../../mesh/routing/nodes.ts";
import { append, cached, unique } from "../../runtime/collections.ts";
import type { Model } from "../model.ts";
import { type Address, addressOf, type UrlQuestion } from "../question.ts";
import { socketsOf } from "../sockets.ts";
import { unfollowedRoute } from "../unfollowed-routes.ts";
import type { Door } from "./door.ts";
import { gatewayDoor } from "./gateway.ts";
import { ends, noted, oneOf, type Passage } from "./passage.ts";
import { type Http, httpOf } from "./request.ts";
import { routerDoor } from "./router.ts";

export function fromOutside(model: Model, { url, method, headers, via }: UrlQuestion): Passage {
  const address = addressOf(url);
  const http = httpOf(model, method, address.path, headers, headers?.host ?? address.authority);
  const gateways = [...model.topology.gateways.values()].filter(({ key }) => key === (via ?? key));
  if (via && gateways.length === 0) return ends("unknown", `there is no Gateway ${via}`);
  const doors = [
    ...gateways.map((gateway) => gatewayDoor(model, gateway, address, http)),
    via ? undefined : routerDoor(model, http),
  ].filter((door) => door !== undefined);
  if (doors.length === 0) return unserved(model, address, http);

  // DNS is not known. The name most likely leads to whatever serves it most specifically.
  const rank = ({ host, routed }: Door) => (isWildcard(host) ? host.length : 1000) * 2 + Number(routed);
  const best = Math.max(...doors.map(rank));
  const ways = doors.filter((door) => rank(door) === best).map((door) => door.follow());
  return oneOf(ways, "where its name leads; --via picks a Gateway");
}

const claims = new WeakMap<Topology, Map<string, RouteNode[]>>();

function routesNaming(topology: Topology, host: string): RouteNode[] {
  const byName = cached(claims, topology, () => {
    const routes = new Map<string, RouteNode[]>();
    for (const route of topology.routes.values()) for (const name of route.spec.hostnames) append(routes, name, route);
    return routes;
  });
  return unique([host, ...wildcardsOver(host)].flatMap((name) => byName.get(name) ?? []));
}

function unserved(model: Model, address: Address, http: Http): Passage {
  const host = withoutPort(http.host ?? "").toLowerCase();
  const { gateways, unreadable } = model.topology;
  const claimants = routesNaming(model.topology, host);
  const stranded = claimants.find(({ parents }) => parents.some((key) => !gateways.has(key)));
  if (stranded && model.offline) {
    return ends("unknown", `the Gateway of ${describeObject(stranded.object)} is not in these files`);
  }
  const other = unfollowedRoute(model, host);
  if (other) return ends("unknown", `${describeObject(other)} may serve ${host}, and its kind is not followed`);
  const [broken] = unreadable.values();
  if (broken) return ends("unknown", `${describeObject(broken.object)} cannot be read: ${broken.problem}`);

  const elsewhere = [...gateways.values()].flatMap((gateway) =>
    socketsOf([gateway])
      .filter((socket) => gatewayDoor(model, gateway, { ...address, ...socket }, http))
      .map(({ scheme, port }) => `Gateway ${gateway.key} serves ${host} over ${scheme} on port ${port}.`),
  );
  const detached = claimants.flatMap(({ object, detached }) =>
    detached.map((reason) => `${describeObject(object)} is not attached: ${reason}.`),
  );
  const summary = `no HTTPRoute or Route serves ${host} over ${address.scheme} on port ${address.port}`;
  return noted(ends("deny", summary), ...unique([...elsewhere, ...detached]));
}
