/**
 * What the registrar writes into a function's webhook configurations. The install ships them with no `webhooks`, so
 * neither `kubectl apply` nor a GitOps tool has anything to put back.
 */
import type { ClientConfig } from "../../admission/configuration.ts";
import type { KubeObject } from "../../cluster/object.ts";
import { isJsonObject, type JsonObject } from "../../patch/json.ts";
import { unique } from "../../runtime/collections.ts";
import { CA_BUNDLE_ANNOTATION, DISABLED_ANNOTATION, type FunctionInstall, installNames } from "../names.ts";
import { extractLeaf } from "./certificates.ts";
import type { CredentialState } from "./credentials.ts";
import { publishedSecret } from "./rotation.ts";

/** A condition that never holds. Applying the manifest of version 0.1.0 again keeps it, as that has no such field. */
const SUPERSEDED = { name: "superseded", expression: "false" };

export function listEntries(configuration: KubeObject | undefined): JsonObject[] {
  return Array.isArray(configuration?.webhooks) ? configuration.webhooks.filter(isJsonObject) : [];
}

export function isDisabled({ metadata }: KubeObject): boolean {
  return metadata.annotations?.[DISABLED_ANNOTATION] === "true";
}

const listConditions = (entry: JsonObject): JsonObject[] =>
  Array.isArray(entry.matchConditions) ? entry.matchConditions : [];
const isSuperseded = (entry: JsonObject) => listConditions(entry).some(({ name }) => name === SUPERSEDED.name);

/** Whether the API server calls a configuration that was applied by hand. */
export function isActive(manual: KubeObject | undefined): manual is KubeObject {
  return !listEntries(manual).every(isSuperseded);
}

/** Switched off where it lies. Deleting it would have a GitOps tool create it again, and refuse writes each time. */
export function supersede(manual: KubeObject): KubeObject {
  const webhooks = listEntries(manual).map((entry) =>
    isSuperseded(entry) ? entry : { ...entry, matchConditions: [...listConditions(entry), SUPERSEDED] },
  );
  return { ...manual, webhooks };
}

export const serviceHost = ({ name, namespace }: FunctionInstall) => `${installNames(name).webhook}.${namespace}.svc`;

/**
 * The API server has no search path, so its URL needs the whole name. Knative finds the domain in the same way:
 * https://github.com/knative/pkg/blob/main/network/domain.go
 */
export function parseClusterDomain(resolvConf: string): string {
  return /^search\s(?:.*\s)?svc\.(\S+?)\.?(?:\s|$)/m.exec(resolvConf)?.[1] ?? "cluster.local";
}

/** A Knative Service is called by its URL, and answers behind a certificate of Knative's. */
export type Server = "deployment" | "knative";

/** The server that a configuration calls now, if any. */
export function findServer(configuration: KubeObject): Server | undefined {
  const clientConfig = listEntries(configuration)[0]?.clientConfig;
  if (!isJsonObject(clientConfig)) return undefined;
  return clientConfig.url ? "knative" : "deployment";
}

interface Destination {
  install: FunctionInstall;
  server: Server;
  clusterDomain: string;
  servicePort: number;
  state: CredentialState;
}

export function buildClientConfig(
  { install, server, clusterDomain, servicePort, state }: Destination,
  configuration: KubeObject,
  manual?: KubeObject,
): ClientConfig {
  const { namespace } = install;
  const names = installNames(install.name);
  const path = `/${publishedSecret(state)}`;
  const given = configuration.metadata.annotations?.[CA_BUNDLE_ANNOTATION];
  if (server === "knative") {
    const earlier = listEntries(manual)[0]?.clientConfig as ClientConfig | undefined;
    return {
      url: `https://${names.reviews}.${namespace}.svc.${clusterDomain}${path}`,
      caBundle: given ?? earlier?.caBundle,
    };
  }
  const chains = [state.previousCert, state.current.cert, state.next?.cert].filter((chain) => chain !== undefined);
  const trusted = [...unique(chains).map(extractLeaf), Buffer.from(given ?? "", "base64").toString()];
  const caBundle = Buffer.from(trusted.join("")).toString("base64");
  return { service: { namespace, name: names.webhook, port: servicePort, path }, caBundle };
}
