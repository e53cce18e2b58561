/** Istio's own Gateways, grouped by the pods that serve them, with the virtual hosts that their VirtualServices make. */
import { type KubeObject, qualifiedName } from "../cluster/object.ts";
import { findScheme, listServerHosts, readIstioGateway, type Server } from "../mesh/istio/gateway.ts";
import { oldestFirst } from "../mesh/istio/hosts.ts";
import { IstioGateway, VirtualService } from "../mesh/istio/kinds.ts";
import {
  isCatchAll,
  listVirtualRoutes,
  readVirtualServices,
  type VirtualRoute,
  type VirtualServiceNode,
} from "../mesh/istio/virtual-service.ts";
import { hasLabels, type Labels } from "../mesh/istio/workload.ts";
import { ANY_HOST, intersectHosts } from "../mesh/routing/hostnames.ts";
import type { Socket } from "../mesh/routing/route-table.ts";
import { canonicalJson } from "../patch/canonical-json.ts";
import { append, cached, groupBy, unique } from "../runtime/collections.ts";
import { listServicePorts } from "./backends.ts";
import { type Model, perModel } from "./model.ts";
import { formatAccount, syntheticWorkload, type Workload } from "./workloads.ts";

export const listVirtualServices = perModel((model) => readVirtualServices(model.ofKind(VirtualService)));

export interface BoundServer {
  gateway: KubeObject;
  server: Server;
}

export interface IstioVirtualHost {
  hostname: string;
  /** The server answers every request for the host with a redirect to HTTPS. */
  redirect?: BoundServer;
  /** In the order in which Envoy tries them. */
  routes: (VirtualRoute & BoundServer)[];
  virtualServices: VirtualServiceNode[];
}

/** The servers that share one table of routes: all the plain ones on a port, or one that terminates TLS. */
export interface IstioListener extends Socket {
  pod: Workload;
  podPort: number;
  servers: readonly BoundServer[];
  /** The TLS server names by which a client picks it. */
  serverNames: readonly string[];
  virtualHosts: readonly IstioVirtualHost[];
}

/** A Gateway selects pods in every namespace. */
export const listIstioListeners = perModel((model): IstioListener[] => {
  const standIns = new Map<string, Workload>();
  const serversByPod = new Map<Workload, BoundServer[]>();
  for (const gateway of model.ofKind(IstioGateway).toSorted(oldestFirst)) {
    const spec = readIstioGateway(gateway);
    if (!spec.ok) continue;
    const selector = spec.value.selector ?? {};
    const known = model.workloads.all.filter((each) => each.mesh.mode === "gateway" && hasLabels(each, selector));
    const needsStandIn = known.length === 0 && model.offline;
    const pods = needsStandIn
      ? [cached(standIns, canonicalJson(selector), () => assumePod(model, gateway, selector))]
      : known;
    for (const pod of pods) for (const server of spec.value.servers) append(serversByPod, pod, { gateway, server });
  }
  // A cluster has a Deployment and each of its Pods, which serve alike.
  const identify = ([pod, servers]: [Workload, BoundServer[]]) =>
    canonicalJson([
      formatAccount(pod),
      pod.labels.istio,
      servers.map(({ gateway }) => qualifiedName(gateway.metadata)),
      model.policies.at(pod).map(({ object }) => object.metadata.name),
      pod.object?.kind === "Pod" || pod.labels,
    ]);
  const alike = groupBy(serversByPod, identify);
  return [...alike.values()].flatMap(([first]) => (first ? buildListeners(model, ...first) : []));
});

/** The default installation has one such gateway, beside istiod. Its account depends on how it was installed. */
function assumePod(model: Model, gateway: KubeObject, selector: Labels): Workload {
  const isDefault = /^(?:in|e)gressgateway$/.test(selector.istio ?? "");
  const namespace = isDefault ? model.mesh.rootNamespace : (gateway.metadata.namespace ?? "");
  const labels = { ...(isDefault && { app: `istio-${selector.istio}` }), ...selector };
  return { ...syntheticWorkload(namespace, undefined, labels), mesh: { mode: "gateway", assumed: true } };
}

/** The ports of the default gateway's Service. */
const DEFAULT_PORTS = [
  { port: 80, podPort: 8080 },
  { port: 443, podPort: 8443 },
];

