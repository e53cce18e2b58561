/** The rules that deny a policy's requests on a host that it does not hold, and as few of anyone else's as can be. */

import { type Operation, onAnyPort, type Rule, rule } from "../../../shared/desired/authorization-policy.ts";
import { speaksHttp } from "../../../shared/mesh/routing/attachment.ts";
import { ANY_HOST, isUnder, isWildcard } from "../../../shared/mesh/routing/hostnames.ts";
import {
  byPrecedence,
  declaresAll,
  matchesOf,
  type PlacedMatch,
  trimPrefix,
} from "../../../shared/mesh/routing/matches.ts";
import type { RouteMatch } from "../../../shared/mesh/routing/schema.ts";
import { groupBy, unique } from "../../../shared/runtime/collections.ts";
import { type Conflict, isWhole } from "../hosts/conflicts.ts";
import { MatchIndex } from "../hosts/match-index.ts";
import { onListenerPorts, type VirtualHosts } from "../hosts/virtual-hosts.ts";
import { partsOf, type RuleParts } from "../scope/istio-match.ts";
import type { Workload } from "./workload.ts";

/** How a `Host` with a port ends. */
const ENDS_IN_PORT = [..."0123456789:"].map((last) => `*${last}`);

export function denyRules(conflict: Conflict, virtualHosts: VirtualHosts, workload: Workload): Rule[] {
  const { cover, hosts, listeners, stale } = conflict;
  const rivalsOn = (port: number) => (stale ? new MatchIndex([]) : virtualHosts.matchesOn(hosts[0], port));
  const own = matchesOf(cover.attachment.route).filter(({ match }) => cover.matches.includes(match));
  const perPort = unique(listeners.map(({ port }) => port)).map((port) => ({
    port,
    parts: own.flatMap((placed) => requestsOf(placed, rivalsOn(port), isWhole(conflict))),
  }));
  const spellings = hostOperations(conflict, virtualHosts);

  return [...groupBy(perPort, ({ parts }) => JSON.stringify(parts)).values()].flatMap((alike) => {
    const ports = workload.portsFor(alike.map(({ port }) => port));
    return (alike[0]?.parts ?? []).flatMap(({ operation, when }) =>
      spellings.map((spelling) => rule({ operation: { ...spelling, ports, ...operation }, when })),
    );
  });
}

/**
 * The match, less what the gateway routes by other matches. A broader match of the holder's is no exception: those
 * requests reach this route's backend, and the holder's policy may be the weaker one.
 */
function requestsOf(placed: PlacedMatch, rivals: MatchIndex, competes: boolean): RuleParts[] {
  const { match } = placed;
  const wins = (rival: PlacedMatch) =>
    (!competes || byPrecedence(rival, placed) < 0) && declaresAll(match, rival.match);
  const winners = (candidates: readonly PlacedMatch[]) => candidates.filter(wins).map((rival) => rival.match);
  const takes = (method: string | undefined) => (rival: RouteMatch) => !rival.method || rival.method === method;

  const around = winners(rivals.around(match));
  if (around.some(takes(match.method))) return [];
  const within = winners(rivals.within(match));

  const { operation, when } = partsOf(match);
  // `/p*` also spans `/pq`, which is another route's if there is a broader one.
  const paths = rivals.hasNeighbours(match) ? exactPaths(match) : operation.paths;
  const except = (method: string | undefined) => unique(within.filter(takes(method)).flatMap(exactPaths));
  const methods = match.method ? [match.method] : unique([...around, ...within].flatMap(({ method }) => method ?? []));
  const operations: Operation[] = [
    ...methods
      .filter((method) => !around.some(takes(method)))
      .map((method) => ({ methods: [method], paths, notPaths: except(method) })),
    ...(match.method ? [] : [{ notMethods: methods, paths, notPaths: except(undefined) }]),
  ];
  return operations.map((each) => ({ operation: each, when }));
}

function exactPaths({ path: { type, value } }: RouteMatch): string[] {
  if (type !== "PathPrefix") return type === "Exact" ? [value] : [];
  return [trimPrefix(value), `${trimPrefix(value)}/*`].filter(Boolean);
}

/** Istio cannot say "a wildcard, on any port", so a second rule denies the ports that no other route's host explains. */
function hostOperations(conflict: Conflict, virtualHosts: VirtualHosts): Operation[] {
  const { cover, hosts } = conflict;
  const [wildcard] = hosts;
  if (!isWildcard(wildcard)) return [{ hosts: hosts.flatMap(onAnyPort) }];

  const ports = unique(cover.attachment.gateway.spec.listeners.filter(speaksHttp).map(({ port }) => port));
  const spell = (host: string) => onListenerPorts(host, cover.attachment.gateway);
  const hidden = virtualHosts.hosts.filter((host) => isUnder(host, wildcard) && isHidden(host, conflict, virtualHosts));
  if (wildcard === ANY_HOST) return [{ hosts: [ANY_HOST], notHosts: hidden.flatMap(spell) }];

  const outside = virtualHosts.hosts.filter((host) => !isUnder(host, wildcard));
  const servesAnyHost = outside.includes(ANY_HOST);
  const explained = [wildcard, ...hidden, ...outside.filter((host) => host !== ANY_HOST)].flatMap(spell);
  return [
    { hosts: spell(wildcard), notHosts: hidden.flatMap(spell) },
    servesAnyHost
      ? { hosts: ENDS_IN_PORT, notHosts: [...explained, ...ports.map((port) => `*:${port}`)] }
      : { notHosts: explained },
  ];
}

/** The gateway's hostnames that a conflict's rules touch, whichever route they are for. */
export function deniedHosts(conflict: Conflict, virtualHosts: VirtualHosts): readonly string[] {
  const [wildcard] = conflict.hosts;
  if (!isWildcard(wildcard)) return conflict.hosts;
  return virtualHosts.hosts.filter((host) => isUnder(host, wildcard) && !isHidden(host, conflict, virtualHosts));
}

function isHidden(host: string, { routeHost, listeners }: Conflict, virtualHosts: VirtualHosts): boolean {
  return virtualHosts.fallingThrough(host, routeHost, listeners).length === 0;
}
