/** A function as a Knative Service. */
import { typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { serverContainer } from "./container.ts";
import { KnativeService } from "./kinds.ts";
import { type FunctionInstall, installLabels, installNames, type WorkloadType } from "./names.ts";
import type { InstallOptions } from "./options.ts";

/** Above the longest sweep that a setting allows. It is also the time that a pod has to finish after SIGTERM. */
const TIMEOUT_SECONDS = 300;

export function eventService(install: FunctionInstall, options: InstallOptions): KubeObject {
  const { service } = installNames(install.name);
  // Replicas converge safely, but one at a time has fewer moments in which an output is stale.
  const scale = { "autoscaling.knative.dev/max-scale": "1" };
  return knativeService(install, "events", { name: service, account: service, scale }, options);
}

export function reviewService(install: FunctionInstall, options: InstallOptions): KubeObject {
  const { reviews, webhook } = installNames(install.name);
  // A cold start can outlast the API server's patience, and it does not retry.
  const scale = { "autoscaling.knative.dev/min-scale": "2" };
  const settings = { ...options.settings, MESHWRIGHT_REVIEWS: "true" };
  return knativeService(
    install,
    "reviews",
    { name: reviews, account: webhook, scale, flags: ["--registered"] },
    { ...options, settings },
  );
}

export const clusterLocalHost = (name: string, namespace: string) => `${name}.${namespace}.svc.cluster.local`;

interface Shape {
  name: string;
  account: string;
  scale: Record<string, string>;
  flags?: string[];
}

function knativeService(
  install: FunctionInstall,
  type: WorkloadType,
  { name, account, scale, flags }: Shape,
  options: InstallOptions,
): KubeObject {
  const labels = installLabels(install, type);
  return {
    ...typeMeta(KnativeService),
    metadata: {
      name,
      namespace: install.namespace,
      labels: { ...labels, "networking.knative.dev/visibility": "cluster-local" },
    },
    spec: {
      template: {
        metadata: { labels, annotations: scale },
        spec: {
          serviceAccountName: account,
          enableServiceLinks: false,
          timeoutSeconds: TIMEOUT_SECONDS,
          containers: [{ ...serverContainer(install, type, options, flags), livenessProbe: LIVENESS }],
        },
      },
    },
  };
}

/** Patient, since planning a large cluster holds the thread for seconds. */
const LIVENESS = { httpGet: { path: "/healthz" }, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6 };
