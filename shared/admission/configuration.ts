/** The objects that register a webhook with the API server. */
import { defineKind, type Kind, typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import { NAMESPACE_NAME_LABEL } from "./matching.ts";
import type { Registration, Rule } from "./registration.ts";
import { PHASES, type Phase } from "./request.ts";
import type { Webhook } from "./webhook.ts";

const configurationKind = (kind: string): Kind =>
  defineKind({
    group: "admissionregistration.k8s.io",
    versions: ["v1"],
    kind,
    plural: `${kind.toLowerCase()}s`,
    namespaced: false,
  });

export const CONFIGURATION_KINDS: Record<Phase, Kind> = {
  mutate: configurationKind("MutatingWebhookConfiguration"),
  validate: configurationKind("ValidatingWebhookConfiguration"),
};

/** Where the server is. Each entry adds `/<function>/mutate` or `/<function>/validate`. */
export type ClientConfig = (
  | { url: string }
  | { service: { namespace: string; name: string; port?: number; path?: string } }
) & {
  /** PEM in base64. Leave it out when something else injects it. */
  caBundle?: string;
};

export interface ConfigurationOptions {
  clientConfig: ClientConfig;
  /** From `excludedNamespaces(env)`. */
  excludedNamespaces: readonly string[];
}

/** One configuration, named `meshwright-<name>`, for each phase in which the webhook is registered. */
export function webhookConfigurations(name: string, webhook: Webhook, options: ConfigurationOptions): KubeObject[] {
  return registeredPhases(webhook).map((phase) => {
    const entries = webhook.registrations.filter((entry) => entry.phase === phase);
    return {
      ...typeMeta(CONFIGURATION_KINDS[phase]),
      metadata: { name: `meshwright-${name}` },
      webhooks: entries.flatMap((entry) => buildEntries(name, webhook, entry, [entry], options)),
    };
  });
}

export function registeredPhases({ registrations }: Webhook): Phase[] {
  return PHASES.filter((phase) => registrations.some((entry) => entry.phase === phase));
}

/** Below `/<function>`. The path names the entry only where the handlers tell entries apart. */
function entryPath({ handlers }: Webhook, { phase, name }: Registration): string {
  return handlers.some(({ entry }) => entry !== undefined) ? `/${phase}/${name}` : `/${phase}`;
}

/**
 * The items of a configuration's `webhooks` for the parts that a declared entry was narrowed to. The API server's
 * defaults are spelled out, so that a stored item equals a built one.
 */
export function buildEntries(
  functionName: string,
  webhook: Webhook,
  declared: Registration,
  parts: readonly Registration[],
  { clientConfig, excludedNamespaces }: ConfigurationOptions,
) {
  const exclusion = { key: NAMESPACE_NAME_LABEL, operator: "NotIn", values: [...excludedNamespaces] };
  const exemptions = blocksEverything(declared) ? [exemptInfrastructure(excludedNamespaces)] : [];
  return parts.map((part, index) => {
    const { phase, namespaceSelector, objectSelector = {} } = part;
    const matchConditions = [...exemptions, ...(part.matchConditions ?? [])];
    return {
      name: `${part.name}${index > 0 ? `-${index + 1}` : ""}.${functionName}.meshwright.io`,
      admissionReviewVersions: ["v1"],
      clientConfig: withPath(clientConfig, `/${functionName}${entryPath(webhook, declared)}`),
      rules: part.rules.map(buildRule),
      namespaceSelector: {
        ...namespaceSelector,
        matchExpressions: [exclusion, ...(namespaceSelector?.matchExpressions ?? [])],
      },
      objectSelector,
      ...(matchConditions.length > 0 && { matchConditions }),
      matchPolicy: "Equivalent",
      failurePolicy: part.failurePolicy,
      timeoutSeconds: part.timeoutSeconds,
      sideEffects: "None",
      ...(phase === "mutate" && { reinvocationPolicy: part.reinvocationPolicy }),
    };
  });
}

function blocksEverything({ failurePolicy, objectSelector, rules }: Registration): boolean {
  return failurePolicy === "Fail" && !objectSelector && rules.some(({ kind }) => kind.plural === "*");
}

/**
 * No namespace selector exempts a cluster-scoped object, and a Pod cannot start without some: Nodes, the addresses of
 * Services and Pods, access reviews. So those are exempt when the cluster's own parts write them.
 */
function exemptInfrastructure(excludedNamespaces: readonly string[]) {
  const users = ["system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"];
  const accounts = excludedNamespaces.map((namespace) => `system:serviceaccounts:${namespace}`);
  const groups = ["system:nodes", "system:bootstrappers", ...accounts];
  const isListed = `request.userInfo.username in ${JSON.stringify(users)}`;
  const isMember = `request.userInfo.groups.exists(group, group in ${JSON.stringify(groups)})`;
  return { name: "not-infrastructure", expression: `has(request.namespace) || !(${isListed} || ${isMember})` };
}

function withPath(config: ClientConfig, path: string) {
  if ("url" in config) return { ...config, url: config.url.replace(/\/$/, "") + path };
  return { ...config, service: { ...config.service, path: (config.service.path ?? "") + path } };
}

function buildRule({ kind, subresource, operations }: Rule) {
  return {
    apiGroups: [kind.group],
    apiVersions: [...kind.versions],
    resources: [subresource ? `${kind.plural}/${subresource}` : kind.plural],
    operations: [...operations],
    scope: "*",
  };
}
