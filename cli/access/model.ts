/** Who reaches what in one settled configuration. Each index is built when it is first asked for. */
import { authSettings } from "../../functions/auth-policy/settings.ts";
import { type RouteSpec, readRoute } from "../../functions/route/inputs/route.ts";
import { Route } from "../../functions/route/kinds.ts";
import { Namespace } from "../../shared/cluster/core-kinds.ts";
import { type Kind, typeMeta } from "../../shared/cluster/kind.ts";
import { byAge, groupOf, type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import { cached, groupBy, once } from "../../shared/collections.ts";
import { Gateway, GatewayClass, HTTPRoute } from "../../shared/gateway-api/kinds.ts";
import { type GatewayNode, type Topology, topologyOf } from "../../shared/gateway-api/topology.ts";
import { type Authorizer, createAuthorizer, type Enforcer } from "../../shared/istio/index.ts";
import type { OriginOf } from "../../shared/offline/diagnostic.ts";
import { coreSettings, type Env } from "../../shared/runtime/settings.ts";
import { type AuthConfigs, indexAuthConfigs } from "./auth-configs.ts";
import { type PeerModes, peerModesOf, tokenPlacesOf } from "./authentication.ts";
import { type GatewayProxy, proxiesOf } from "./gateway-proxies.ts";
import { WORKLOAD_KINDS } from "./kinds.ts";
import { sourceFinder } from "./sources.ts";
import { type Workload, Workloads } from "./workloads.ts";

export interface ModelOptions {
  /** The objects come from files, so what is not among them may still exist. */
  offline: boolean;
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
  settings: ReturnType<typeof authSettings> & { rootNamespace: string };
  originOf: OriginOf;
  ofKind(kind: Kind): readonly KubeObject[];
  find(kind: Kind, namespace: string | undefined, name: string): KubeObject | undefined;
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
  const { offline, originOf = () => undefined, env = process.env } = options;
  const core = coreSettings(env);
  const settings = { ...authSettings(env, core), rootNamespace: core.istioRootNamespace };
  const mesh = { rootNamespace: settings.rootNamespace };
  const byKind = groupBy(objects, ({ apiVersion, kind }) => `${groupOf(apiVersion)}/${kind}`);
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
  const sources = once(() => sourceFinder(model));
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
    sourceOf: (generated) => sources()(generated),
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
