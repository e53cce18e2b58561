/** The pods that serve a Gateway: those that Istio deploys, or those of the Services that its addresses name. */

import * as z from "zod";
import type { KubeObject } from "../cluster/object.ts";
import { DATAPLANE_LABEL, INJECT_LABEL } from "../mesh/istio/membership.ts";
import { countTrustedProxies } from "../mesh/istio/mesh-config.ts";
import { GATEWAY_LABEL, MANAGED, WAYPOINT_CLASS } from "../mesh/istio/workload.ts";
import { servicesInAddresses } from "../mesh/routing/gateway-pods.ts";
import type { GatewayNode } from "../mesh/routing/nodes.ts";
import { cached, groupBy, unique } from "../runtime/collections.ts";
import { readBackend, targetPorts } from "./backends.ts";
import { type Model, perModel } from "./model.ts";
import { formatAccount, listEndpoints, syntheticWorkload, type Workload } from "./workloads.ts";

export interface GatewayProxy {
  workload: Workload;
  listenerPort: number;
  /** The pod's port, where it is known. */
  port?: number;
}

const ACCOUNT_ANNOTATION = "gateway.istio.io/service-account";
const textMap = z.record(z.string(), z.string()).optional();
const infrastructure = z.object({ infrastructure: z.object({ labels: textMap, annotations: textMap }) });

/** Istio gave a gateway's pods this label before 1.24. */
export const OLD_GATEWAY_LABEL = "istio.io/gateway-name";

const proxiesByGateway = perModel(() => new Map<GatewayNode, GatewayProxy[]>());

export function listProxies(model: Model, gateway: GatewayNode): GatewayProxy[] {
  return cached(proxiesByGateway(model), gateway, () => findProxies(model, gateway));
}

/**
 * The pods of Gateways, by their account. They call backends with that account's identity even in a namespace that is
 * outside the mesh, and files hold no workload for those that Istio deploys. A waypoint forwards only within the mesh.
 */
export const indexGatewayPods = perModel((model) => {
  const pods = [...model.topology.gateways.values()]
    .filter((gateway) => gateway.spec.gatewayClassName !== WAYPOINT_CLASS && !explainForeignController(model, gateway))
    .flatMap((gateway) => listProxies(model, gateway).map(({ workload }) => workload));
  return groupBy(
    unique(pods).filter(({ account }) => account),
    formatAccount,
  );
});

function findProxies(model: Model, gateway: GatewayNode): GatewayProxy[] {
  const ports = [...new Set(gateway.listeners.map(({ port }) => port))];
  const services = servicesInAddresses(gateway);
  if (services.length === 0) {
    const workload = deployedWorkload(gateway.object, gateway.spec.gatewayClassName);
    return ports.map((port) => ({ workload, listenerPort: port, port }));
  }
  return ports.flatMap((listenerPort) =>
    services
      .flatMap((name) => listEndpoints(readBackend(model, name, (service) => targetPorts(service, listenerPort))))
      .map(({ workload, port }) => ({
        workload: { ...workload, mesh: { mode: "gateway" } as const },
        listenerPort,
        port,
      })),
  );
}

type DeployedGateway = { metadata: KubeObject["metadata"]; spec?: unknown };

const deployedWorkloads = new WeakMap<DeployedGateway, Workload>();

/**
 * The pods that Istio deploys for a Gateway or a waypoint. See `kube-gateway.yaml` and `waypoint.yaml` in
 * https://github.com/istio/istio/tree/1.30.3/manifests/charts/istio-control/istio-discovery/files
 */
export function deployedWorkload(gateway: DeployedGateway, className: string): Workload {
  return cached(deployedWorkloads, gateway, () => {
    const { namespace = "", name, ...metadata } = gateway.metadata;
    const isWaypoint = className === WAYPOINT_CLASS;
    const usualName = isWaypoint ? name : `${name}-${className}`;
    const own = infrastructure.safeParse(gateway.spec).data?.infrastructure;
    const labels = {
      [INJECT_LABEL]: "false",
      [DATAPLANE_LABEL]: "none",
      "service.istio.io/canonical-name": metadata.annotations?.["gateway.istio.io/name-override"] ?? usualName,
      "service.istio.io/canonical-revision": "latest",
      ...(own?.labels ?? metadata.labels),
      [OLD_GATEWAY_LABEL]: name,
      [GATEWAY_LABEL]: name,
      "gateway.networking.k8s.io/gateway-class-name": className,
      [MANAGED.label]: isWaypoint ? MANAGED.waypoint : MANAGED.gateway,
    };
    const account = metadata.annotations?.[ACCOUNT_ANNOTATION] ?? usualName;
    return { ...syntheticWorkload(namespace, account, labels), annotations: own?.annotations ?? metadata.annotations };
  });
}

/** Says why Istio's policies may mean nothing at this gateway. */
export function explainForeignController(model: Model, { controllerName, spec }: GatewayNode): string | undefined {
  // A class that is not in the files is taken to be Istio's, as it is by `render`, which notes the assumption.
  if (controllerName === undefined && model.offline) return undefined;
  if (controllerName === undefined) return `its GatewayClass ${spec.gatewayClassName} is not known`;
  return model.settings.controllers.includes(controllerName)
    ? undefined
    : `it is run by ${controllerName}, not by Istio`;
}

/** The most proxies that any gateway trusts in front of it. */
export function countMostTrustedProxies(model: Model): number {
  const deployed = [...model.topology.gateways.values()].map(({ object, spec }) =>
    deployedWorkload(object, spec.gatewayClassName),
  );
  const pods = [...deployed, ...model.workloads.all.filter(({ mesh }) => mesh.mode === "gateway")];
  return Math.max(
    model.mesh.trustedProxies,
    ...pods.map(({ annotations }) => countTrustedProxies(model.mesh, annotations)),
  );
}
