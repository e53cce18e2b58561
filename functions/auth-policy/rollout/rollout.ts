/**
 * Orders the writes so that a request that is protected before and after is protected at every step between.
 *
 * 1. DENY policies widen, and guards that were edited away are restored.
 * 2. AuthConfigs change, in any order: a host that is between two holders meets a guard, or Authorino's 404.
 * 3. CUSTOM policies widen, and then EnvoyFilters change.
 * 4. CUSTOM policies narrow or go, and then AuthConfigs go.
 * 5. DENY policies narrow or go, and the EnvoyFilters of policies that remain give up hostnames.
 *
 * A policy's own writes are ordered with `after`. Between policies, a later step is left to a later pass while an
 * earlier one is outstanding on an overlapping host. So the plan stays linear, and a write that keeps failing holds
 * back only what depends on it.
 */

import { isKind } from "../../../shared/cluster/kind.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { isSwitchedOff, switchedOn } from "../../../shared/desired/istio.ts";
import { AuthConfig, hostsOf } from "../../../shared/mesh/authorino/auth-config.ts";
import { addFinalizer, ensure, remove, type Write } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { groupBy, unique } from "../../../shared/runtime/collections.ts";
import { hasBrokenGuard } from "../hosts/guard.ts";
import { FINALIZER } from "../marks.ts";
import type { Outputs } from "../outputs/outputs.ts";
import { actionOf } from "../outputs/rule-sets.ts";
import { type Stored, sourceOf } from "../stored.ts";
import { HostSet } from "./host-set.ts";
import { outdatedFilters } from "./outdated-filters.ts";
import { reachOf, type Transition, transitionsOf } from "./transitions.ts";

export interface Rollout {
  /** This pass's writes, by the source that they serve. */
  writes: Map<string, Write[]>;
  keep: KubeObject[];
  /** The sources whose new protection waits for another policy's DENY or guard. */
  waiting: Set<string>;
}

interface Change {
  outputs: Outputs;
  source: string;
  deny: Transition[];
  config: Transition[];
  custom: Transition[];
  filters: Transition[];
  /** The hosts that its AuthConfig has, or is to have. */
  configHosts: string[];
}

