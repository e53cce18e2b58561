/** Which gateway pods deny by default. */
import { mayBeIstio, mayConfigure } from "../../../shared/mesh/istio/gateway-filter.ts";
import { speaksHttp } from "../../../shared/mesh/routing/attachment.ts";
import { deployedPods, servicesInAddresses, sharePods } from "../../../shared/mesh/routing/gateway-pods.ts";
import { GATEWAY_GROUP } from "../../../shared/mesh/routing/kinds.ts";
import type { GatewayNode, GatewayPods, Topology } from "../../../shared/mesh/routing/nodes.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { formatGuardKey } from "../labels.ts";
import type { AuthSettings } from "../settings.ts";

/** On a Gateway that a policy names, the value `open` keeps the VirtualServices and Ingresses on its pods open. */
export const VIRTUAL_SERVICES_ANNOTATION = "meshwright.io/virtual-services";

/** A Gateway's name is the value of its pods' label, so Istio can deploy no pods for any other name. */
const DEPLOYABLE_NAME = /^[a-z0-9](?:[-a-z0-9.]{0,61}[a-z0-9])?$/;

/** Where the policies point, whether or not they find anything there. */
export interface PolicyReach {
  /** The `namespace/name` of each Gateway that a policy names. */
  gateways: ReadonlySet<string>;
  /** The namespaces in which a policy targets a route. */
  routeNamespaces: ReadonlySet<string>;
  /**
   * The `namespace/name` of each Gateway that a targeted route names in its own namespace. One elsewhere is left out: until
   * it exists, nothing says that it will admit the route, and any tenant could have another's new Gateway start closed.
   */
  parents: ReadonlySet<string>;
}

export interface Guard {
  pods: GatewayPods;
  /** The gateways that these pods serve. There are none if a policy has come before its Gateway. */
  gateways: readonly GatewayNode[];
  opensVirtualServices: boolean;
}

/** A Service in a gateway's addresses whose pods cannot be configured. */
export interface UnusableAddress {
  guardKey: string;
  problem: string;
}

/** A policy that is applied before its route has then already guarded every gateway that the route can be attached to. */
export function needsGuard(gateway: GatewayNode, reach: PolicyReach, topology: Topology): boolean {
  if (reach.gateways.has(gateway.key)) return true;
  if (gateway.attachments.some(({ route }) => reach.routeNamespaces.has(route.namespace))) return true;
  const namespaces = [...reach.routeNamespaces];
  const listeners = gateway.listeners.filter(speaksHttp);
  return listeners.some((listener) => namespaces.some((namespace) => topology.admitsNamespace(listener, namespace)));
}

/** The guards, by their guard key. */
export function findGuards(reach: PolicyReach, topology: Topology, settings: AuthSettings): Map<string, Guard> {
  const guards = new Map<string, Guard>();
  const gateways = [...topology.gateways.values()].filter((gateway) => mayBeIstio(gateway, settings));
  const listUsablePods = (gateway: GatewayNode) => gateway.pods.filter((pods) => mayConfigure(gateway, pods, settings));

  for (const gateway of gateways.filter((each) => needsGuard(each, reach, topology))) {
    const peers = gateway.peers.filter((peer) => mayBeIstio(peer, settings));
    const annotation = gateway.object.metadata.annotations?.[VIRTUAL_SERVICES_ANNOTATION];
    const opensVirtualServices = !reach.gateways.has(gateway.key) || annotation === "open";
    for (const pods of addSharedPods(listUsablePods(gateway), peers.flatMap(listUsablePods))) {
      const key = formatGuardKey(pods);
      guards.set(key, {
        pods,
        gateways: peers.filter((peer) => peer.pods.some((own) => formatGuardKey(own) === key)),
        opensVirtualServices: opensVirtualServices && (guards.get(key)?.opensVirtualServices ?? true),
      });
    }
  }

  // An unreadable Gateway is not missing, and keeps the guard that it has.
  const parents = [...reach.parents].filter((key) => !topology.unreadable.has(`${GATEWAY_GROUP}/Gateway/${key}`));
  for (const key of [...reach.gateways, ...parents]) {
    const [namespace = "", name = ""] = key.split("/");
    if (topology.gateways.has(key) || key !== `${namespace}/${name}` || !DEPLOYABLE_NAME.test(name)) continue;
    const pods = deployedPods(namespace, name);
    guards.set(formatGuardKey(pods), { pods, gateways: [], opensVirtualServices: !reach.gateways.has(key) });
  }
  return guards;
}

/** A guard denies the routes of every Gateway on its pods, so all that share them need patches, and guards of their own. */
function addSharedPods(start: readonly GatewayPods[], candidates: readonly GatewayPods[]): GatewayPods[] {
  const found = new Set(start);
  for (const pods of found) {
    for (const other of candidates) if (sharePods(pods, other)) found.add(other);
  }
  return unique(found);
}

export function listUnusableAddresses(gateway: GatewayNode, settings: AuthSettings): UnusableAddress[] {
  return servicesInAddresses(gateway).flatMap(({ namespace, name }) => {
    const guardKey = formatGuardKey({ namespace, source: { kind: "Service", name } });
    const address = `Gateway ${gateway.key} has the address of Service ${namespace}/${name}`;
    if (!mayConfigure(gateway, { namespace }, settings)) {
      const problem = `${address}, whose namespace is not its own or in MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES`;
      return { guardKey, problem };
    }
    const isFound = gateway.pods.some((pods) => formatGuardKey(pods) === guardKey);
    return isFound ? [] : { guardKey, problem: `${address}, which does not exist or has no selector` };
  });
}
