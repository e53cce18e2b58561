/**
 * Some changes bear on access in ways that no request of the search can show: a new EnvoyFilter, say, or a Service
 * that becomes a LoadBalancer. Each kind is one check in these tables. A check's name goes into its lines' fingerprints,
 * which users store, so it must not change.
 */

import * as z from "zod";
import { ConfigMap, Namespace, Secret, Service } from "../../cluster/core-kinds.ts";
import { isKind, type Kind } from "../../cluster/kind.ts";
import { describeObject, type KubeObject, objectKey, parseGroup, qualifiedName } from "../../cluster/object.ts";
import { AuthorizationPolicy } from "../../desired/authorization-policy.ts";
import { EnvoyFilter } from "../../desired/envoy-filter.ts";
import { AuthConfig } from "../../mesh/authorino/auth-config.ts";
import { VirtualService } from "../../mesh/istio/kinds.ts";
import { WAYPOINT_CLASS } from "../../mesh/istio/workload.ts";
import { speaksHttp } from "../../mesh/routing/attachment.ts";
import { GATEWAY_GROUP, Gateway, GatewayClass } from "../../mesh/routing/kinds.ts";
import type { RouteNode } from "../../mesh/routing/nodes.ts";
import { Route } from "../../mesh/routing/openshift-route.ts";
import type { ObjectChange } from "../../offline/changes.ts";
import { equalJson } from "../../patch/json.ts";
import type { LocalReference } from "../../reconcile/reconciler.ts";
import { groupBy } from "../../runtime/collections.ts";
import { backendsOfRoute } from "../backends.ts";
import { type AccessChange, type Doubt, findUnjudgedCode } from "../diff/change.ts";
import { identifyEdit } from "../diff/objects.ts";
import { list } from "../diff/wording.ts";
import { takeFingerprint } from "../fingerprint.ts";
import { isGatewayRoute, isWorkload } from "../kinds.ts";
import { findOpenShiftRoute, type Model } from "../model.ts";
import { listMirrors } from "../route-backends.ts";
import { findPodWaypoint, findServiceWaypoint } from "../waypoints.ts";
import { type Predecessors, pairWorkloads, type WorkloadPair } from "../workload-history.ts";
import { readWorkload } from "../workloads.ts";
import { withoutHarmless } from "./harmless.ts";
import { explainNewExposure, listensMore } from "./network-exposure.ts";
import { findNewCallers } from "./new-callers.ts";
import { findNewIngress } from "./new-ingress.ts";
import { findOtherResponses, OTHER_RESPONSE, readSuccessResponse } from "./other-responses.ts";
import {
  explainMissingPartner,
  explainNewIstioIngress,
  explainOtherKeys,
  explainOtherRevision,
  explainOtherTrust,
  explainUnfollowedGrant,
  gainsRawRoute,
  isUnreadableMeshObject,
} from "./partly-modelled.ts";
import { createRelabellingChecks, type RelabellingChecks } from "./relabelling.ts";
import { findMovedServices } from "./service-targets.ts";
import { explainUnrenderedSource } from "./unrendered-sources.ts";

interface Comparison {
  before: Model;
  after: Model;
  workloadPairs: readonly WorkloadPair[];
  predecessors: Predecessors;
  relabelling: RelabellingChecks;
}

/** A created object has no earlier version, and a deleted one has no later version. */
interface Versions {
  earlier?: KubeObject;
  later?: KubeObject;
}

/** Returns why the change to one object cannot be judged, if it cannot. */
type ObjectCheck = (versions: Versions, comparison: Comparison) => string | undefined | false;

