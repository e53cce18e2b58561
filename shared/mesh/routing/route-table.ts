/**
 * A gateway's routes as Envoy holds them. Whatever needs to know which rule gets a request reads this table.
 *
 * Take a Gateway with an HTTP listener on port 80, and an HTTPRoute `shop/site` for `a.example` with the rules `/` and
 * `/admin`. It has one table, with one virtual host `a.example:80`, whose entries are tried in this order:
 *
 *     shop.site.1   path is /admin or below it
 *     shop.site.0   any request
 */
import { byAge, compareText } from "../../cluster/object.ts";
import { cached, groupBy } from "../../runtime/collections.ts";
import type { Predicate } from "../predicate/predicate.ts";
import { speaksHttp } from "./attachment.ts";
import { ANY_HOST } from "./hostnames.ts";
import { GRPCRoute } from "./kinds.ts";
import { byPrecedence, type PlacedMatch, routeMatchPredicate } from "./matches.ts";
import type { Attachment, Binding, GatewayNode, ListenerNode, RouteNode } from "./nodes.ts";
import type { Listener } from "./schema.ts";

export interface Socket {
  scheme: "http" | "https";
  port: number;
}

/** One Envoy route. A rule has one for each of its matches. */
export interface RouteEntry extends PlacedMatch {
  gateway: GatewayNode;
  listener: ListenerNode;
  /** The index in the route's `spec.rules`. */
  rule: number;
  /** The name by which an EnvoyFilter finds it. Nothing makes this name unique. */
  envoyName: string;
  /** The requests that fit the match. An earlier entry may take some of them. */
  when: Predicate;
}

export interface VirtualHost {
  /** An exact name, a wildcard, or `*`. Envoy picks the most specific one for `Host`, and tries no other. */
  hostname: string;
  /** The name by which an EnvoyFilter finds it. */
  envoyName: string;
  /** In the order in which Envoy tries them. */
  entries: readonly RouteEntry[];
  /** The entries that Istio leaves out because of another, such as a catch-all. They are served as soon as that one goes. */
  unreachable: readonly RouteEntry[];
}

export interface RouteTable extends Socket {
  /** The hostname by which a TLS client picks this table. The plain listeners of one port share a table, under `*`. */
  serverName: string;
  virtualHosts: readonly VirtualHost[];
}

export function readSocket({ protocol, port }: Listener): Socket {
  return { scheme: protocol === "HTTPS" ? "https" : "http", port };
}

/** Istio's name for the Envoy routes of a rule. */
export function envoyRouteName({ object: { metadata }, spec }: RouteNode, rule: number): string {
  return spec.rules[rule]?.name ?? `${metadata.namespace}.${metadata.name}.${rule}`;
}

const tablesByPeers = new WeakMap<readonly GatewayNode[], RouteTable[]>();

/** The tables of the gateway's pods. They hold the routes of its peers too, and are the same objects for each peer. */
export function buildRouteTables({ peers }: GatewayNode): readonly RouteTable[] {
  return cached(tablesByPeers, peers, () => {
    const listeners = peers.flatMap((peer) => peer.listeners).filter(speaksHttp);
    listeners.sort((a, b) => byAge(a.parent, b.parent));
    const attachments = peers.flatMap((peer) => peer.attachments);
    const bindings = attachments.flatMap((attachment) => attachment.bindings.map((each) => ({ ...each, attachment })));
    const byListener = groupBy(bindings, ({ listener }) => listener);
    const sharing = groupBy(listeners, (listener) => (listener.protocol === "HTTP" ? listener.port : listener));
    return [...sharing.values()].flatMap((group) => buildTable(group, byListener));
  });
}

type RouteBinding = Binding & { attachment: Attachment };

