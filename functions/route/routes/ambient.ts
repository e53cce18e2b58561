/** Only a sidecar can enforce what this function writes. ztunnel ignores a CUSTOM policy, and runs no EnvoyFilter. */
import { isAmbientNamespace } from "../../../shared/mesh/istio/membership.ts";
import { type Finding, invalid } from "../../../shared/reconcile/plan.ts";
import { asksForProtection } from "../labels.ts";
import type { Observed } from "./observe.ts";

const NOT_ENFORCED =
  "Its namespace is in ambient mode, where no authorizer is asked and no request is counted. Unless the Pods behind " +
  "it have sidecars, the Route is open. Label the namespace istio-injection=enabled, and restart them.";

export function checkAmbientMode({ namespace, routes }: Observed): Finding[] {
  if (!isAmbientNamespace(namespace?.metadata.labels)) return [];
  const asking = routes.filter(({ intent }) => asksForProtection(intent));
  return asking.map(({ object }) => invalid(object, "NotEnforcedInAmbient", NOT_ENFORCED));
}
