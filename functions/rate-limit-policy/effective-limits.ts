/** The limits that are in force on each path from a Gateway to a route's rule. */

import { qualifiedName } from "../../shared/cluster/object.ts";
import { conjunction } from "../../shared/mesh/cel/expression.ts";
import { emitActions } from "../../shared/mesh/istio/limit-patches.ts";
import { type Effective, mergePolicies, WHEN } from "../../shared/mesh/kuadrant/effective-policy.ts";
import { type Path, PolicyIndex } from "../../shared/mesh/kuadrant/targets.ts";
import { countBytes } from "../../shared/mesh/limitador/budget.ts";
import type { RouteNode } from "../../shared/mesh/routing/nodes.ts";
import { cached, groupBy, unique } from "../../shared/runtime/collections.ts";
import { type Limit, type LimitPolicy, MAX_POLICY_BYTES, type Part } from "./policy.ts";

/** Its `when` includes the top-level one that binds it. */
export interface EffectiveLimit extends Limit {
  policy: LimitPolicy;
  /** All the limits of a rule count after the authorizer if one of them reads `auth`. */
  isAfterAuth: boolean;
}

export const isOnGateway = ({ policy }: EffectiveLimit) => policy.target?.gateway !== undefined;

/** However many policies merge on a rule, its patch must fit in one EnvoyFilter. */
export const MAX_RULE_BYTES = 2 * MAX_POLICY_BYTES;

export interface EffectiveLimits {
  policies: readonly LimitPolicy[];
  effective: Effective<LimitPolicy>;
  /** The parts in force. A flawed policy's part may stand beside another of the same id. */
  parts: readonly { policy: LimitPolicy; part: Part }[];
  /** Those of higher policies come first. */
  limits: readonly EffectiveLimit[];
  /** The limits that are not in force, since those before them have taken the rule's room. */
  tooLarge: readonly EffectiveLimit[];
}

export type FindLimits = (path: Path) => EffectiveLimits;

/** The policies of a route that is `yielding` count as flawed, because some of their limits are not in force there. */
export function indexEffectiveLimits(all: readonly LimitPolicy[], yielding: ReadonlySet<RouteNode>): FindLimits {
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
    const merge = (yields: boolean) => cached(byPolicies, `${yields} ${key}`, () => mergeLimits(policies, yields));
    return merge(yielding.has(path.route) || merge(false).tooLarge.length > 0);
  };
}

const isOnSection = ({ target }: LimitPolicy) => target?.reference.sectionName !== undefined;

/** A Gateway's policy has the depth 0, a listener's 1, a route's 2 and a rule's 3. */
const measureDepth = (policy: LimitPolicy) => (policy.target?.route ? 2 : 0) + Number(isOnSection(policy));

/** The sound policies are merged alone, and then with each flawed one. So a flawed policy can only add limits. */
function mergeLimits(policies: readonly LimitPolicy[], yields: boolean): EffectiveLimits {
  const isFlawed = (policy: LimitPolicy) => policy.isFlawed || (yields && policy.target?.route !== undefined);
  const mergeWith = (flawed?: LimitPolicy) =>
    mergePolicies(
      policies.filter((policy) => !isFlawed(policy) || policy === flawed),
      "confined",
    );
  const sound = mergeWith();
  const holders = new Map(sound.holders);
  const limits = listLimits(sound);
  const parts = listParts(sound);
  for (const flawed of policies.filter(isFlawed)) {
    const merged = mergeWith(flawed);
    limits.push(...listLimits(merged).filter(({ policy }) => policy === flawed));
    parts.push(...listParts(merged).filter(({ policy }) => policy === flawed));
    for (const [id, policy] of merged.holders) if (policy === flawed && !holders.has(id)) holders.set(id, policy);
  }
  const byHeight = (a: LimitPolicy, b: LimitPolicy) => policies.indexOf(a) - policies.indexOf(b);
  const contributors = unique(parts.map(({ policy }) => policy)).sort(byHeight);
  limits.sort((a, b) => byHeight(a.policy, b.policy));
  return { policies, effective: { ...sound, holders, contributors }, parts, ...fitIntoRule(limits) };
}

/** The size is taken after the merge, since one policy's `when` is repeated in the limits of the others. */
function fitIntoRule(all: readonly EffectiveLimit[]): Pick<EffectiveLimits, "limits" | "tooLarge"> {
  const fitting: EffectiveLimit[] = [];
  let room = MAX_RULE_BYTES;
  for (const limit of all) {
    room -= countBytes(emitActions([limit]));
    if (room < 0) break;
    fitting.push(limit);
  }
  const isAfterAuth = fitting.some((limit) => limit.isAfterAuth);
  return { limits: fitting.map((limit) => ({ ...limit, isAfterAuth })), tooLarge: all.slice(fitting.length) };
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
      const isAfterAuth = binding.some(({ authFields }) => authFields.length > 0);
      return { ...part.limit, policy, when: conjunction(binding.map(({ when }) => when)), isAfterAuth };
    }),
  );
}
