/**
 * The whole cluster's plan. Policies are resolved to an effective policy for each route rule, and from there on nothing
 * depends on how a policy was written:
 *
 *     targets.ts            which v1beta2 policy holds which target
 *     auth-config.ts        each v1beta2 policy's AuthConfig and lookup key
 *     v1/                   the parts of each v1 policy, and the AuthConfig of those that are in force together
 *     effective-policy.ts   whether a route rule is open, closed or protected by a key
 *     gateway/              the guards and the route patches that enforce that
 *     writes/               the order in which it is safe to write them
 */

import { isTerminating, type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import { planAffected } from "../../shared/mesh/kuadrant/affected.ts";
import { AuthPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { awaitsAdoption, warnOfOperator } from "../../shared/mesh/kuadrant/operator.ts";
import { listPaths } from "../../shared/mesh/kuadrant/targets.ts";
import { buildTopology } from "../../shared/mesh/routing/topology.ts";
import { type Plan, removeFinalizer, type Write } from "../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../shared/reconcile/reconciler.ts";
import { append } from "../../shared/runtime/collections.ts";
import { indexBlockers, planConfigs } from "./auth-config.ts";
import { listPoliciesNamedOn, planBackReferences } from "./back-references.ts";
import { EffectivePolicies } from "./effective-policy.ts";
import { planGateways } from "./gateway/desired.ts";
import type { PolicyReach } from "./gateway/guards.ts";
import { type Generated, indexGenerated } from "./generated.ts";
import { FINALIZER, labelKey, OWNER_ANNOTATION } from "./labels.ts";
import type { Observed } from "./observe.ts";
import { reportOnPolicies } from "./report.ts";
import type { AuthSettings } from "./settings.ts";
import { describeTopology } from "./status.ts";
import { type ResolvedPolicy, resolvePolicies } from "./targets.ts";
import { isV1, readV1Policy, type V1Policy } from "./v1/read.ts";
import { planV1Statuses } from "./v1/status.ts";
import { planTargetRecords } from "./v1/target-records.ts";
import { orderWrites } from "./writes/order.ts";
import type { OrderedWrites } from "./writes/write-list.ts";

export function plan(observed: Observed, context: PlanContext, settings: AuthSettings): Plan {
  const { offline } = context;
  const generated = indexGenerated(context.existing);
  const topology = buildTopology(observed, { offline });
  const v1Objects = observed.policies.filter((object) => isV1(object) && !isTerminating(object));
  const isManaged = ({ metadata }: KubeObject) => settings.manages(metadata.namespace);
  if (
    v1Objects.length > 0 &&
    !settings.besideKuadrant &&
    !settings.isAdopting &&
    awaitsAdoption(context.existing, observed.foreign)
  ) {
    return { writes: [], findings: v1Objects.filter(isManaged).map(warnOfOperator) };
  }

  // A policy outside our namespaces counts only if another install has taken it up.
  const v1 = v1Objects.flatMap((object) => {
    const last = generated.lastTargets.get(qualifiedName(object.metadata));
    return isManaged(object) || last ? readV1Policy(object, topology, last, offline) : [];
  });
  const ownV1 = v1.filter(({ object }) => isManaged(object));
  const policies = resolvePolicies(
    observed.policies.filter((object) => !isV1(object)),
    { topology, generated, settings, offline },
  );
  const own = policies.filter(({ servedBy }) => servedBy === "us");

  // A request that a host-based policy sends can arrive at any AuthConfig, since Authorino finds that by `Host`.
  const hostBased = [...generated.hostBased].filter(([key]) => settings.manages(key.split("/")[0]));
  const servesHostnames = hostBased.length > 0;
  const findBlocker = indexBlockers(observed.foreign, context);
  const configs = planConfigs(policies, { generated, findBlocker, context, servesHostnames });
  const effective = new EffectivePolicies({ v1, v1beta2: policies }, configs, {
    generated,
    grants: observed.grants,
    findBlocker,
    context,
    settings,
  });

  const guarding = policies.filter(({ servedBy }) => servedBy !== "another controller");
  const reach = findReach(guarding, v1);
  const gateways = planGateways({
    topology,
    generated,
    settings,
    services: observed.services,
    reach,
    ownReach: own.length === guarding.length && ownV1.length === v1.length ? reach : findReach(own, ownV1),
    findPolicy: (path) => effective.decide(path),
  });

  const liveKeys = new Set(own.map(({ policy }) => policy.labelKey));
  const retiring = hostBased.flatMap(([key, objects]) =>
    objects.filter((object) => !liveKeys.has(key) || !gateways.keepsHostBased(object)),
  );
  const ordered = orderWrites({
    configs,
    mergedConfigs: [...effective.mergedConfigs, ...planTargetRecords(ownV1, effective.mergedConfigs)],
    gateways,
    generated,
    retiring,
    context,
    settings,
  });
  const report = reportOnPolicies({ policies, effective, configs, gateways, ordered, observed, context, settings });
  const attachments = v1.length > 0 ? [...topology.gateways.values()].flatMap((gateway) => gateway.attachments) : [];
  const paths = attachments.flatMap(listPaths).map((path) => ({ path, ...effective.merge(path) }));
  const v1Report = planV1Statuses(ownV1, paths, report.enforcement, context, settings);
  const accepted = v1.filter(({ rejection }) => !rejection);
  const affected = offline
    ? []
    : planAffected(AuthPolicy, accepted, topology, context.now).filter(({ object }) => isManaged(object));
  const v1Statuses = settings.besideKuadrant ? [] : [...v1Report.writes, ...affected];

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
    writes: [
      ...ordered.writes,
      ...annotations,
      ...report.statuses,
      ...v1Statuses,
      ...release(released, annotations, context),
    ],
    keep: ordered.keep,
    findings: [...describeTopology(topology, [...own, ...ownV1], offline), ...report.findings, ...v1Report.findings],
  };
}

/** A policy that keeps its last target points both at that and at what it names. */
function findReach(v1beta2: readonly ResolvedPolicy[], v1: readonly V1Policy[]): PolicyReach {
  const placed = v1beta2.map(({ policy: { object, namespace, targetRef }, target, awaited }) => {
    const isLocal = targetRef.ok && (targetRef.value.namespace ?? namespace) === namespace;
    return { object, target, kept: awaited, named: isLocal ? targetRef.value : undefined };
  });
  const gateways = new Set<string>();
  const routeNamespaces = new Set<string>();
  const parents = new Set<string>();
  for (const { object, target, kept, named } of [...placed, ...v1]) {
    const { namespace = "" } = object.metadata;
    for (const { kind, name } of [named ?? [], target?.reference ?? kept ?? []].flat()) {
      if (kind === "Gateway") gateways.add(`${namespace}/${name}`);
      else routeNamespaces.add(namespace);
    }
    for (const parent of target?.route?.spec.parentRefs ?? []) {
      const isLocalGateway = parent.kind === "Gateway" && (parent.namespace ?? namespace) === namespace;
      if (isLocalGateway) parents.add(`${namespace}/${parent.name}`);
    }
  }
  return { gateways, routeNamespaces, parents };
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
