/** Whether the API server would send a write to a webhook, for the triggers that stand in for it. */
import { Namespace } from "../cluster/core-kinds.ts";
import { isKind } from "../cluster/kind.ts";
import { matchesSelector } from "../cluster/selector.ts";
import { dnsLabel } from "../runtime/dns-names.ts";
import { commaList, coreSettings, type Env, readSettings } from "../runtime/settings.ts";
import { ruleCovers } from "./dispatch.ts";
import type { Registration } from "./registration.ts";
import type { ReviewRequest } from "./request.ts";

/** The API server puts it on every Namespace, and nobody can change it. */
export const NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name";

/** The API server shows no webhook the configuration of admission itself. */
export const UNREVIEWED_GROUP = "admissionregistration.k8s.io";

/** What has to be writable for a webhook's own pods to start: the cluster's core, certificates and Knative. */
export const INFRASTRUCTURE = [
  "cert-manager",
  "knative-eventing",
  "knative-serving",
  "kourier-system",
  "kube-node-lease",
  "kube-system",
];

/** The namespaces that no webhook ever sees, sorted. */
export function excludedNamespaces(env: Env, settings = coreSettings(env)): string[] {
  const more = readSettings(env, { MESHWRIGHT_ADMIT_EXCLUDE: commaList(dnsLabel) }).MESHWRIGHT_ADMIT_EXCLUDE;
  return [...new Set([settings.namespace, settings.istioRootNamespace, ...INFRASTRUCTURE, ...more])].sort();
}

export interface MatchContext {
  excludedNamespaces: readonly string[];
  /** Those of the namespace that the object is in. */
  namespaceLabels?: Record<string, string>;
}

/** `unselected`: only the entry's selectors keep the request out. `outside`: its rules or the exclusions do. */
export function matchRegistration(
  entry: Registration,
  request: ReviewRequest,
  matching: MatchContext,
): "sent" | "unselected" | "outside" {
  if (request.kind.group === UNREVIEWED_GROUP) return "outside";
  if (!entry.rules.some((rule) => ruleCovers(rule, request))) return "outside";
  const { object, oldObject } = request;
  const [namespace, labels] = isKind(object, Namespace)
    ? [object.metadata.name, object.metadata.labels]
    : [request.namespace, matching.namespaceLabels];
  if (namespace !== undefined) {
    if (matching.excludedNamespaces.includes(namespace)) return "outside";
    const namespaceLabels = { ...labels, [NAMESPACE_NAME_LABEL]: namespace };
    if (!matchesSelector(entry.namespaceSelector ?? {}, namespaceLabels)) return "unselected";
  }
  const selected = [object, oldObject].some(
    (candidate) => candidate && matchesSelector(entry.objectSelector ?? {}, candidate.metadata.labels ?? {}),
  );
  return selected ? "sent" : "unselected";
}
