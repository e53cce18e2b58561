/**
 * A request for a Service, inside the mesh. What happens to it depends on the caller:
 *
 *     no proxy     straight to a pod, in plaintext
 *     a sidecar    by the Service's own routes and its DestinationRule to a pod, past any waypoint
 *     ambient      to the Service's waypoint, if it has one, which applies its policies and routes and calls a pod itself
 */
import { type KubeObject, qualifiedName } from "../../cluster/object.ts";
import { formatServiceHost } from "../../mesh/istio/hosts.ts";
import { readPortProtocol } from "../../mesh/istio/port-protocol.ts";
import { IS_HTTP } from "../../mesh/istio/rule.ts";
import {
  listRawRoutes,
  listVirtualRoutes,
  type RoutingProxy,
  type VirtualRoute,
  type VirtualServiceNode,
} from "../../mesh/istio/virtual-service.ts";
import { hasLabels, isWaypoint } from "../../mesh/istio/workload.ts";
import { callerHasLabels, callerIsIn } from "../../mesh/predicate/callers.ts";
import { copyField } from "../../mesh/predicate/fields.ts";
import { all, any, not, type Predicate } from "../../mesh/predicate/predicate.ts";
import { wildcardsOver } from "../../mesh/routing/hostnames.ts";
import { byPrecedence, routeMatchPredicate } from "../../mesh/routing/matches.ts";
import type { RouteNode } from "../../mesh/routing/nodes.ts";
import { append, cached, groupBy } from "../../runtime/collections.ts";
import { findService, type KnownService, readServiceBackend } from "../backends.ts";
import { listVirtualServices } from "../istio-gateways.ts";
import { listGatewayRoutes, type Model, type Pod, perModel } from "../model.ts";
import { RAW_TCP } from "../request-facts.ts";
import { type Forwarding, forwardByRule, forwardByVirtualRoute } from "../route-backends.ts";
import { findServiceWaypoint, isUsedByIngress, type Waypoint } from "../waypoints.ts";
import type { Backend, Workload } from "../workloads.ts";
import { backendHop } from "./arrival.ts";
import { type CallerMode, forwardedBy } from "./callers.ts";
import { forwardHops, recordRoute } from "./forward.ts";
import { always, type Case, cannotTell, changing, deny, firstMatch, type Hop, type TraceStep } from "./hop.ts";
import { hopsAtPod } from "./layers.ts";

/** The waypoint's own layers, after which it is the caller. `service` is absent for a request to a pod's address. */
export function waypointHops(model: Model, { key, gateway, pod }: Waypoint, service?: Pod["service"]): Hop[] {
  if (!isWaypoint(pod))
    return [always({ next: cannotTell("foreign-gateway", `the waypoint ${key} is not of Istio's own class`) })];
  const arrival = always({
    steps: () => [{ stage: "waypoint", object: gateway?.object, text: gateway ? "" : key }],
    assumes: () => (gateway ? [] : [`the waypoint ${key} exists`]),
    changes: { proxy: "waypoint" },
  });
  return [
    arrival,
    ...hopsAtPod(model, { workload: pod, transport: "tunnel", service }),
    changing(forwardedBy(model, pod)),
  ];
}

function declaresTcp({ spec }: KnownService, port: number): boolean {
  return spec.ports.some((each) => each.port === port && readPortProtocol(each) === "tcp");
}

/** The waypoint sees the Service's port, and reads no HTTP there if the Service declares it as TCP. */
export function serviceWaypointHops(model: Model, waypoint: Waypoint, service: KnownService, port: number): Hop[] {
  const { namespace, name } = service.object.metadata;
  return [
    changing({ port: String(port), ...(declaresTcp(service, port) && RAW_TCP) }),
    ...waypointHops(model, waypoint, { namespace, name }),
  ];
}

