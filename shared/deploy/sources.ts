/** What sends a function its events. */

import { Deployment } from "../cluster/core-kinds.ts";
import { type Kind, typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { audienceOf } from "../events/senders.ts";
import { ADAPTER_IMAGE, envOf, resourcesOf, SECURITY_CONTEXT } from "./container.ts";
import type { Feed } from "./feeds.ts";
import { ApiServerSource, KnativeService, PingSource } from "./kinds.ts";
import { labelsOf, metadataOf, namesOf, type Site } from "./names.ts";
import { clusterLocalHost } from "./service.ts";

/** Whole objects carry their versions, by which a function skips the events that it has already seen the effect of. */
const MODE = "Resource";

/** The audience does nothing until Knative's OIDC flag is on. Tokens then flow before any function demands them. */
function sinkOf({ name, namespace }: Site) {
  return { ref: { ...typeMeta(KnativeService), name: namesOf(name).service }, audience: audienceOf(namespace) };
}

export function pingSource(site: Site): KubeObject {
  return {
    ...typeMeta(PingSource),
    metadata: metadataOf(site, namesOf(site.name).service),
    spec: { schedule: "* * * * *", sink: sinkOf(site) },
  };
}

export function apiServerSource(site: Site, { name, kinds }: Feed): KubeObject {
  return {
    ...typeMeta(ApiServerSource),
    metadata: metadataOf(site, name),
    spec: {
      serviceAccountName: namesOf(site.name).sources,
      mode: MODE,
      // One watch for all namespaces. With no selector, only the source's own would be watched.
      namespaceSelector: {},
      resources: kinds.map(typeMeta),
      sink: sinkOf(site),
    },
  };
}

/**
 * The Deployment that Knative would make for an ApiServerSource, if it could name these kinds. With `identity`, it
 * sends tokens of that ServiceAccount.
 */
export function adapter(site: Site, feed: Feed, image = ADAPTER_IMAGE, identity?: string): KubeObject {
  const { service, sources } = namesOf(site.name);
  const labels = { ...labelsOf(site, "watch"), "app.kubernetes.io/name": feed.name };
  const env = envOf({
    NAME: feed.name,
    NAMESPACE: site.namespace,
    SYSTEM_NAMESPACE: "knative-eventing",
    K_SINK: `http://${clusterLocalHost(service, site.namespace)}`,
    K_SOURCE_CONFIG: JSON.stringify({ allNamespaces: true, mode: MODE, resources: feed.kinds.map(resourceOf) }),
    ...(identity && { K_AUDIENCE: audienceOf(site.namespace), K_OIDC_SERVICE_ACCOUNT: identity }),
  });
  const container = {
    name: "receive-adapter",
    image,
    env,
    readinessProbe: { httpGet: { path: "/readiness", port: 8080 } },
    livenessProbe: { httpGet: { path: "/health", port: 8080 } },
    resources: resourcesOf(site, "watch"),
    securityContext: SECURITY_CONTEXT,
  };
  return {
    ...typeMeta(Deployment),
    metadata: metadataOf(site, feed.name, "watch"),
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

function resourceOf({ group, versions, plural }: Kind) {
  return { gvr: { Group: group, Version: versions[0], Resource: plural } };
}
