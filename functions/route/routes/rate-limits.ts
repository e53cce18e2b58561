/**
 * Decides which Routes get descriptors. Only removing a Route's annotation takes its limits away. While its policy or
 * the Limitador is missing or broken, the Route keeps the actions that its filters have, and they follow its hosts,
 * path and backends.
 */

import { type KubeObject, type ObjectName, qualifiedName } from "../../../shared/cluster/object.ts";
import { type Entry, ourEntries, policyOf } from "../../../shared/mesh/limitador/entries.ts";
import { type Address, readAddress } from "../../../shared/mesh/limitador/instance.ts";
import { readListSection } from "../../../shared/mesh/limitador/list.ts";
import { type Finding, invalid, warning } from "../../../shared/reconcile/plan.ts";
import { cached, once } from "../../../shared/runtime/collections.ts";
import { buildEntries } from "../limits/entries.ts";
import { canApply } from "../limits/translate.ts";
import { joinActions } from "../policy/actions.ts";
import { type Descriptors, type UsablePolicy, usePolicy } from "../policy/usable.ts";
import { DESCRIPTORS_PREFIX, descriptorsFilter, readDescriptors } from "./descriptors.ts";
import type { RateLimitInputs } from "./observe.ts";
import type { Existing, Outcome } from "./outputs.ts";
import type { ResolvedRoute } from "./resolve.ts";

const FORWARDED_HEADERS = "haproxy.router.openshift.io/set-forwarded-headers";

interface Fault {
  ok: false;
  reason: string;
  problem: string;
}

type Input<Value> = { ok: true; value: Value } | Fault;

export interface RateLimitOutcome extends Outcome {
  /** It is absent when the Limitador is missing or broken. */
  address?: Address;
}

export function planRateLimits(
  routes: readonly ResolvedRoute[],
  existing: Existing,
  inputs: RateLimitInputs | undefined,
  { limitadorName, offline }: { limitadorName: ObjectName; offline: boolean },
): RateLimitOutcome {
  const outcome: Outcome = { wanted: [], kept: [], findings: [] };
  const limitador = inputs && readLimitador(inputs, limitadorName);
  const policies = new Map<string, Input<UsablePolicy>>();
  const listStoredEntries = once(() =>
    ourEntries(readListSection(inputs?.limitador.object, "OpenShift routes").stored),
  );

  function describeRequests(resolved: ResolvedRoute, descriptors: Descriptors | undefined): void {
    const { route, backends = [] } = resolved;
    const kept = descriptors ? existing.unresolved(resolved, DESCRIPTORS_PREFIX) : existing.of(route);
    outcome.kept.push(...kept.map((object) => ({ route, object })));
    if (!descriptors) return;
    for (const { name, match } of backends) {
      if (match) outcome.wanted.push({ route, object: descriptorsFilter(route, name, match, descriptors) });
    }
  }

  /** The filter of `spec.to` comes first, since one that was kept for a missing backend may be older. */
  function findPrevious(route: KubeObject): Descriptors | undefined {
    const filters = new Set([
      ...existing.named(route, DESCRIPTORS_PREFIX + route.metadata.name),
      ...existing.of(route),
    ]);
    return [...filters].map(readDescriptors).find((descriptors) => descriptors !== undefined);
  }

  for (const resolved of routes) {
    const { route, intent } = resolved;
    const policyName = intent.policy;
    if (policyName === undefined || !inputs || !limitador) {
      if (intent.unclear) describeRequests(resolved, findPrevious(route));
      continue;
    }

    const policy = cached(policies, policyName, () => findPolicy(inputs, policyName));
    if (!policy.ok || !limitador.ok) {
      const faults = [policy, limitador].filter((input) => !input.ok);
      outcome.findings.push(...faults.map((fault) => describeFault(route, fault, offline)));
      describeRequests(resolved, findPrevious(route));
      continue;
    }

    const kept = policy.value.hasBrokenLimits
      ? keepNeededActions(policy.value, findPrevious(route), listStoredEntries)
      : undefined;
    if (kept) outcome.findings.push(invalid(route, "ActionMissing", kept.message));
    describeRequests(resolved, kept?.descriptors ?? policy.value);
    if (policy.value.countsByAddress) outcome.findings.push(...checkForwardedHeaders(route));
  }
  return { ...outcome, address: limitador?.ok ? limitador.value : undefined };
}

/**
 * A slip in an action would switch off a limit that works with the actions which the Route has. That limit may be one
 * that the Limitador keeps from before, because the same edit broke it too.
 */
function keepNeededActions(
  policy: UsablePolicy,
  previous: Descriptors | undefined,
  listStored: () => readonly Entry[],
) {
  if (previous?.policy !== policy.policy) return undefined;
  const stored = listStored().filter((entry) => policyOf(entry) === policy.policy);
  const { entries } = buildEntries(policy.object, stored);
  const findNeeding = (one: Descriptors, other: Descriptors) =>
    entries.find((entry) => canApply(entry, one.stages) && !canApply(entry, other.stages));
  const lost = findNeeding(previous, policy);
  if (!lost) return undefined;
  const stages = findNeeding(policy, previous) ? joinActions(policy.stages, previous.stages) : previous.stages;
  const message = `RateLimitPolicy ${policy.policy} has lost an action that the limit ${lost.name} needs, so this Route keeps its earlier actions. Add the action to spec.rateLimits, or correct the limit.`;
  return { descriptors: { policy: policy.policy, stages }, message };
}

function describeFault(route: KubeObject, { reason, problem }: Fault, offline: boolean): Finding {
  // A team's files rarely hold the cluster's Limitador.
  const report = offline && reason === "LimitadorNotFound" ? warning : invalid;
  return report(route, reason, `${problem}. This Route keeps the rate limits that it had, if any, and gets no others.`);
}

/**
 * The sidecar takes the client's address from the last entry of `X-Forwarded-For`. With these two values the router
 * leaves that entry to the client: https://github.com/openshift/router/blob/master/images/router/haproxy/conf/haproxy-config.template
 */
function checkForwardedHeaders(route: KubeObject): Finding[] {
  const mode = route.metadata.annotations?.[FORWARDED_HEADERS];
  if (mode !== "if-none" && mode !== "never") return [];
  const message = `With ${FORWARDED_HEADERS}: ${mode}, the X-Forwarded-For that a client sends picks its counter by remote_address. Use append or replace, unless a proxy that you trust sets that header in front of the router.`;
  return [warning(route, "ClientPicksAddress", message)];
}

function readLimitador({ limitador }: RateLimitInputs, name: ObjectName): Input<Address> {
  const subject = `Limitador ${qualifiedName(name)}`;
  if (!limitador.object) {
    const problem = limitador.served ? `${subject} does not exist` : "The Limitador CRD is not installed";
    return { ok: false, reason: "LimitadorNotFound", problem };
  }
  const address = readAddress(limitador.object);
  return address.ok ? address : { ok: false, reason: "InvalidLimitador", problem: `${subject}: ${address.problem}` };
}

function findPolicy({ policies }: RateLimitInputs, name: string): Input<UsablePolicy> {
  const policy = policies?.get(name);
  if (policy) return usePolicy(policy);
  const problem = policies
    ? `RateLimitPolicy ${JSON.stringify(name)} does not exist in this namespace`
    : "The RateLimitPolicy CRD is not installed";
  return { ok: false, reason: "PolicyNotFound", problem };
}
