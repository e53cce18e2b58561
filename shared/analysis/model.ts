/** Who reaches what in one settled configuration. Each index is built when it is first asked for. */
import type { MeshFunction } from "../app/function.ts";
import { Namespace } from "../cluster/core-kinds.ts";
import { type Kind, typeMeta } from "../cluster/kind.ts";
import { byAge, type KubeObject, objectKey, parseGroup } from "../cluster/object.ts";
import { type Authorizer, createAuthorizer, type Enforcer } from "../mesh/istio/index.ts";
import { Gateway, GatewayClass, HTTPRoute } from "../mesh/routing/kinds.ts";
import type { GatewayNode, Topology } from "../mesh/routing/nodes.ts";
import { Route, type RouteSpec, readRoute } from "../mesh/routing/openshift-route.ts";
import { topologyOf } from "../mesh/routing/topology.ts";
import { meshSettings } from "../mesh/settings.ts";
import type { OriginOf } from "../offline/diagnostic.ts";
import type { InputKind } from "../reconcile/reconciler.ts";
import { cached, groupBy, once } from "../runtime/collections.ts";
import { coreSettings, type Env } from "../runtime/settings.ts";
import { type AuthConfigs, indexAuthConfigs } from "./auth-configs.ts";
import { type PeerModes, peerModesOf, tokenPlacesOf } from "./authentication.ts";
import { type GatewayProxy, proxiesOf } from "./gateway-proxies.ts";
import { WORKLOAD_KINDS } from "./kinds.ts";
import { indexSources, listInputKinds } from "./sources.ts";
import { type Workload, Workloads } from "./workloads.ts";

export interface ModelOptions {
  /** The objects come from files, so what is not among them may still exist. */
  offline: boolean;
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

export interface Model {
  objects: readonly KubeObject[];
  offline: boolean;
  settings: ReturnType<typeof meshSettings> & { rootNamespace: string };
  originOf: OriginOf;
  ofKind(kind: Kind): readonly KubeObject[];
  find(kind: Kind, namespace: string | undefined, name: string): KubeObject | undefined;
  inputKinds: readonly InputKind[];
  isGenerated(object: KubeObject): boolean;
  /** The input that a generated object was made for. */
  sourceOf(generated: KubeObject): KubeObject | undefined;
  enforcer(workload: Workload): Enforcer;
  gatewayProxies(gateway: GatewayNode): GatewayProxy[];
  peerModes(workload: Workload): PeerModes;
  readonly tokenPlaces: ReturnType<typeof tokenPlacesOf>;
  readonly workloads: Workloads;
  readonly authorizer: Authorizer;
  readonly authConfigs: AuthConfigs;
  readonly topology: Topology;
  /** Oldest first. */
  readonly routes: readonly OpenShiftRoute[];
}

export function modelOf(objects: readonly KubeObject[], options: ModelOptions): Model {
  const { offline, functions, stored = objects, originOf = () => undefined, env = process.env } = options;
  const core = coreSettings(env);
  const settings = { ...meshSettings(env), rootNamespace: core.istioRootNamespace };
  const mesh = { rootNamespace: settings.rootNamespace };
  const byKind = groupBy(objects, ({ apiVersion, kind }) => `${parseGroup(apiVersion)}/${kind}`);
  const ofKind = ({ group, kind }: Kind) => byKind.get(`${group}/${kind}`) ?? [];

  const byKey = once(() => new Map(objects.map((object) => [objectKey(object), object])));
  const workloads = once(() => new Workloads(WORKLOAD_KINDS.flatMap(ofKind), ofKind(Namespace)));
  const authorizer = once(() => createAuthorizer(objects, mesh));
  const authConfigs = once(() => indexAuthConfigs(objects));
  const topology = once(() => {
    const [classes, gateways, routes] = [ofKind(GatewayClass), ofKind(Gateway), ofKind(HTTPRoute)];
    return topologyOf({ classes, gateways, routes, namespaces: ofKind(Namespace) }, { offline });
  });
  const routes = once(() =>
    ofKind(Route)
      .toSorted(byAge)
      .flatMap((object) => {
        const spec = readRoute(object);
        return spec.ok ? { object, spec: spec.value } : [];
      }),
  );
  const sources = once(() => indexSources(functions, ofKind, stored));
  const peerModes = once(() => peerModesOf(model));
  const tokenPlaces = once(() => tokenPlacesOf(model));
  const enforcers = new Map<Workload, Enforcer>();
  const proxies = new Map<GatewayNode, GatewayProxy[]>();

  const model: Model = {
    objects,
    offline,
    settings,
    originOf,
    ofKind,
    find: (kind, namespace, name) => byKey().get(objectKey({ ...typeMeta(kind), metadata: { namespace, name } })),
    inputKinds: listInputKinds(functions),
    isGenerated: (object) => sources().isGenerated(object),
    sourceOf: (generated) => sources().inputOf(generated),
    enforcer: (workload) => cached(enforcers, workload, () => authorizer().at(workload)),
    gatewayProxies: (gateway) => cached(proxies, gateway, () => proxiesOf(model, gateway)),
    peerModes: (workload) => peerModes()(workload),
    get tokenPlaces() {
      return tokenPlaces();
    },
    get workloads() {
      return workloads();
    },
    get authorizer() {
      return authorizer();
    },
    get authConfigs() {
      return authConfigs();
    },
    get topology() {
      return topology();
    },
    get routes() {
      return routes();
    },
  };
  return model;
}
