/** What sends a function its events. */

import { Deployment } from "../cluster/core-kinds.ts";
import { type Kind, typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { formatAudience } from "../events/senders.ts";
import { ADAPTER_IMAGE, buildEnv, containerResources, SECURITY_CONTEXT } from "./container.ts";
import { ApiServerSource, KnativeService, PingSource } from "./kinds.ts";
import { CAN_STOP_LABEL, type FunctionInstall, installLabels, installMetadata, installNames } from "./names.ts";
import type { InstallOptions } from "./options.ts";
import type { SourceGroup } from "./source-groups.ts";

/** Whole objects carry their versions, by which a function skips the events that it has already seen the effect of. */
const MODE = "Resource";

/**
 * Without this, Knative makes three access reviews for each kind and namespace whenever any namespace changes, which
 * takes minutes on a large cluster. `doctor` checks the rights instead. It needs Eventing 1.19.
 */
const SKIP_ACCESS_REVIEWS = { "features.knative.dev/apiserversource-skip-permissions-check": "true" };

export const SCHEDULES = { usual: "* * * * *", scaleToZero: "*/10 * * * *" };

/** The audience does nothing until Knative's OIDC flag is on. Tokens then flow before any function demands them. */
export function functionSink({ name, namespace }: FunctionInstall) {
  return {
    ref: { ...typeMeta(KnativeService), name: installNames(name).service },
    audience: formatAudience(namespace),
  };
}

export function pingSource(install: FunctionInstall, canStop: boolean, { scaleToZero }: InstallOptions): KubeObject {
  const metadata = installMetadata(install, installNames(install.name).service);
  return {
    ...typeMeta(PingSource),
    metadata: { ...metadata, labels: { ...metadata.labels, ...(canStop && { [CAN_STOP_LABEL]: "true" }) } },
    spec: { schedule: scaleToZero && canStop ? SCHEDULES.scaleToZero : SCHEDULES.usual, sink: functionSink(install) },
  };
}

/** `destination` is the source's `sink`, with any `ceOverrides`. */
export function apiServerSource(
  install: FunctionInstall,
  { name, kinds }: SourceGroup,
  destination: object,
): KubeObject {
  return {
    ...typeMeta(ApiServerSource),
    metadata: { ...installMetadata(install, name), annotations: SKIP_ACCESS_REVIEWS },
    spec: {
      serviceAccountName: installNames(install.name).sources,
      mode: MODE,
      // An empty selector gives one watch for all namespaces. With none, only the source's own would be watched.
      namespaceSelector: {},
      resources: kinds.map(typeMeta),
      ...destination,
    },
  };
}

/**
 * The Deployment that Knative would make for an ApiServerSource, but without the list of namespaces, whose every change
 * replaces the pod. With `identity`, it sends tokens of that ServiceAccount.
 */
export function adapter(
  install: FunctionInstall,
  group: SourceGroup,
  image = ADAPTER_IMAGE,
  identity?: string,
): KubeObject {
  const { service, sources } = installNames(install.name);
  const labels = { ...installLabels(install, "watch"), "app.kubernetes.io/name": group.name };
  const env = buildEnv({
    NAME: group.name,
    NAMESPACE: install.namespace,
    SYSTEM_NAMESPACE: "knative-eventing",
    // Knative routes this short name too, and the Pod's search path completes it in a cluster of any domain.
    K_SINK: `http://${service}.${install.namespace}.svc`,
    K_SOURCE_CONFIG: JSON.stringify({ allNamespaces: true, mode: MODE, resources: group.kinds.map(adapterResource) }),
    ...(identity && { K_AUDIENCE: formatAudience(install.namespace), K_OIDC_SERVICE_ACCOUNT: identity }),
  });
  const container = {
    name: "receive-adapter",
    image,
    env,
    readinessProbe: { httpGet: { path: "/readiness", port: 8080 } },
    livenessProbe: { httpGet: { path: "/health", port: 8080 } },
    resources: containerResources(install, "watch"),
    securityContext: SECURITY_CONTEXT,
  };
  return {
    ...typeMeta(Deployment),
    metadata: installMetadata(install, group.name, "watch"),
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      template: {
        metadata: { labels },
        spec: { serviceAccountName: sources, enableServiceLinks: false, containers: [container] },
      },
    },
  };
}

function adapterResource({ group, versions, plural }: Kind) {
  return { gvr: { Group: group, Version: versions[0], Resource: plural } };
}
