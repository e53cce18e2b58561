/**
 * New ways in to hosts that were served already. A URL gets the same verdict as before, but a public Gateway beside an
 * internal one lets in other clients.
 */
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { wildcardsOver } from "../../mesh/routing/hostnames.ts";
import type { GatewayNode } from "../../mesh/routing/nodes.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { unique } from "../../runtime/collections.ts";
import { routesByHost } from "../chain/router.ts";
import type { Model } from "../model.ts";
import { listensMore, openingDoubt } from "./openings.ts";
import { list } from "./wording.ts";

export function secondDoors(before: Model, after: Model): { name: string; doubt: string }[] {
  const [earlier, later] = [before.topology.gateways, after.topology.gateways];
  const gone = [...earlier.values()].filter(({ key }) => !later.has(key));
  const gateways = [...later.values()].filter(
    (gateway) => !earlier.has(gateway.key) && !gone.some((old) => isRenamed(old, gateway)),
  );
  const routed = routesByHost(before);
  const routes = [...routesByHost(after)].flatMap(([host, all]) => {
    const paths = new Set(routed.get(host)?.map(({ spec }) => spec.path));
    return all.flatMap(({ object, spec }) => (paths.has(spec.path) ? [] : { object, hosts: [host] }));
  });

  const atGateways = [...earlier.values()].flatMap(hostsOf);
  return [
    ...doubtsOn(
      gateways.map((gateway) => ({ object: gateway.object, hosts: hostsOf(gateway) })),
      [...atGateways, ...routed.keys()],
    ),
    ...doubtsOn(routes, atGateways),
  ];
}

function doubtsOn(doors: readonly { object: KubeObject; hosts: string[] }[], served: readonly string[]) {
  if (doors.length === 0) return [];
  const [named, reached] = [new Set(served), new Set(served.flatMap(wildcardsOver))];
  const wasServed = (host: string) =>
    reached.has(host) || [host, ...wildcardsOver(host)].some((name) => named.has(name));
  return doors.flatMap(({ object, hosts }) => {
    const shared = hosts.filter(wasServed);
    const doubt = `it is a new way in to ${list(shared)}, and may be on a network where other clients reach it`;
    return shared.length > 0 ? { name: describeObject(object), doubt } : [];
  });
}

function hostsOf({ attachments }: GatewayNode): string[] {
  return unique(attachments.flatMap(({ hosts }) => [...hosts.keys()]));
}

function matchesOf({ attachments }: GatewayNode): string[] {
  return attachments.flatMap(({ route, hosts }) => {
    const matches = route.spec.rules.flatMap((rule) => rule.matches);
    return [...hosts.keys()].flatMap((host) => matches.map((match) => canonicalJson([host, match])));
  });
}

/** On the same network, and with no listener, host or match that the old one lacked. */
function isRenamed(old: GatewayNode, gateway: GatewayNode): boolean {
  const served = new Set(matchesOf(old));
  return (
    old.spec.gatewayClassName === gateway.spec.gatewayClassName &&
    !openingDoubt(old.object, gateway.object) &&
    !listensMore(old.object, gateway.object) &&
    matchesOf(gateway).every((match) => served.has(match))
  );
}
