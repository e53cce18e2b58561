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

/** Why the workload may have no sidecar or gateway proxy, the only two kinds that are modelled. */
export function unmodelledProxy({ labels = {} }: Workload): string | undefined {
  if (labels["gateway.istio.io/managed"] === "istio.io-mesh-controller") return "waypoints are not modelled";
  if (labels["istio.io/dataplane-mode"] === "ambient") return "ambient mode is not modelled";
  // Gateways refuse a sidecar because they are the proxy.
  const isGateway = labels[GATEWAY_LABEL] !== undefined || labels.istio !== undefined;
  if (labels["sidecar.istio.io/inject"] === "false" && !isGateway) {
    return "the workload refuses a sidecar, so nothing may enforce its policies";
  }
  return undefined;
}
