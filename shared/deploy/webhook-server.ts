/** The Deployment that the API server calls. It depends on nothing that its own webhook could block, not even Knative. */

import { NAMESPACE_NAME_LABEL } from "../admission/matching.ts";
import { Deployment, Service } from "../cluster/core-kinds.ts";
import { typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { serverContainer } from "./container.ts";
import { NetworkPolicy, PodDisruptionBudget } from "./kinds.ts";
import { type FunctionInstall, installLabels, installMetadata, installNames, MONITORING_LABEL } from "./names.ts";
import type { InstallOptions } from "./options.ts";

const PORT = 8443;

/**
 * After SIGTERM the API server still opens connections for some seconds, and keeps an idle one for 90 s. A replica
 * waits for it to close them all.
 */
export const DRAIN = { minMs: 10_000, maxMs: 100_000 };
const GRACE_SECONDS = DRAIN.maxMs / 1000 + 15;

export function webhookServer(install: FunctionInstall, options: InstallOptions): KubeObject[] {
  const metadata = installMetadata(install, installNames(install.name).webhook, "reviews");
  const labels = installLabels(install, "reviews");
  const selector = { matchLabels: labels };
  // The API server would not trust a sidecar's certificate, and a webhook must not wait for the mesh.
  const template = {
    metadata: { labels: { ...labels, "sidecar.istio.io/inject": "false" } },
    spec: podSpec(install, options),
  };
  const strategy = { rollingUpdate: { maxUnavailable: 0, maxSurge: 1 } };
  return [
    { ...typeMeta(Deployment), metadata, spec: { replicas: 2, selector, strategy, template } },
    {
      ...typeMeta(Service),
      metadata,
      spec: { selector: labels, ports: [{ name: "https", port: 443, targetPort: "https" }] },
    },
    {
      ...typeMeta(PodDisruptionBudget),
      metadata,
      spec: { selector, maxUnavailable: 1, unhealthyPodEvictionPolicy: "AlwaysAllow" },
    },
    {
      ...typeMeta(NetworkPolicy),
      metadata,
      spec: {
        podSelector: selector,
        policyTypes: ["Ingress"],
        ingress: [{ from: CALLERS, ports: [{ port: PORT, protocol: "TCP" }] }],
      },
    },
  ];
}

/**
 * No selector names the API server: it calls from its own address, or through an agent in `kube-system`. Where these
 * blocks match Pods too, the server itself refuses them.
 */
const CALLERS = [
  { ipBlock: { cidr: "0.0.0.0/0" } },
  { ipBlock: { cidr: "::/0" } },
  { namespaceSelector: { matchLabels: { [NAMESPACE_NAME_LABEL]: "kube-system" } } },
  { namespaceSelector: { matchLabels: { [MONITORING_LABEL]: "true" } } },
];

function podSpec(install: FunctionInstall, options: InstallOptions) {
  const { webhook } = installNames(install.name);
  const flags = [`--port=${PORT}`, "--registered"];
  // The server listens only once it has its certificate, its policies and its CUE evaluators.
  // The kubelet has no client certificate, so an HTTP probe would fail wherever the server requires one.
  const tcpSocket = { port: "https" };
  const container = {
    ...serverContainer(install, "reviews", options, flags),
    ports: [{ name: "https", containerPort: PORT }],
    startupProbe: { tcpSocket, periodSeconds: 1, failureThreshold: 600 },
    readinessProbe: { tcpSocket, periodSeconds: 2 },
    livenessProbe: { tcpSocket, periodSeconds: 20 },
  };
  const spread = {
    maxSkew: 1,
    topologyKey: "kubernetes.io/hostname",
    whenUnsatisfiable: "ScheduleAnyway",
    labelSelector: { matchLabels: installLabels(install, "reviews") },
  };
  return {
    serviceAccountName: webhook,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: GRACE_SECONDS,
    topologySpreadConstraints: [spread],
    containers: [container],
  };
}
