/** Authorino gives each hostname to one AuthConfig. This is the one place that decides whose that is. */

import { byAge, compareText } from "../../../shared/cluster/object.ts";
import { hostsOf } from "../../../shared/mesh/authorino/auth-config.ts";
import { isKey } from "../../../shared/mesh/authorino/route-keys.ts";
import { speaksHttp } from "../../../shared/mesh/routing/attachment.ts";
import { ANY_HOST, isUnder, isWildcard, wildcardsOver } from "../../../shared/mesh/routing/hostnames.ts";
import type { RouteNode } from "../../../shared/mesh/routing/nodes.ts";
import { append, groupBy, unique } from "../../../shared/runtime/collections.ts";
import { isGatewayPolicy, type Standing } from "../standing.ts";
import type { Stored } from "../stored.ts";

interface Claim {
  host: string;
  standing: Standing;
  /** Absent for a listener's hostname. */
  route?: RouteNode;
}

export class Holders {
  /** The hosts that AuthConfigs list, without ports. */
  readonly #listed = new Map<string, Standing>();
  readonly #byHolder = new Map<Standing, string[]>();
  readonly #byWildcard = new Map<string, string[]>();
  readonly #onWildcards = new Set<Standing>();

  constructor(standings: readonly Standing[], stored: Stored) {
    // An AuthConfig that stays as it is keeps its hosts, whoever has the better claim.
    for (const standing of standings.filter(({ frozen }) => frozen)) {
      const hosts = hostsOf(stored.configOf(standing.policy.source));
      for (const host of hosts) if (!host.includes(":") && !isKey(host)) this.#list(host, standing);
      if (hosts.some(isWildcard)) this.#onWildcards.add(standing);
    }

    const active = standings.filter(({ covers }) => covers.length > 0);
    for (const standing of active) {
      if (standing.covers.some(({ hosts }) => hosts.some(isWildcard))) this.#onWildcards.add(standing);
    }
    const claims = groupBy(active.flatMap(claimsOf), ({ host }) => host);
    const winners = new Map([...claims].map(([host, rivals]) => [host, bestOf(rivals)]));
    for (const standing of active) {
      for (const host of standing.hosts) if (winners.get(host)?.standing === standing) this.#list(host, standing);
    }

    // A gateway policy reaches its routes' hosts through wildcards, and names one only when a stranger's is in the way.
    const widestFirst = [...winners.values()].sort((a, b) => depthOf(a.host) - depthOf(b.host));
    for (const claim of widestFirst) {
      const picked = this.holderOf(claim.host);
      if (!picked || isStranger(picked, claim) || this.#isApexOnly(claim)) this.#list(claim.host, claim.standing);
    }
    this.#listApexes(claims);
  }

  /** The policy whose AuthConfig Authorino would pick. */
  holderOf(host: string): Standing | undefined {
    return lookUpHost(this.#listed, host);
  }

  /** Whether the host leads to an AuthConfig that an invalid policy has left as it was. */
  isStale(host: string): boolean {
    const holder = this.holderOf(host);
    return holder?.frozen === true && holder.rejection !== undefined;
  }

  hostsOf(standing: Standing): readonly string[] {
    return this.#byHolder.get(standing) ?? [];
  }

  /** What other policies list under a wildcard. */
  othersUnder(wildcard: string, standing: Standing): string[] {
    return (this.#byWildcard.get(wildcard) ?? []).filter((host) => this.#listed.get(host) !== standing);
  }

  countOthers(standing: Standing): number {
    return this.#listed.size - this.hostsOf(standing).length;
  }

  /** Whether some other policy protects a route that has a wildcard, or no hostname. */
  othersCoverWildcard(standing: Standing): boolean {
    return this.#onWildcards.size > (this.#onWildcards.has(standing) ? 1 : 0);
  }

  isListedByOther(host: string, standing: Standing): boolean {
    return (this.#listed.get(host) ?? standing) !== standing;
  }

  /** An AuthConfig's `hosts`. Authorino tries `*` before it strips a port, so while that is held, ports are spelt out. */
  spellingsOf(standing: Standing): string[] {
    const hosts = this.hostsOf(standing);
    if (!this.#listed.has(ANY_HOST) || this.#byHolder.size === 1) return [...hosts];
    const listeners = standing.gateways.flatMap(({ spec }) => spec.listeners.filter(speaksHttp));
    const withPorts = (host: string) =>
      listeners.filter(({ hostname }) => isUnder(host, hostname)).map(({ port }) => `${host}:${port}`);
    return unique([...hosts, ...hosts.filter((host) => host !== ANY_HOST).flatMap(withPorts)]);
  }

  #list(host: string, standing: Standing): void {
    if (this.#listed.has(host)) return;
    this.#listed.set(host, standing);
    append(this.#byHolder, standing, host);
    for (const wildcard of wildcardsOver(host)) append(this.#byWildcard, wildcard, host);
  }

  /** Authorino would hand `a.com` to the holder of `*.a.com`, which has no claim to it. */
  #isApexOnly({ host, standing }: Claim): boolean {
    return this.isListedByOther(`*.${host}`, standing);
  }

  /** The same goes for a domain that no route names, but that a route's wider wildcard serves. */
  #listApexes(claims: ReadonlyMap<string, readonly Claim[]>): void {
    for (const wildcard of [...this.#listed.keys()].filter((host) => host.startsWith("*."))) {
      const apex = wildcard.slice(2);
      const served = wildcardsOver(apex).filter((wider) => claims.get(wider)?.some(({ route }) => route));
      const standing = served[0] && this.holderOf(served[0]);
      if (standing && !standing.frozen && this.#isApexOnly({ host: apex, standing })) this.#list(apex, standing);
    }
  }
}

function claimsOf(standing: Standing): Claim[] {
  const attachments = unique(standing.covers.map(({ attachment }) => attachment));
  return [
    ...attachments.flatMap(({ route, hosts }) => [...hosts.keys()].map((host) => ({ host, standing, route }))),
    ...standing.hosts.map((host) => ({ host, standing })),
  ];
}

/**
 * The namespace with the oldest route for the host comes first, so that no newcomer can take it over. Within that, a
 * route's own policy comes before a gateway's, and then the older policy.
 */
function bestOf(claims: readonly Claim[]): Claim {
  const NO_ROUTE = "~~";
  const oldest = new Map<string | undefined, string>();
  for (const { route } of claims) {
    const created = route ? (route.object.metadata.creationTimestamp ?? "~") : NO_ROUTE;
    if (created <= (oldest.get(route?.namespace) ?? NO_ROUTE)) oldest.set(route?.namespace, created);
  }
  const seniority = ({ route }: Claim) => oldest.get(route?.namespace) ?? NO_ROUTE;
  const order = (a: Claim, b: Claim) =>
    compareText(seniority(a), seniority(b)) ||
    Number(isGatewayPolicy(a.standing)) - Number(isGatewayPolicy(b.standing)) ||
    byAge(a.standing.policy.object, b.standing.policy.object);
  return claims.reduce((best, claim) => (order(claim, best) < 0 ? claim : best));
}

function isStranger(picked: Standing, { standing, route }: Claim): boolean {
  return (
    picked.policy.namespace !== (isGatewayPolicy(picked) ? standing.policy.namespace : route?.namespace) &&
    picked !== standing
  );
}

function depthOf(host: string): number {
  return host.split(".").length + (isWildcard(host) ? 0 : 0.5);
}

/** The entry for the exact name, else for the nearest wildcard, else the same again without the port. */
function lookUpHost<Entry>(index: ReadonlyMap<string, Entry>, host: string): Entry | undefined {
  const labels = host.split(".");
  const wildcards = [...labels, ""].map((_, at) => ["*", ...labels.slice(at)].join("."));
  const key = [host, ...wildcards].find((candidate) => index.has(candidate));
  if (key !== undefined) return index.get(key);
  return host.includes(":") ? lookUpHost(index, host.replace(/:.*/, "")) : undefined;
}
