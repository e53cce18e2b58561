/** The built-in functions on a real API server, as the commands see them. */
import { authPolicy } from "../../functions/auth-policy/function.ts";
import { overridePolicy } from "../../functions/override-policy/function.ts";
import { route } from "../../functions/route/function.ts";
import { trafficTarget } from "../../functions/traffic-target/function.ts";
import { meshwright } from "../support/cli.ts";
import type { Live } from "../support/live.ts";

export const FUNCTIONS = [trafficTarget, authPolicy, route, overridePolicy];

export const MESH_CRDS = [
  ...(["istio", "smi", "gateway-api", "kuadrant", "authorino"] as const),
  ...(["openshift", "kuadrant-apim", "limitador", "kinitiras"] as const),
];

export const command = (live: Live, args: string[], env = {}) =>
  meshwright(args, { env: { KUBECONFIG: live.kubeconfig, ...env } });

export const applyAll = (live: Live, items) =>
  live.kubectl(
    ["apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-"],
    JSON.stringify({ apiVersion: "v1", kind: "List", items }),
  );

export const namesOf = (objects) => objects.map(({ metadata }) => metadata.name).sort();

export function operator(name: string, image: string, replicas = 1) {
  const labels = { app: name };
  const template = { metadata: { labels }, spec: { containers: [{ name: "manager", image }] } };
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { namespace: "default", name },
    spec: { replicas, selector: { matchLabels: labels }, template },
  };
}

/** What Knative keeps for a revision that has been replaced or is idle: our labels, and no replicas. */
export function idleRevision(service) {
  const { namespace, name } = service.metadata;
  const ownerReferences = [
    { apiVersion: "serving.knative.dev/v1", kind: "Revision", name: `${name}-00001`, uid: "1", controller: true },
  ];
  const deployment = operator(`${name}-00001-deployment`, "image", 0);
  const { labels } = service.spec.template.metadata;
  return { ...deployment, metadata: { ...deployment.metadata, namespace, labels, ownerReferences } };
}