/** Each changed object is reported by the first of these that finds something. */
const OBJECT_CHECKS: Readonly<Partial<Record<Doubt, ObjectCheck>>> = {
  "unmodelled-kind": onEitherSide(
    (object, model) => isUnmodelled(model, object) && "this kind bears on access, and is not modelled in full",
  ),
  "mesh-config": onEitherSide(
    (object, model) =>
      isMeshConfig(model, object) && "it holds the mesh's authorizers, trust domain and path normalization",
  ),
  "credentials-secret": onEitherSide((object) => isAuthorinoSecret(object) && "Authorino takes credentials from it"),
  "own-auth-config": onEitherSide(
    (object, model) =>
      isKind(object, AuthConfig) && !model.isGenerated(object) && "no AuthPolicy made it, so any proxy may be using it",
  ),
  "unreadable-object": onEitherSide(explainUnreadable),
  "missing-gateway": onEitherSide(
    (object, model) =>
      explainMissingGateway(model, findGatewayRoute(model, object)) || explainMissingPartner(object, model),
  ),
  "listener-not-http": ({ earlier, later }, { before, after }) =>
    (gainsRawRoute(earlier, later) || hasOtherListeners(before, earlier) || hasOtherListeners(after, later)) &&
    "listeners other than HTTP are not modelled",
  "reference-grant": ({ later }, { after }) => later && explainUnfollowedGrant(later, after),
  "token-keys": ({ later }, { before }) => later && explainOtherKeys(later, before),
  "client-check": ({ earlier, later }, { after }) => earlier && later && explainOtherTrust(earlier, later, after),
  "istio-revision": ({ earlier, later }) => earlier && later && explainOtherRevision(earlier, later),
  "route-without-host": onEitherSide(
    (object, model) =>
      findOpenShiftRoute(model, object)?.spec.hosts.length === 0 && "it has no host until a router gives it one",
  ),
  "missing-service": onEitherSide((object, model) => lacksService(model, object) && `its Service ${NOT_KNOWN}`),
  "missing-target": onEitherSide((object, model) =>
    listTargets(model, object)
      .map((target) => explainMissingTarget(model, object, target))
      .find(Boolean),
  ),
  "namespace-labels": onEdit(Namespace, (earlier, later, { relabelling }) => relabelling.onNamespace(earlier, later)),
  "response-to-backend": onEdit(AuthConfig, explainOtherResponse),
  "gateway-without-routes": onEdit(Gateway, explainListenersWithoutRoutes),
  "unknown-gateway-class": onEdit(Gateway, explainUnknownClass),
  "unmodelled-workload": ({ earlier, later }, { before, relabelling }) => {
    if (!later || isWorkload(later)) return false;
    // It may take the place of a Deployment of its name.
    const former = earlier ?? before.workloads.named(later.metadata.namespace ?? "", later.metadata.name)[0]?.object;
    return former && relabelling.onOtherKind(former, later);
  },
  "network-exposure": ({ earlier, later }, { before }) =>
    later && (explainNewExposure(earlier, later) || explainNewIstioIngress(earlier, later, before)),
  "request-mirror": explainNewMirror,
  "unrendered-source": ({ earlier, later }) => explainUnrenderedSource(earlier, later),
};

/** These look at both configurations as a whole, since the object at fault may itself be unchanged, or be renamed. */
const CONFIGURATION_CHECKS: Readonly<
  Partial<Record<Doubt, (comparison: Comparison) => { name: string; reason: string }[]>>
> = {
  "workload-identity": ({ workloadPairs, relabelling }) =>
    workloadPairs.flatMap((pair) => {
      const reason = relabelling.onWorkload(pair);
      return reason && pair.later.object ? { name: describeObject(pair.later.object), reason } : [];
    }),
  "new-caller": ({ before, after, predecessors }) => findNewCallers(before, after, predecessors),
  "service-target": ({ before, after, predecessors }) => findMovedServices(before, after, predecessors),
  "response-to-backend": ({ before, after }) => findOtherResponses(before, after),
  "new-ingress": ({ before, after }) => findNewIngress(before, after),
};

const listChecks = <Check>(table: Partial<Record<Doubt, Check>>) => Object.entries(table) as [Doubt, Check][];
const OBJECT_CHECKS_IN_ORDER = listChecks(OBJECT_CHECKS);

export function listUnmodelledChanges(
  changes: readonly ObjectChange[],
  before: Model,
  after: Model,
): { doubt: Doubt; line: AccessChange }[] {
  if (changes.length === 0) return [];
  const workloadPairs = pairWorkloads(before, after);
  const comparison: Comparison = {
    before,
    after,
    workloadPairs,
    predecessors: new Map(workloadPairs.map(({ earlier, later }) => [later, earlier])),
    relabelling: createRelabellingChecks(
      before,
      after,
      after.objects.filter((object) => isUnmodelled(after, object)),
    ),
  };
  const found = [
    ...withoutHarmless(changes).flatMap((change) => checkObject(change, comparison) ?? []),
    ...listChecks(CONFIGURATION_CHECKS).flatMap(([doubt, check]) =>
      check(comparison).map((each) => ({ ...each, doubt })),
    ),
  ];
  const editByName = new Map(changes.map((change) => [describeObject(change.object), identifyEdit(change)]));
  return [...groupBy(found, ({ reason }) => reason)].map(([reason, alike]) => {
    const affects = alike.map(({ name }) => name);
    const doubt = alike[0]?.doubt ?? "unmodelled-kind";
    const edits = affects.map((name) => [name, editByName.get(name)]);
    const summary = `${list(affects)}: ${reason}`;
    const [code, fingerprint] = [findUnjudgedCode(doubt), takeFingerprint(doubt, edits)];
    return { doubt, line: { direction: "unjudged", code, fingerprint, summary, affects } };
  });
}

