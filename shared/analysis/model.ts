/** One settled configuration, indexed for the analysis. Each index is built when it is first asked for. */
import type { MeshFunction } from "../app/function.ts";
import { Namespace, Service } from "../cluster/core-kinds.ts";
import { isKind, type Kind, typeMeta } from "../cluster/kind.ts";
import { byAge, type KubeObject, objectKey, qualifiedName } from "../cluster/object.ts";
import { AuthorizationPolicy } from "../desired/authorization-policy.ts";
import type { Mesh } from "../mesh/istio/mesh.ts";
import { chooseMeshConfig } from "../mesh/istio/mesh-config.ts";
import { type PolicyIndex, readPolicies } from "../mesh/istio/policy-index.ts";
import { type Labels, WAYPOINT_CLASS } from "../mesh/istio/workload.ts";
import type { Predicate } from "../mesh/predicate/predicate.ts";
import { Gateway, GatewayClass, ListenerSet, XListenerSet } from "../mesh/routing/kinds.ts";
import type { RouteNode, Topology } from "../mesh/routing/nodes.ts";
import { Route, type RouteSpec, readRoute } from "../mesh/routing/openshift-route.ts";
import { buildTopology } from "../mesh/routing/topology.ts";
import { meshSettings } from "../mesh/settings.ts";
import type { OriginOf } from "../offline/diagnostic.ts";
import { isJsonObject } from "../patch/json.ts";
import type { InputKind } from "../reconcile/reconciler.ts";
import { cached, groupBy, once } from "../runtime/collections.ts";
import { coreSettings, type Env } from "../runtime/settings.ts";
import type { Hop } from "./hops/hop.ts";
import { GATEWAY_ROUTE_KINDS, isWorkload, WORKLOAD_KINDS } from "./kinds.ts";
import { indexSources, listInputKinds } from "./sources.ts";
import { type Workload, Workloads } from "./workloads.ts";

export interface ModelOptions {
  /** The objects come from files, so what is not among them may still exist. */
  offline: boolean;
  /** The functions whose inputs and outputs are among the objects. */
  functions: readonly MeshFunction[];
  /** The objects with their uids and owners, if `objects` lacks those. */
  stored?: readonly KubeObject[];
  originOf?: OriginOf;
  env?: Env;
}

export interface OpenShiftRoute {
  object: KubeObject;
  spec: RouteSpec;
}

/**
 * How a connection reaches a pod. A `tunnel` is ambient mode's mutual TLS, on a port of its own. A DestinationRule can
 * force mutual TLS on a pod that does not take it, or make the caller start its `own TLS`, which no sidecar ends.
 */
export type Transport = "mutual TLS" | "forced mutual TLS" | "tunnel" | "plaintext" | "own TLS";

/** A pod that a request has reached. */
export interface Pod {
  workload: Workload;
  /** This is absent at a gateway, whose clients are not the mesh's proxies. */
  transport?: Transport;
  /** This is set if the pod is a waypoint, and the request is for this Service. */
  service?: { namespace?: string; name: string };
  /** This is set if the pod is a gateway's proxy, and the request has come from outside and been routed. */
  gateway?: { hosts: Predicate; lookupKey?: string; envoyRoute?: { virtualHost: string; name: string } };
}

/** One kind of enforcement at a pod, such as mutual TLS or Istio's authorization. */
export interface Layer {
  hopsAt(model: Model, pod: Pod): readonly Hop[];
  /** The pods that the layer's objects select. `diff` also compares pods with these labels that are not in the files. */
  selectors?(model: Model): { object: KubeObject; labels: Labels; namespace?: string }[];
}

