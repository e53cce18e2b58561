/** What is worked out once for each gateway, for all the policies on it. */
import { qualifiedName } from "../../../shared/cluster/object.ts";
import { isWildcard } from "../../../shared/mesh/routing/hostnames.ts";
import type { GatewayNode } from "../../../shared/mesh/routing/nodes.ts";
import { append, cached, unique } from "../../../shared/runtime/collections.ts";
import { type Conflict, conflictsOf, routedAs } from "../hosts/conflicts.ts";
import type { Holders } from "../hosts/holders.ts";
import { VirtualHosts } from "../hosts/virtual-hosts.ts";
import type { Observed } from "../observe.ts";
import type { AuthSettings } from "../settings.ts";
import { SharedHosts } from "../sharing/shared-hosts.ts";
import type { Standing } from "../standing.ts";
import type { Stored } from "../stored.ts";
import { type GatewayHosts, sparedHosts } from "./custom-rules.ts";
import { deniedHosts } from "./deny-rules.ts";
import { type Workload, workloadsOf } from "./workload.ts";

interface GatewayIndex extends GatewayHosts {
  workloads: (Workload | string)[];
}

interface Inputs {
  standings: readonly Standing[];
  holders: Holders;
  observed: Observed;
  stored: Stored;
  settings: AuthSettings;
  /** Whether the policy's AuthConfig fails to get a host. */
  isLost(standing: Standing, host: string): boolean;
  /** Why its key cannot be used. */
  obstacleOf(standing: Standing): string | undefined;
}

export type Gateways = ReturnType<typeof indexGateways>;

export function indexGateways({ standings, holders, observed, stored, settings, isLost, obstacleOf }: Inputs) {
  const services = new Map(observed.services.map((service) => [qualifiedName(service.metadata), service]));
  const byTarget = new Map(standings.map((standing) => [standing.target, standing]));
  const covering = new Map<GatewayNode, Standing[]>();
  for (const standing of standings) {
    const gateways = unique(standing.covers.map(({ attachment }) => attachment.gateway));
    for (const gateway of gateways) append(covering, gateway, standing);
  }
  const coversOn = (gateway: GatewayNode, { covers }: Standing) =>
    covers.filter(({ attachment }) => attachment.gateway === gateway);

  const indexes = new Map<GatewayNode, GatewayIndex>();
  const indexOf = (gateway: GatewayNode) =>
    cached(indexes, gateway, () => {
      const virtualHosts = new VirtualHosts(gateway);
      const covers = covering.get(gateway)?.flatMap((standing) => coversOn(gateway, standing));
      const covered = new Set(covers?.flatMap(({ hosts }) => hosts));
      const openHosts = virtualHosts.hosts.filter((host) => !covered.has(host));
      return { virtualHosts, openHosts, workloads: workloadsOf(gateway, services, settings) };
    });

  const known = new Map<Standing, Map<GatewayNode, Conflict[]>>();
  function conflicts(standing: Standing, gateway: GatewayNode, losesAll = false): Conflict[] {
    const lacks = (host: string) => losesAll || isLost(standing, host);
    const find = () =>
      conflictsOf(standing, coversOn(gateway, standing), lacks, holders, indexOf(gateway).virtualHosts);
    const byGateway = cached(known, standing, () => new Map<GatewayNode, Conflict[]>());
    return losesAll ? find() : cached(byGateway, gateway, find);
  }

  const sharing = new Map<GatewayNode, SharedHosts>();
  /** Nothing, on a cluster that has no EnvoyFilters. */
  function sharedHostsOf(gateway: GatewayNode): SharedHosts | undefined {
    if (!observed.hasEnvoyFilters) return undefined;
    return cached(sharing, gateway, () => {
      const policies = covering.get(gateway) ?? [];
      const all = policies.flatMap((standing) => conflicts(standing, gateway));
      const { virtualHosts, openHosts } = indexOf(gateway);
      const contested = all.flatMap((conflict) => [...routedAs(conflict), ...deniedHosts(conflict, virtualHosts)]);
      const wildcards = { virtualHosts, openHosts: openHosts.filter(isWildcard) };
      const sparing = new Map<string, Standing[]>();
      for (const standing of policies) {
        const hosts = coversOn(gateway, standing).flatMap((cover) => sparedHosts(standing, cover, wildcards));
        for (const host of unique(hosts)) append(sparing, host, standing);
      }
      return new SharedHosts(gateway, { policies, contested, sparing }, { stored, byTarget, obstacleOf });
    });
  }

  return { indexOf, conflictsOf: conflicts, sharedHostsOf };
}
