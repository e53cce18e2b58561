/** The labels, annotations and finalizer that mark our objects. Clusters store them, so they never change. */

import { fitLabelValue } from "../../shared/cluster/generated-names.ts";
import { type KubeObject, type ObjectName, parseGroup } from "../../shared/cluster/object.ts";
import { KEY_PREFIX } from "../../shared/mesh/authorino/route-keys.ts";
import { formatPodsLabel } from "../../shared/mesh/istio/gateway-filter.ts";
import { AuthPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { readSources } from "../../shared/mesh/kuadrant/sources.ts";
import type { GatewayPods } from "../../shared/mesh/routing/nodes.ts";

export const FINALIZER = "authpolicy.kuadrant.io/finalizer";

/** On a target, it names the policy that holds the target. */
export const OWNER_ANNOTATION = "kuadrant.io/authpolicy";

/** On a Gateway, it lists every policy that affects the Gateway. */
export const AFFECTED_ANNOTATION = "kuadrant.io/authpolicies";

/** On each Istio object, it names the Gateway or the Service whose pods the object configures. */
export const GUARD_LABEL = "meshwright.io/guard";

/** On the AuthConfig of v1 policies, it has the hash in the lookup key. */
export const CONFIG_LABEL = "meshwright.io/auth-config";

const POLICY_LABEL = "kuadrant.io/authpolicy";
const POLICY_NAMESPACE_LABEL = "kuadrant.io/authpolicy-namespace";

/** `namespace/name`, with the name cut as a label's value would be. */
export function labelKey({ namespace, name }: ObjectName): string {
  return `${namespace}/${fitLabelValue(name)}`;
}

export function buildPolicyLabels({ namespace = "", name }: ObjectName): Record<string, string> {
  return { [POLICY_LABEL]: fitLabelValue(name), [POLICY_NAMESPACE_LABEL]: namespace };
}

/** The `labelKey` of the policy that an object's labels name. */
export function readPolicyLabels({ metadata: { labels = {} } }: KubeObject): string | undefined {
  const [namespace, name] = [labels[POLICY_NAMESPACE_LABEL], labels[POLICY_LABEL]];
  return namespace && name ? labelKey({ namespace, name }) : undefined;
}

/** An AuthConfig is ours by its owner, or by its labels, since a restore from a backup drops the owner. */
export function readConfigSource(config: KubeObject): string | undefined {
  const key = readMergedKey(config);
  if (key !== undefined) return nameOnlySource(config) ?? `${config.metadata.namespace}/${key}`;
  const { namespace, ownerReferences } = config.metadata;
  const owner = ownerReferences?.find(
    ({ apiVersion, kind }) => kind === AuthPolicy.kind && parseGroup(apiVersion) === AuthPolicy.group,
  );
  if (owner) return labelKey({ namespace, name: owner.name });
  const labelled = readPolicyLabels(config);
  return labelled?.startsWith(`${namespace}/`) ? labelled : undefined;
}

/** Identifies the pods in the cluster, as `readGuardKey` does from an object that configures them. */
export function formatGuardKey(pods: Pick<GatewayPods, "namespace" | "source">): string {
  return `${pods.namespace}/guard/${formatPodsLabel(pods)}`;
}

export function readGuardKey({ metadata: { namespace, labels } }: KubeObject): string | undefined {
  const label = labels?.[GUARD_LABEL];
  return label === undefined ? undefined : `${namespace}/guard/${label}`;
}

/** The policy that an EnvoyFilter or an AuthorizationPolicy was made for, if that is one policy, and else its pods. */
export function readIstioSource(object: KubeObject): string | undefined {
  const guardKey = readGuardKey(object);
  if (guardKey === undefined) return readPolicyLabels(object);
  return nameOnlySource(object) ?? guardKey;
}

function nameOnlySource(object: KubeObject): string | undefined {
  const [only, ...others] = readSources(object);
  return only && others.length === 0 ? labelKey(only) : undefined;
}

/** The lookup key of an AuthConfig that was made for v1 policies. */
export function readMergedKey({ metadata }: KubeObject): string | undefined {
  const hash = metadata.labels?.[CONFIG_LABEL];
  return hash === undefined ? undefined : KEY_PREFIX + hash;
}