function checkObject(change: ObjectChange, comparison: Comparison) {
  const { action, object } = change;
  const versions =
    action === "changed"
      ? { earlier: change.before, later: object }
      : action === "deleted"
        ? { earlier: object }
        : { later: object };
  for (const [doubt, check] of OBJECT_CHECKS_IN_ORDER) {
    const reason = check(versions, comparison);
    if (reason) return { doubt, name: describeObject(object), reason };
  }
  return undefined;
}

function onEitherSide(check: (object: KubeObject, model: Model) => ReturnType<ObjectCheck>): ObjectCheck {
  return ({ earlier, later }, { before, after }) =>
    (earlier && check(earlier, before)) || (later && check(later, after));
}

function onEdit(
  kind: Kind,
  check: (earlier: KubeObject, later: KubeObject, comparison: Comparison) => ReturnType<ObjectCheck>,
): ObjectCheck {
  return ({ earlier, later }, comparison) =>
    earlier && later && isKind(later, kind) && check(earlier, later, comparison);
}

const UNMODELLED_KINDS = new Map([
  ["networking.istio.io", ["Sidecar", "ServiceEntry", "WorkloadEntry", "WorkloadGroup"]],
  ["extensions.istio.io", ["WasmPlugin"]],
  ["rbac.istio.io", ["ServiceRole", "ServiceRoleBinding"]],
  [GATEWAY_GROUP, ["TCPRoute", "TLSRoute", "UDPRoute"]],
  ["networking.k8s.io", ["Ingress"]],
  ["policy.networking.k8s.io", ["AdminNetworkPolicy", "BaselineAdminNetworkPolicy", "ClusterNetworkPolicy"]],
  ["cilium.io", ["CiliumNetworkPolicy", "CiliumClusterwideNetworkPolicy"]],
  ["projectcalico.org", ["NetworkPolicy", "GlobalNetworkPolicy"]],
  ["crd.projectcalico.org", ["NetworkPolicy", "GlobalNetworkPolicy"]],
  ["serving.knative.dev", ["DomainMapping"]],
  ["install.istio.io", ["IstioOperator"]],
  ["sailoperator.io", ["Istio"]],
  ["maistra.io", ["ServiceMeshControlPlane", "ServiceMeshMemberRoll", "ServiceMeshMember"]],
]);

function isUnmodelled(model: Model, object: KubeObject): boolean {
  if (isKind(object, EnvoyFilter)) return !model.isGenerated(object);
  return UNMODELLED_KINDS.get(parseGroup(object.apiVersion))?.includes(object.kind) ?? false;
}

const NOT_KNOWN = "is not known, so neither is what it protects or exposes";

const meshConfig = z.object({ data: z.object({ mesh: z.string() }) });

/** Each revision of istiod has a ConfigMap of its own, with the revision in its name. */
function isMeshConfig({ mesh }: Model, object: KubeObject): boolean {
  const { namespace, name } = object.metadata;
  return (
    isKind(object, ConfigMap) &&
    namespace === mesh.rootNamespace &&
    (name === "istio" || meshConfig.safeParse(object).success)
  );
}

function isAuthorinoSecret(object: KubeObject): boolean {
  return isKind(object, Secret) && Boolean(object.metadata.labels?.["authorino.kuadrant.io/managed-by"]);
}

function explainUnreadable(object: KubeObject, model: Model): string | false {
  if (isWorkload(object)) return typeof readWorkload(object) === "string" && "its pods cannot be read";
  const isUnreadable = isKind(object, Route)
    ? !findOpenShiftRoute(model, object)
    : model.topology.unreadable.has(objectKey(object)) || isUnreadableMeshObject(object);
  return isUnreadable && "it cannot be read";
}

function findGatewayRoute({ topology }: Model, object: KubeObject): RouteNode | undefined {
  const routes = object.kind === "GRPCRoute" ? topology.grpcRoutes : topology.routes;
  return isGatewayRoute(object) ? routes.get(qualifiedName(object.metadata)) : undefined;
}

