/** Changes that bear on access in ways that no request of the search can show. */
import * as z from "zod";
import { ConfigMap, Namespace, Secret } from "../../cluster/core-kinds.ts";
import { isKind } from "../../cluster/kind.ts";
import { describeObject, type KubeObject, parseGroup, qualifiedName } from "../../cluster/object.ts";
import { AuthorizationPolicy } from "../../desired/authorization-policy.ts";
import { EnvoyFilter } from "../../desired/envoy-filter.ts";
import { AuthConfig } from "../../mesh/authorino/auth-config.ts";
import { speaksHttp } from "../../mesh/routing/attachment.ts";
import { GATEWAY_GROUP, Gateway, GatewayClass, HTTPRoute } from "../../mesh/routing/kinds.ts";
import { Route, readRoute } from "../../mesh/routing/openshift-route.ts";
import type { ObjectChange } from "../../offline/changes.ts";
import { equalJson } from "../../patch/json.ts";
import { groupBy } from "../../runtime/collections.ts";
import { backendsOfRoute, mirrorsOf } from "../backends.ts";
import { WORKLOAD_KINDS } from "../kinds.ts";
import type { Model } from "../model.ts";
import { readWorkload } from "../workloads.ts";
import type { AccessChange } from "./access.ts";
import { withoutHarmless } from "./harmless.ts";
import { newcomers } from "./newcomers.ts";
import { listensMore, openingDoubt } from "./openings.ts";
import { type RelabellingJudge, relabellingJudge } from "./relabelling.ts";
import { secondDoors } from "./second-doors.ts";
import { serviceMoves } from "./service-moves.ts";
import { successionsOf } from "./successors.ts";
import { list } from "./wording.ts";

const UNMODELLED_KINDS = new Map([
  ["security.istio.io", ["PeerAuthentication", "RequestAuthentication"]],
  ["networking.istio.io", ["Gateway", "VirtualService", "Sidecar", "WorkloadEntry", "WorkloadGroup"]],
  ["extensions.istio.io", ["WasmPlugin"]],
  ["rbac.istio.io", ["ServiceRole", "ServiceRoleBinding"]],
  [GATEWAY_GROUP, ["GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute", "ListenerSet", "ReferenceGrant"]],
  ["networking.k8s.io", ["Ingress", "NetworkPolicy"]],
  ["policy.networking.k8s.io", ["AdminNetworkPolicy", "BaselineAdminNetworkPolicy", "ClusterNetworkPolicy"]],
  ["cilium.io", ["CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy"]],
  ["projectcalico.org", ["NetworkPolicy", "GlobalNetworkPolicy"]],
  ["serving.knative.dev", ["DomainMapping"]],
  ["install.istio.io", ["IstioOperator"]],
  ["sailoperator.io", ["Istio"]],
  ["maistra.io", ["ServiceMeshControlPlane", "ServiceMeshMemberRoll", "ServiceMeshMember"]],
]);
const NOT_IN_FILES = "is not known, so neither is what it protects or exposes";

const meshConfig = z.object({ data: z.object({ mesh: z.string() }) });
const responding = z.object({ response: z.object({ success: z.unknown() }) });
const ofClass = z.object({ gatewayClassName: z.string() });
const target = z.object({ kind: z.string(), name: z.string() });
const targeting = z.object({ targetRef: target.nullish(), targetRefs: z.array(target).nullish() });

