/** The pods that serve a Gateway: those that Istio deploys, or those of the Services that its addresses name. */

import * as z from "zod";
import { gatewayWorkload } from "../mesh/istio/workload.ts";
import { servicesInAddresses } from "../mesh/routing/gateway-pods.ts";
import type { GatewayNode } from "../mesh/routing/nodes.ts";
import { cached } from "../runtime/collections.ts";
import { readBackend, targetPorts } from "./backends.ts";
import { type Model, perModel } from "./model.ts";
import { listEndpoints, syntheticWorkload, type Workload } from "./workloads.ts";

export interface GatewayProxy {
  workload: Workload;
  listenerPort: number;
  /** The pod's port, where it is known. */
  port?: number;
}

const ACCOUNT_ANNOTATION = "gateway.istio.io/service-account";
const infrastructure = z.object({ infrastructure: z.object({ labels: z.record(z.string(), z.string()) }) });

const proxiesByGateway = perModel(() => new Map<GatewayNode, GatewayProxy[]>());

export function listProxies(model: Model, gateway: GatewayNode): GatewayProxy[] {
  return cached(proxiesByGateway(model), gateway, () => findProxies(model, gateway));
}

function findProxies(model: Model, gateway: GatewayNode): GatewayProxy[] {
  const ports = [...new Set(gateway.listeners.map(({ port }) => port))];
  const services = servicesInAddresses(gateway);
  if (services.length === 0) {
    const workload = deployedFor(gateway);
    return ports.map((port) => ({ workload, listenerPort: port, port }));
  }
  return ports.flatMap((listenerPort) =>
    services
      .flatMap((name) => listEndpoints(readBackend(model, name, (service) => targetPorts(service, listenerPort))))
      .map(({ workload, port }) => ({
        workload: { ...workload, withoutSidecar: undefined, capture: undefined },
        listenerPort,
        port,
      })),
  );
}

function deployedFor({ object, namespace, spec }: GatewayNode): Workload {
  const { name, labels, annotations } = object.metadata;
  const account = annotations?.[ACCOUNT_ANNOTATION] ?? `${name}-${spec.gatewayClassName}`;
  const own = infrastructure.safeParse(object.spec).data?.infrastructure.labels ?? labels;
  const proxy = gatewayWorkload(namespace, name, { ...own, "istio.io/gateway-name": name });
  return syntheticWorkload(namespace, account, proxy.labels);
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
