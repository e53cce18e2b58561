/** In ambient mode ztunnel enforces a target's policy. It reads no HTTP, so istiod drops each rule that has HTTP fields. */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { isAmbientNamespace } from "../../../shared/mesh/istio/membership.ts";
import { ISTIO_DEFAULTS } from "../../../shared/mesh/istio/mesh.ts";
import { readPolicy } from "../../../shared/mesh/istio/policy.ts";
import { isLayer4, listMatchers } from "../../../shared/mesh/istio/rule.ts";
import { type Ensure, type Finding, warning } from "../../../shared/reconcile/plan.ts";

const NOT_ENFORCED =
  "Its namespace is in ambient mode, where a Pod with no sidecar takes only TCP grants. " +
  "What this target grants through an HTTPRouteGroup stays closed there.";

export function checkAmbientMode(namespace: KubeObject | undefined, targetPolicies: readonly Ensure[]): Finding[] {
  if (!isAmbientNamespace(namespace?.metadata.labels)) return [];
  return targetPolicies.flatMap(({ object, subject }) => {
    const matchers = readPolicy(object, ISTIO_DEFAULTS).flatMap(({ rules }) => rules.flatMap(listMatchers));
    return subject && !matchers.every(isLayer4) ? warning(subject, "NotEnforcedInAmbient", NOT_ENFORCED) : [];
  });
}
