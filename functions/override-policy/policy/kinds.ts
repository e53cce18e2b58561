import { defineKind, isKind, type Kind } from "../../../shared/cluster/kind.ts";

export const POLICY_GROUP = "policy.kcloudlabs.io";

const policyKind = (kind: string, plural: string, namespaced: boolean): Kind =>
  defineKind({ group: POLICY_GROUP, versions: ["v1alpha1"], kind, plural, namespaced });

export const OverridePolicy = policyKind("OverridePolicy", "overridepolicies", true);
export const ClusterOverridePolicy = policyKind("ClusterOverridePolicy", "clusteroverridepolicies", false);
export const ClusterValidatePolicy = policyKind("ClusterValidatePolicy", "clustervalidatepolicies", false);

export const POLICY_KINDS = [OverridePolicy, ClusterOverridePolicy, ClusterValidatePolicy] as const;

export function isPolicy(object: { apiVersion: string; kind: string }): boolean {
  return POLICY_KINDS.some((kind) => isKind(object, kind));
}