/** The request is for one port of the Service. */
export function serviceHops(model: Model, service: KnownService, port: number, caller: CallerMode): Hop[] {
  const { namespace = "", name } = service.object.metadata;
  const toBackend = (backend: Backend) => [backendHop(model, backend, caller)];
  const toOwnPods = forwardHops({ backends: [readServiceBackend(model, { namespace, name }, port)] }, toBackend);
  const waypoint = caller === "ambient" ? findServiceWaypoint(model, service.object) : undefined;
  if (caller !== "sidecar" && !waypoint) return toOwnPods;

  const { tables, rawRoutes } = listRouteTables(model, service.object, port, waypoint?.pod);
  const isHttp = !declaresTcp(service, port) && IS_HTTP;
  const toCase = ({ when, object, step, forwarding }: MeshRoute): Case => ({
    when,
    steps: () => [step],
    next: [recordRoute(object, forwarding), ...forwardHops(forwarding, toBackend)],
  });
  const noRoute = {
    when: true,
    next: deny(`no route for Service ${namespace}/${name} matches, so the proxy answers 404`),
  };
  const routing = firstMatch([
    ...tables.map(({ when, routes }) => ({
      when: all([isHttp, when]),
      next: [firstMatch([...routes.map(toCase), noRoute])],
    })),
    ...rawRoutes.map((route) => toCase({ ...route, when: all([not(isHttp), route.when]) })),
    {
      when: true,
      next: [
        recordRoute(service.object, { backends: [readServiceBackend(model, { namespace, name }, port)] }),
        ...toOwnPods,
      ],
    },
  ]);
  return [...(waypoint ? serviceWaypointHops(model, waypoint, service, port) : []), routing];
}

/** A gateway forwards the request to these backends, as the caller. Their pods have no say if `stopAtGateway` is set. */
export function beyondGatewayHops(model: Model, proxy: Workload, forwarding: Forwarding, stopAtGateway = false): Hop[] {
  const toBackend = (backend: Backend): Hop[] => {
    const [namespace = "", name = ""] = backend.service.split("/");
    const service = findService(model, { namespace, name });
    const usesWaypoint =
      service && findServiceWaypoint(model, service.object) && isUsedByIngress(model, service.object);
    if (!usesWaypoint) return [backendHop(model, backend, "sidecar")];
    return [changing(backend.rewritten ?? {}), ...serviceHops(model, service, Number(backend.port), "ambient")];
  };
  if (stopAtGateway || forwarding.backends.length === 0) return forwardHops(forwarding);
  return [cached(departures(model), proxy, () => leaveGateway(model, proxy)), ...forwardHops(forwarding, toBackend)];
}

const departures = perModel(() => new Map<Workload, Hop>());

/** A gateway appends its client's address to `X-Forwarded-For`, and a sidecar reads the last entry there. */
function leaveGateway(model: Model, proxy: Workload): Hop {
  return changing({ ...forwardedBy(model, proxy), "remote ip": copyField("source ip") });
}

interface MeshRoute {
  when: Predicate;
  object: KubeObject;
  step: TraceStep;
  forwarding: Forwarding;
}

const indexMeshRoutes = perModel((model) => {
  const virtualServices = new Map<string, VirtualServiceNode[]>();
  for (const each of listVirtualServices(model)) {
    if (each.gateways.includes("mesh")) for (const host of each.hosts) append(virtualServices, host, each);
  }
  const routes = new Map<string, { route: RouteNode; port?: number; sectionName?: string }[]>();
  for (const route of listGatewayRoutes(model)) {
    for (const { kind, namespace = route.namespace, name, port, sectionName } of route.spec.parentRefs) {
      if (kind === "Service") append(routes, `${namespace}/${name}`, { route, port, sectionName });
    }
  }
  return { virtualServices, routes };
});

function findMeshRoutes(model: Model, { metadata }: KubeObject) {
  const { virtualServices, routes } = indexMeshRoutes(model);
  const host = formatServiceHost(metadata);
  return {
    virtualServices: [host, ...wildcardsOver(host)].flatMap((name) => virtualServices.get(name) ?? []),
    routes: routes.get(qualifiedName(metadata)) ?? [],
  };
}