export function rollOut(outputs: readonly Outputs[], stored: Stored, refusalOf: PlanContext["refusalOf"]): Rollout {
  const transitions = transitionsOf(outputs, stored);
  const changes = outputs.map((each): Change => {
    const config = each.config ? [transitions.of(each.config)] : [];
    return {
      outputs: each,
      source: each.standing.policy.source,
      deny: each.deny.map(transitions.of),
      config,
      custom: each.custom.map(transitions.of),
      filters: each.filters.map(transitions.of),
      configHosts: config.flatMap(({ wanted, current }) => [wanted, current ?? []].flat().flatMap(reachOf)),
    };
  });
  const due = outstanding(changes, transitions.leftovers, refusalOf);
  // What Istio does with a CUSTOM policy that is switched off depends on its version, so no denial is lifted beside one.
  const isRepairing =
    transitions.leftovers.some((object) => isOff(object) && !refusalOf(remove(object))) ||
    changes.some(
      ({ custom, outputs }) =>
        custom.some(({ current, wanted }) => current && isOff(current) && !refusalOf(ensure(wanted))) ||
        outputs.kept.some((object) => isOff(object) && !refusalOf(ensure(switchedOn(object)))),
    );
  const rollout: Rollout = { writes: new Map(), keep: [], waiting: new Set() };
  const withdrawn = new Set<KubeObject>();
  const hold = (held: readonly Transition[]) => rollout.keep.push(...held.flatMap(({ current }) => current ?? []));

  for (const { outputs, source, deny, config, custom, filters, configHosts } of changes) {
    const subject = outputs.standing.policy.object;
    const writes: Write[] = outputs.standing.covers.length > 0 ? [addFinalizer(subject, FINALIZER)] : [];
    const finalizer = [...writes];
    const step = (objects: readonly KubeObject[], after: readonly Write[]) => {
      const added = objects.map((object) => ensure(object, { after, subject }));
      writes.push(...added);
      return [...after, ...added];
    };

    // What a policy keeps is meant to stay in force.
    rollout.keep.push(...outputs.kept.filter((object) => !isOff(object)));
    step(unique(outputs.kept.filter(isOff)).map(switchedOn), []);

    const denied = step(
      deny.map((each) => (due.beforeLifting.overlaps(each.losing) ? each.widened : each.wanted)),
      finalizer,
    );
    const changesConfig = config.some(({ gains }) => gains);
    const awaitsGuard = changesConfig && !config.some(repairsGuard) && due.guards.overlaps(configHosts);
    const configWaits = awaitsGuard || (changesConfig && due.denials.overlaps(configHosts, source));
    if (configWaits) hold(config);
    const outdated = changesConfig && !configWaits ? outdatedFilters(outputs, stored) : [];
    const withdrawals = outdated.map((filter) => remove(filter, { after: denied, subject }));
    for (const filter of outdated) withdrawn.add(filter);
    writes.push(...withdrawals);
    const configured = step(configWaits ? [] : config.map(({ wanted }) => wanted), [...denied, ...withdrawals]);

    if (awaitsGuard || (configWaits && due.writableDenials.overlaps(configHosts, source))) {
      hold([...custom, ...filters]);
      rollout.waiting.add(source);
    } else {
      // Sending a request to Authorino never opens it, so this does not wait for a DENY that was refused.
      const mustStay = (each: Transition) => configWaits || due.protection.overlaps(each.losing, source);
      const after = configured.filter((write) => !refusalOf(write));
      const isAlone = after.length < configured.length;
      step(
        custom.map((each) => (isAlone || mustStay(each) ? each.widened : each.wanted)),
        after,
      );

      // A key is handed out one pass after it was listed, so that Authorino has had time to load it.
      const { key } = outputs;
      const isListed = !key || config.some(({ current }) => hostsOf(current).includes(key));
      const leavesEarly = filters.some(({ losing }) => due.beforeLifting.overlaps(losing, source));
      if (outdated.length > 0) {
        hold(filters.filter(({ current }) => current && !withdrawn.has(current)));
      } else if (filters.length > 0 && (configWaits || writes.some(refusalOf))) {
        // A filter that cannot be kept up to date might go on sparing a route that now has a policy.
        writes.push(...filters.flatMap(({ current }) => (current ? remove(current, { subject }) : [])));
      } else if (isListed && !isRepairing && !leavesEarly) {
        const wanted = filters.map((each) => each.wanted);
        step(wanted, [...writes]);
      } else {
        hold(filters);
      }
    }
    rollout.writes.set(source, writes);
  }

  const remaining = new Set(
    changes.flatMap(({ source, config, custom }) => (config.length > 0 && custom.length > 0 ? source : [])),
  );
  for (const [source, leftovers] of groupBy(transitions.leftovers, sourceOf)) {
    const writes = rollout.writes.get(source) ?? [];
    rollout.writes.set(source, writes);
    for (const object of leftovers.toSorted((a, b) => removalRank(a) - removalRank(b))) {
      if (withdrawn.has(object)) continue;
      if (isKind(object, EnvoyFilter)) {
        // Its routes go back to the lookup by Host, which must lead to their policy by then.
        if (remaining.has(source) && due.beforeLifting.overlaps(reachOf(object), source)) rollout.keep.push(object);
        else writes.push(remove(object, { after: writes.some(refusalOf) ? [] : [...writes] }));
        continue;
      }
      const blockers = actionOf(object) === "DENY" ? due.beforeLifting : due.protection;
      if (blockers.overlaps(reachOf(object))) rollout.keep.push(object);
      else writes.push(remove(object, { after: [...writes] }));
    }
  }
  return rollout;
}

function repairsGuard({ current, wanted }: Transition): boolean {
  return hasBrokenGuard(current?.spec) && !hasBrokenGuard(wanted.spec);
}

function isOff(object: KubeObject): boolean {
  return isKind(object, AuthorizationPolicy) && isSwitchedOff(object);
}

/** What refers to an object goes before that object. */
function removalRank(object: KubeObject): number {
  return [EnvoyFilter, AuthorizationPolicy, AuthConfig].findIndex((kind) => isKind(object, kind));
}

/** The hosts on which each step has yet to be completed. */
function outstanding(
  changes: readonly Change[],
  leftovers: readonly KubeObject[],
  refusalOf: PlanContext["refusalOf"],
) {
  const due = {
    guards: new HostSet(),
    denials: new HostSet(),
    writableDenials: new HostSet(),
    protection: new HostSet(),
    beforeLifting: new HostSet(),
  };
  for (const { outputs, source, deny, config, custom, configHosts } of changes) {
    if (config.some(repairsGuard)) due.guards.add(configHosts, source);
    const denials = deny.filter(({ gains }) => gains);
    if (denials.length > 0) {
      const hosts = unique(outputs.conflicts.flatMap((conflict) => conflict.hosts));
      due.denials.add(hosts, source);
      const isRefused = ({ wanted, widened }: Transition) => refusalOf(ensure(wanted)) ?? refusalOf(ensure(widened));
      if (!denials.every(isRefused)) due.writableDenials.add(hosts, source);
    }
    if ([...deny, ...config, ...custom].some(({ gains }) => gains)) {
      const hosts = unique([...configHosts, ...outputs.standing.covers.flatMap((cover) => cover.hosts)]);
      due.protection.add(hosts, source);
      due.beforeLifting.add(hosts, source);
    }
  }
  for (const object of leftovers) {
    if (isKind(object, AuthConfig)) due.beforeLifting.add(reachOf(object), sourceOf(object));
  }
  return due;
}
