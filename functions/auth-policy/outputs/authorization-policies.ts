/** A policy's AuthorizationPolicies: for each gateway one that calls Authorino, and one that denies if need be. */
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { authorizationPolicy, MAX_RULES, type Rule } from "../../../shared/desired/authorization-policy.ts";
import { cached } from "../../../shared/desired/collections.ts";
import { groupBy } from "../../../shared/desired/group.ts";
import { fitName, shortHash } from "../../../shared/desired/names.ts";
import type { GatewayNode } from "../../../shared/gateway-api/topology.ts";
import { type Conflict, conflictsOf } from "../hosts/conflicts.ts";
import type { Holders } from "../hosts/holders.ts";
import { VirtualHosts } from "../hosts/virtual-hosts.ts";
import { labelsFor } from "../marks.ts";
import type { AuthSettings } from "../settings.ts";
import { isGatewayPolicy, type Standing } from "../standing.ts";
import type { Stored } from "../stored.ts";
import { customRules, type GatewayHosts } from "./custom-rules.ts";
import { denyRules } from "./deny-rules.ts";
import { distinct, fitRules } from "./rule-sets.ts";
import { type Workload, workloadsOf } from "./workload.ts";

/** Half of what fits, so that one policy can hold its old and its new rules during a change. */
const DENY_RULES_PER_POLICY = MAX_RULES / 2;

export interface IstioOutputs {
  custom: KubeObject[];
  deny: KubeObject[];
  /** Stored ones that stay as they are, since their pods cannot be found now. */
  kept: KubeObject[];
  conflicts: Conflict[];
  obstacles: string[];
}

interface Inputs {
  standings: readonly Standing[];
  holders: Holders;
  stored: Stored;
  services: readonly KubeObject[];
  settings: AuthSettings;
}

/** Indexes each gateway once, for all the policies on it. */
export function istioOutputs({ standings, holders, stored, services, settings }: Inputs) {
  const servicesByKey = new Map(services.map((service) => [qualifiedName(service.metadata), service]));
  const allCovers = groupBy(
    standings.flatMap(({ covers }) => covers),
    ({ attachment }) => attachment.gateway,
  );
  const indexes = new Map<GatewayNode, GatewayHosts & { workloads: (Workload | string)[] }>();
  const indexOf = (gateway: GatewayNode) =>
    cached(indexes, gateway, () => {
      const virtualHosts = new VirtualHosts(gateway);
      const covered = new Set(allCovers.get(gateway)?.flatMap(({ hosts }) => hosts));
      const openHosts = virtualHosts.hosts.filter((host) => !covered.has(host));
      return { virtualHosts, openHosts, workloads: workloadsOf(gateway, servicesByKey, settings) };
    });

  return (standing: Standing, isLost: (host: string) => boolean): IstioOutputs => {
    const { policy } = standing;
    const outputs: IstioOutputs = { custom: [], deny: [], kept: [], conflicts: [], obstacles: [] };
    for (const [gateway, covers] of groupBy(standing.covers, ({ attachment }) => attachment.gateway)) {
      const index = indexOf(gateway);
      const conflicts = conflictsOf(standing, covers, isLost, holders, index.virtualHosts);
      outputs.conflicts = outputs.conflicts.concat(conflicts);

      for (const workload of index.workloads) {
        if (typeof workload === "string") {
          outputs.obstacles.push(workload);
          outputs.kept.push(...stored.policiesOf(policy.source, gateway.object));
          continue;
        }
        const metadata = (suffix: string) => ({
          name: fitName(nameOf(standing, gateway) + workload.nameSuffix + suffix),
          namespace: workload.namespace,
          labels: labelsFor(policy.object.metadata, gateway.object.metadata),
        });
        const rules = fitRules(covers.flatMap((cover) => customRules(standing, cover, index, workload)));
        const provider = { name: settings.provider };
        outputs.custom.push(
          authorizationPolicy(metadata(""), { ...workload.selection, action: "CUSTOM", provider, rules }),
        );

        const denied = distinct(conflicts.flatMap((conflict) => denyRules(conflict, index.virtualHosts, workload)));
        for (const [page, rules] of pagesOf(denied).entries()) {
          const suffix = page > 0 ? `-deny-${page + 1}` : "-deny";
          outputs.deny.push(authorizationPolicy(metadata(suffix), { ...workload.selection, action: "DENY", rules }));
        }
      }
    }
    return outputs;
  };
}

function nameOf(standing: Standing, gateway: GatewayNode): string {
  const name = `on-${gateway.object.metadata.name}`;
  if (!standing.target || isGatewayPolicy(standing)) return name;
  const route = standing.target.metadata;
  const hash = route.namespace === gateway.namespace ? "" : `-${shortHash(qualifiedName(route))}`;
  return `${name}-using-${route.name}${hash}`;
}

function pagesOf(rules: readonly Rule[]): Rule[][] {
  return Array.from({ length: Math.ceil(rules.length / DENY_RULES_PER_POLICY) }, (_, page) =>
    rules.slice(page * DENY_RULES_PER_POLICY, (page + 1) * DENY_RULES_PER_POLICY),
  );
}
