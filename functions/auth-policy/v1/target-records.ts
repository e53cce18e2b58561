/**
 * A policy whose `targetRef` is mistyped stays on the target that its generated objects name. While that target is
 * deleted or serves nothing, it has no such objects. It then gets an AuthConfig to which no request is sent, only so that
 * the target is still known when it comes back.
 */
import { sha256 } from "../../../shared/cluster/generated-names.ts";
import { qualifiedName } from "../../../shared/cluster/object.ts";
import { KEY_PREFIX } from "../../../shared/mesh/authorino/route-keys.ts";
import { readSources } from "../../../shared/mesh/kuadrant/sources.ts";
import { toSource } from "../../../shared/mesh/kuadrant/targets.ts";
import { DENYING_SPEC, type PlannedConfig } from "../auth-config.ts";
import { buildMergedConfig } from "./merged-policy.ts";
import type { V1Policy } from "./read.ts";

export function planTargetRecords(policies: readonly V1Policy[], configs: readonly PlannedConfig[]): PlannedConfig[] {
  if (!policies.some(({ kept }) => kept)) return [];
  const recorded = new Set(configs.flatMap(({ wanted }) => (wanted ? readSources(wanted).map(qualifiedName) : [])));
  return policies.flatMap(({ object, kept }) => {
    const name = qualifiedName(object.metadata);
    if (!kept || recorded.has(name)) return [];
    const hash = sha256(`last target of ${name}`).slice(0, 32);
    const key = KEY_PREFIX + hash;
    const spec = { hosts: [key], ...DENYING_SPEC };
    const wanted = buildMergedConfig({
      hash,
      namespace: object.metadata.namespace ?? "",
      sources: [toSource(object, kept)],
      spec,
    });
    return { key, wanted, stored: undefined, isLoaded: false };
  });
}
