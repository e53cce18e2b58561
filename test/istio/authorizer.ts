/** The product's hops for Istio's authorization at one proxy, for tests that give every fact of a request themselves. */
import { authorizationHops } from "../../shared/analysis/hops/authorization.ts";
import { followHops } from "../../shared/analysis/hops/follow.ts";
import { listHttpFacts, RAW_TCP } from "../../shared/analysis/request-facts.ts";
import { ISTIO_DEFAULTS } from "../../shared/mesh/istio/mesh.ts";
import { findNearestRule } from "../../shared/mesh/istio/nearest.ts";
import { readPolicies } from "../../shared/mesh/istio/policy-index.ts";
import { encodeAddress } from "../../shared/mesh/predicate/addresses.ts";
import { changeFacts, NOTHING_KNOWN } from "../../shared/mesh/predicate/fields.ts";
import { once } from "../../shared/runtime/collections.ts";

/** A fact that is left out is not known, and `null` says that there is none. */
export function toFacts(
  { principal, port, http, sourceIp, remoteIp, destinationIp, sni, metadata = {} },
  mesh = ISTIO_DEFAULTS,
) {
  return changeFacts(NOTHING_KNOWN, {
    source: principal,
    port: port?.toString(),
    "source ip": sourceIp && encodeAddress(sourceIp),
    "remote ip": remoteIp && encodeAddress(remoteIp),
    "destination ip": destinationIp && encodeAddress(destinationIp),
    "connection sni": sni,
    ...Object.fromEntries(Object.entries(metadata).map(([key, value]) => [`metadata ${key}`, value])),
    ...(http
      ? { ...listHttpFacts(http, mesh.pathNormalization), token: http.claims && JSON.stringify(http.claims) }
      : RAW_TCP),
  });
}

export function createAuthorizer(objects, settings = {}) {
  const mesh = { ...ISTIO_DEFAULTS, ...settings };
  const index = readPolicies(objects, mesh);
  const at = (workload) => {
    const policies = index.at(workload);
    const hops = once(() => authorizationHops(policies, mesh, () => undefined)());
    return {
      policies,
      judge: (request) => followHops(hops(), toFacts(request, mesh)),
      nearest: (request) => findNearestRule(policies, toFacts(request, mesh)),
    };
  };
  return { policies: index.all, at };
}
