/** A gateway's routes as Envoy holds them: by listener and hostname, in the order in which they are tried. */

import { speaksHttp } from "../mesh/routing/attachment.ts";
import { byPrecedence, matchesOf, type PlacedMatch, trimPrefix } from "../mesh/routing/matches.ts";
import type { GatewayNode } from "../mesh/routing/nodes.ts";
import type { Listener } from "../mesh/routing/schema.ts";
import { append, cached } from "../runtime/collections.ts";
import { indexByPrefix } from "../runtime/prefix-index.ts";
import { type Socket, socketOf } from "./sockets.ts";

export interface RouteEntry extends PlacedMatch {
  listener: Listener;
  /** The index in the route's `spec.rules`. */
  rule: number;
}

export interface RouteTable {
  /** The hostname by which a TLS client picks this table. Plain listeners on one port share theirs. */
  serverName: string;
  hosts: ReadonlyMap<string, readonly RouteEntry[]>;
}

const built = new WeakMap<GatewayNode, Map<string, RouteTable[]>>();

export function tablesOf(gateway: GatewayNode, { scheme, port }: Socket): RouteTable[] {
  const bySocket = cached(built, gateway, () => new Map<string, RouteTable[]>());
  return cached(bySocket, `${scheme} ${port}`, () => {
    const listeners = gateway.spec.listeners.filter(
      (listener) => speaksHttp(listener) && listener.port === port && socketOf(listener).scheme === scheme,
    );
    if (scheme === "http") return listeners.length > 0 ? [tableOf(gateway, "*", listeners)] : [];
    return listeners.map((listener) => tableOf(gateway, listener.hostname, [listener]));
  });
}

const indexes = new WeakMap<readonly RouteEntry[], (path: string) => readonly RouteEntry[]>();

/** At least those of one hostname's entries that the path fits, in their order. */
export function entriesFor(entries: readonly RouteEntry[], path: string): readonly RouteEntry[] {
  const startOf = ({ match: { path } }: RouteEntry) => [
    path.type === "RegularExpression" ? "" : trimPrefix(path.value),
  ];
  return cached(indexes, entries, () => indexByPrefix(entries, startOf))(`${path}\n`);
}

function tableOf({ attachments }: GatewayNode, serverName: string, listeners: readonly Listener[]): RouteTable {
  const hosts = new Map<string, RouteEntry[]>();
  for (const { route, hosts: served } of attachments) {
    const rules = route.spec.rules.flatMap(({ matches }, index) => matches.map(() => index));
    for (const [host, on] of served) {
      const listener = on.find((each) => listeners.includes(each));
      if (!listener) continue;
      for (const placed of matchesOf(route))
        append(hosts, host, { ...placed, listener, rule: rules[placed.position] ?? 0 });
    }
  }
  for (const entries of hosts.values()) entries.sort(byPrecedence);
  return { serverName, hosts };
}
