/** Which pods serve a Gateway, and which Gateways share them. */
import { byAge, type KubeObject, qualifiedName } from "../../cluster/object.ts";
import { groupBy } from "../../runtime/collections.ts";
import { GATEWAY_LABEL } from "../istio/workload.ts";
import type { GatewayNode, GatewayPods } from "./nodes.ts";
import type { GatewayFields } from "./schema.ts";
import { readService } from "./service.ts";

type GatewaySpec = Pick<GatewayFields, "spec"> & { namespace: string };

/**
 * Istio deploys no pods for a Gateway whose address is a Service, written in full or as a bare name:
 * https://istio.io/latest/docs/tasks/traffic-management/ingress/gateway-api/#manual-deployment
 */
export function servicesInAddresses(gateway: GatewaySpec) {
  return gateway.spec.addresses.flatMap(({ type, value }) => {
    const [, name, namespace = gateway.namespace] = /^([a-z0-9-]+)(?:\.([a-z0-9-]+)\.svc(?:\..*)?)?$/.exec(value) ?? [];
    return type === "Hostname" && name ? { namespace, name } : [];
  });
}

/** The pods that Istio deploys for a Gateway of this name. */
export function deployedPods(namespace: string, name: string): GatewayPods {
  return { namespace, selector: { [GATEWAY_LABEL]: name }, source: { kind: "Gateway", name } };
}

/** `services` is keyed by `namespace/name`. */
export function findPods(gateway: GatewaySpec, name: string, services: ReadonlyMap<string, KubeObject>): GatewayPods[] {
  const addresses = servicesInAddresses(gateway);
  if (addresses.length === 0) return [deployedPods(gateway.namespace, name)];
  return addresses.flatMap((address) => {
    const service = services.get(qualifiedName(address));
    const spec = service && readService(service);
    const selector = (spec?.ok && spec.value.selector) || {};
    // An empty selector would mean the whole namespace, or in Istio's root namespace the whole mesh.
    if (Object.keys(selector).length === 0) return [];
    return { namespace: address.namespace, selector, source: { kind: "Service", name: address.name } };
  });
}

/** Whether one selector picks every pod that the other does. Other selectors may share pods, but only pods could tell. */
export function sharePods(a: GatewayPods, b: GatewayPods): boolean {
  const implies = (narrow: GatewayPods, wide: GatewayPods) =>
    Object.entries(wide.selector).every(([label, value]) => narrow.selector[label] === value);
  return a.namespace === b.namespace && (implies(a, b) || implies(b, a));
}

/** Sets each gateway's `peers`. */
export function linkPeers(gateways: readonly GatewayNode[]): void {
  const all = gateways.flatMap((gateway) => gateway.pods.map((pods) => ({ gateway, pods })));
  const byNamespace = groupBy(all, ({ pods }) => pods.namespace);
  for (const gateway of gateways) gateway.peers = [gateway];

  // The pods that Istio deploys for two Gateways are never the same, so a Service is on one side of each link.
  for (const one of all.filter(({ pods }) => pods.source.kind === "Service")) {
    for (const other of byNamespace.get(one.pods.namespace) ?? []) {
      if (one.gateway.peers === other.gateway.peers || !sharePods(one.pods, other.pods)) continue;
      const peers = [...one.gateway.peers, ...other.gateway.peers].sort((a, b) => byAge(a.object, b.object));
      for (const peer of peers) peer.peers = peers;
    }
  }
}
