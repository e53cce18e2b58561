/** The proxy that enforces policies: a pod's sidecar, or a gateway. */

export type Labels = Readonly<Record<string, string>>;

export interface Workload {
  readonly namespace: string;
  /** The pod's labels. */
  readonly labels?: Labels;
}

export function hasLabels(workload: Workload, selector: Labels): boolean {
  return Object.entries(selector).every(([key, value]) => workload.labels?.[key] === value);
}

export const GATEWAY_LABEL = "gateway.networking.k8s.io/gateway-name";

/** The proxy that Istio deploys for a Gateway API Gateway. `labels` are any others that its pods have. */
export function gatewayWorkload(namespace: string, name: string, labels: Workload["labels"] = {}): Workload {
  return { namespace, labels: { ...labels, [GATEWAY_LABEL]: name } };
}

export const WAYPOINT_CLASS = "istio-waypoint";

/** Istio's label for the pods that it deploys, and its values for gateways and for waypoints. */
export const MANAGED = {
  label: "gateway.istio.io/managed",
  gateway: "istio.io-gateway-controller",
  waypoint: "istio.io-mesh-controller",
};

export function isWaypoint({ labels }: Workload): boolean {
  return labels?.[MANAGED.label] === MANAGED.waypoint;
}
