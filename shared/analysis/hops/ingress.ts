/** A request from outside the cluster: which Gateway or Route takes it, and what is said when none does. */
import * as z from "zod";
import { describeObject, type KubeObject } from "../../cluster/object.ts";
import { withoutPort } from "../../mesh/authorino/host-lookup.ts";
import { evaluate } from "../../mesh/predicate/evaluate.ts";
import type { Facts } from "../../mesh/predicate/fields.ts";
import { all, any } from "../../mesh/predicate/predicate.ts";
import { isWildcard } from "../../mesh/routing/hostnames.ts";
import type { GatewayNode } from "../../mesh/routing/nodes.ts";
import type { Socket } from "../../mesh/routing/route-table.ts";
import { cached, groupBy, unique } from "../../runtime/collections.ts";
import { listGatewayRoutes, type Model, perModel } from "../model.ts";
import { listSockets } from "../sockets.ts";
import { isOnHost, listGatewayHosts, type ServedHost } from "./gateway.ts";
import { always, anyOneOf, type Case, cannotTell, deny, firstMatch, type Hop } from "./hop.ts";
import { listRouterHosts } from "./router.ts";

const builtHops = perModel(() => new Map<string, Hop[]>());

/** With `via`, the request goes to the Gateway of that `namespace/name`, wherever its hostname leads. */
export function ingressHops(model: Model, socket: Socket, via?: string): Hop[] {
  return cached(builtHops(model), `${socket.scheme} ${socket.port} ${via}`, () => {
    // Gateways that share pods share their routes too, so the first speaks for all.
    const isAsked = (gateway: GatewayNode) => (via ? gateway.key === via : gateway === gateway.peers[0]);
    const gateways = [...model.topology.gateways.values()].filter(isAsked);
    if (via && gateways.length === 0)
      return [always({ next: cannotTell("missing-gateway", `there is no Gateway ${via}`) })];
    const hosts = [
      ...gateways.flatMap((gateway) => listGatewayHosts(model, gateway, socket)),
      ...(via ? [] : listRouterHosts(model)),
    ];
    return [firstMatch([...listHostCases(hosts), ...listUnservedCases(model, socket)])];
  });
}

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
    ...model.objects.flatMap((object) =>
      listUnfollowedHosts(object).map((host) => ({
        when: isOnHost(host),
        next: cannotTell(
          "unmodelled-kind",
          `${describeObject(object)} may serve ${host}, and its kind is not followed`,
          "",
        ),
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
          ...naming.flatMap(({ object, detached }) =>
            detached.map((why) => `${describeObject(object)} is not attached: ${why}.`),
          ),
        ]);
      },
    },
  ];
}

function noteOtherSockets(model: Model, gateway: GatewayNode, host: string, facts: Facts): string[] {
  return listSockets([gateway])
    .filter((socket) => listGatewayHosts(model, gateway, socket).some(({ when }) => evaluate(when, facts) === true))
    .map(({ scheme, port }) => `Gateway ${gateway.key} serves ${host} over ${scheme} on port ${port}.`);
}

const names = z.array(z.string()).nullish();
const serving = z.object({
  hosts: names,
  hostnames: names,
  gateways: names,
  defaultBackend: z.unknown().optional(),
  rules: z.array(z.object({ host: z.string().nullish() })).nullish(),
});

function listUnfollowedHosts({ kind, spec }: KubeObject): string[] {
  if (!["Ingress", "VirtualService", "TLSRoute"].includes(kind)) return [];
  const { hosts, hostnames, gateways, defaultBackend, rules } = serving.safeParse(spec).data ?? {};
  if (kind === "VirtualService") return gateways?.some((name) => name !== "mesh") ? (hosts ?? []) : [];
  if (kind === "Ingress") return [...(rules ?? []).map(({ host }) => host || "*"), ...(defaultBackend ? ["*"] : [])];
  return hostnames?.length ? hostnames : ["*"];
}
