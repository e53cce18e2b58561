/**
 * The whole cluster's plan. Policies are resolved to an effective policy for each route rule, and from there on nothing
 * depends on how a policy was written:
 *
 *     targets.ts            which policy holds which target
 *     auth-config.ts        each policy's AuthConfig and lookup key
 *     effective-policy.ts   whether a route rule is open, closed or protected by a key
 *     gateway/              the guards and the route patches that enforce that
 *     writes.ts             the order in which it is safe to write them
 */
import { describeObject, isTerminating, type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import { stampConditions } from "../../shared/desired/conditions.ts";
import type { GatewayNode } from "../../shared/mesh/routing/nodes.ts";
import { topologyOf } from "../../shared/mesh/routing/topology.ts";
import {
  editStatus,
  type Finding,
  invalid,
  type Plan,
  removeFinalizer,
  type Write,
} from "../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../shared/reconcile/reconciler.ts";
import { append, cached, groupBy, unique } from "../../shared/runtime/collections.ts";
import { summarize } from "../../shared/runtime/parse.ts";
import { type PlannedConfig, planConfigs } from "./auth-config.ts";
import { listPoliciesNamedOn, planBackReferences } from "./back-references.ts";
import { indexEffectivePolicies } from "./effective-policy.ts";
import { type DesiredGateways, planGateways } from "./gateway/desired.ts";
import type { PolicyReach } from "./gateway/guards.ts";
import type { GuardObjects } from "./gateway/objects.ts";
import { indexOtherProviders } from "./gateway/other-providers.ts";
import { type Generated, indexGenerated } from "./generated.ts";
import { FINALIZER, labelKey, OWNER_ANNOTATION } from "./labels.ts";
import type { Observed } from "./observe.ts";
import type { AuthSettings } from "./settings.ts";
import { describePolicy, describeTopology, type PolicyState } from "./status.ts";
import { listGateways, type ResolvedPolicy, resolvePolicies } from "./targets.ts";
import { type OrderedWrites, orderWrites } from "./writes.ts";

export function plan(observed: Observed, context: PlanContext, settings: AuthSettings): Plan {
  const { offline } = context;
  const generated = indexGenerated(context.existing);
  const topology = topologyOf(observed, { offline });
  const policies = resolvePolicies(observed.policies, { topology, generated, settings, offline });
  const own = policies.filter(({ servedBy }) => servedBy === "us");

  // A request that a host-based policy sends can arrive at any AuthConfig, since Authorino finds that by `Host`.
  const hostBased = [...generated.hostBased].filter(([key]) => settings.manages(key.split("/")[0]));
  const servesHostnames = hostBased.length > 0;
  const configs = planConfigs(policies, { generated, foreign: observed.foreign, context, servesHostnames });

  const guarding = policies.filter(({ servedBy }) => servedBy !== "another controller");
  const reach = findReach(guarding);
  const gateways = planGateways({
    topology,
    generated,
    settings,
    services: observed.services,
    reach,
    ownReach: own.length === guarding.length ? reach : findReach(own),
    findPolicy: indexEffectivePolicies(policies, configs),
  });

  const liveKeys = new Set(own.map(({ policy }) => policy.labelKey));
  const retiring = hostBased.flatMap(([key, objects]) =>
    objects.filter((object) => !liveKeys.has(key) || !gateways.keepsHostBased(object)),
  );
  const ordered = orderWrites({ configs, gateways, generated, retiring, context, settings });
  const report = reportOnPolicies({ policies, configs, gateways, ordered, observed, context, settings });

  const leaving = observed.policies.filter(
    (policy) => isTerminating(policy) && settings.manages(policy.metadata.namespace),
  );
  const released = leaving.filter((policy) => !isInForce(policy, generated, ordered));
  const inForce = new Set(
    leaving.filter((policy) => !released.includes(policy)).map(({ metadata }) => qualifiedName(metadata)),
  );
  const annotations = planBackReferences(observed, policies, report.listWrites).filter(
    ({ object: { metadata } }) =>
      settings.manages(metadata.namespace) && !inForce.has(metadata.annotations?.[OWNER_ANNOTATION] ?? ""),
  );

  return {
    writes: [...ordered.writes, ...annotations, ...report.statuses, ...release(released, annotations, context)],
    keep: ordered.keep,
    findings: [...describeTopology(topology, own, offline), ...report.findings],
  };
}

/** A policy that keeps its last target points both at that and at what it names. */
function findReach(policies: readonly ResolvedPolicy[]): PolicyReach {
  const gateways = new Set<string>();
  const routeNamespaces = new Set<string>();
  for (const { policy, target } of policies) {
    const { namespace, targetRef } = policy;
    const isLocal = targetRef.ok && (targetRef.value.namespace ?? namespace) === namespace;
    for (const { kind, name } of [...(isLocal ? [targetRef.value] : []), ...(target ? [target.reference] : [])]) {
      if (kind === "Gateway") gateways.add(`${namespace}/${name}`);
      else routeNamespaces.add(namespace);
    }
  }
  return { gateways, routeNamespaces };
}

interface ReportInputs {
  policies: readonly ResolvedPolicy[];
  configs: ReadonlyMap<ResolvedPolicy, PlannedConfig>;
  gateways: DesiredGateways;
  ordered: OrderedWrites;
  observed: Observed;
  context: PlanContext;
  settings: AuthSettings;
}

/** What goes wrong with one route is reported on that route and on its own policy, and not on its gateway's policy. */
function reportOnPolicies({ policies, configs, gateways, ordered, observed, context, settings }: ReportInputs) {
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
  const holders = new Map(policies.map(({ target, policy }) => [target?.object, policy.key]));

  const statuses = policies
    .filter(({ servedBy }) => servedBy === "us")
    .map((resolved) => {
      const { route, gateway } = resolved.target ?? {};
      const guards = listGuards(resolved);
      const refusedWrites = listOwnWrites(resolved).flatMap((write) => {
        const refusal = context.refusalOf(write);
        return refusal ? describeRefusal(write.object, refusal.message) : [];
      });
      const routeHolders = gateway?.attachments.map((each) => holders.get(each.route.object)) ?? [];
      const state: PolicyState = {
        resolved,
        config: configs.get(resolved),
        nameConflicts: (route && conflicts.get(route))?.map(({ message }) => message) ?? [],
        otherProviders: guards.flatMap((objects) => {
          const { namespace, selector } = objects.guard.pods;
          return cached(otherProviders, objects, () => findOtherProviders({ namespace, labels: selector }));
        }),
        writeProblems: [
          ...refusedWrites,
          ...((route && refusedFilters.get(route)) ?? []).map(({ filter, message }) =>
            describeRefusal(filter.object, message),
          ),
          ...guards.filter((guard) => !ordered.guardWrites.has(guard)).map(describeHeldBack),
        ],
        overriddenBy: routeHolders.every((key) => key !== undefined) ? routeHolders : [],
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
  return { statuses, findings, listWrites };
}

function describeHeldBack({ guard: { pods } }: GuardObjects): string {
  const owner = `${pods.source.kind} ${pods.namespace}/${pods.source.name}`;
  return `The pods of ${owner} keep their host-based protection until Authorino has loaded every key and every route has its EnvoyFilter`;
}

/** Whether a deleted policy still has objects that decide requests. */
function isInForce({ metadata }: KubeObject, generated: Generated, ordered: OrderedWrites): boolean {
  const key = labelKey(metadata);
  const objects = [...(generated.configs.get(key) ?? []), ...(generated.hostBased.get(key) ?? [])];
  const filters = ordered.filterWrites.get(key) ?? [];
  return [...objects, ...filters.map(({ object }) => object)].some((object) => !isTerminating(object));
}

/** A deleted policy is let go once its objects are gone and no annotation names it. */
function release(policies: readonly KubeObject[], annotations: readonly Write[], { refusalOf }: PlanContext): Write[] {
  if (policies.length === 0) return [];
  const naming = new Map<string, Write[]>();
  for (const write of annotations.filter((each) => !refusalOf(each))) {
    for (const key of listPoliciesNamedOn(write.object)) append(naming, key, write);
  }
  return policies.map((policy) =>
    removeFinalizer(policy, FINALIZER, { after: naming.get(qualifiedName(policy.metadata)) }),
  );
}
