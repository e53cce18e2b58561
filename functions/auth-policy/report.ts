/** What the plan has found out about each policy: its status if it is v1beta2, and what v1/status.ts needs otherwise. */

import { describeObject, type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import { stampConditions } from "../../shared/desired/conditions.ts";
import { listPaths } from "../../shared/mesh/kuadrant/targets.ts";
import type { GatewayNode } from "../../shared/mesh/routing/nodes.ts";
import { editStatus, type Finding, invalid, type Write } from "../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../shared/reconcile/reconciler.ts";
import { append, cached, groupBy, unique } from "../../shared/runtime/collections.ts";
import { summarize } from "../../shared/runtime/parse.ts";
import type { PlannedConfig } from "./auth-config.ts";
import type { EffectivePolicies } from "./effective-policy.ts";
import type { DesiredGateways } from "./gateway/desired.ts";
import type { GuardObjects } from "./gateway/objects.ts";
import { indexOtherProviders } from "./gateway/other-providers.ts";
import { labelKey } from "./labels.ts";
import type { Observed } from "./observe.ts";
import type { AuthSettings } from "./settings.ts";
import { describePolicy, type PolicyState } from "./status.ts";
import { listGateways, type ResolvedPolicy } from "./targets.ts";
import type { Enforcement } from "./v1/status.ts";
import type { OrderedWrites } from "./writes/write-list.ts";

interface ReportInputs {
  policies: readonly ResolvedPolicy[];
  effective: EffectivePolicies;
  configs: ReadonlyMap<ResolvedPolicy, PlannedConfig>;
  gateways: DesiredGateways;
  ordered: OrderedWrites;
  observed: Observed;
  context: PlanContext;
  settings: AuthSettings;
}

/** What goes wrong with one route is reported on that route and on its own policy, and not on its gateway's policy. */
export function reportOnPolicies({
  policies,
  effective,
  configs,
  gateways,
  ordered,
  observed,
  context,
  settings,
}: ReportInputs) {
  const guardsByGateway = new Map<GatewayNode, GuardObjects[]>();
  for (const objects of gateways.guards.values()) {
    for (const gateway of objects.guard.gateways) append(guardsByGateway, gateway, objects);
  }
  const listGuards = (resolved: ResolvedPolicy) =>
    unique(listGateways(resolved).flatMap((each) => guardsByGateway.get(each) ?? []));
  const listOwnWrites = (resolved: ResolvedPolicy) => [
    ...(ordered.configWrites.get(resolved.policy.labelKey) ?? []),
    ...listGuards(resolved).flatMap((guard) => ordered.guardWrites.get(guard) ?? []),
  ];

  // A status follows the writes that it speaks of, apart from those that cannot succeed in this run.
  const doomed = new Map<Write, boolean>();
  const isDoomed = (write: Write): boolean =>
    cached(doomed, write, () => context.refusalOf(write) !== undefined || (write.after ?? []).some(isDoomed));
  const listWrites = (resolved: ResolvedPolicy) =>
    [...listOwnWrites(resolved), ...(ordered.filterWrites.get(resolved.policy.labelKey) ?? [])].filter(
      (write) => !isDoomed(write),
    );

  const conflicts = groupBy(gateways.conflicts, ({ route }) => route);
  const refusedFilters = groupBy(ordered.refusedFilters, ({ filter }) => filter.route);
  const describeRefusal = (object: KubeObject, message: string) =>
    `The API server refused the write to ${describeObject(object)}: ${message}`;
  const findings: Finding[] = [
    ...[...conflicts].map(([route, own]) =>
      invalid(route.object, "RuleNameConflict", `${summarize(own.map(({ message }) => message))}.`),
    ),
    ...ordered.refusedFilters.map(({ filter, message }) =>
      invalid(
        filter.route.object,
        "WriteRefused",
        `${describeRefusal(filter.object, message)}. The route is denied without it.`,
      ),
    ),
  ];

  const findOtherProviders = indexOtherProviders(observed.foreign, settings);
  const otherProviders = new Map<GuardObjects, string[]>();
  const listOtherProviders = (objects: GuardObjects) => {
    const { namespace, selector } = objects.guard.pods;
    return cached(otherProviders, objects, () => findOtherProviders({ namespace, labels: selector }));
  };
  const listRefusals = (writes: readonly Write[]) =>
    writes.flatMap((write) => {
      const refusal = context.refusalOf(write);
      return refusal ? describeRefusal(write.object, refusal.message) : [];
    });

  const statuses = policies
    .filter(({ servedBy }) => servedBy === "us")
    .map((resolved) => {
      const { route, gateway } = resolved.target ?? {};
      const guards = listGuards(resolved);
      const paths = (route ?? gateway)?.attachments.flatMap(listPaths) ?? [];
      const inForce = unique(
        paths.flatMap((path) => effective.merge(path).effective.contributors.map(({ object }) => object)),
      );
      const state: PolicyState = {
        resolved,
        config: configs.get(resolved),
        nameConflicts: (route && conflicts.get(route))?.map(({ message }) => message) ?? [],
        otherProviders: guards.flatMap(listOtherProviders),
        writeProblems: [
          ...listRefusals(listOwnWrites(resolved)),
          ...((route && refusedFilters.get(route)) ?? []).map(({ filter, message }) =>
            describeRefusal(filter.object, message),
          ),
          ...guards.filter((guard) => !ordered.guardWrites.has(guard)).map(describeHeldBack),
        ],
        overriddenBy: inForce.includes(resolved.policy.object)
          ? []
          : inForce.map(({ metadata }) => qualifiedName(metadata)),
      };
      const described = describePolicy(state, { settings, offline: context.offline });
      findings.push(...described.findings);

      const { object } = resolved.policy;
      const conditions = stampConditions(object, described.conditions, context.now);
      return editStatus(
        object,
        { observedGeneration: object.metadata.generation, conditions },
        { after: listWrites(resolved) },
      );
    });

  const listGuardWrites = (gateway: GatewayNode) =>
    (guardsByGateway.get(gateway) ?? []).flatMap((guard) => ordered.guardWrites.get(guard) ?? []);
  const enforcement: Enforcement = {
    listGatewayProblems: (gateway) => [
      ...listRefusals(listGuardWrites(gateway)).map((problem) => ({ reason: "Invalid" as const, problem })),
      ...(guardsByGateway.get(gateway) ?? []).flatMap(listOtherProviders).map((clash) => ({
        reason: "ProviderConflict" as const,
        problem: `${clash}. Istio allows a gateway one provider, and denies the requests of both`,
      })),
    ],
    listRuleProblems: (route, rule) => [
      ...(conflicts.get(route) ?? [])
        .filter((each) => each.rule === rule)
        .map(({ message }) => ({ reason: "RuleNameConflict" as const, problem: message })),
      ...(refusedFilters.get(route) ?? []).map(({ filter, message }) => ({
        reason: "Invalid" as const,
        problem: describeRefusal(filter.object, message),
      })),
    ],
    isHeldBack: (gateway) => guardsByGateway.get(gateway)?.some((guard) => !ordered.guardWrites.has(guard)) ?? false,
    listWrites: ({ object }, served) => {
      // A narrow pass cannot find the AuthConfigs that a policy has left, and takes its status as proof that they are gone.
      const own = [ordered.mergedWrites, ordered.filterWrites, ordered.mergedRemovals].flatMap(
        (writes) => writes.get(labelKey(object.metadata)) ?? [],
      );
      return [...own, ...served.flatMap(listGuardWrites)].filter((write) => !isDoomed(write));
    },
  };
  return { statuses, findings, listWrites, enforcement };
}

function describeHeldBack({ guard: { pods } }: GuardObjects): string {
  const owner = `${pods.source.kind} ${pods.namespace}/${pods.source.name}`;
  return `The pods of ${owner} keep their host-based protection until Authorino has loaded every key and every route has its EnvoyFilter`;
}
