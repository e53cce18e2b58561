/** The objects that a kubelet, the endpoints controller or an installation would provide. */
import { GATEWAY_LABEL } from "../../../shared/mesh/istio/workload.ts";
import { ROOT_NAMESPACE } from "./istiod.ts";

export function runningPod({ namespace, name, account, labels }, address: string) {
  return {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { namespace, name, labels },
    spec: { serviceAccountName: account, containers: [{ name: "app", image: "app" }] },
    status: {
      phase: "Running",
      podIP: address,
      podIPs: [{ ip: address }],
      conditions: [{ type: "Ready", status: "True" }],
    },
  };
}

/** A Service and its one endpoint. Each port is `{name, port, targetPort?}`, and its name tells Istio its protocol. */
export function serviceAt(address: string, { namespace, name, selector = undefined, pod = undefined }, ports) {
  return [
    { apiVersion: "v1", kind: "Service", metadata: { namespace, name }, spec: { selector, ports } },
    {
      apiVersion: "discovery.k8s.io/v1",
      kind: "EndpointSlice",
      metadata: { namespace, name, labels: { "kubernetes.io/service-name": name } },
      addressType: "IPv4",
      endpoints: [{ addresses: [address], targetRef: pod && { kind: "Pod", namespace, name: pod } }],
      ports: ports.map(({ name, port, targetPort = port }) => ({ name, port: targetPort })),
    },
  ];
}

/** The pod and the Service that Istio deploys for a Gateway. */
export function gatewayDeployment({ metadata: { namespace, name: gateway }, spec }, address: string) {
  const name = `${gateway}-istio`;
  const labels = { [GATEWAY_LABEL]: gateway };
  const ports = [...new Set(spec.listeners.map(({ port }) => port))].map((port) => ({ name: `port-${port}`, port }));
  return {
    pod: { namespace, name, account: name, labels },
    service: serviceAt(address, { namespace, name, selector: labels, pod: name }, ports),
  };
}

/**
 * Objects that change no verdict, and show `mark` in every proxy's listeners and routes. istiod hears of each kind in
 * order, so a proxy that shows the mark has all the policies and filters that were written before it.
 */
export function markers(mark: string) {
  const metadata = { namespace: ROOT_NAMESPACE, name: "rig-mark" };
  const merge = (applyTo: string, value) => ({ applyTo, patch: { operation: "MERGE", value } });
  return [
    {
      apiVersion: "security.istio.io/v1",
      kind: "AuthorizationPolicy",
      metadata,
      spec: { action: "AUDIT", rules: [{ when: [{ key: "connection.sni", values: [`${mark}.policy`] }] }] },
    },
    {
      apiVersion: "networking.istio.io/v1alpha3",
      kind: "EnvoyFilter",
      metadata,
      spec: {
        configPatches: [
          merge("FILTER_CHAIN", { metadata: { filter_metadata: { rig: { mark: `${mark}.listener` } } } }),
          merge("ROUTE_CONFIGURATION", { response_headers_to_remove: [`${mark}.route`] }),
        ],
      },
    },
  ];
}
