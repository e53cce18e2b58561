/**
 * Istio allows one provider for all the CUSTOM policies of a proxy. With two, it denies every request that either would
 * have sent: https://github.com/istio/istio/blob/1.29.6/pilot/pkg/security/authz/builder/builder.go
 */
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { readPolicies } from "../../../shared/mesh/istio/policy-index.ts";
import type { Workload } from "../../../shared/mesh/istio/workload.ts";
import { isJsonObject } from "../../../shared/patch/json.ts";
import type { AuthSettings } from "../settings.ts";

/** Returns a function that describes each CUSTOM policy among `objects` that gives some pods another provider. */
export function indexOtherProviders(objects: readonly KubeObject[], { provider, rootNamespace }: AuthSettings) {
  const custom = objects.filter(({ spec }) => isJsonObject(spec) && spec.action === "CUSTOM");
  const policies = readPolicies(custom, { rootNamespace });
  return (pods: Workload): string[] =>
    policies
      .at(pods)
      .filter((policy) => policy.provider !== undefined && policy.provider !== provider)
      .map((policy) => `${describeObject(policy.object)} gives the same pods the provider ${policy.provider}`);
}
