/**
 * Merges the policies of one path, from a Gateway down to a route's rule, into the one that is in force there:
 * https://docs.kuadrant.io/latest/architecture/rfcs/0009-defaults-and-overrides/
 *
 * A policy's body is cut into parts, such as its `when` list, one rule or one limit. Nothing merges inside a part. For a
 * gateway with the parts {a, b} and a route with {b, c}, the gateway's strategy decides:
 *
 *     defaults, atomic     the route's b and c
 *     defaults, merge      the gateway's a, and the route's b and c
 *     overrides, atomic    the gateway's a and b
 *     overrides, merge     the gateway's a and b, and the route's c
 */

/** The id of the part that holds a policy's whole `when` list. */
export const WHEN = "when";

export interface Mergeable {
  isOverride: boolean;
  strategy: "atomic" | "merge";
  /** By id. Two policies have the same part if it has the same section and name. */
  parts: ReadonlyMap<string, unknown>;
}

export interface Effective<Policy> {
  /** For each part in force, the policy that it comes from. */
  holders: ReadonlyMap<string, Policy>;
  /** The policies that still have a part, in the order in which they were given. They alone fix the result. */
  contributors: readonly Policy[];
  /** The contributors whose parts apply whether or not the `when` in force holds. */
  unconditional: ReadonlySet<Policy>;
}

/**
 * Kuadrant lets a route's `when` switch off a gateway's merged override, and we do not. Auth rules run together, so the
 * lower `when` is `dropped`. Limits count apart, so it is `confined` to the other policies' limits.
 */
export type LowerWhen = "dropped" | "confined";

/** `policies` are those of the Gateway, the listener, the route and the rule, in that order, and the oldest of each first. */
export function mergePolicies<Policy extends Mergeable>(
  policies: readonly Policy[],
  lowerWhen: LowerWhen,
): Effective<Policy> {
  const holders = new Map<string, Policy>();
  const unconditional = new Set<Policy>();

  for (const [height, policy] of policies.toReversed().entries()) {
    const { isOverride, strategy, parts } = policy;
    const replacesAll = height === 0 || (isOverride && strategy === "atomic");
    if (replacesAll) holders.clear();
    else if (strategy === "atomic") continue;

    if (isOverride && !parts.has(WHEN) && holders.has(WHEN)) {
      if (lowerWhen === "dropped") holders.delete(WHEN);
      else unconditional.add(policy);
    }
    for (const id of parts.keys()) if (isOverride || !holders.has(id)) holders.set(id, policy);
    // A `when` from higher up binds all that is below it.
    if (holders.get(WHEN) === policy) unconditional.clear();
  }

  const holding = new Set(holders.values());
  const contributors = policies.filter((policy) => holding.has(policy));
  return { holders, contributors, unconditional: new Set(contributors.filter((policy) => unconditional.has(policy))) };
}
