/** The one EnvoyFilter of a namespace that connects its sidecars to Limitador. */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { ownerReference } from "../../../shared/cluster/ownership.ts";
import { type ConfigPatch, envoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { type Address, emitLimitadorCluster } from "../../../shared/mesh/limitador/instance.ts";
import { POSTAUTH, PREAUTH, type Stage } from "../../../shared/mesh/limitador/stages.ts";
import type { JsonObject } from "../../../shared/patch/json.ts";

export const SHARED_FILTER_NAME = "kuadrant-ratelimit-http-filter";

const CLUSTER = "rate-limit-cluster";
const CONNECTION_MANAGER = "envoy.filters.network.http_connection_manager";

/** The filter has no selector, since two copies on one pod would count each request twice. It is idle without a descriptor. */
export function sharedFilter(
  namespace: string | undefined,
  routes: readonly KubeObject[],
  address: Address,
): KubeObject {
  const beforeRouter = { name: CONNECTION_MANAGER, subFilter: { name: "envoy.filters.http.router" } };
  return envoyFilter(
    { name: SHARED_FILTER_NAME, namespace, ownerReferences: routes.map(ownerReference) },
    {
      configPatches: [
        rateLimitFilter(PREAUTH, "INSERT_FIRST", { name: CONNECTION_MANAGER }),
        rateLimitFilter(POSTAUTH, "INSERT_BEFORE", beforeRouter),
        limitadorCluster(address),
      ],
    },
  );
}

function rateLimitFilter(stage: Stage, operation: ConfigPatch["patch"]["operation"], filter: JsonObject): ConfigPatch {
  const value = {
    name: `envoy.filters.http.${stage.domain}.ratelimit`,
    typed_config: {
      "@type": "type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimit",
      domain: stage.domain,
      stage: stage.number,
      failure_mode_deny: true,
      timeout: "3s",
      rate_limit_service: { transport_api_version: "V3", grpc_service: { envoy_grpc: { cluster_name: CLUSTER } } },
    },
  };
  return {
    applyTo: "HTTP_FILTER",
    match: { context: "SIDECAR_INBOUND", listener: { filterChain: { filter } } },
    patch: { operation, value },
  };
}

function limitadorCluster(address: Address): ConfigPatch {
  const value = emitLimitadorCluster(CLUSTER, address);
  return { applyTo: "CLUSTER", match: { context: "SIDECAR_OUTBOUND" }, patch: { operation: "ADD", value } };
}