export function hasMeshRoutes(model: Model, service: KubeObject): boolean {
  const { virtualServices, routes } = findMeshRoutes(model, service);
  return virtualServices.length + routes.length > 0;
}

/** A proxy follows the first table that it may see: the caller's sidecar, or else the `waypoint`. Tables are not merged. */
function listRouteTables(
  model: Model,
  service: KubeObject,
  port: number,
  waypoint?: Workload,
): { tables: { when: Predicate; routes: MeshRoute[] }[]; rawRoutes: MeshRoute[] } {
  const isIn = (namespace: string) =>
    waypoint ? waypoint.namespace === namespace : callerIsIn(namespace, model.mesh.trustDomain);
  const proxy: RoutingProxy = {
    gateway: "mesh",
    port,
    scheme: "http",
    isSelected: (matchLabels, namespace) =>
      all([
        !namespace || isIn(namespace),
        waypoint ? hasLabels(waypoint, matchLabels) : callerHasLabels({ matchLabels }),
      ]),
  };
  const { virtualServices, routes } = findMeshRoutes(model, service);
  const portName = findService(model, service.metadata)?.spec.ports.find((each) => each.port === port)?.name;
  const onPort = routes.filter((each) => (each.port ?? port) === port && (each.sectionName ?? portName) === portName);

  // A route in another namespace than its Service's is for the callers in that namespace, and wins there.
  const isOwn = (namespace: string) => namespace === service.metadata.namespace;
  const byNamespace = [
    ...groupBy(
      onPort.map(({ route }) => route),
      ({ namespace }) => namespace,
    ),
  ];
  const ofRoutes = byNamespace
    .sort(([a], [b]) => Number(isOwn(a)) - Number(isOwn(b)))
    .map(([namespace, alike]) => ({ when: isOwn(namespace) || isIn(namespace), routes: listRules(model, alike) }));
  const ofVirtualServices = virtualServices
    .toSorted((a, b) => Number(!a.exportTo) - Number(!b.exportTo))
    .map((each) => ({
      when: !each.exportTo || any(each.exportTo.map(isIn)),
      routes: listVirtualRoutes(each, proxy).map((route) => ({
        ...route,
        step: traceVirtualRoute(route),
        forwarding: forwardByVirtualRoute(model, route, port),
      })),
    }));
  // A connection that no raw route takes goes to the Service's own pods.
  const rawRoutes = virtualServices.flatMap((each) =>
    listRawRoutes(each, proxy).map((route) => ({
      object: route.object,
      when: all([!each.exportTo || any(each.exportTo.map(isIn)), route.when]),
      step: { stage: "route", object: route.object, text: `${route.list}[${route.index}]` },
      forwarding: forwardByVirtualRoute(model, route, port),
    })),
  );
  return { tables: [...ofRoutes, ...ofVirtualServices].filter((table) => table.routes.length > 0), rawRoutes };
}

function listRules(model: Model, routes: readonly RouteNode[]): MeshRoute[] {
  const matches = routes.flatMap((route) =>
    route.spec.rules
      .flatMap(({ matches }, rule) => matches.map((match) => ({ route, rule, match })))
      .map((each, position) => ({ ...each, position })),
  );
  return matches.sort(byPrecedence).map(({ route, rule, match }) => ({
    when: routeMatchPredicate(match),
    object: route.object,
    step: { stage: "route", object: route.object, text: `rules[${rule}]` },
    forwarding: forwardByRule(model, route, rule, match),
  }));
}

export function traceVirtualRoute({ object, index, match: { uri } }: VirtualRoute): TraceStep {
  const path = Object.entries(uri ?? {}).map(([form, text]) => `: ${form} ${text}`);
  return { stage: "route", object, text: `http[${index}]${path.join("")}` };
}
