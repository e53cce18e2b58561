/** The limits that are in force on each path from a Gateway to a route's rule. */
import { qualifiedName } from "../../shared/cluster/object.ts";
import { conjunction } from "../../shared/mesh/cel/expression.ts";
import { type Effective, mergePolicies, WHEN } from "../../shared/mesh/kuadrant/effective-policy.ts";
import { type Path, PolicyIndex } from "../../shared/mesh/kuadrant/targets.ts";
import { cached } from "../../shared/runtime/collections.ts";
import type { Limit, LimitPolicy } from "./policy.ts";

/** Its `when` includes the top-level one that binds it. */
export interface EffectiveLimit extends Limit {
  policy: LimitPolicy;
  readsAuth: boolean;
}

export interface EffectiveLimits {
  policies: readonly LimitPolicy[];
  effective: Effective<LimitPolicy>;
  /** Those of higher policies come first. */
  limits: readonly EffectiveLimit[];
}

export type FindLimits = (path: Path) => EffectiveLimits;

export function indexEffectiveLimits(all: readonly LimitPolicy[]): FindLimits {
  const index = new PolicyIndex(all.filter(({ parts }) => parts.size > 0));
  const byPolicies = new Map<string, EffectiveLimits>();
  return (path) => {
    const policies = index.along(path);
    const key = policies.map(({ object }) => qualifiedName(object.metadata)).join();
    return cached(byPolicies, key, () => mergeLimits(policies));
  };
}

function mergeLimits(policies: readonly LimitPolicy[]): EffectiveLimits {
  const effective = mergePolicies(policies, "confined");
  const { holders, contributors, unconditional } = effective;
  const topLevel = holders.get(WHEN)?.parts.get(WHEN);
  const limits = contributors.flatMap((policy) =>
    [...policy.parts].flatMap(([id, part]) => {
      if (holders.get(id) !== policy || !part.limit?.rates.length) return [];
      const binding = topLevel && !unconditional.has(policy) ? [topLevel, part] : [part];
      const readsAuth = binding.some(({ authFields }) => authFields.length > 0);
      return { ...part.limit, policy, when: conjunction(binding.map(({ when }) => when)), readsAuth };
    }),
  );
  return { policies, effective, limits };
}
