/**
 * Only a sidecar can ask an authorizer or count requests: ztunnel ignores a CUSTOM policy, and runs no EnvoyFilter. So a
 * Route with a provider gets a DENY policy in ambient mode, of which ztunnel enforces the ports.
 */
import { isAmbientNamespace } from "../../../shared/mesh/istio/membership.ts";
import { type Finding, invalid } from "../../../shared/reconcile/plan.ts";
import { asksForProtection } from "../labels.ts";
import type { Observed } from "./observe.ts";

const NOT_ENFORCED =
  "Its namespace is in ambient mode, where no authorizer is asked and no request is counted. If the Route names " +
  "a provider, its backends' ports are denied. Label the namespace istio-injection=enabled, and restart its Pods.";

export function isInAmbientMode({ namespace }: Observed): boolean {
  return isAmbientNamespace(namespace?.metadata.labels);
}

export function checkAmbientMode(observed: Observed): Finding[] {
  if (!isInAmbientMode(observed)) return [];
  const asking = observed.routes.filter(({ intent }) => asksForProtection(intent));
  return asking.map(({ object }) => invalid(object, "NotEnforcedInAmbient", NOT_ENFORCED));
}
