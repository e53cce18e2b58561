/** The rules that send requests to Authorino. They match at least what the covered route rules match. */
import { type Operation, onAnyPort, type Rule, rule } from "../../../shared/desired/authorization-policy.ts";
import { ANY_HOST, isUnder, isWildcard, overlaps } from "../../../shared/mesh/routing/hostnames.ts";
import { listenersFor, onListenerPorts, type VirtualHosts } from "../hosts/virtual-hosts.ts";
import { partsOf } from "../scope/istio-match.ts";
import { type Cover, isGatewayPolicy, type Standing } from "../standing.ts";
import type { Workload } from "./workload.ts";

export interface GatewayHosts {
  virtualHosts: VirtualHosts;
  /**
   * The hosts that no policy covers. Only these need be kept from a wildcard's rules: a covered host has an AuthConfig,
   * which lets through what is not in its own scope.
   */
  openHosts: readonly string[];
}

export function customRules(standing: Standing, cover: Cover, gateway: GatewayHosts, workload: Workload): Rule[] {
  const where = { ...hostsOf(standing, cover, gateway), ports: workload.portsFor() };
  return cover.matches.map(partsOf).map(({ operation, when }) => rule({ operation: { ...where, ...operation }, when }));
}

/** Istio allows one `*` in a value, so it cannot say "a wildcard, on any port". It can say which hosts are not meant. */
function hostsOf(standing: Standing, cover: Cover, gateway: GatewayHosts): Operation {
  const hosts = claimedHosts(standing, cover);
  if (!hosts.some(isWildcard)) return { hosts: hosts.flatMap(onAnyPort) };
  const spellings = sparedHosts(standing, cover, gateway).flatMap((host) =>
    onListenerPorts(host, cover.attachment.gateway),
  );
  return {
    hosts: hosts.includes(ANY_HOST) ? [ANY_HOST] : undefined,
    // With no port, `*.b.org` would also spare `x.a.com:y.b.org`. Such routes are left to an EnvoyFilter to spare.
    notHosts: spellings.filter((host) => !isWildcard(host) || host.includes(":")),
  };
}

/** The open hosts that a wildcard's rules should leave alone. */
export function sparedHosts(standing: Standing, cover: Cover, { virtualHosts, openHosts }: GatewayHosts): string[] {
  const { attachment } = cover;
  const hosts = claimedHosts(standing, cover);
  if (!hosts.some(isWildcard)) return [];
  const isAnotherTenants = (open: string, own: string) =>
    !isGatewayPolicy(standing) &&
    !isUnder(own, open) &&
    virtualHosts.attachmentsOn(open).some(({ route }) => route.namespace !== attachment.route.namespace) &&
    virtualHosts.fallingThrough(open, own, listenersFor(attachment, own)).length === 0;
  return openHosts.filter((open) => hosts.every((own) => !overlaps(open, own) || isAnotherTenants(open, own)));
}

/** A gateway policy has its listeners' hostnames, and any that the route was accepted for before its listener went. */
function claimedHosts(standing: Standing, cover: Cover): readonly string[] {
  if (!isGatewayPolicy(standing)) return cover.hosts;
  const { hosts } = standing;
  return [...hosts, ...cover.hosts.filter((host) => !hosts.some((outer) => isUnder(host, outer)))];
}
