/**
 * Istio drops a whole route if it cannot translate one part of it, and still reports the route as `Accepted`. See
 * `convertHTTPRoute` in https://github.com/istio/istio/blob/1.29.6/pilot/pkg/config/kube/gateway/conversion.go
 */
import { listRouteConditions } from "./attachment.ts";
import type { RouteNode } from "./nodes.ts";
import type { BackendRef } from "./schema.ts";

const HEADER_FILTERS = ["RequestHeaderModifier", "ResponseHeaderModifier"];
const GRPC_FILTERS = [...HEADER_FILTERS, "RequestMirror"];
const HTTP_FILTERS = [...GRPC_FILTERS, "RequestRedirect", "URLRewrite", "CORS"];

/** Why Istio serves none of the route's rules, or `undefined` if it serves them. */
export function explainDroppedRoute(route: RouteNode): string | undefined {
  // What Istio supports depends on its version, so what it says of this very spec comes before what we know of it.
  const reports = listRouteConditions(route).filter(({ type, isCurrent }) => type === "ResolvedRefs" && isCurrent);
  if (reports.some(({ status }) => status === "True")) return undefined;
  const invalidFilter = reports.find(({ reason }) => reason === "InvalidFilter");
  const cause = invalidFilter ? (invalidFilter.message ?? "a filter is invalid") : findUnsupportedPart(route);
  return cause === undefined ? undefined : `Istio drops the whole route (${cause})`;
}

function findUnsupportedPart({ object, spec }: RouteNode): string | undefined {
  const ruleFilters = object.kind === "GRPCRoute" ? GRPC_FILTERS : HTTP_FILTERS;
  for (const rule of spec.rules) {
    const backends = rule.backendRefs.filter(({ weight }) => weight > 0);
    const unsupported = [
      ...rule.filters.filter(({ type }) => !ruleFilters.includes(type)),
      ...backends.flatMap(({ filters }) => filters).filter(({ type }) => !HEADER_FILTERS.includes(type)),
    ];
    if (unsupported[0]) return `unsupported filter type ${JSON.stringify(unsupported[0].type)}`;
    const misnamed = backends.find((backend) => isService(backend) && backend.name.includes("."));
    if (misnamed) return `the backend ${misnamed.name} is a hostname, and not the name of a Service`;
  }
  return undefined;
}

export function isService({ group, kind }: BackendRef): boolean {
  return group === "" && kind === "Service";
}