/** In a cluster, what is missing does not exist. Files may be only a part of one. */
function explainMissingGateway({ topology, offline }: Model, route: RouteNode | undefined): string | false {
  return (
    offline && route?.parents.some((parent) => !topology.gateways.has(parent)) === true && `its Gateway ${NOT_KNOWN}`
  );
}

function hasOtherListeners({ topology }: Model, object: KubeObject | undefined): boolean {
  const gateway = object && isKind(object, Gateway) ? topology.gateways.get(qualifiedName(object.metadata)) : undefined;
  return (
    gateway !== undefined && !gateway.spec.listeners.every((each) => speaksHttp(each) || each.protocol === "HBONE")
  );
}

function lacksService(model: Model, object: KubeObject): boolean {
  const route = findOpenShiftRoute(model, object);
  return route !== undefined && backendsOfRoute(model, route).some(({ workloads }) => workloads.length === 0);
}

const reference = z.object({ kind: z.string(), name: z.string() });
const targeting = z.object({ targetRef: reference.nullish(), targetRefs: z.array(reference).nullish() });

/** An account needs no object in the files, so it is never a missing target. */
function listTargets(model: Model, object: KubeObject): LocalReference[] {
  if (isKind(object, AuthorizationPolicy)) {
    const { targetRef, targetRefs } = targeting.safeParse(object.spec).data ?? {};
    return [targetRef ?? [], targetRefs ?? []].flat();
  }
  const declared = model.inputKinds.find(({ kind }) => isKind(object, kind))?.targets?.(object) ?? [];
  return declared.filter(({ kind }) => kind !== "ServiceAccount");
}

function explainMissingTarget(model: Model, policy: KubeObject, { kind, name }: LocalReference): string | false {
  const { topology, offline } = model;
  const key = `${policy.metadata.namespace}/${name}`;
  if (kind === "HTTPRoute" || kind === "GRPCRoute") {
    const route = (kind === "HTTPRoute" ? topology.routes : topology.grpcRoutes).get(key);
    return route ? explainMissingGateway(model, route) : offline && `its target ${NOT_KNOWN}`;
  }
  if (kind === "GatewayClass") return false;
  if (kind === "Service")
    return offline && !model.find(Service, policy.metadata.namespace, name) && `its target ${NOT_KNOWN}`;
  if (kind !== "Gateway") return `a target of the kind ${kind} is not modelled`;
  const gateway = topology.gateways.get(key);
  if (!gateway) return offline && `its target ${NOT_KNOWN}`;
  if (gateway.spec.gatewayClassName === WAYPOINT_CLASS) {
    const isUsed =
      model.ofKind(Service).some((service) => findServiceWaypoint(model, service)?.key === key) ||
      model.workloads.all.some((pod) => findPodWaypoint(model, pod)?.key === key);
    return offline && !isUsed && "nothing in the files uses its waypoint, so what it protects is not known";
  }
  // Those who run a gateway often keep it apart from the routes of its users.
  return (
    offline &&
    gateway.attachments.length === 0 &&
    "no route of its Gateway is in the files, so what it protects is not known"
  );
}

function explainOtherResponse(earlier: KubeObject, later: KubeObject): string | false {
  return !equalJson(readSuccessResponse(earlier), readSuccessResponse(later)) && OTHER_RESPONSE;
}

function explainListenersWithoutRoutes(earlier: KubeObject, later: KubeObject, { after }: Comparison): string | false {
  const hasRoutes = after.topology.gateways.get(qualifiedName(later.metadata))?.attachments.length;
  return (
    after.offline &&
    !hasRoutes &&
    listensMore(earlier, later) &&
    "its listeners changed, and none of its routes is in the files"
  );
}

const ofClass = z.object({ gatewayClassName: z.string() });

function explainUnknownClass(earlier: KubeObject, later: KubeObject, { after }: Comparison): string | false {
  const [was, is] = [earlier, later].map(({ spec }) => ofClass.safeParse(spec).data?.gatewayClassName);
  const isUnknown = is !== undefined && is !== was && !after.find(GatewayClass, undefined, is);
  return isUnknown && `its new GatewayClass ${is} is not known, so it may not enforce Istio's policies`;
}

function explainNewMirror({ earlier, later }: Versions): string | false {
  const [was = [], is = []] = [earlier, later].map((route) =>
    route && (isGatewayRoute(route) || isKind(route, VirtualService)) ? listMirrors(route) : [],
  );
  return is.some((mirror) => !was.includes(mirror)) && "a mirror may now get copies of requests that it did not";
}
