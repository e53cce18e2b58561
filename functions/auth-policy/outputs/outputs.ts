/** Everything that each policy should have once the cluster has settled. */

import { isKind } from "../../../shared/cluster/kind.ts";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { AuthConfig, hostsOf, readinessOf } from "../../../shared/mesh/authorino/auth-config.ts";
import { wildcardsOver } from "../../../shared/mesh/routing/hostnames.ts";
import { ensure } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { append, cached, unique } from "../../../shared/runtime/collections.ts";
import type { Keys } from "../hosts/guard.ts";
import { Holders } from "../hosts/holders.ts";
import type { Observed } from "../observe.ts";
import type { AuthSettings } from "../settings.ts";
import { keyObstacle, keyOf } from "../sharing/keys.ts";
import { rivalRequests } from "../sharing/rivals.ts";
import { invalidRules, type Rejection, type Standing } from "../standing.ts";
import type { Stored } from "../stored.ts";
import { authConfig, denyingSpec, enforcingSpec, frozenConfig, namesOf } from "./auth-config.ts";
import { indexGateways } from "./gateways.ts";
import { type IstioOutputs, istioOutputs } from "./istio-objects.ts";

export interface Outputs extends IstioOutputs {
  standing: Standing;
  /** The standing's own, or that of the API server. */
  rejection: Rejection | undefined;
  config: KubeObject | undefined;
  /** The lookup key that the AuthConfig lists, if the policy shares a hostname. */
  key: string | undefined;
  /** Names the object that Authorino would use for a host. */
  describeHolder(host: string): string;
}

interface Inputs {
  observed: Observed;
  stored: Stored;
  settings: AuthSettings;
  refusalOf: PlanContext["refusalOf"];
}

export function outputsOf(
  standings: readonly Standing[],
  { observed, stored, settings, refusalOf }: Inputs,
): Outputs[] {
  const holders = new Holders(standings, stored);
  const foreign = byHost(observed.foreignConfigs);
  const ours = byHost([...stored.managed, ...stored.unmanaged].filter((object) => isKind(object, AuthConfig)));
  const listing = (name: string) => [ours.get(name) ?? [], foreign.get(name) ?? []].flat();

  const unlinked = new Map<Standing, Set<string>>();
  function usurperOf(standing: Standing, host: string): KubeObject | undefined {
    const names = cached(
      unlinked,
      standing,
      () => new Set(readinessOf(stored.configOf(standing.policy.source)).unlinked),
    );
    return [host, ...wildcardsOver(host)].flatMap((name) => (names.has(name) && foreign.get(name)) || [])[0];
  }
  const obstacles = new Map<Standing, { text?: string }>();
  const gateways = indexGateways({
    standings,
    holders,
    observed,
    stored,
    settings,
    isLost: (standing, host) => holders.holderOf(host) !== standing || usurperOf(standing, host) !== undefined,
    obstacleOf: (standing) =>
      cached(obstacles, standing, () => ({ text: keyObstacle(standing.policy, listing, stored) })).text,
  });

  // A key stays listed for as long as a filter hands it out.
  const needsKey = (standing: Standing) =>
    standing.covers.some(({ attachment }) => gateways.sharedHostsOf(attachment.gateway)?.needsKey(standing)) ||
    (stored.isKeyInUse() && stored.isKeyInUse(keyOf(standing.policy)));
  const keyed = new Set(standings.filter(needsKey));
  const isKeyed = (standing: Standing) => keyed.has(standing);
  const istio = (standing: Standing, closed = false) =>
    istioOutputs(standing, { gateways, stored, provider: settings.provider, isKeyed, refusalOf }, closed);
  const rivals = rivalRequests(standings, holders, gateways);
  const keysOf = (standing: Standing): Keys => ({
    own: isKeyed(standing) && !standing.frozen ? keyOf(standing.policy) : undefined,
    areInUse: keyed.size > 0 || stored.isKeyInUse(),
    rivals: rivals.get(standing) ?? [],
  });

  function waitingFor(standing: Standing, keys: Keys, current: KubeObject | undefined): string | undefined {
    const claimants = namesOf(standing, holders, keys).flatMap(listing);
    const names = unique(claimants.filter((rival) => rival !== current).map(({ metadata }) => qualifiedName(metadata)));
    return names.sort().join() || undefined;
  }

  /** The first form that the API server has not refused. */
  function acceptedConfig(standing: Standing, keys: Keys, waiting: string | undefined) {
    let { rejection } = standing;
    for (const specOf of rejection ? [denyingSpec] : [enforcingSpec, denyingSpec]) {
      const config = authConfig(standing, specOf(standing, keys.own), holders, keys, waiting);
      const refusal = refusalOf(ensure(config));
      if (!refusal) return { config, rejection };
      rejection ??= invalidRules(`The API server refused the AuthConfig: ${refusal.message}`);
    }
    return { config: undefined, rejection };
  }

  const managed = standings.filter(({ policy }) => settings.manages(policy.namespace));
  return managed.map((standing): Outputs => {
    const { source } = standing.policy;
    const current = stored.configOf(source);
    const keys = keysOf(standing);
    const waiting = waitingFor(standing, keys, current);
    const describeHolder = (host: string) => {
      const usurper = usurperOf(standing, host);
      return usurper
        ? `AuthConfig ${qualifiedName(usurper.metadata)}`
        : `AuthPolicy ${holders.holderOf(host)?.policy.key}`;
    };
    const base = { standing, rejection: standing.rejection, config: undefined, key: keys.own, describeHolder };

    if (standing.frozen) {
      const config = current && frozenConfig(standing, current, holders, keys, waiting);
      return { ...base, ...istio(standing), config, kept: stored.policiesOf(source) };
    }
    if (standing.covers.length === 0 || namesOf(standing, holders, keys).length === 0) {
      return { ...base, ...istio(standing) };
    }

    const accepted = acceptedConfig(standing, keys, waiting);
    if (accepted.config) return { ...base, ...accepted, ...istio(standing) };
    // Not even the denying form can be written. A stale AuthConfig would let new paths through, so Istio denies.
    const closed = istio(standing, true);
    return { ...base, ...accepted, ...closed, kept: current ? [...closed.kept, current] : closed.kept };
  });
}

function byHost(configs: readonly KubeObject[]): Map<string, KubeObject[]> {
  const index = new Map<string, KubeObject[]>();
  for (const config of configs) for (const host of hostsOf(config)) append(index, host, config);
  return index;
}
