/** The rules that send requests to Authorino. They match at least what the covered route rules match. */
import { type Operation, onAnyPort, type Rule, rule } from "../../../shared/desired/authorization-policy.ts";
import { ANY_HOST, isUnder, isWildcard, overlaps } from "../../../shared/gateway-api/hostnames.ts";
import { listenersFor, type VirtualHosts } from "../hosts/virtual-hosts.ts";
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
function hostsOf(standing: Standing, cover: Cover, { virtualHosts, openHosts }: GatewayHosts): Operation {
  const { attachment } = cover;
  const hosts = isGatewayPolicy(standing) ? gatewayHosts(standing, cover) : cover.hosts;
  if (!hosts.some(isWildcard)) return { hosts: hosts.flatMap(onAnyPort) };

  const isAnotherTenants = (open: string, own: string) =>
    !isGatewayPolicy(standing) &&
    !isUnder(own, open) &&
    virtualHosts.attachmentsOn(open).some(({ route }) => route.namespace !== attachment.route.namespace) &&
    virtualHosts.fallingThrough(open, own, listenersFor(attachment, own)).length === 0;
  const spared = openHosts.filter((open) => hosts.every((own) => !overlaps(open, own) || isAnotherTenants(open, own)));
  return {
    hosts: hosts.includes(ANY_HOST) ? [ANY_HOST] : undefined,
    notHosts: spared.flatMap((host) => (isWildcard(host) ? host : onAnyPort(host))),
  };
}

/** The listeners' hostnames, and any that the route was accepted for before an edit took its listener away. */
function gatewayHosts({ hosts }: Standing, cover: Cover): string[] {
  return [...hosts, ...cover.hosts.filter((host) => !hosts.some((outer) => isUnder(host, outer)))];
}
