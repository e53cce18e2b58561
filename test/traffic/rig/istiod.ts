/** istiod on the test API server, with its certificate authority and its validating webhook. */
import { join } from "node:path";
import { ISTIOD, PORT } from "./network.ts";
import { Program } from "./program.ts";

export const ROOT_NAMESPACE = "istio-system";

const VALIDATE_URL = `https://${ISTIOD}:15017/validate`;

const service = (name: string) => `${name}.${ROOT_NAMESPACE}.svc.cluster.local`;

/** An HTTP authorizer that agrees to everything, and adds `x-witnessed` to the requests that it was asked about. */
export function witnessProvider(name: string) {
  const headersToUpstreamOnAllow = ["x-witnessed"];
  return { name, envoyExtAuthzHttp: { service: service("witness"), port: 80, headersToUpstreamOnAllow } };
}

export function meshConfig(overrides = {}) {
  const authorino = { service: service("authorino"), port: PORT.authorino };
  const mesh = {
    // Stock Envoy has no Istio telemetry filter.
    defaultProviders: { metrics: [] },
    extensionProviders: [{ name: "kuadrant-authorization", envoyExtAuthzGrpc: authorino }],
    ...overrides,
  };
  const metadata = { namespace: ROOT_NAMESPACE, name: "istio" };
  return { apiVersion: "v1", kind: "ConfigMap", metadata, data: { mesh: JSON.stringify(mesh) } };
}

export async function startIstiod(folder: string, kubeconfig: string, moreEnv = {}): Promise<Program> {
  const args = [
    "discovery",
    `--kubeconfig=${kubeconfig}`,
    "--httpAddr=127.0.0.1:15080",
    "--monitoringAddr=127.0.0.1:15014",
    "--grpcAddr=",
    "--ctrlz_port=0",
    "--profile=false",
  ];
  const env = {
    CLOUD_PLATFORM: "none",
    POD_NAMESPACE: ROOT_NAMESPACE,
    // Stock Envoy has neither filter.
    PILOT_ENABLE_METADATA_EXCHANGE: "false",
    PILOT_ENABLE_ALPN_FILTER: "false",
    // For TCPRoutes and XListenerSets.
    PILOT_ENABLE_ALPHA_GATEWAY_API: "true",
    // The rig deploys gateways and registers the webhook itself, and injects nothing.
    PILOT_ENABLE_GATEWAY_API_DEPLOYMENT_CONTROLLER: "false",
    VALIDATION_WEBHOOK_CONFIG_NAME: "",
    INJECT_ENABLED: "false",
    ...moreEnv,
  };
  const istiod = new Program("pilot-discovery", args, { folder: join(folder, "istiod"), env });
  await istiod.until("be ready", async () => (await fetch("http://127.0.0.1:15080/ready")).ok);
  return istiod;
}

export function validatingWebhook(rootCertificate: string) {
  const rule = { apiGroups: ["security.istio.io", "networking.istio.io"], apiVersions: ["*"], resources: ["*"] };
  return {
    apiVersion: "admissionregistration.k8s.io/v1",
    kind: "ValidatingWebhookConfiguration",
    metadata: { name: "istiod" },
    webhooks: [
      {
        name: "validation.istio.io",
        clientConfig: { url: VALIDATE_URL, caBundle: btoa(rootCertificate) },
        rules: [{ ...rule, operations: ["CREATE", "UPDATE"] }],
        admissionReviewVersions: ["v1"],
        sideEffects: "None",
        timeoutSeconds: 30,
      },
    ],
  };
}

/** istiod's own answer about an object: `{allowed, status, warnings}`. */
export async function review(object, rootCertificate: string) {
  const [group, version] = object.apiVersion.split("/");
  const request = { uid: "rig", operation: "CREATE", kind: { group, version, kind: object.kind }, object };
  const response = await fetch(VALIDATE_URL, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify({ apiVersion: "admission.k8s.io/v1", kind: "AdmissionReview", request }),
    tls: { ca: rootCertificate },
  });
  return (await response.json()).response;
}
