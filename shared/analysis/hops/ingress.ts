/** A request from outside the cluster: which Gateway or Route takes it, and what is said when none does. */
import * as z from "zod";
import { describeObject, type KubeObject, qualifiedName } from "../../cluster/object.ts";
import { withoutPort } from "../../mesh/authorino/host-lookup.ts";
import { findScheme, listServerHosts, readIstioGateway } from "../../mesh/istio/gateway.ts";
import { IstioGateway, VirtualService } from "../../mesh/istio/kinds.ts";
import { readVirtualService } from "../../mesh/istio/virtual-service.ts";
import { evaluate } from "../../mesh/predicate/evaluate.ts";
import type { Facts } from "../../mesh/predicate/fields.ts";
import { all, any } from "../../mesh/predicate/predicate.ts";
import { isWildcard } from "../../mesh/routing/hostnames.ts";
import type { GatewayNode } from "../../mesh/routing/nodes.ts";
import type { Socket } from "../../mesh/routing/route-table.ts";
import { cached, groupBy, unique } from "../../runtime/collections.ts";
import { listIstioListeners, listVirtualServices } from "../istio-gateways.ts";
import { listGatewayRoutes, type Model, perModel } from "../model.ts";
import { listSockets } from "../sockets.ts";
import { isOnHost, listGatewayHosts, type ServedHost } from "./gateway.ts";
import { always, anyOneOf, type Case, cannotTell, deny, firstMatch, type Hop } from "./hop.ts";
import { listIstioHosts } from "./istio-gateway.ts";
import { listUnreachablePaths } from "./paths.ts";
import { listRouterHosts } from "./router.ts";

const builtHops = perModel(() => new Map<string, Hop[]>());

/** Whether Gateway API or Istio has a Gateway of this `namespace/name`. */
export function hasGateway(model: Model, key: string): boolean {
  return (
    model.topology.gateways.has(key) ||
    model.ofKind(IstioGateway).some(({ metadata }) => qualifiedName(metadata) === key)
  );
}

/** With `via`, the request goes to the Gateway of that `namespace/name`, wherever its hostname leads. */
export function ingressHops(model: Model, socket: Socket, via?: string): Hop[] {
  return cached(builtHops(model), `${socket.scheme} ${socket.port} ${via}`, () => {
    // Gateways that share pods share their routes too, so the first speaks for all.
    const isAsked = (gateway: GatewayNode) => (via ? gateway.key === via : gateway === gateway.peers[0]);
    const gateways = [...model.topology.gateways.values()].filter(isAsked);
    if (via && !hasGateway(model, via))
      return [always({ next: cannotTell("missing-gateway", `there is no Gateway ${via}`) })];
    const served = [
      ...gateways.flatMap((gateway) => listGatewayHosts(model, gateway, socket)),
      ...listIstioHosts(model, socket, { via }),
      ...(via ? [] : listRouterHosts(model)),
    ];
    const hosts = via ? served : [...served, ...listIngressHosts(model, socket, served)];
    return [...listUnreachablePaths(model), firstMatch([...listHostCases(hosts), ...listUnservedCases(model, socket)])];
  });
}

const mayServe = (object: KubeObject, host: string) =>
  cannotTell("unmodelled-kind", `${describeObject(object)} may serve ${host}, and its kind is not followed`, "");

/** A name is taken to lead to an Ingress that has it, sooner than to a Gateway that has only a wildcard over it. */
function listIngressHosts(model: Model, { port }: Socket, served: readonly ServedHost[]): ServedHost[] {
  const ingresses = port === 80 || port === 443 ? listIngressObjects(model) : [];
  if (ingresses.length === 0) return [];
  const taken = new Set(["*", ...served.map(({ hostname }) => hostname)]);
  return ingresses.flatMap((object) =>
    listUnfollowedHosts(object)
      .filter((hostname) => !taken.has(hostname))
      .map((hostname) => ({
        hostname,
        when: isOnHost(hostname),
        isRouted: () => true,
        hop: always({ next: mayServe(object, hostname) }),
      })),
  );
}

export const listIngressObjects = perModel((model) => model.objects.filter(({ kind }) => kind === "Ingress"));

/** DNS is not known, so a name is taken to lead to whatever serves it most specifically. */
export function listHostCases(hosts: readonly ServedHost[]): Case[] {
  const specificity = (hostname: string) => (isWildcard(hostname) ? hostname.length : Number.MAX_SAFE_INTEGER);
  const byHostname = [...groupBy(hosts, ({ hostname }) => hostname)].sort(
    ([a], [b]) => specificity(b) - specificity(a),
  );
  return byHostname.map(([, rivals]) => ({
    when: any(rivals.map(({ when }) => when)),
    next: rivals.length === 1 ? rivals.map(({ hop }) => hop) : [chooseAmong(rivals)],
  }));
}

/** Of several that serve one hostname, those that have a route for the request come first. */
function chooseAmong(rivals: readonly ServedHost[]): Hop {
  const dependsOn = "where its name leads; --via picks a Gateway";
  return firstMatch(() => {
    const routing = rivals.map(({ when, isRouted, hop }) => ({ when: all([when, isRouted()]), next: [hop] }));
    return [
      { when: any(routing.map(({ when }) => when)), next: [anyOneOf(dependsOn, routing)] },
      {
        when: true,
        next: [
          anyOneOf(
            dependsOn,
            rivals.map(({ when, hop }) => ({ when, next: [hop] })),
          ),
        ],
      },
    ];
  });
}

