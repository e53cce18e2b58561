/** The requests that a policy covers, but for which Authorino would pick another AuthConfig. */

import { isUnder, isWildcard } from "../../../shared/mesh/routing/hostnames.ts";
import type { Listener } from "../../../shared/mesh/routing/schema.ts";
import { cached, groupBy } from "../../../shared/runtime/collections.ts";
import type { Cover, Standing } from "../standing.ts";
import type { Holders } from "./holders.ts";
import { listenersFor, type VirtualHosts } from "./virtual-hosts.ts";

export interface Conflict {
  cover: Cover;
  /** The cover's host that is affected. */
  routeHost: string;
  /** That host itself, or ones under it that have no routes of their own on these listeners. */
  hosts: readonly [string, ...string[]];
  listeners: readonly Listener[];
  /**
   * The holder is a stale AuthConfig. Without it this policy's rules would decide these requests whichever route they
   * are for, so the denial spares none.
   */
  stale: boolean;
}

type Part = Pick<Conflict, "hosts" | "listeners" | "stale">;

export function isWhole({ routeHost, hosts }: Conflict): boolean {
  return hosts[0] === routeHost;
}

/** The hostnames of the virtual hosts in which a conflict's requests are routed. */
export function routedAs({ cover: { attachment }, routeHost }: Conflict): string[] {
  if (attachment.hosts.has(routeHost)) return [routeHost];
  return [...attachment.hosts.keys()].filter((host) => isUnder(routeHost, host));
}

/** For covers on one gateway. `isLost` says whether the policy's AuthConfig fails to get a host. */
export function conflictsOf(
  standing: Standing,
  covers: readonly Cover[],
  isLost: (host: string) => boolean,
  holders: Holders,
  virtualHosts: VirtualHosts,
): Conflict[] {
  const known = new Map<string, Part[]>();

  const isStrangers = (host: string) =>
    virtualHosts.attachmentsOn(host).some(({ route }) => route.namespace !== standing.policy.namespace);

  function lostUnder(wildcard: string, listeners: readonly Listener[]): Part[] {
    const parts = holders
      .othersUnder(wildcard, standing)
      .map((host) => {
        const stale = holders.isStale(host) && !isStrangers(host);
        return { host, stale, listeners: stale ? listeners : virtualHosts.fallingThrough(host, wildcard, listeners) };
      })
      .filter((part) => part.listeners.length > 0);
    // Exact hosts that have no routes here need no exceptions, and so can share their rules.
    const groups = groupBy(parts, (part) =>
      isWildcard(part.host) || virtualHosts.attachmentsOn(part.host).length > 0 ? part.host : namesOf(part.listeners),
    );
    return [...groups.values()].flatMap(([first, ...rest]) =>
      first
        ? { hosts: [first.host, ...rest.map(({ host }) => host)], listeners: first.listeners, stale: first.stale }
        : [],
    );
  }

  return covers.flatMap((cover) =>
    cover.hosts.flatMap((routeHost): Conflict[] => {
      const listeners = listenersFor(cover.attachment, routeHost);
      if (isLost(routeHost))
        return [{ cover, routeHost, hosts: [routeHost], listeners, stale: holders.isStale(routeHost) }];
      if (!isWildcard(routeHost)) return [];
      const parts = cached(known, routeHost + namesOf(listeners), () => lostUnder(routeHost, listeners));
      return parts.map((part) => ({ cover, routeHost, ...part }));
    }),
  );
}

function namesOf(listeners: readonly Listener[]): string {
  return JSON.stringify(listeners.map(({ name }) => name));
}