/** A server's number is a port of the pods' Service if that has one so numbered, and otherwise the pods' own. */
function buildListeners(model: Model, pod: Workload, servers: readonly BoundServer[]): IstioListener[] {
  const isDefault = !pod.object && pod.labels.app?.startsWith("istio-");
  const exposed = pod.object ? listServicePorts(model, pod) : isDefault ? DEFAULT_PORTS : [];
  const findPodPort = ({ server }: BoundServer) =>
    exposed.find(({ port }) => port === server.port.number)?.podPort ?? server.port.number;

  return [...groupBy(servers, findPodPort)].flatMap(([podPort, onPort]) => {
    // Of two servers whose protocols cannot share a port, Istio keeps the older.
    const scheme = onPort[0] && (findScheme(onPort[0].server) ?? (onPort[0].server.tls ? "https" : undefined));
    if (!scheme) return [];
    const fitting = onPort.filter(({ server }) => findScheme(server) === scheme);
    const tables = scheme === "http" ? [fitting] : dropRepeatedHosts(fitting).map((each) => [each]);
    const servicePorts = exposed.filter((each) => each.podPort === podPort).map(({ port }) => port);
    // A Service that is not in the files may have the servers' own numbers too.
    const isSettled = pod.object && servicePorts.length > 0;
    const ports = unique([...servicePorts, ...(isSettled ? [] : onPort.map(({ server }) => server.port.number))]);
    return tables.flatMap((table) => {
      const serverNames =
        scheme === "http" ? [ANY_HOST] : table.flatMap(({ server, gateway }) => listServerHosts(server, gateway));
      const virtualHosts = buildVirtualHosts(model, pod, table, scheme);
      return ports.map((port) => ({ scheme, port, pod, podPort, servers: table, serverNames, virtualHosts }));
    });
  });
}

/** Istio drops a TLS server that has a host of an older one on its port. */
function dropRepeatedHosts(servers: readonly BoundServer[]): BoundServer[] {
  const taken = new Set<string>();
  return servers.filter(({ server, gateway }) => {
    const hosts = listServerHosts(server, gateway);
    if (hosts.some((host) => taken.has(host))) return false;
    for (const host of hosts) taken.add(host);
    return true;
  });
}

const indexByGateway = perModel((model) => {
  const index = new Map<string, VirtualServiceNode[]>();
  for (const each of listVirtualServices(model)) for (const name of unique(each.gateways)) append(index, name, each);
  return index;
});

/** Follows `buildGatewayHTTPRouteConfig` in https://github.com/istio/istio/blob/1.29.6/pilot/pkg/networking/core/gateway.go */
function buildVirtualHosts(
  model: Model,
  pod: Workload,
  servers: readonly BoundServer[],
  scheme: Socket["scheme"],
): IstioVirtualHost[] {
  const hosts = new Map<string, IstioVirtualHost>();
  const findHost = (hostname: string) => cached(hosts, hostname, () => ({ hostname, routes: [], virtualServices: [] }));
  const isSelected = (labels: Labels, namespace = pod.namespace) =>
    namespace === pod.namespace && hasLabels(pod, labels);

  for (const bound of servers) {
    const { gateway, server } = bound;
    const key = qualifiedName(gateway.metadata);
    const redirects = scheme === "http" && server.tls?.httpsRedirect;
    for (const virtualService of sortByVisibility(indexByGateway(model).get(key) ?? [], pod.namespace)) {
      const routes = listVirtualRoutes(virtualService, { gateway: key, port: server.port.number, scheme, isSelected });
      if (routes.length + virtualService.missingDelegates.length === 0) continue;
      const admitted = listServerHosts(server, gateway, virtualService.object.metadata.namespace);
      for (const host of intersectHosts(virtualService.hosts, admitted).map(findHost)) {
        host.routes.push(...routes.map((route) => ({ ...route, ...bound })));
        host.virtualServices.push(virtualService);
        if (redirects) host.redirect = bound;
      }
    }
    if (redirects) for (const hostname of listServerHosts(server, gateway)) findHost(hostname).redirect = bound;
  }
  return [...hosts.values()].map((host) => ({
    ...host,
    routes: [...host.routes.filter((each) => !isCatchAll(each)), ...host.routes.filter(isCatchAll)],
  }));
}

/** Returns those that a proxy in the namespace may see: its namespace's private ones, those exported to it, and the rest. */
export function sortByVisibility(
  virtualServices: readonly VirtualServiceNode[],
  namespace: string,
): VirtualServiceNode[] {
  const rank = ({ exportTo, object }: VirtualServiceNode) =>
    !exportTo ? 2 : Number(object.metadata.namespace !== namespace);
  return virtualServices
    .filter(({ exportTo }) => exportTo?.includes(namespace) ?? true)
    .sort((a, b) => rank(a) - rank(b));
}
