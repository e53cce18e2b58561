/** A function as a Knative Service. */
import type { MeshFunction } from "../app/function.ts";
import { resourceName, typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { listWatches } from "../reconcile/reconciler.ts";
import { serverContainer } from "./container.ts";
import { KnativeService } from "./kinds.ts";
import { type FunctionInstall, installLabels, installNames, type WorkloadType } from "./names.ts";
import type { InstallOptions } from "./options.ts";

/** Above the longest sweep that a setting allows. It is also the time that a pod has to finish after SIGTERM. */
const TIMEOUT_SECONDS = 300;

export const CREATE_CRDS_FLAG = "--create-crds";

/** Knative changes objects of these resources whenever it starts or stops a pod. */
const CHANGED_BY_SCALING = [
  "pods",
  "endpoints",
  "endpointslices.discovery.k8s.io",
  "deployments.apps",
  "replicasets.apps",
];

/** A function that watches such a kind would be woken by its own stopping, and by every other pod's. */
export function canStop({ reconcilers = [] }: MeshFunction): boolean {
  return !reconcilers.flatMap(listWatches).some(({ kind }) => CHANGED_BY_SCALING.includes(resourceName(kind)));
}

export function eventService(
  meshFunction: MeshFunction,
  install: FunctionInstall,
  options: InstallOptions,
): KubeObject {
  const { service } = installNames(install.name);
  const scale = {
    // Replicas converge safely, but one at a time has fewer moments in which an output is stale.
    "autoscaling.knative.dev/max-scale": "1",
    ...(!canStop(meshFunction) && { "autoscaling.knative.dev/min-scale": "1" }),
  };
  const versions = (options.crdVersions ?? []).map((apiVersion) => `--crd-version=${apiVersion}`);
  const flags = meshFunction.crds && !options.skipCrds ? [CREATE_CRDS_FLAG, ...versions] : [];
  return knativeService(install, "events", { name: service, account: service, scale, flags }, options);
}

export function reviewService(install: FunctionInstall, options: InstallOptions): KubeObject {
  const { reviews, webhook } = installNames(install.name);
  // A cold start can outlast the API server's patience, and it does not retry.
  const scale = { "autoscaling.knative.dev/min-scale": "2" };
  const settings = { MESHWRIGHT_REVIEWS: "true", ...options.settings };
  return knativeService(
    install,
    "reviews",
    { name: reviews, account: webhook, scale, flags: ["--registered"] },
    { ...options, settings },
  );
}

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

/** The probe waits a long time, because planning a large cluster holds the thread for seconds. */
const LIVENESS = { httpGet: { path: "/healthz" }, periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6 };
