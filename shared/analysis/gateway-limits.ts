/** The limits of gateways' routes, read from the generated filters and the Limitador's entries. A limit needs both. */

import type { KubeObject } from "../cluster/object.ts";
import { EnvoyFilter } from "../desired/envoy-filter.ts";
import { readCondition } from "../mesh/cel/predicates.ts";
import { readFilterSelector } from "../mesh/istio/envoy-filter.ts";
import { formatPatchKey } from "../mesh/istio/gateway-filter.ts";
import { failsOpen, readLimitCondition, readLimitPatches, type StoredLimitPatch } from "../mesh/istio/limit-patches.ts";
import { RateLimitPolicy } from "../mesh/kuadrant/kinds.ts";
import { rateLimitSpecSchema, readRates } from "../mesh/kuadrant/rate-limit-policy.ts";
import { withoutNulls } from "../mesh/kuadrant/read-spec.ts";
import { findBody } from "../mesh/kuadrant/schema.ts";
import { readSources } from "../mesh/kuadrant/sources.ts";
import {
  buildLimitId,
  type GatewayLimit,
  readGatewayEntry,
  unscopeLimitId,
} from "../mesh/limitador/gateway-entries.ts";
import { Limitador } from "../mesh/limitador/kinds.ts";
import { readListSection } from "../mesh/limitador/list.ts";
import { not, type Predicate } from "../mesh/predicate/predicate.ts";
import { cached, groupBy } from "../runtime/collections.ts";
import { type Model, perModel } from "./model.ts";
import type { Workload } from "./workloads.ts";

export interface RouteLimit extends GatewayLimit {
  /** The requests that it counts. A condition that fails counts the request too. */
  when: Predicate;
  policy: KubeObject | undefined;
  patch: StoredLimitPatch;
}

/** Each policy's limits, by id. They name the policy behind an entry, and stand in for a Limitador that files lack. */
const indexDeclared = perModel((model) => {
  const declared = model.ofKind(RateLimitPolicy).flatMap((policy) => {
    const spec = rateLimitSpecSchema.safeParse(withoutNulls(policy.spec)).data;
    const limits = Object.entries((spec && findBody(spec).body.limits) ?? {});
    return limits.map(([name, limit]) => [buildLimitId(policy.metadata, name), { policy, name, limit }] as const);
  });
  return new Map(declared);
});

/** Returns `undefined` for files without a Limitador. */
const indexEntries = perModel((model) => {
  const limitadors = model.ofKind(Limitador);
  const entries = limitadors.flatMap((limitador) => readListSection(limitador, "gateways").stored);
  const limits = entries.flatMap((entry) => readGatewayEntry(entry) ?? []);
  return model.offline && limitadors.length === 0 ? undefined : groupBy(limits, ({ domain }) => domain);
});

function assumeEntries(model: Model, { domain, keys }: StoredLimitPatch): GatewayLimit[] {
  return [...keys.keys()].flatMap((id) => {
    const { name = "", limit = {} } = indexDeclared(model).get(unscopeLimitId(id)) ?? {};
    const counters = (limit.counters ?? []).map(({ expression }) => expression.trim()).filter((key) => keys.has(key));
    return readRates(limit).map((rate) => ({ domain, id, name, counters, ...rate }));
  });
}

function listPatchLimits(model: Model, patch: StoredLimitPatch): RouteLimit[] {
  const byDomain = indexEntries(model);
  const entries = byDomain ? (byDomain.get(patch.domain) ?? []) : assumeEntries(model, patch);
  return entries.flatMap((entry) => {
    const condition = readLimitCondition(patch, entry.id);
    if (!condition || !entry.counters.every((key) => patch.keys.has(key))) return [];
    const policy = indexDeclared(model).get(unscopeLimitId(entry.id))?.policy;
    return { ...entry, when: not(readCondition(condition).isFalse), policy, patch };
  });
}

const indexPatches = perModel((model) => {
  const filters = model
    .ofKind(EnvoyFilter)
    .filter((filter) => model.isGenerated(filter) && readSources(filter).length > 0);
  const patches = filters.flatMap((filter) => {
    const appliesTo = readFilterSelector(filter, model.mesh.rootNamespace);
    return readLimitPatches(filter).map((patch) => ({ patch, appliesTo }));
  });
  return {
    byRoute: groupBy(patches, ({ patch }) => formatPatchKey(patch.virtualHost, patch.routeName)),
    limits: new Map<StoredLimitPatch, RouteLimit[]>(),
  };
});

/** The limits that a gateway's pod has on the Envoy routes of one name. */
export function findRouteLimits(model: Model, pod: Workload, virtualHost: string, routeName: string): RouteLimit[] {
  const { byRoute, limits } = indexPatches(model);
  const applying = (byRoute.get(formatPatchKey(virtualHost, routeName)) ?? [])
    .filter(({ patch: { namespace = pod.namespace }, appliesTo }) => namespace === pod.namespace && appliesTo(pod))
    .map(({ patch }) => patch);
  // The filters before and after the authorizer each take the last patch that configures them.
  return [false, true].flatMap((isAfterAuth) => {
    const patch = applying.findLast((each) => each.isAfterAuth === isAfterAuth);
    return patch ? cached(limits, patch, () => listPatchLimits(model, patch)) : [];
  });
}

const listFailingOpen = perModel((model) =>
  model
    .ofKind(EnvoyFilter)
    .filter((filter) => model.isGenerated(filter) && failsOpen(filter))
    .map((filter) => readFilterSelector(filter, model.mesh.rootNamespace)),
);

/** Whether a gateway's pod lets requests through, uncounted, while Limitador is down. */
export function hasLimitsThatFailOpen(model: Model, pod: Workload): boolean {
  return listFailingOpen(model).some((appliesTo) => appliesTo(pod));
}
