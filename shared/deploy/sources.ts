/** What sends a function its events. */

import { Deployment } from "../cluster/core-kinds.ts";
import { type Kind, typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { formatAudience } from "../events/senders.ts";
import { ADAPTER_IMAGE, buildEnv, containerResources, SECURITY_CONTEXT } from "./container.ts";
import { ApiServerSource, KnativeService, PingSource } from "./kinds.ts";
import { type FunctionInstall, installLabels, installMetadata, installNames } from "./names.ts";
import { clusterLocalHost } from "./service.ts";
import type { SourceGroup } from "./source-groups.ts";

/** Whole objects carry their versions, by which a function skips the events that it has already seen the effect of. */
const MODE = "Resource";

/** The audience does nothing until Knative's OIDC flag is on. Tokens then flow before any function demands them. */
function functionSink({ name, namespace }: FunctionInstall) {
  return {
    ref: { ...typeMeta(KnativeService), name: installNames(name).service },
    audience: formatAudience(namespace),
  };
}

export function pingSource(install: FunctionInstall): KubeObject {
  return {
    ...typeMeta(PingSource),
    metadata: installMetadata(install, installNames(install.name).service),
    spec: { schedule: "* * * * *", sink: functionSink(install) },
  };
}

export function apiServerSource(install: FunctionInstall, { name, kinds }: SourceGroup): KubeObject {
  return {
    ...typeMeta(ApiServerSource),
    metadata: installMetadata(install, name),
    spec: {
      serviceAccountName: installNames(install.name).sources,
      mode: MODE,
      // One watch for all namespaces. With no selector, only the source's own would be watched.
      namespaceSelector: {},
      resources: kinds.map(typeMeta),
      sink: functionSink(install),
    },
  };
}

/**
 * The Deployment that Knative would make for an ApiServerSource, if it could name these kinds. With `identity`, it
 * sends tokens of that ServiceAccount.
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
    K_SINK: `http://${clusterLocalHost(service, install.namespace)}`,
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
