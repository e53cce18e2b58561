/**
 * A policy's Istio objects. For each gateway there is an AuthorizationPolicy that calls Authorino. Where a hostname is
 * not the policy's alone, there are also one that denies, and an EnvoyFilter that lets its own routes past that.
 */

import { fitName, shortHash } from "../../../shared/cluster/generated-names.ts";
import { describeObject, type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import {
  authorizationPolicy,
  MAX_RULES,
  onAnyPort,
  type Rule,
  rule,
} from "../../../shared/desired/authorization-policy.ts";
import { envoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { configPatches } from "../../../shared/mesh/authorino/route-keys.ts";
import { isWildcard } from "../../../shared/mesh/routing/hostnames.ts";
import type { GatewayNode } from "../../../shared/mesh/routing/nodes.ts";
import { ensure } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { type Conflict, isWhole } from "../hosts/conflicts.ts";
import { labelsFor } from "../marks.ts";
import { keyOf } from "../sharing/keys.ts";
import { unlessMarked } from "../sharing/marked-rules.ts";
import type { SharedHosts } from "../sharing/shared-hosts.ts";
import { isGatewayPolicy, type Standing } from "../standing.ts";
import type { Stored } from "../stored.ts";
import { customRules } from "./custom-rules.ts";
import { denyRules } from "./deny-rules.ts";
import type { Gateways } from "./gateways.ts";
import { distinct, fitRules, KEYED_RULE, missingFrom, operationOf, rulesIn } from "./rule-sets.ts";
import type { Workload } from "./workload.ts";

/** Half of what fits, so that one policy can hold its old and its new rules during a change. */
const DENY_RULES_PER_POLICY = MAX_RULES / 2;

const NO_ENVOY_FILTERS = "Install Istio's EnvoyFilter CRD, or give the policy's routes a hostname of their own";

export interface IstioOutputs {
  custom: KubeObject[];
  deny: KubeObject[];
  filters: KubeObject[];
  /** Stored ones that stay as they are, since their pods cannot be found now. */
  kept: KubeObject[];
  conflicts: Conflict[];
  /** The conflicts that no filter lifts, each with what to do about it. */
  unlifted: Map<Conflict, string>;
  obstacles: string[];
}

interface Inputs {
  gateways: Gateways;
  stored: Stored;
  provider: string;
  isKeyed(standing: Standing): boolean;
  refusalOf: PlanContext["refusalOf"];
}

/** A policy that is `closed` has no AuthConfig to go by, so all of its scope is denied. */
export function istioOutputs(standing: Standing, inputs: Inputs, closed = false): IstioOutputs {
  const { gateways, stored, provider, isKeyed, refusalOf } = inputs;
  const { policy } = standing;
  const outputs: IstioOutputs = {
    custom: [],
    deny: [],
    filters: [],
    kept: [],
    conflicts: [],
    unlifted: new Map(),
    obstacles: [],
  };
  for (const [gateway, covers] of groupBy(standing.covers, ({ attachment }) => attachment.gateway)) {
    const index = gateways.indexOf(gateway);
    const shared = closed ? undefined : gateways.sharedHostsOf(gateway);
    const conflicts = gateways.conflictsOf(standing, gateway, closed);
    const storedPolicies = stored.policiesOf(policy.source, gateway.object);
    outputs.conflicts = outputs.conflicts.concat(conflicts);
    for (const conflict of conflicts) {
      const obstacle = shared ? shared.obstacleTo(standing, conflict) : NO_ENVOY_FILTERS;
      if (obstacle) outputs.unlifted.set(conflict, obstacle);
    }

    for (const workload of index.workloads) {
      if (typeof workload === "string") {
        outputs.obstacles.push(workload);
        outputs.kept.push(...storedPolicies);
        continue;
      }
      const metadata = (suffix: string) => ({
        name: fitName(nameOf(standing, gateway) + workload.nameSuffix + suffix),
        namespace: workload.namespace,
        labels: labelsFor(policy.object.metadata, gateway.object.metadata),
      });
      const sent = covers.flatMap((cover) => customRules(standing, cover, index, workload));
      const rules = fitRules([...sent, ...(isKeyed(standing) ? [KEYED_RULE] : [])]).map((each) =>
        each !== KEYED_RULE && meetsOpenLanes(each, shared) ? unlessMarked(each, "open") : each,
      );
      outputs.custom.push(
        authorizationPolicy(metadata(""), {
          ...workload.selection,
          action: "CUSTOM",
          provider: { name: provider },
          rules,
        }),
      );

      const closing = shared && hasSelectors(standing) ? conflicts.map(forWholeRoute) : conflicts;
      const lost = closing.flatMap((conflict) => denyRules(conflict, index.virtualHosts, workload));
      const denied = shared ? [...lost.map(lifted), ...hostLocks(conflicts, shared, workload, storedPolicies)] : lost;
      for (const [page, rules] of pagesOf(distinct(denied)).entries()) {
        const suffix = page > 0 ? `-deny-${page + 1}` : "-deny";
        outputs.deny.push(authorizationPolicy(metadata(suffix), { ...workload.selection, action: "DENY", rules }));
      }
      if (!shared?.lanesOf(standing).length) continue;
      const filter = filterOf(standing, shared, workload, metadata(""));
      const refusal = refusalOf(ensure(filter));
      if (refusal) outputs.obstacles.push(`The API server refused ${describeObject(filter)}: ${refusal.message}`);
      else outputs.filters.push(filter);
    }
  }
  return outputs;
}

function hasSelectors({ policy: { selectors } }: Standing): boolean {
  return selectors.ok && selectors.value.length > 0;
}

/** A picked match also catches requests of the rules that are left out. Until a filter says which, all are denied. */
function forWholeRoute(conflict: Conflict): Conflict {
  const matches = conflict.cover.attachment.route.spec.rules.flatMap((each) => each.matches);
  return { ...conflict, cover: { ...conflict.cover, matches } };
}

function lifted(denial: Rule): Rule {
  return unlessMarked(denial, "keyed", "open");
}

function meetsOpenLanes(each: Rule, shared: SharedHosts | undefined): boolean {
  const { hosts } = operationOf(each);
  if (!shared) return false;
  return !hosts || hosts.some(isWildcard) ? shared.hasOpenLanes() : hosts.some((host) => shared.hasOpenLanes(host));
}

/**
 * Denies every unmarked request for a shared host, so that a rule which is newer than the filters is closed too. A lock
 * waits for the lanes, or it would stop the traffic that the host has. A wildcard gets none: it may span hostnames that
 * other kinds of route serve.
 */
function hostLocks(
  conflicts: readonly Conflict[],
  shared: SharedHosts,
  workload: Workload,
  storedPolicies: readonly KubeObject[],
): Rule[] {
  const storedRules = conflicts.length > 0 ? storedPolicies.flatMap(rulesIn) : [];
  const lockable = conflicts.filter(
    (each) => isWhole(each) && !isWildcard(each.routeHost) && each.cover.attachment.hosts.has(each.routeHost),
  );
  return [...groupBy(lockable, ({ routeHost }) => routeHost)].flatMap(([host, alike]) => {
    const ports = workload.portsFor([...new Set(alike.flatMap(({ listeners }) => listeners.map(({ port }) => port)))]);
    const lock = lifted(rule({ operation: { hosts: onAnyPort(host), ports } }));
    const isDue = shared.isWritten(host) || missingFrom(storedRules, [lock]).length === 0;
    return shared.isComplete(host) && isDue ? lock : [];
  });
}

function filterOf(standing: Standing, shared: SharedHosts, { selection }: Workload, metadata: KubeObject["metadata"]) {
  const key = keyOf(standing.policy);
  const routes = shared.lanesOf(standing).map(({ virtualHost, name, owner, check, scope }) => ({
    virtualHost,
    routeName: name,
    check: check(),
    scope,
    key: owner === "open" ? undefined : key,
  }));
  const { selector, targetRefs } = selection;
  const pods = selector ? { workloadSelector: { labels: selector.matchLabels } } : { targetRefs };
  return envoyFilter(metadata, { ...pods, configPatches: configPatches(routes) });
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
