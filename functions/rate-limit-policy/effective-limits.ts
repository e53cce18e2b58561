/** The limits that are in force on each path from a Gateway to a route's rule. */
import { qualifiedName } from "../../shared/cluster/object.ts";
import { conjunction } from "../../shared/mesh/cel/expression.ts";
import { type Effective, mergePolicies, WHEN } from "../../shared/mesh/kuadrant/effective-policy.ts";
import { type Path, PolicyIndex } from "../../shared/mesh/kuadrant/targets.ts";
import { cached, groupBy, unique } from "../../shared/runtime/collections.ts";
import type { Limit, LimitPolicy, Part } from "./policy.ts";

/** Its `when` includes the top-level one that binds it. */
export interface EffectiveLimit extends Limit {
  policy: LimitPolicy;
  readsAuth: boolean;
}

export interface EffectiveLimits {
  policies: readonly LimitPolicy[];
  effective: Effective<LimitPolicy>;
  /** The parts in force. A flawed policy's part may stand beside another of the same id. */
  parts: readonly { policy: LimitPolicy; part: Part }[];
  /** Those of higher policies come first. */
  limits: readonly EffectiveLimit[];
}

export type FindLimits = (path: Path) => EffectiveLimits;

export function indexEffectiveLimits(all: readonly LimitPolicy[]): FindLimits {
  const index = new PolicyIndex(all.filter(({ parts }) => parts.size > 0));
  const withLostSection = groupBy(
    all.filter(({ hasLostSection }) => hasLostSection),
    ({ target }) => target?.object,
  );
  const byPolicies = new Map<string, EffectiveLimits>();
  return (path) => {
    const placed = index.along(path);
    // Any section without a policy may be the renamed one. A ListenerSet's listener is no section of the Gateway.
    const strays = [path.listener.parent, path.route.object]
      .filter((object) => !placed.some((policy) => policy.target?.object === object && isOnSection(policy)))
      .flatMap((object) => withLostSection.get(object) ?? []);
    const policies = [...placed, ...strays].sort((a, b) => measureDepth(a) - measureDepth(b));
    const key = policies.map(({ object }) => qualifiedName(object.metadata)).join();
    return cached(byPolicies, key, () => mergeLimits(policies));
  };
}

const isOnSection = ({ target }: LimitPolicy) => target?.reference.sectionName !== undefined;

/** A Gateway's policy has the depth 0, a listener's 1, a route's 2 and a rule's 3. */
const measureDepth = (policy: LimitPolicy) => (policy.target?.route ? 2 : 0) + Number(isOnSection(policy));

/** The sound policies are merged alone, and then with each flawed one. So a flawed policy can only add limits. */
function mergeLimits(policies: readonly LimitPolicy[]): EffectiveLimits {
  const mergeWith = (flawed?: LimitPolicy) =>
    mergePolicies(
      policies.filter((policy) => !policy.isFlawed || policy === flawed),
      "confined",
    );
  const sound = mergeWith();
  const holders = new Map(sound.holders);
  const limits = listLimits(sound);
  const parts = listParts(sound);
  for (const flawed of policies.filter(({ isFlawed }) => isFlawed)) {
    const merged = mergeWith(flawed);
    limits.push(...listLimits(merged).filter(({ policy }) => policy === flawed));
    parts.push(...listParts(merged).filter(({ policy }) => policy === flawed));
    for (const [id, policy] of merged.holders) if (policy === flawed && !holders.has(id)) holders.set(id, policy);
  }
  const byHeight = (a: LimitPolicy, b: LimitPolicy) => policies.indexOf(a) - policies.indexOf(b);
  const contributors = unique(parts.map(({ policy }) => policy)).sort(byHeight);
  limits.sort((a, b) => byHeight(a.policy, b.policy));
  return { policies, effective: { ...sound, holders, contributors }, parts, limits };
}

function listParts({ holders }: Effective<LimitPolicy>) {
  return [...holders].flatMap(([id, policy]) => {
    const part = policy.parts.get(id);
    return part ? [{ policy, part }] : [];
  });
}

function listLimits(effective: Effective<LimitPolicy>): EffectiveLimit[] {
  const { holders, contributors, unconditional } = effective;
  const topLevel = holders.get(WHEN)?.parts.get(WHEN);
  return contributors.flatMap((policy) =>
    [...policy.parts].flatMap(([id, part]) => {
      if (holders.get(id) !== policy || !part.limit?.rates.length) return [];
      const binding = topLevel && !unconditional.has(policy) ? [topLevel, part] : [part];
      const readsAuth = binding.some(({ authFields }) => authFields.length > 0);
      return { ...part.limit, policy, when: conjunction(binding.map(({ when }) => when)), readsAuth };
    }),
  );
}