export interface Model {
  readonly objects: readonly KubeObject[];
  readonly offline: boolean;
  readonly settings: ReturnType<typeof meshSettings>;
  readonly mesh: Mesh;
  /** The object that `mesh` is read from. Without one, those are Istio's defaults. */
  readonly meshConfig?: KubeObject;
  /** What every verdict rests on, as clauses. */
  readonly assumptions: readonly string[];
  readonly inputKinds: readonly InputKind[];
  /** A request meets these at every pod, before the built-in layers. */
  readonly extraLayers: readonly Layer[];
  readonly originOf: OriginOf;
  ofKind(kind: Kind): readonly KubeObject[];
  find(kind: Kind, namespace: string | undefined, name: string): KubeObject | undefined;
  isGenerated(object: KubeObject): boolean;
  /** The input that a generated object was made for. */
  findSource(generated: KubeObject): KubeObject | undefined;
  readonly workloads: Workloads;
  readonly policies: PolicyIndex;
  readonly topology: Topology;
  /** OpenShift's Routes, the oldest first. */
  readonly routes: readonly OpenShiftRoute[];
}

/** Returns a function that computes its value once for each model, and keeps it as long as the model lives. */
export function perModel<Value>(compute: (model: Model) => Value): (model: Model) => Value {
  const values = new WeakMap<Model, Value>();
  return (model) => cached(values, model, () => compute(model));
}

export function listGatewayRoutes({ topology }: Model): RouteNode[] {
  return [...topology.routes.values(), ...topology.grpcRoutes.values()];
}

const indexRoutes = perModel(
  ({ routes }) => new Map(routes.map((each) => [qualifiedName(each.object.metadata), each])),
);

/** Returns the model's own Route if that can be read, since its status holds the hosts that routers have given it. */
export function findOpenShiftRoute(model: Model, object: KubeObject): OpenShiftRoute | undefined {
  return isKind(object, Route) ? indexRoutes(model).get(qualifiedName(object.metadata)) : undefined;
}

export function buildModel(objects: readonly KubeObject[], options: ModelOptions): Model {
  const { offline, functions, stored = objects, originOf = () => undefined, env = process.env } = options;
  const { mesh, source: meshConfig, assumption } = chooseMeshConfig(objects, coreSettings(env).istioRootNamespace);
  const byName = groupBy(objects, ({ kind }) => kind);
  const byKind = new WeakMap<Kind, KubeObject[]>();
  const ofKind = (kind: Kind) =>
    cached(byKind, kind, () => (byName.get(kind.kind) ?? []).filter((object) => isKind(object, kind)));

  const byKey = once(() => new Map(objects.map((object) => [objectKey(object), object])));
  const sources = once(() => indexSources(functions, ofKind, stored));
  const workloads = once(() => {
    const waypoints = ofKind(Gateway).filter(
      ({ spec }) => isJsonObject(spec) && spec.gatewayClassName === WAYPOINT_CLASS,
    );
    const withWaypoints = new Set(waypoints.map(({ metadata }) => metadata.namespace));
    return new Workloads(WORKLOAD_KINDS.flatMap(ofKind).filter(isWorkload), ofKind(Namespace), withWaypoints);
  });
  const policies = once(() => readPolicies(ofKind(AuthorizationPolicy), mesh));
  const topology = once(() => {
    const routing = {
      classes: ofKind(GatewayClass),
      gateways: ofKind(Gateway),
      listenerSets: [ListenerSet, XListenerSet].flatMap(ofKind),
      routes: GATEWAY_ROUTE_KINDS.flatMap(ofKind),
      services: ofKind(Service),
      namespaces: ofKind(Namespace),
    };
    return buildTopology(routing, { offline });
  });
  const routes = once(() =>
    ofKind(Route)
      .toSorted(byAge)
      .flatMap((object) => {
        const spec = readRoute(object);
        return spec.ok ? { object, spec: spec.value } : [];
      }),
  );

  return {
    objects,
    offline,
    settings: meshSettings(env),
    mesh,
    meshConfig,
    assumptions: assumption ? [assumption] : [],
    inputKinds: listInputKinds(functions),
    extraLayers: [],
    originOf,
    ofKind,
    find: (kind, namespace, name) => byKey().get(objectKey({ ...typeMeta(kind), metadata: { namespace, name } })),
    isGenerated: (object) => sources().isGenerated(object),
    findSource: (generated) => sources().findInput(generated),
    get workloads() {
      return workloads();
    },
    get policies() {
      return policies();
    },
    get topology() {
      return topology();
    },
    get routes() {
      return routes();
    },
  };
}
