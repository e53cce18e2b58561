/** Changes that bear on access in ways that no request of the search can show. */
import * as z from "zod";
import { sourceByLabels } from "../../../functions/auth-policy/marks.ts";
import { AuthPolicy } from "../../../functions/auth-policy/policy/kind.ts";
import { Route } from "../../../functions/route/kinds.ts";
import { routeNameOf } from "../../../functions/route/marks.ts";
import { SHARED_FILTER_NAME } from "../../../functions/route/routes/shared-filter.ts";
import { AuthConfig } from "../../../shared/authorino/auth-config.ts";
import { ConfigMap, Namespace, Secret, Service } from "../../../shared/cluster/core-kinds.ts";
import { isKind } from "../../../shared/cluster/kind.ts";
import { describeObject, groupOf, type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { groupBy } from "../../../shared/collections.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { speaksHttp } from "../../../shared/gateway-api/attachment.ts";
import { GATEWAY_GROUP, Gateway, GatewayClass, HTTPRoute } from "../../../shared/gateway-api/kinds.ts";
import type { ObjectChange } from "../../../shared/offline/changes.ts";
import { equalJson } from "../../../shared/patch/json.ts";
import { backendsOfRoute, mirrorsOf } from "../backends.ts";
import { WORKLOAD_KINDS } from "../kinds.ts";
import type { Model } from "../model.ts";
import { accountOf, readWorkload } from "../workloads.ts";
import type { AccessChange } from "./access.ts";
import { movedWorkloads } from "./destinations.ts";
import { list } from "./wording.ts";

const UNMODELLED_KINDS = new Map([
  ["security.istio.io", ["PeerAuthentication", "RequestAuthentication"]],
  ["networking.istio.io", ["Gateway", "VirtualService", "Sidecar"]],
  ["extensions.istio.io", ["WasmPlugin"]],
  ["rbac.istio.io", ["ServiceRole", "ServiceRoleBinding"]],
  [GATEWAY_GROUP, ["GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute", "ListenerSet", "ReferenceGrant"]],
  ["networking.k8s.io", ["Ingress", "NetworkPolicy"]],
]);
const MESH_LABELS = ["istio-injection", "istio.io/rev", "istio.io/dataplane-mode", "istio.io/use-waypoint"];
const NOT_IN_FILES = "is not known, so neither is what it protects or exposes";

const exposing = z.object({
  type: z.string().nullish(),
  externalIPs: z.array(z.string()).nullish(),
  loadBalancerSourceRanges: z.array(z.string()).nullish(),
  ports: z.array(z.object({ port: z.int() })).nullish(),
});
const responding = z.object({ response: z.object({ success: z.unknown() }) });
const ofClass = z.object({ gatewayClassName: z.string() });
const target = z.object({ kind: z.string(), name: z.string() });
const targeting = z.object({ targetRef: target.nullish(), targetRefs: z.array(target).nullish() });

export function unmodelledChanges(changes: readonly ObjectChange[], before: Model, after: Model): AccessChange[] {
  const doubts = changes.flatMap((change) => {
    const earlier =
      change.action === "changed" ? change.before : change.action === "deleted" ? change.object : undefined;
    const later = change.action === "deleted" ? undefined : change.object;
    const doubt =
      (earlier && doubtOf(before, earlier)) ??
      (later && doubtOf(after, later)) ??
      (earlier && later && editDoubt(after, earlier, later)) ??
      exposureDoubt(earlier, later) ??
      mirrorDoubt(earlier, later);
    return doubt ? { name: describeObject(change.object), doubt } : [];
  });
  const moves = movedWorkloads([before, after]).flatMap(({ later }) =>
    later.object
      ? { name: describeObject(later.object), doubt: `now runs as ${accountOf(later)}, and so has all of its grants` }
      : [],
  );
  return [...groupBy([...doubts, ...moves], ({ doubt }) => doubt)].map(([doubt, alike]) => {
    const affects = alike.map(({ name }) => name);
    return { direction: "unjudged", summary: `${list(affects)}: ${doubt}`, affects };
  });
}

function editDoubt(after: Model, earlier: KubeObject, later: KubeObject): string | undefined {
  if (isKind(later, Namespace)) {
    const label = MESH_LABELS.find((key) => earlier.metadata.labels?.[key] !== later.metadata.labels?.[key]);
    return label && `the label ${label} decides which proxies enforce policies there`;
  }
  if (isKind(later, AuthConfig)) {
    const [was, is] = [earlier, later].map(({ spec }) => responding.safeParse(spec).data?.response.success);
    return equalJson(was, is) ? undefined : "it tells backends something else about the callers that it lets through";
  }
  if (!isKind(later, Gateway)) return undefined;
  const [was, is] = [earlier, later].map(({ spec }) => ofClass.safeParse(spec).data?.gatewayClassName);
  return is && is !== was && !after.find(GatewayClass, undefined, is)
    ? `its new GatewayClass ${is} is not known, so it may not enforce Istio's policies`
    : undefined;
}

function exposureDoubt(earlier: KubeObject | undefined, later: KubeObject | undefined): string | undefined {
  const known = new Set(openingsOf(earlier));
  return openingsOf(later).some((opening) => !known.has(opening))
    ? "it may now let clients outside the cluster reach its pods, with no gateway between"
    : undefined;
}

/** Each port that a Service opens to the outside, with each range of clients. */
function openingsOf(object: KubeObject | undefined): string[] {
  const spec = object && isKind(object, Service) ? exposing.safeParse(object.spec).data : undefined;
  if (!spec || !(spec.type === "LoadBalancer" || spec.type === "NodePort" || spec.externalIPs?.length)) return [];
  const ranges = spec.loadBalancerSourceRanges?.length ? spec.loadBalancerSourceRanges : ["all"];
  return (spec.ports ?? []).flatMap(({ port }) => ranges.map((range) => `${spec.type} ${port} ${range}`));
}

function mirrorDoubt(earlier: KubeObject | undefined, later: KubeObject | undefined): string | undefined {
  const [was = [], is = []] = [earlier, later].map((route) =>
    route && isKind(route, HTTPRoute) ? mirrorsOf(route) : [],
  );
  return is.some((mirror) => !was.includes(mirror))
    ? "a mirror may now get copies of requests that it did not"
    : undefined;
}

function doubtOf(model: Model, object: KubeObject): string | undefined {
  const { kind, metadata } = object;
  const { topology } = model;
  const isOurFilter = () =>
    (routeNameOf(object) ?? sourceByLabels(object)) !== undefined || metadata.name === SHARED_FILTER_NAME;
  if (
    UNMODELLED_KINDS.get(groupOf(object.apiVersion))?.includes(kind) ||
    (isKind(object, EnvoyFilter) && !isOurFilter())
  ) {
    return "this kind bears on access, and is not modelled in full";
  }
  if (isKind(object, ConfigMap) && qualifiedName(metadata) === `${model.settings.rootNamespace}/istio`)
    return "it holds the mesh's authorizers, trust domain and path normalization";
  if (isKind(object, Secret) && metadata.labels?.["authorino.kuadrant.io/managed-by"])
    return "Authorino takes credentials from it";
  if (WORKLOAD_KINDS.some((each) => isKind(object, each)) && typeof readWorkload(object) === "string")
    return "its pods cannot be read";

  if (isKind(object, AuthConfig) && !model.sourceOf(object))
    return "no AuthPolicy made it, so any proxy may be using it";

  const key = qualifiedName(metadata);
  if (isKind(object, HTTPRoute)) return routeDoubt(model, key);
  if (isKind(object, Gateway)) {
    const listeners = topology.gateways.get(key)?.spec.listeners;
    return !listeners
      ? "it cannot be read"
      : listeners.every(speaksHttp)
        ? undefined
        : "listeners other than HTTP are not modelled";
  }
  if (isKind(object, Route)) {
    const route = model.routes.find((each) => qualifiedName(each.object.metadata) === key);
    if (!route?.spec.hosts.length) return route ? "it has no host until a router gives it one" : "it cannot be read";
    return backendsOfRoute(model, route).some(({ workloads }) => workloads.length === 0)
      ? `its Service ${NOT_IN_FILES}`
      : undefined;
  }
  if (!isKind(object, AuthPolicy) && !isKind(object, AuthorizationPolicy)) return undefined;
  const { targetRef, targetRefs } = targeting.safeParse(object.spec).data ?? {};
  return [targetRef ?? [], targetRefs ?? []]
    .flat()
    .map(({ kind, name }) => targetDoubt(model, kind, `${metadata.namespace}/${name}`))
    .find(Boolean);
}

/** In a cluster, what is missing does not exist. Files may be only a part of one. */
function routeDoubt({ topology, offline }: Model, key: string): string | undefined {
  const route = topology.routes.get(key);
  if (!route) return "it cannot be read";
  return offline && route.parents.some((parent) => !topology.gateways.has(parent))
    ? `its Gateway ${NOT_IN_FILES}`
    : undefined;
}

function targetDoubt(model: Model, kind: string, key: string): string | undefined {
  if (kind !== "Gateway" && kind !== "HTTPRoute") return "waypoints are not modelled";
  const isKnown = (kind === "Gateway" ? model.topology.gateways : model.topology.routes).has(key);
  if (!isKnown) return model.offline ? `its target ${NOT_IN_FILES}` : undefined;
  if (kind === "HTTPRoute") return routeDoubt(model, key);
  // Those who run a gateway often keep it apart from the routes of its users.
  return model.offline && model.topology.gateways.get(key)?.attachments.length === 0
    ? "no route of its Gateway is in the files, so what it protects is not known"
    : undefined;
}
