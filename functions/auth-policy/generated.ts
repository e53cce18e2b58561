/** Our generated objects as they were read, indexed for the plan. */
import { isKind } from "../../shared/cluster/kind.ts";
import { byName, type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { readSources, type Source } from "../../shared/mesh/kuadrant/sources.ts";
import { groupBy } from "../../shared/runtime/collections.ts";
import { readConfigSource, readGuardKey, readMergedKey, readPolicyLabels } from "./labels.ts";

export interface Generated {
  /** By the `labelKey` of their policy. A policy has more than one only by accident. */
  configs: ReadonlyMap<string, readonly KubeObject[]>;
  /** The AuthConfigs of v1 policies, by lookup key. */
  mergedConfigs: ReadonlyMap<string, readonly KubeObject[]>;
  /** The EnvoyFilters and AuthorizationPolicies, by the guard key of their pods. */
  byPods: ReadonlyMap<string, readonly KubeObject[]>;
  /** Istio objects that protect hostnames and paths, by the `labelKey` of their policy. See takeover.ts. */
  hostBased: ReadonlyMap<string, readonly KubeObject[]>;
  /** The target that each policy had when its objects were written, by the policy's `namespace/name`. */
  lastTargets: ReadonlyMap<string, Source["target"]>;
}

export function indexGenerated(existing: readonly KubeObject[]): Generated {
  const sorted = existing.toSorted(byName);
  const allConfigs = sorted.filter((object) => isKind(object, AuthConfig));
  const configs = allConfigs.filter((config) => readMergedKey(config) === undefined);
  const merged = allConfigs.filter((config) => readMergedKey(config) !== undefined);
  const istio = sorted.filter((object) => !isKind(object, AuthConfig));
  const ofGuards = istio.filter((object) => readGuardKey(object) !== undefined);
  const hostBased = istio.filter((object) => readGuardKey(object) === undefined);

  // Both kinds record the target, so that it survives the loss of either. The AuthConfig is written first, so it wins.
  const ownSources = (config: KubeObject) =>
    readSources(config).filter(({ namespace }) => namespace === config.metadata.namespace);
  const sources = [...merged.flatMap(readSources), ...ofGuards.flatMap(readSources), ...configs.flatMap(ownSources)];
  return {
    configs: groupBy(configs, (config) => readConfigSource(config) ?? ""),
    mergedConfigs: groupBy(merged, (config) => readMergedKey(config) ?? ""),
    byPods: groupBy(ofGuards, (object) => readGuardKey(object) ?? ""),
    hostBased: groupBy(hostBased, (object) => readPolicyLabels(object) ?? ""),
    lastTargets: new Map(sources.map((source) => [qualifiedName(source), source.target])),
  };
}