/** Follows `buildGatewayHTTPRouteConfig` in https://github.com/istio/istio/blob/1.29.6/pilot/pkg/networking/core/gateway.go */
function buildTable(
  listeners: readonly ListenerNode[],
  bindingsByListener: ReadonlyMap<ListenerNode, readonly RouteBinding[]>,
): RouteTable[] {
  const [first] = listeners;
  if (!first) return [];
  const socket = readSocket(first);
  const groups = listeners.flatMap((listener) => groupAsVirtualServices(bindingsByListener.get(listener) ?? []));

  const virtualHosts = [...groupBy(groups, ([oldest]) => oldest?.host ?? "")].map(([hostname, hostGroups]) => {
    const reachable: RouteEntry[][] = [];
    const unreachable: RouteEntry[][] = [];
    for (const group of hostGroups) {
      const sorted = group.flatMap(listEntries).sort(byPrecedence);
      // Istio ends a group at its first catch-all.
      const end = isReplaced(group, hostGroups) ? 0 : sorted.findIndex(isCatchAll) + 1 || sorted.length;
      reachable.push(sorted.slice(0, end));
      unreachable.push(sorted.slice(end));
    }
    const served = reachable.flat();
    const entries = [...served.filter((entry) => !isCatchAll(entry)), ...served.filter(isCatchAll)];
    return { hostname, envoyName: `${hostname}:${socket.port}`, entries, unreachable: unreachable.flat() };
  });
  return [{ ...socket, serverName: socket.scheme === "https" ? first.hostname : ANY_HOST, virtualHosts }];
}

/**
 * Istio merges the routes of one kind that declare the same hostname on one listener into one VirtualService, and sorts
 * matches only within it. A VirtualService has the age and the namespace of its oldest route. Those in the namespace of
 * the gateway's pods come first, and then the oldest.
 */
function groupAsVirtualServices(bindings: readonly RouteBinding[]): RouteBinding[][] {
  const oldestFirst = bindings.toSorted((a, b) => byAge(a.attachment.route.object, b.attachment.route.object));
  const groups = groupBy(oldestFirst, ({ attachment, declared }) => `${attachment.route.object.kind} ${declared}`);
  const ranked = [...groups.values()].map((group) => {
    const { route, gateway } = group[0]?.attachment ?? {};
    const isLocal = route?.namespace === (gateway?.pods[0] ?? gateway)?.namespace;
    // Istio breaks a tie by the VirtualService's name, which ends in the hostname.
    const rank = [isLocal ? 0 : 1, route?.object.metadata.creationTimestamp ?? "~", group[0]?.declared].join(" ");
    return { group, rank };
  });
  return ranked.sort((a, b) => compareText(a.rank, b.rank)).map(({ group }) => group);
}

/** A VirtualService's name leaves out the kind. Of two with one name in one namespace, Istio keeps the HTTPRoutes'. */
function isReplaced([own]: readonly RouteBinding[], groups: readonly (readonly RouteBinding[])[]): boolean {
  if (own?.attachment.route.object.kind !== GRPCRoute.kind) return false;
  return groups.some(
    ([other]) =>
      other !== own &&
      other?.listener === own.listener &&
      other.declared === own.declared &&
      other.attachment.route.namespace === own.attachment.route.namespace,
  );
}

const entriesByRoute = new WeakMap<RouteNode, Omit<RouteEntry, "gateway" | "listener">[]>();

function listEntries({ attachment: { route, gateway }, listener }: RouteBinding): RouteEntry[] {
  const entries = cached(entriesByRoute, route, () =>
    route.spec.rules
      .flatMap(({ matches }, rule) => matches.map((match) => ({ match, rule })))
      .map(({ match, rule }, position) => {
        const envoyName = envoyRouteName(route, rule);
        return { route, rule, match, position, envoyName, when: routeMatchPredicate(match) };
      }),
  );
  return entries.map((entry) => ({ ...entry, gateway, listener }));
}

function isCatchAll({ match: { path, method, headers, queryParams } }: RouteEntry): boolean {
  const fitsEveryPath = path.value === (path.type === "RegularExpression" ? ".*" : "/") && path.type !== "Exact";
  return fitsEveryPath && method === undefined && headers.length + queryParams.length === 0;
}
