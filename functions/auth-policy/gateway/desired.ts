/** What every gateway should have once the cluster has settled. */
import { isKind } from "../../../shared/cluster/kind.ts";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { mayBeIstio } from "../../../shared/mesh/istio/gateway-filter.ts";
import type { GatewayNode, Topology } from "../../../shared/mesh/routing/nodes.ts";
import { buildRouteTables } from "../../../shared/mesh/routing/route-table.ts";
import { cached } from "../../../shared/runtime/collections.ts";
import type { Generated } from "../generated.ts";
import { formatGuardKey, labelKey } from "../labels.ts";
import type { AuthSettings } from "../settings.ts";
import { readGatewayLabels } from "../takeover.ts";
import { findGuards, listUnusableAddresses, needsGuard, type PolicyReach } from "./guards.ts";
import { buildGuardObjects, type GuardObjects } from "./objects.ts";
import { buildRoutePatches, type NameConflict, type PatchInputs } from "./route-patches.ts";

export interface DesiredGateways {
  /** By guard key. */
  guards: ReadonlyMap<string, GuardObjects>;
  conflicts: readonly NameConflict[];
  /** Whether the stored objects of a guard that is not among `guards` stay, since they may still be needed. */
  keepsGuard(guardKey: string): boolean;
  /** The same for a host-based object. */
  keepsHostBased(object: KubeObject): boolean;
}

export interface GatewayInputs extends Pick<PatchInputs, "findPolicy"> {
  topology: Topology;
  generated: Generated;
  settings: AuthSettings;
  services: readonly KubeObject[];
  /** Where the policies that we serve point. */
  ownReach: PolicyReach;
  /** Where those of every install of this function point. Installs that share a gateway must agree on its objects. */
  reach: PolicyReach;
}

export function planGateways(inputs: GatewayInputs): DesiredGateways {
  const { topology, generated, settings, reach, ownReach, findPolicy } = inputs;
  const allGuards = findGuards(reach, topology, settings);
  const ownGuards = ownReach === reach ? allGuards : findGuards(ownReach, topology, settings);
  const services = new Map(inputs.services.map((service) => [qualifiedName(service.metadata), service]));
  const hostBased = [...generated.hostBased.values()].flat();
  const withOldPatches = new Set(hostBased.filter((object) => isKind(object, EnvoyFilter)).map(readGatewayLabels));

  const patchesByPeers = new Map<readonly GatewayNode[], ReturnType<typeof buildRoutePatches>>();
  const guards = new Map<string, GuardObjects>();
  for (const [key, guard] of allGuards) {
    if (!ownGuards.has(key)) continue;
    const [gateway] = guard.gateways;
    const built =
      gateway &&
      cached(patchesByPeers, gateway.peers, () =>
        buildRoutePatches(buildRouteTables(gateway), { findPolicy, services }),
      );
    const patches = built?.patches.filter(({ gateways }) => gateways.some((each) => guard.gateways.includes(each)));
    // The recheck would take a tag from a host-based patch for a tag from another route.
    const rechecks = !gateway?.peers.some((peer) => withOldPatches.has(labelKey(peer.object.metadata)));
    guards.set(key, buildGuardObjects(guard, patches ?? [], { rechecks }, settings));
  }

  // Pods that cannot be found now may still be there, or come back.
  const gateways = [...topology.gateways.values()];
  const troubled = gateways.filter(
    (gateway) =>
      listUnusableAddresses(gateway, settings).length > 0 &&
      mayBeIstio(gateway, settings) &&
      needsGuard(gateway, reach, topology),
  );
  const unusable = new Set(
    troubled.flatMap((each) => listUnusableAddresses(each, settings)).map((each) => each.guardKey),
  );
  const unreadable = [...topology.unreadable.values()]
    .map(({ object }) => object)
    .filter(({ kind }) => kind === "Gateway");
  const hasPolicies = reach.gateways.size + reach.routeNamespaces.size > 0;
  const knownPods = new Set(gateways.flatMap(({ pods }) => pods.map(formatGuardKey)));
  const mayBeOfUnreadable = (guardKey: string) => hasPolicies && unreadable.length > 0 && !knownPods.has(guardKey);
  const unknownGateways = new Set(
    [...troubled.map(({ object }) => object), ...unreadable].map(({ metadata }) => labelKey(metadata)),
  );

  return {
    guards,
    conflicts: [...patchesByPeers.values()].flatMap(({ conflicts }) => conflicts),
    keepsGuard: (guardKey) => allGuards.has(guardKey) || unusable.has(guardKey) || mayBeOfUnreadable(guardKey),
    keepsHostBased: (object) => unknownGateways.has(readGatewayLabels(object)),
  };
}
