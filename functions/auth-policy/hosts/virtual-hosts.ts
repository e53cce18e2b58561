/**
 * One gateway's routes by hostname. Envoy picks the most specific hostname that it has routes for and tries only those,
 * so a narrower hostname hides a wildcard's routes, but only on the listeners that serve both.
 */

import { speaksHttp } from "../../../shared/mesh/routing/attachment.ts";
import { isUnder, wildcardsOver } from "../../../shared/mesh/routing/hostnames.ts";
import { matchesOf } from "../../../shared/mesh/routing/matches.ts";
import type { Attachment, GatewayNode } from "../../../shared/mesh/routing/nodes.ts";
import type { Listener } from "../../../shared/mesh/routing/schema.ts";
import { append, cached, unique } from "../../../shared/runtime/collections.ts";
import { MatchIndex } from "./match-index.ts";

export class VirtualHosts {
  readonly hosts: readonly string[];
  readonly #attachments = new Map<string, Attachment[]>();
  readonly #tables = new Set<string>();
  readonly #matches = new Map<string, MatchIndex>();

  constructor(gateway: GatewayNode) {
    for (const attachment of gateway.attachments.filter(({ verdict }) => verdict !== "pending")) {
      for (const [host, listeners] of attachment.hosts) {
        append(this.#attachments, host, attachment);
        for (const listener of listeners) this.#tables.add(tableKey(host, listener));
      }
    }
    this.hosts = [...this.#attachments.keys()];
  }

  attachmentsOn(host: string): readonly Attachment[] {
    return this.#attachments.get(host) ?? [];
  }

  /** Those of a wildcard's listeners on which requests for a host under it still reach the wildcard's routes. */
  fallingThrough(host: string, wildcard: string, listeners: readonly Listener[]): Listener[] {
    const between = [host, ...wildcardsOver(host)].filter((name) => name !== wildcard && isUnder(name, wildcard));
    return listeners.filter((listener) => !between.some((name) => this.#tables.has(tableKey(name, listener))));
  }

  matchesOn(host: string, port: number): MatchIndex {
    return cached(this.#matches, `${host} ${port}`, () => {
      const onPort = this.attachmentsOn(host).filter(({ hosts }) => hosts.get(host)?.some((on) => on.port === port));
      return new MatchIndex(onPort.flatMap(({ route }) => matchesOf(route)));
    });
  }
}

/** The listeners on which a route serves a host, which may be narrower than any of its effective ones. */
export function listenersFor({ hosts }: Attachment, host: string): Listener[] {
  return unique([...hosts].flatMap(([effective, listeners]) => (isUnder(host, effective) ? listeners : [])));
}

/** The spellings of a host that a rule may spare. `b.org:*` would also spare `b.org:x.a.com:80`, which is `*.a.com`'s. */
export function onListenerPorts(host: string, { spec }: GatewayNode): string[] {
  return [host, ...unique(spec.listeners.filter(speaksHttp).map(({ port }) => `${host}:${port}`))];
}

/** Plain listeners on one port share a route table. Each TLS listener has its own, which the caller picks by SNI. */
function tableKey(host: string, { protocol, port, name }: Listener): string {
  return `${host} ${port} ${protocol === "HTTP" ? "" : name}`;
}
