/**
 * A gateway's routes as Envoy holds them. Whatever needs to know which rule gets a request reads this table.
 *
 * Take a Gateway with an HTTP listener on port 80, and an HTTPRoute `shop/site` for `a.example` with the rules `/` and
 * `/admin`. It has one table, with one virtual host `a.example:80`, whose entries are tried in this order:
 *
 *     shop.site.1   path is /admin or below it
 *     shop.site.0   any request
 */
import { append, cached, groupBy } from "../../runtime/collections.ts";
import type { Predicate } from "../predicate/predicate.ts";
import { speaksHttp } from "./attachment.ts";
import { ANY_HOST } from "./hostnames.ts";
import { byPrecedence, type PlacedMatch, routeMatchPredicate } from "./matches.ts";
import type { GatewayNode, RouteNode } from "./nodes.ts";
import type { Listener } from "./schema.ts";

export interface Socket {
  scheme: "http" | "https";
  port: number;
}

/** One Envoy route. A rule has one for each of its matches. */
export interface RouteEntry extends PlacedMatch {
  gateway: GatewayNode;
  listener: Listener;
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
}

export interface RouteTable extends Socket {
  /** The hostname by which a TLS client picks this table. The plain listeners of one port share a table, under `*`. */
  serverName: string;
  virtualHosts: readonly VirtualHost[];
}

export function socketOf({ protocol, port }: Listener): Socket {
  return { scheme: protocol === "HTTPS" ? "https" : "http", port };
}

/** Istio's name for the Envoy routes of a rule. */
export function envoyRouteName({ object: { metadata }, spec }: RouteNode, rule: number): string {
  return spec.rules[rule]?.name ?? `${metadata.namespace}.${metadata.name}.${rule}`;
}

const tablesByGateway = new WeakMap<GatewayNode, RouteTable[]>();

export function buildRouteTables(gateway: GatewayNode): readonly RouteTable[] {
  return cached(tablesByGateway, gateway, () => {
    const listeners = gateway.spec.listeners.filter(speaksHttp);
    const sharing = groupBy(listeners, (listener) => (listener.protocol === "HTTP" ? listener.port : listener));
    return [...sharing.values()].flatMap((group) => buildTable(gateway, group));
  });
}

function buildTable(gateway: GatewayNode, listeners: readonly Listener[]): RouteTable[] {
  const [first] = listeners;
  if (!first) return [];
  const entriesByHost = new Map<string, RouteEntry[]>();
  for (const { route, hosts } of gateway.attachments) {
    const matches = route.spec.rules.flatMap(({ matches }, rule) =>
      matches.map((match) => ({
        match,
        rule,
        envoyName: envoyRouteName(route, rule),
        when: routeMatchPredicate(match),
      })),
    );
    for (const [host, servedOn] of hosts) {
      const listener = servedOn.find((each) => listeners.includes(each));
      if (!listener) continue;
      for (const [position, each] of matches.entries()) {
        append(entriesByHost, host, { ...each, gateway, listener, route, position });
      }
    }
  }

  const socket = socketOf(first);
  const virtualHosts = [...entriesByHost].map(([hostname, entries]) => ({
    hostname,
    envoyName: `${hostname}:${socket.port}`,
    entries: entries.sort(byPrecedence),
  }));
  return [{ ...socket, serverName: socket.scheme === "https" ? first.hostname : ANY_HOST, virtualHosts }];
}
