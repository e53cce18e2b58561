/**
 * The whole cluster's plan:
 *
 *     policy.ts             each policy's parts, with their CEL compiled
 *     effective-limits.ts   the limits in force on each route rule
 *     patches.ts            the patches that have Envoy describe each request to Limitador
 *     entries.ts            the entries by which Limitador counts those descriptors
 *     overflow.ts           what limits a route if its own limits do not fit
 *     filters.ts            the EnvoyFilters that hold the patches
 *
 * A limit needs both its entries and its filter. So entries are added before the filters that ask for them, and taken out
 * in a later pass, once no filter does.
 */

import { fallbackName } from "../../shared/cluster/generated-names.ts";
import { describeObject, isTerminating, type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import { planAffected } from "../../shared/mesh/kuadrant/affected.ts";
import { RateLimitPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { warnOfOperator } from "../../shared/mesh/kuadrant/operator.ts";
import { countBytes } from "../../shared/mesh/limitador/budget.ts";
import { readEntryDomain } from "../../shared/mesh/limitador/gateway-entries.ts";
import { readAddress } from "../../shared/mesh/limitador/instance.ts";
import { readListSection } from "../../shared/mesh/limitador/list.ts";
import type { RouteNode, Topology } from "../../shared/mesh/routing/nodes.ts";
import { buildTopology } from "../../shared/mesh/routing/topology.ts";
import { equalJson } from "../../shared/patch/json.ts";
import { ensure, invalid, note, type Plan, type Write } from "../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../shared/reconcile/reconciler.ts";
import { append, groupBy } from "../../shared/runtime/collections.ts";
import { composeSection } from "./entries.ts";
import {
  buildPodsFilter,
  buildRouteFilters,
  formatPodsKey,
  type LimitedPods,
  readPodsKey,
  readRouteKey,
} from "./filters.ts";
import { bridgeHandovers } from "./handover.ts";
import type { Observed } from "./observe.ts";
import { fitLimits } from "./overflow.ts";
import { namePool, readDomainRoute } from "./patches.ts";
import { readPolicy } from "./policy.ts";
import type { LimitSettings } from "./settings.ts";
import { planStatuses } from "./status.ts";
import { buildTargetRecords, indexLastTargets, isTargetRecord } from "./target-records.ts";

export function plan(observed: Observed, context: PlanContext, settings: LimitSettings): Plan {
  const { existing, offline, refusalOf } = context;
  const live = observed.policies.filter((policy) => !isTerminating(policy));
  const isManaged = ({ metadata }: KubeObject) => settings.manages(metadata.namespace);
  if (observed.isOperatorInCharge) {
    return {
      writes: [],
      keep: existing,
      findings: settings.besideKuadrant ? [] : live.filter(isManaged).map(warnOfOperator),
    };
  }

  const topology = buildTopology(observed, { offline });
  const lastTargets = indexLastTargets(existing);
  const policies = live.map((object) =>
    readPolicy(object, topology, lastTargets.get(qualifiedName(object.metadata)), offline),
  );
  const isLeftAlone = findUntouchedDomains(topology, settings);
  const section = readListSection(observed.limitador, "gateways");
  const untouched = section.stored.filter((entry) => isLeftAlone(readDomainRoute(readEntryDomain(entry))));
  const fitted = fitLimits(policies, {
    topology,
    settings,
    room: section.room - countBytes(untouched),
    isLeftAlone: (domain) => isLeftAlone(readDomainRoute(domain)),
  });
  const findings = [...fitted.findings];
  const limited = fitted.byPods.map(({ pods, patches }) => ({
    pods,
    routeFilters: buildRouteFilters(pods, patches, settings),
  }));

  // Files need not hold the Limitador, whose address follows from its name.
  const assumed = offline ? { apiVersion: "", kind: "", metadata: settings.limitador } : undefined;
  const limitador = observed.limitador ?? assumed;
  const address = limitador && readAddress(limitador);
  if (observed.limitador && address?.ok === false)
    findings.push(invalid(observed.limitador, "InvalidLimitador", `${address.problem}.`));
  if (offline && !observed.limitador) {
    const message = `Limitador ${qualifiedName(settings.limitador)} is not in the files, so it is assumed to exist.`;
    findings.push(...live.slice(0, 1).map((policy) => note(policy, "AssumedLimitador", message)));
  }

  const stored = matchStored(limited, existing, isLeftAlone);
  const stillAsked = section.stored.filter((entry) => stored.changing.has(readDomainRoute(readEntryDomain(entry))));
  const list = section.replace(composeSection({ untouched, wanted: fitted.entries, stillAsked }, section.room));
  const listWrites = list.write ? [list.write] : [];

  // New filters would ask for entries that are not there, and so end the limits that the stored ones still enforce.
  const isListStuck = list.findings.length > 0 || listWrites.some((write) => refusalOf(write));

  const bridged = bridgeHandovers(stored.changes);
  const writes: Write[] = [...listWrites];
  const keep = isListStuck ? [...existing] : [...stored.untouched];
  const writesByRoute = new Map<RouteNode, Write[]>();
  const podsFilters = groupBy(
    existing.filter((filter) => readRouteKey(filter) === undefined),
    readPodsKey,
  );
  for (const { pods, routeFilters } of isListStuck ? [] : limited) {
    const own = routeFilters.filter(({ route }) => !isLeftAlone(route.key));
    const current = podsFilters.get(formatPodsKey(pods)) ?? [];
    // Without a Limitador, limits that were in force go on refusing requests, and new ones wait for it.
    if (own.length === 0 || (!address?.ok && current.length === 0)) continue;
    const podsWrites = address?.ok ? [ensure(buildPodsFilter(pods, address.value, settings))] : [];
    if (!address?.ok) keep.push(...current);
    writes.push(...podsWrites);
    const routeWrites = own.map(({ object, route }) => {
      const write = ensure(bridged.get(object) ?? object, { after: listWrites, subject: route.object });
      for (const each of [...listWrites, ...podsWrites, write]) append(writesByRoute, route, each);
      return write;
    });
    writes.push(...routeWrites);
  }
  const written = new Set(writes.map(({ object }) => readPodsKey(object)));
  const neededPods = new Set(stored.untouched.map(readPodsKey).filter((key) => !written.has(key)));
  keep.push(...[...neededPods].flatMap((key) => podsFilters.get(key) ?? []));
  if (!isListStuck) {
    const own = policies.filter(({ object }) => isManaged(object));
    const records = buildTargetRecords(own, [...writes.map(({ object }) => object), ...keep]);
    writes.push(...records.map((record) => ensure(record)));
    keep.push(...existing.filter((filter) => isTargetRecord(filter) && !isManaged(filter)));
  }

  const report = planStatuses(policies, {
    observed,
    topology,
    fitted,
    writesByRoute,
    isListStuck,
    context,
    settings,
  });
  const accepted = policies.filter(({ rejection }) => !rejection);
  const affected = offline ? [] : planAffected(RateLimitPolicy, accepted, topology, context.now);
  return {
    writes: [...writes, ...report.writes, ...affected.filter(({ object }) => isManaged(object))],
    keep,
    findings: [...findings.filter(({ object }) => isManaged(object)), ...list.findings, ...report.findings],
  };
}

/** Routes outside our namespaces keep what they have. So do those that cannot be read, or whose gateway may not be. */
function findUntouchedDomains({ unreadable, routes, grpcRoutes }: Topology, settings: LimitSettings) {
  const unreadableObjects = [...unreadable.values()].map(({ object }) => object);
  const unknown = new Set(
    unreadableObjects.filter(({ kind }) => kind.endsWith("Route")).map(({ metadata }) => qualifiedName(metadata)),
  );
  const unknownParents = new Set(unreadableObjects.map(describeObject));
  for (const { key, namespace, spec } of unreadable.size > 0 ? [...routes.values(), ...grpcRoutes.values()] : []) {
    const parents = spec.parentRefs.map((parent) => `${parent.kind} ${parent.namespace ?? namespace}/${parent.name}`);
    if (parents.some((parent) => unknownParents.has(parent))) unknown.add(key);
  }
  return (domain: string) => unknown.has(domain) || !settings.manages(domain.split("/")[0]);
}

/** Sorts the stored route filters into those that stay untouched, and the domains of those that are about to change. */
function matchStored(
  limited: readonly LimitedPods[],
  existing: readonly KubeObject[],
  isLeftAlone: (domain: string) => boolean,
) {
  const wanted = new Map<string, KubeObject>(
    limited.flatMap(({ routeFilters }) =>
      routeFilters.flatMap(({ object }) => {
        const { namespace, name } = object.metadata;
        return [name, fallbackName(name)].map((each) => [`${namespace}/${each}`, object] as const);
      }),
    ),
  );
  const untouched: KubeObject[] = [];
  const changing = new Set<string>();
  const changes: Map<KubeObject, KubeObject | undefined> = new Map(
    [...wanted.values()].map((next) => [next, undefined]),
  );
  for (const filter of existing) {
    const domain = readRouteKey(filter);
    if (domain === undefined) continue;
    const next = wanted.get(qualifiedName(filter.metadata));
    const isChanging = !isLeftAlone(domain) && !equalJson(next?.spec, filter.spec);
    if (isLeftAlone(domain)) untouched.push(filter);
    if (isChanging) changing.add(domain).add(namePool(domain.split("/")[0] ?? ""));
    if (next && isChanging) changes.set(next, filter);
    else if (next) changes.delete(next);
  }
  return { untouched, changing, changes };
}
