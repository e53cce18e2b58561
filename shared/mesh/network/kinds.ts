import { defineKind, type Kind } from "../../cluster/kind.ts";

export const NetworkPolicy = defineKind({
  group: "networking.k8s.io",
  versions: ["v1"],
  kind: "NetworkPolicy",
  plural: "networkpolicies",
});

function policyKind(group: string, version: string, kind: string, namespaced: boolean): Kind {
  return defineKind({ group, versions: [version], kind, plural: kind.toLowerCase().replace(/y$/, "ies"), namespaced });
}

/** These can refuse what a NetworkPolicy admits, and admit what it refuses. Only their choice of pods is read. */
export const OTHER_POLICY_KINDS: readonly Kind[] = [
  policyKind("policy.networking.k8s.io", "v1alpha1", "AdminNetworkPolicy", false),
  policyKind("policy.networking.k8s.io", "v1alpha1", "BaselineAdminNetworkPolicy", false),
  policyKind("policy.networking.k8s.io", "v1alpha2", "ClusterNetworkPolicy", false),
  policyKind("cilium.io", "v2", "CiliumNetworkPolicy", true),
  policyKind("cilium.io", "v2", "CiliumClusterwideNetworkPolicy", false),
  policyKind("projectcalico.org", "v3", "NetworkPolicy", true),
  policyKind("projectcalico.org", "v3", "GlobalNetworkPolicy", false),
  policyKind("crd.projectcalico.org", "v1", "NetworkPolicy", true),
  policyKind("crd.projectcalico.org", "v1", "GlobalNetworkPolicy", false),
];
