/** The objects with which a webhook registers itself. */
import { CONFIGURATION_KINDS, registeredPhases } from "../../admission/configuration.ts";
import type { Webhook } from "../../admission/webhook.ts";
import { ConfigMap, Deployment, Pod, Secret } from "../../cluster/core-kinds.ts";
import { typeMeta } from "../../cluster/kind.ts";
import type { KubeObject } from "../../cluster/object.ts";
import { account } from "../account.ts";
import { serverContainer } from "../container.ts";
import { KnativeService } from "../kinds.ts";
import { CA_BUNDLE_ANNOTATION, type FunctionInstall, installLabels, installMetadata, installNames } from "../names.ts";
import type { InstallOptions } from "../options.ts";
import { FOLLOW, type Right, right } from "../rights.ts";
import { checksCallers } from "./callers.ts";

const PORT = 8080;

/** They have no `webhooks` until the registrar writes some. It may not create them, so one that is deleted stays so. */
export function emptyConfigurations(
  install: FunctionInstall,
  webhook: Webhook,
  { caBundle }: InstallOptions,
): KubeObject[] {
  const annotations = {
    // AKS would add to each namespaceSelector, and fight the registrar over it. Ours leave out kube-system already.
    "admissions.enforcer/disabled": "true",
    ...(caBundle && { [CA_BUNDLE_ANNOTATION]: caBundle }),
  };
  return registeredPhases(webhook).map((phase) => ({
    ...typeMeta(CONFIGURATION_KINDS[phase]),
    metadata: { name: installNames(install.name).configuration, labels: installLabels(install), annotations },
  }));
}

/** The Secret and the ConfigMap are shipped empty too, because RBAC cannot limit a create to one name. */
export function registrarObjects(install: FunctionInstall, webhook: Webhook, options: InstallOptions): KubeObject[] {
  const names = installNames(install.name);
  return [
    ...account(install, names.registrar, registrarRights(install, webhook, options)),
    { ...typeMeta(Secret), metadata: installMetadata(install, names.credentials) },
    { ...typeMeta(ConfigMap), metadata: installMetadata(install, names.reports) },
    registrarDeployment(install, options),
  ];
}

function registrarRights({ name, namespace }: FunctionInstall, webhook: Webhook, options: InstallOptions): Right[] {
  const names = installNames(name);
  const configurations = registeredPhases(webhook).flatMap((phase) =>
    [names.configuration, names.manualConfiguration].map((own) =>
      right(CONFIGURATION_KINDS[phase], [...FOLLOW, "update"], { name: own }),
    ),
  );
  return [
    ...configurations,
    ...(webhook.narrow ? webhook.policyKinds.map((kind) => right(kind, FOLLOW)) : []),
    right(Secret, [...FOLLOW, "update"], { namespace, name: names.credentials }),
    right(Secret, FOLLOW, { namespace, name: names.certificate }),
    right(ConfigMap, [...FOLLOW, "patch"], { namespace, name: names.reports }),
    right(Pod, FOLLOW, { namespace }),
    ...(options.knativeReviews?.includes(name)
      ? [right(KnativeService, FOLLOW, { namespace, name: names.reviews })]
      : []),
  ];
}

/** What a replica needs beside the rights of its handlers. */
export function replicaRights({ name, namespace }: FunctionInstall, webhook: Webhook): Right[] {
  const names = installNames(name);
  return [
    ...(checksCallers(webhook) && !webhook.reads.includes(Pod) ? [right(Pod, ["list"])] : []),
    right(Secret, FOLLOW, { namespace, name: names.credentials }),
    right(ConfigMap, [...FOLLOW, "patch"], { namespace, name: names.reports }),
  ];
}

function registrarDeployment(install: FunctionInstall, options: InstallOptions): KubeObject {
  const { registrar } = installNames(install.name);
  const labels = installLabels(install, "registration");
  const flags = [`--port=${PORT}`, ...(options.knativeReviews?.includes(install.name) ? ["--knative"] : [])];
  const container = {
    ...serverContainer(install, "registration", options, flags),
    ports: [{ name: "metrics", containerPort: PORT }],
    livenessProbe: { httpGet: { path: "/healthz", port: "metrics" }, periodSeconds: 20, timeoutSeconds: 10 },
  };
  // A policy on a further kind waits for the registrar, so it leaves a failed node sooner than the usual five minutes.
  const tolerations = ["not-ready", "unreachable"].map((taint) => ({
    key: `node.kubernetes.io/${taint}`,
    operator: "Exists",
    effect: "NoExecute",
    tolerationSeconds: 15,
  }));
  return {
    ...typeMeta(Deployment),
    metadata: installMetadata(install, registrar, "registration"),
    spec: {
      replicas: 1,
      selector: { matchLabels: labels },
      // Two registrars with different settings would undo each other's writes.
      strategy: { type: "Recreate" },
      template: {
        metadata: { labels: { ...labels, "sidecar.istio.io/inject": "false" } },
        spec: { serviceAccountName: registrar, enableServiceLinks: false, tolerations, containers: [container] },
      },
    },
  };
}
