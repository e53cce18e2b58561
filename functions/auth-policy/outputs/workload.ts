/** The pods that serve a gateway, as an AuthorizationPolicy can select them. */

import * as z from "zod";
import { shortHash } from "../../../shared/cluster/generated-names.ts";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import type { AuthorizationPolicySpec } from "../../../shared/desired/authorization-policy.ts";
import { speaksHttp } from "../../../shared/mesh/routing/attachment.ts";
import { servicesInAddresses } from "../../../shared/mesh/routing/gateway-pods.ts";
import { GATEWAY_GROUP } from "../../../shared/mesh/routing/kinds.ts";
import type { GatewayNode } from "../../../shared/mesh/routing/nodes.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import type { AuthSettings } from "../settings.ts";

export interface Workload {
  namespace: string;
  selection: Pick<AuthorizationPolicySpec, "selector" | "targetRefs">;
  /** Tells the objects for a gateway's further Services from those for its first. */
  nameSuffix: string;
  /** A rule's `ports` for some listener ports, or for all HTTP ones; nothing if none are needed, or they are unknown. */
  portsFor(listenerPorts?: readonly number[]): string[] | undefined;
}

type GatewaySpec = Pick<GatewayNode, "spec" | "namespace">;
type ServiceName = { namespace: string; name: string };

const serviceSpec = z.object({
  selector: z.record(z.string(), z.string()).default({}),
  ports: z.array(z.object({ port: z.int(), targetPort: z.union([z.int(), z.string()]).optional() })).default([]),
});

/** Otherwise a tenant's Gateway could aim a policy at anyone's pods. */
export function mayUseService(gateway: GatewaySpec, { namespace }: ServiceName, settings: AuthSettings): boolean {
  return namespace === gateway.namespace || settings.serviceNamespaces.includes(namespace);
}

/** Each workload, or why it cannot be selected. `services` is keyed by `namespace/name`. */
export function workloadsOf(
  gateway: GatewayNode,
  services: ReadonlyMap<string, KubeObject>,
  settings: AuthSettings,
): (Workload | string)[] {
  const names = servicesInAddresses(gateway);
  if (names.length === 0) {
    const targetRefs = [{ group: GATEWAY_GROUP, kind: "Gateway", name: gateway.object.metadata.name }];
    const portsFor = portMapper(gateway, (port) => port);
    return [{ namespace: gateway.namespace, selection: { targetRefs }, nameSuffix: "", portsFor }];
  }

  return names.map((name, index) => {
    const key = qualifiedName(name);
    const address = `Gateway ${gateway.key} has the address of Service ${key}`;
    if (!mayUseService(gateway, name, settings)) {
      return `${address}, whose namespace is not its own or in MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES`;
    }
    if (!services.has(key)) return `${address}, which does not exist`;
    const spec = serviceSpec.safeParse(services.get(key)?.spec).data;
    // An empty selector would mean the whole namespace, or in Istio's root the whole mesh.
    if (!spec || Object.keys(spec.selector).length === 0) return `${address}, which has no selector`;
    return {
      namespace: name.namespace,
      selection: { selector: { matchLabels: spec.selector } },
      nameSuffix: index > 0 ? `-${shortHash(key)}` : "",
      portsFor: portMapper(gateway, (port) => spec.ports.find((each) => each.port === port)?.targetPort ?? port),
    };
  });
}

function portMapper({ spec }: GatewayNode, podPort: (port: number) => number | string): Workload["portsFor"] {
  const http = unique(spec.listeners.filter(speaksHttp).map(({ port }) => port));
  return (ports = http) => {
    // On a TCP listener Istio ignores a rule's HTTP fields, so without `ports` the rule would match every connection.
    if (ports.length === http.length && spec.listeners.every(speaksHttp)) return undefined;
    const podPorts = ports.map(podPort);
    return podPorts.every((port) => typeof port === "number") ? unique(podPorts.map(String)) : undefined;
  };
}
