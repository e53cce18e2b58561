/** Everything that each policy should have once the cluster has settled. */
import { AuthConfig, hostsOf, readinessOf } from "../../../shared/authorino/auth-config.ts";
import { isKind } from "../../../shared/cluster/kind.ts";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { unique } from "../../../shared/desired/collections.ts";
import { append } from "../../../shared/desired/group.ts";
import { wildcardsOver } from "../../../shared/gateway-api/hostnames.ts";
import { ensure } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import type { ConfigSpec } from "../hosts/guard.ts";
import { Holders } from "../hosts/holders.ts";
import type { Observed } from "../observe.ts";
import type { AuthSettings } from "../settings.ts";
import { invalidRules, type Rejection, type Standing } from "../standing.ts";
import type { Stored } from "../stored.ts";
import { authConfig, denyingSpec, enforcingSpec, frozenConfig } from "./auth-config.ts";
import { type IstioOutputs, istioOutputs } from "./authorization-policies.ts";

export interface Outputs extends IstioOutputs {
  standing: Standing;
  /** The standing's own, or that of the API server. */
  rejection: Rejection | undefined;
  config: KubeObject | undefined;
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
  const istio = istioOutputs({ standings, holders, stored, services: observed.services, settings });
  const foreign = byHost(observed.foreignConfigs);
  const ours = byHost([...stored.managed, ...stored.unmanaged].filter((object) => isKind(object, AuthConfig)));

  function waitingFor(standing: Standing, current: KubeObject | undefined): string | undefined {
    const rivals = holders
      .spellingsOf(standing)
      .flatMap((host) => [ours.get(host) ?? [], foreign.get(host) ?? []].flat());
    const names = unique(rivals.filter((rival) => rival !== current).map(({ metadata }) => qualifiedName(metadata)));
    return names.sort().join() || undefined;
  }

  /** The first form that the API server has not refused. */
  function acceptedConfig(standing: Standing, current: KubeObject | undefined) {
    const form = (spec: ConfigSpec) => authConfig(standing, spec, holders, waitingFor(standing, current));
    let { rejection } = standing;
    for (const specOf of rejection ? [denyingSpec] : [enforcingSpec, denyingSpec]) {
      const config = form(specOf(standing));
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
    const unlinked = new Set(readinessOf(current).unlinked);
    const usurperOf = (host: string) =>
      [host, ...wildcardsOver(host)].flatMap((name) => (unlinked.has(name) && foreign.get(name)) || [])[0];
    const describeHolder = (host: string) => {
      const usurper = usurperOf(host);
      return usurper
        ? `AuthConfig ${qualifiedName(usurper.metadata)}`
        : `AuthPolicy ${holders.holderOf(host)?.policy.key}`;
    };
    const base = { standing, rejection: standing.rejection, config: undefined, describeHolder };

    if (standing.frozen) {
      const config = current && frozenConfig(standing, current, holders, waitingFor(standing, current));
      return { ...base, ...istio(standing, () => false), config, kept: stored.policiesOf(source) };
    }
    const isLost = (host: string) => holders.holderOf(host) !== standing || usurperOf(host) !== undefined;
    if (holders.hostsOf(standing).length === 0) return { ...base, ...istio(standing, isLost) };

    const accepted = acceptedConfig(standing, current);
    if (accepted.config) return { ...base, ...accepted, ...istio(standing, isLost) };
    // Not even the denying form can be written. A stale AuthConfig would let new paths through, so Istio denies.
    const closed = istio(standing, () => true);
    return { ...base, ...accepted, ...closed, kept: current ? [...closed.kept, current] : closed.kept };
  });
}

function byHost(configs: readonly KubeObject[]): Map<string, KubeObject[]> {
  const index = new Map<string, KubeObject[]>();
  for (const config of configs) for (const host of hostsOf(config)) append(index, host, config);
  return index;
}
