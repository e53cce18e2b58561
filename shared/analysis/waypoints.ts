/**
 * Which waypoint, if any, ambient callers send a Service's or a pod's requests through:
 * https://istio.io/latest/docs/ambient/usage/waypoint/#use-a-waypoint-proxy
 */
import { Namespace } from "../cluster/core-kinds.ts";
import type { KubeObject } from "../cluster/object.ts";
import { type Labels, WAYPOINT_CLASS } from "../mesh/istio/workload.ts";
import { GatewayClass } from "../mesh/routing/kinds.ts";
import type { GatewayNode } from "../mesh/routing/nodes.ts";
import { deployedWorkload } from "./gateway-proxies.ts";
import type { Model } from "./model.ts";
import type { Workload } from "./workloads.ts";

const USE_WAYPOINT = "istio.io/use-waypoint";
const WAYPOINT_FOR = "istio.io/waypoint-for";

export interface Waypoint {
  /** `namespace/name`. */
  key: string;
  /** This is absent if the files lack the Gateway. */
  gateway?: GatewayNode;
  pod: Workload;
}

export function findServiceWaypoint(
  model: Model,
  { metadata: { namespace = "", labels } }: KubeObject,
): Waypoint | undefined {
  return findWaypoint(model, namespace, labels ?? {}, "service");
}

export function findPodWaypoint(model: Model, { namespace, labels, mesh }: Workload): Waypoint | undefined {
  return mesh.mode === "gateway" ? undefined : findWaypoint(model, namespace, labels, "workload");
}

/** A gateway passes a Service's waypoint by, unless this label on the Service or its Namespace asks otherwise. */
export function isUsedByIngress(model: Model, { metadata }: KubeObject): boolean {
  const namespace = model.find(Namespace, undefined, metadata.namespace ?? "");
  const labels = { ...namespace?.metadata.labels, ...metadata.labels };
  return labels["istio.io/ingress-use-waypoint"]?.toLowerCase() === "true";
}

/** A waypoint that cannot serve the traffic is not used, and nor is the Namespace's in its place. */
function findWaypoint(model: Model, home: string, own: Labels, traffic: "service" | "workload"): Waypoint | undefined {
  const labels = USE_WAYPOINT in own ? own : model.workloads.findNamespaceLabels(home);
  const name = labels?.[USE_WAYPOINT];
  if (name === undefined || name === "none") return undefined;
  const namespace = labels?.["istio.io/use-waypoint-namespace"] ?? home;
  const key = `${namespace}/${name}`;
  const gateway = model.topology.gateways.get(key);
  if (!gateway) {
    // `istioctl waypoint apply` makes one for Services, which is then in no file.
    const pod = deployedWorkload({ metadata: { namespace, name } }, WAYPOINT_CLASS);
    return model.offline && traffic === "service" ? { key, pod } : undefined;
  }

  const { object, spec, listeners } = gateway;
  const classLabels = model.find(GatewayClass, undefined, spec.gatewayClassName)?.metadata.labels;
  const serves = object.metadata.labels?.[WAYPOINT_FOR] ?? classLabels?.[WAYPOINT_FOR] ?? "service";
  const listener = listeners.find(({ protocol }) => protocol === "HBONE");
  const admits = listener ? model.topology.admitsNamespace(listener, home) : namespace === home;
  const isUsable = admits && (serves === traffic || serves === "all");
  return isUsable ? { key, gateway, pod: deployedWorkload(object, spec.gatewayClassName) } : undefined;
}
