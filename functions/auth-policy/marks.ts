/** The names, labels and annotations that Kuadrant's controller also uses. They are stored, so they never change. */

import { fitLabelValue } from "../../shared/cluster/generated-names.ts";
import { type KubeObject, type ObjectName, parseGroup } from "../../shared/cluster/object.ts";
import { AuthPolicy } from "./policy/kind.ts";

export const FINALIZER = "authpolicy.kuadrant.io/finalizer";

/** On a target: the policy that owns it. */
export const OWNER_ANNOTATION = "kuadrant.io/authpolicy";

/** On a Gateway: every policy that affects it. */
export const AFFECTED_ANNOTATION = "kuadrant.io/authpolicies";

/** On an AuthConfig: the others that list one of its hosts. Authorino tries a host again only after a change. */
export const WAITING_ANNOTATION = "kuadrant.io/waiting-for";

const POLICY_LABEL = "kuadrant.io/authpolicy";
const POLICY_NAMESPACE_LABEL = "kuadrant.io/authpolicy-namespace";

export function labelsFor(policy: ObjectName, gateway: ObjectName): Record<string, string> {
  return {
    [POLICY_LABEL]: fitLabelValue(policy.name),
    [POLICY_NAMESPACE_LABEL]: policy.namespace ?? "",
    gateway: fitLabelValue(gateway.name),
    "gateway-namespace": gateway.namespace ?? "",
  };
}

/** A policy or a gateway, as far as labels can name it. */
export function labelKey({ namespace, name }: ObjectName): string {
  return `${namespace}/${fitLabelValue(name)}`;
}

export function sourceByLabels({ metadata: { labels = {} } }: KubeObject): string | undefined {
  const [namespace, name] = [labels[POLICY_NAMESPACE_LABEL], labels[POLICY_LABEL]];
  return namespace && name ? labelKey({ namespace, name }) : undefined;
}

export function gatewayByLabels({ metadata: { labels = {} } }: KubeObject): string {
  return labelKey({ namespace: labels["gateway-namespace"], name: labels.gateway ?? "" });
}

export function sourceByOwner({ metadata }: KubeObject): string | undefined {
  const owner = metadata.ownerReferences?.find(
    ({ apiVersion, kind }) => kind === AuthPolicy.kind && parseGroup(apiVersion) === AuthPolicy.group,
  );
  return owner && labelKey({ namespace: metadata.namespace, name: owner.name });
}
