/**
 * A policy whose `targetRef` is mistyped, or whose section is renamed, stays on the target that its filters name. While
 * that target is deleted or serves nothing, it has no such filters. It then gets one with no patches, only so that the
 * target is still known when it comes back.
 */
import { fitLabelValue, fitName, shortHash } from "../../shared/cluster/generated-names.ts";
import { type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import { envoyFilter } from "../../shared/desired/envoy-filter.ts";
import { readSources, SOURCES_ANNOTATION, type TargetReference } from "../../shared/mesh/kuadrant/sources.ts";
import { toSource } from "../../shared/mesh/kuadrant/targets.ts";
import { LIMITS_LABEL, NAME_PREFIX, readRouteKey } from "./filters.ts";
import type { LimitPolicy } from "./policy.ts";

export function isTargetRecord(filter: KubeObject): boolean {
  return readRouteKey(filter) === undefined && readSources(filter).length > 0;
}

/** The target that each policy had when its filters were written, by the policy's `namespace/name`. */
export function indexLastTargets(existing: readonly KubeObject[]): Map<string, TargetReference> {
  // A record is deleted after the route filters that succeed it are written, so those win.
  const ofRoutes = existing.filter((filter) => readRouteKey(filter) !== undefined);
  const sources = [...existing.filter(isTargetRecord), ...ofRoutes].flatMap(readSources);
  return new Map(sources.map((source) => [qualifiedName(source), source.target]));
}

/** `filters` are all the others that are written or kept. */
export function buildTargetRecords(policies: readonly LimitPolicy[], filters: readonly KubeObject[]): KubeObject[] {
  if (!policies.some(({ kept }) => kept)) return [];
  const recorded = new Set(filters.flatMap(readSources).map(qualifiedName));
  return policies.flatMap(({ object, kept }) => {
    if (!kept || recorded.has(qualifiedName(object.metadata))) return [];
    const { namespace, name } = object.metadata;
    const labels = { [LIMITS_LABEL]: fitLabelValue(`policy.${name}`) };
    const metadata = {
      name: fitName(`${NAME_PREFIX}target-${name}-${shortHash(name)}`),
      namespace,
      labels,
      annotations: { [SOURCES_ANNOTATION]: JSON.stringify([toSource(object, kept)]) },
    };
    // Without a selector it would apply to every proxy of the namespace. No pod has this label.
    return envoyFilter(metadata, { workloadSelector: { labels }, configPatches: [] });
  });
}