/** A host is not called closed while something that is not followed may serve it. */
function listUnservedCases(model: Model, socket: Socket): Case[] {
  const { gateways, unreadable } = model.topology;
  const routes = listGatewayRoutes(model);
  const onAnyOf = (hostnames: readonly string[]) => any(hostnames.map((name) => isOnHost(name)));
  const stranded = routes.filter(({ parents }) => model.offline && parents.some((key) => !gateways.has(key)));
  const describeHost = (facts: Facts) => withoutPort(String(facts("host"))).toLowerCase();
  return [
    ...stranded.map(({ object, spec }) => ({
      when: onAnyOf(spec.hostnames),
      next: cannotTell("missing-gateway", `the Gateway of ${describeObject(object)} is not in these files`, ""),
    })),
    ...listUnservedIstioCases(model, socket),
    ...model.objects.flatMap((object) =>
      listUnfollowedHosts(object).map((host) => ({
        when: isOnHost(host),
        next: mayServe(object, host),
      })),
    ),
    ...[...unreadable.values()].map(({ object, problem }) => ({
      when: true,
      next: cannotTell("unreadable-object", `${describeObject(object)} cannot be read: ${problem}`, ""),
    })),
    {
      when: true,
      next: deny((facts) => `no route serves ${describeHost(facts)} over ${socket.scheme} on port ${socket.port}`),
      notes: (facts) => {
        const naming = routes.filter(({ spec }) => evaluate(onAnyOf(spec.hostnames), facts) === true);
        return unique([
          ...[...gateways.values()].flatMap((gateway) => noteOtherSockets(model, gateway, describeHost(facts), facts)),
          ...listIstioListeners(model)
            .filter(({ virtualHosts }) =>
              virtualHosts.some(({ hostname }) => evaluate(isOnHost(hostname), facts) === true),
            )
            .map(
              ({ scheme, port }) => `A VirtualService serves ${describeHost(facts)} over ${scheme} on port ${port}.`,
            ),
          ...naming.flatMap(({ object, detached }) =>
            detached.map((why) => `${describeObject(object)} is not attached: ${why}.`),
          ),
        ]);
      },
    },
  ];
}

function listUnservedIstioCases(model: Model, socket: Socket): Case[] {
  const gateways = model.ofKind(IstioGateway).map((object) => ({ object, spec: readIstioGateway(object) }));
  const known = new Set(["mesh", ...gateways.map(({ object }) => qualifiedName(object.metadata))]);
  const onAnyOf = (hostnames: readonly string[]) => any(hostnames.map((name) => isOnHost(name)));
  const stranded = listVirtualServices(model).filter(
    (each) => model.offline && each.gateways.some((name) => !known.has(name)),
  );
  const unread = [
    ...gateways,
    ...model.ofKind(VirtualService).map((object) => ({ object, spec: readVirtualService(object) })),
  ];
  return [
    ...stranded.map(({ object, hosts }) => ({
      when: onAnyOf(hosts),
      next: cannotTell("missing-gateway", `the Gateway of ${describeObject(object)} is not in these files`, ""),
    })),
    ...gateways.flatMap(({ object, spec }) =>
      (spec.ok ? spec.value.servers : [])
        .filter((server) => server.port.number === socket.port && !findScheme(server))
        .map((server) => ({
          when: onAnyOf(listServerHosts(server, object)),
          next: cannotTell(
            "unmodelled-kind",
            `${describeObject(object)} forwards that port without reading HTTP, which is not followed`,
            "",
          ),
        })),
    ),
    ...unread.flatMap(({ object, spec }) =>
      spec.ok
        ? []
        : {
            when: true,
            next: cannotTell("unreadable-object", `${describeObject(object)} cannot be read: ${spec.problem}`, ""),
          },
    ),
  ];
}

function noteOtherSockets(model: Model, gateway: GatewayNode, host: string, facts: Facts): string[] {
  return listSockets([gateway])
    .filter((socket) => listGatewayHosts(model, gateway, socket).some(({ when }) => evaluate(when, facts) === true))
    .map(({ scheme, port }) => `Gateway ${gateway.key} serves ${host} over ${scheme} on port ${port}.`);
}

const names = z.array(z.string()).nullish();
const serving = z.object({
  hostnames: names,
  defaultBackend: z.unknown().optional(),
  rules: z.array(z.object({ host: z.string().nullish() })).nullish(),
});

function listUnfollowedHosts({ kind, spec }: KubeObject): string[] {
  if (!["Ingress", "TLSRoute"].includes(kind)) return [];
  const { hostnames, defaultBackend, rules } = serving.safeParse(spec).data ?? {};
  if (kind === "Ingress") return [...(rules ?? []).map(({ host }) => host || "*"), ...(defaultBackend ? ["*"] : [])];
  return hostnames?.length ? hostnames : ["*"];
}
