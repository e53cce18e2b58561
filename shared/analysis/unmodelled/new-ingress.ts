/**
 * Finds new Gateways and Routes for hosts that were served already. A URL gets the same verdict as before, but a public Gateway beside an
 * internal one lets in other clients.
 */
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { wildcardsOver } from "../../mesh/routing/hostnames.ts";
import type { GatewayNode } from "../../mesh/routing/nodes.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { unique } from "../../runtime/collections.ts";
import { list } from "../diff/wording.ts";
import { indexRoutesByHost } from "../hops/router.ts";
import type { Model } from "../model.ts";
import { explainNewExposure, listensMore } from "./network-exposure.ts";

export function findNewIngress(before: Model, after: Model): { name: string; reason: string }[] {
  const [earlier, later] = [before.topology.gateways, after.topology.gateways];
  const gone = [...earlier.values()].filter(({ key }) => !later.has(key));
  const gateways = [...later.values()].filter(
    (gateway) => !earlier.has(gateway.key) && !gone.some((old) => isRenamed(old, gateway)),
  );
  const routed = indexRoutesByHost(before);
  const routes = [...indexRoutesByHost(after)].flatMap(([host, all]) => {
    const paths = new Set(routed.get(host)?.map(({ spec }) => spec.path));
    return all.flatMap(({ object, spec }) => (paths.has(spec.path) ? [] : { object, hosts: [host] }));
  });

  const atGateways = [...earlier.values()].flatMap(listHosts);
  return [
    ...findOverlaps(
      gateways.map((gateway) => ({ object: gateway.object, hosts: listHosts(gateway) })),
      [...atGateways, ...routed.keys()],
    ),
    ...findOverlaps(routes, atGateways),
  ];
}

function findOverlaps(newObjects: readonly { object: KubeObject; hosts: string[] }[], served: readonly string[]) {
  if (newObjects.length === 0) return [];
  const [named, reached] = [new Set(served), new Set(served.flatMap(wildcardsOver))];
  const wasServed = (host: string) =>
    reached.has(host) || [host, ...wildcardsOver(host)].some((name) => named.has(name));
  return newObjects.flatMap(({ object, hosts }) => {
    const shared = hosts.filter(wasServed);
    const reason = `it is a new way in to ${list(shared)}, and may be on a network where other clients reach it`;
    return shared.length > 0 ? { name: describeObject(object), reason } : [];
  });
}

function listHosts({ attachments }: GatewayNode): string[] {
  return unique(attachments.flatMap(({ hosts }) => [...hosts.keys()]));
}

function listMatches({ attachments }: GatewayNode): string[] {
  return attachments.flatMap(({ route, hosts }) => {
    const matches = route.spec.rules.flatMap((rule) => rule.matches);
    return [...hosts.keys()].flatMap((host) => matches.map((match) => canonicalJson([host, match])));
  });
}

/** A renamed Gateway is on the same network, and has no listener, host or match that the old one lacked. */
function isRenamed(old: GatewayNode, gateway: GatewayNode): boolean {
  const served = new Set(listMatches(old));
  return (
    old.spec.gatewayClassName === gateway.spec.gatewayClassName &&
    !explainNewExposure(old.object, gateway.object) &&
    !listensMore(old.object, gateway.object) &&
    listMatches(gateway).every((match) => served.has(match))
  );
}