export function unmodelledChanges(changes: readonly ObjectChange[], before: Model, after: Model): AccessChange[] {
  if (changes.length === 0) return [];
  const judge = relabellingJudge(
    after,
    after.objects.filter((object) => isUnmodelled(after, object)),
  );
  const doubts = withoutHarmless(changes).flatMap((change) => {
    const earlier =
      change.action === "changed" ? change.before : change.action === "deleted" ? change.object : undefined;
    const later = change.action === "deleted" ? undefined : change.object;
    const doubt =
      (earlier && doubtOf(before, earlier)) ??
      (later && doubtOf(after, later)) ??
      (earlier && later && editDoubt(after, judge, earlier, later)) ??
      (later && openingDoubt(earlier, later)) ??
      mirrorDoubt(earlier, later);
    return doubt ? { name: describeObject(change.object), doubt } : [];
  });

  const successions = successionsOf(before, after);
  const relabelled = successions.flatMap((each) => {
    const doubt = judge.ofWorkload(each);
    return doubt && each.later.object ? { name: describeObject(each.later.object), doubt } : [];
  });
  const predecessors = new Map(successions.map(({ earlier, later }) => [later, earlier]));
  const moves = [
    ...newcomers(before, after, predecessors),
    ...serviceMoves(before, after, predecessors),
    ...secondDoors(before, after),
  ];
  return [...groupBy([...doubts, ...relabelled, ...moves], ({ doubt }) => doubt)].map(([doubt, alike]) => {
    const affects = alike.map(({ name }) => name);
    return { direction: "unjudged", summary: `${list(affects)}: ${doubt}`, affects };
  });
}

function isUnmodelled(model: Model, object: KubeObject): boolean {
  if (!isKind(object, EnvoyFilter))
    return UNMODELLED_KINDS.get(parseGroup(object.apiVersion))?.includes(object.kind) ?? false;
  return !model.isGenerated(object);
}

const isWorkload = (object: KubeObject) => WORKLOAD_KINDS.some((kind) => isKind(object, kind));

function editDoubt(after: Model, judge: RelabellingJudge, earlier: KubeObject, later: KubeObject): string | undefined {
  if (isKind(later, Namespace)) return judge.ofNamespace(earlier, later);
  if (isKind(later, AuthConfig)) {
    const [was, is] = [earlier, later].map(({ spec }) => responding.safeParse(spec).data?.response.success);
    return equalJson(was, is) ? undefined : "it tells backends something else about the callers that it lets through";
  }
  if (!isKind(later, Gateway)) return isWorkload(later) ? undefined : judge.ofOtherKind(earlier, later);
  const hasRoutes = after.topology.gateways.get(qualifiedName(later.metadata))?.attachments.length;
  if (after.offline && !hasRoutes && listensMore(earlier, later))
    return "its listeners changed, and none of its routes is in the files";
  const [was, is] = [earlier, later].map(({ spec }) => ofClass.safeParse(spec).data?.gatewayClassName);
  return is && is !== was && !after.find(GatewayClass, undefined, is)
    ? `its new GatewayClass ${is} is not known, so it may not enforce Istio's policies`
    : undefined;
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
  const { metadata } = object;
  const { topology } = model;
  if (isUnmodelled(model, object)) return "this kind bears on access, and is not modelled in full";
  // Each revision of istiod has its own, with the revision in its name.
  const isMeshConfig = metadata.name === "istio" || meshConfig.safeParse(object).success;
  if (isKind(object, ConfigMap) && metadata.namespace === model.settings.rootNamespace && isMeshConfig)
    return "it holds the mesh's authorizers, trust domain and path normalization";
  if (isKind(object, Secret) && metadata.labels?.["authorino.kuadrant.io/managed-by"])
    return "Authorino takes credentials from it";
  if (isWorkload(object) && typeof readWorkload(object) === "string") return "its pods cannot be read";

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
    const spec = readRoute(model.find(Route, metadata.namespace, metadata.name) ?? object);
    const route = spec.ok ? { object, spec: spec.value } : undefined;
    if (!route?.spec.hosts.length) return route ? "it has no host until a router gives it one" : "it cannot be read";
    return backendsOfRoute(model, route).some(({ workloads }) => workloads.length === 0)
      ? `its Service ${NOT_IN_FILES}`
      : undefined;
  }
  const { targetRef, targetRefs } =
    (isKind(object, AuthorizationPolicy) && targeting.safeParse(object.spec).data) || {};
  const declared = model.inputKinds.find(({ kind }) => isKind(object, kind))?.targets?.(object) ?? [];
  return [targetRef ?? [], targetRefs ?? [], declared.filter(({ kind }) => kind !== "ServiceAccount")]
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
