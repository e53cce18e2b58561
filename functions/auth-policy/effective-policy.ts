/**
 * The effective policy of each path from a listener to a route rule. Both versions go through the same merge, in which a
 * v1beta2 policy is one atomic part. What is left of v1 policies becomes one AuthConfig, in v1/merged-policy.ts.
 *
 * A v1beta2 policy that is left has route selectors to apply.
 * Take a route with the rules `/orders`, `/admin` and `/docs`, under a policy whose selectors pick the first two. Those
 * two are protected by the policy's key, and `/docs` is open. If `/admin` is mistyped in its selector, then `/admin` and
 * `/docs` are closed, because either may be the rule that the selector was meant for.
 */

import type { KubeObject } from "../../shared/cluster/object.ts";
import { qualifiedName } from "../../shared/cluster/object.ts";
import type { Access } from "../../shared/mesh/istio/guard.ts";
import { type Effective, mergePolicies } from "../../shared/mesh/kuadrant/effective-policy.ts";
import { type Path, PolicyIndex, toSource } from "../../shared/mesh/kuadrant/targets.ts";
import { all, any, not, type Predicate } from "../../shared/mesh/predicate/predicate.ts";
import { isUnder } from "../../shared/mesh/routing/hostnames.ts";
import { hostsPredicate, mayOverlap, routeMatchPredicate } from "../../shared/mesh/routing/matches.ts";
import { cached, groupBy } from "../../shared/runtime/collections.ts";
import type { PlannedConfig } from "./auth-config.ts";
import type { EffectivePolicy, RulePath } from "./gateway/route-patches.ts";
import type { PickedRule, Selection } from "./selectors/select.ts";
import { listIncompleteSelections, type ResolvedPolicy } from "./targets.ts";
import { type MergedPolicy, type MergeInputs, planMergedPolicy } from "./v1/merged-policy.ts";
import type { V1Policy } from "./v1/read.ts";

export interface PathPolicy {
  /** All that lie on the path. */
  policies: readonly V1Policy[];
  effective: Effective<V1Policy>;
  /** One of these two is present, unless the path has no policy. */
  v1beta2?: ResolvedPolicy;
  merged?: MergedPolicy;
}

export class EffectivePolicies {
  readonly #index: PolicyIndex<V1Policy>;
  readonly #v1beta2: ReadonlyMap<V1Policy, ResolvedPolicy>;
  /** The v1 policies that name an object which lacks their section, by that object. */
  readonly #misplaced: ReadonlyMap<KubeObject | undefined, readonly V1Policy[]>;
  readonly #configs: ReadonlyMap<ResolvedPolicy, PlannedConfig>;
  readonly #inputs: MergeInputs;
  readonly #byPolicies = new Map<string, PathPolicy>();
  readonly #byContributors = new Map<string, MergedPolicy>();

  constructor(
    policies: { v1: readonly V1Policy[]; v1beta2: readonly ResolvedPolicy[] },
    configs: ReadonlyMap<ResolvedPolicy, PlannedConfig>,
    inputs: MergeInputs,
  ) {
    this.#v1beta2 = new Map(policies.v1beta2.map((resolved) => [asOnePart(resolved), resolved]));
    this.#index = new PolicyIndex([...policies.v1, ...this.#v1beta2.keys()]);
    this.#misplaced = groupBy(policies.v1, ({ lacksSection }) => lacksSection?.object);
    this.#configs = configs;
    this.#inputs = inputs;
  }

  /** The AuthConfigs of the v1 policies on the paths that have been asked for. */
  get mergedConfigs(): PlannedConfig[] {
    return [...this.#byContributors.values()].flatMap(({ config }) => config ?? []);
  }

  merge(path: Path): PathPolicy {
    const policies = this.#index.along(path);
    return cached(this.#byPolicies, joinNames(policies), () => {
      const effective = mergePolicies(policies, "dropped");
      const [first, ...others] = effective.contributors;
      const v1beta2 = first && others.length === 0 ? this.#v1beta2.get(first) : undefined;
      if (!first || v1beta2) return { policies, effective, v1beta2 };
      const merged = cached(this.#byContributors, joinNames(effective.contributors), () =>
        planMergedPolicy(effective, this.#inputs),
      );
      return { policies, effective, merged };
    });
  }

  decide(path: RulePath): EffectivePolicy {
    const { v1beta2, merged } = this.merge(path);
    if (merged) return { access: merged.access, sources: merged.sources };
    if (v1beta2?.target) {
      const config = this.#configs.get(v1beta2);
      // A policy with no AuthConfig of ours is another controller's, whose own CUSTOM policy also sees open requests.
      if (!config) return { access: { type: "open" }, sources: [] };
      return {
        access: decideAccess(v1beta2, config, path),
        sources: [toSource(v1beta2.policy.object, v1beta2.target.reference)],
      };
    }
    // Any path that has no policy may be the one that a misspelt or renamed section was meant for.
    const misplaced = [path.gateway, path.route].flatMap(({ object }) => this.#misplaced.get(object) ?? []);
    const sources = misplaced.flatMap(({ object, target, lacksSection }) => {
      const held = target ?? lacksSection;
      return held ? toSource(object, held.reference) : [];
    });
    return { access: { type: misplaced.length > 0 ? "closed" : "open" }, sources };
  }
}

function joinNames(policies: readonly V1Policy[]): string {
  return policies.map(({ object }) => qualifiedName(object.metadata)).join();
}

/** Only files can hold both versions, and so have this part merged with others. That closes the path. */
function asOnePart({ policy: { object, isOverride }, target }: ResolvedPolicy): V1Policy {
  const problems = [{ reason: "Invalid", problem: "a v1beta2 policy cannot be merged with a v1 policy" } as const];
  const parts = new Map([[`v1beta2 ${qualifiedName(object.metadata)}`, { field: "spec", problems }]]);
  return { object, target, isOverride, strategy: "atomic", parts, usesOwnSecrets: false, warnings: [] };
}

function decideAccess(resolved: ResolvedPolicy, config: PlannedConfig, path: RulePath): Access {
  if (resolved.isInvalid) return { type: "closed" };
  const picksThisRule = ({ picked }: Selection) => picked.some(({ index }) => index === path.rule);
  if (!listIncompleteSelections(resolved).every(picksThisRule)) return { type: "closed" };

  // A selector that picks nothing may have been meant for the rule's other hostnames, so those are not left open either.
  const { selection } = resolved;
  const judged = !selection || selection.idle.length > 0 || any(selection.picked.map((each) => coverage(each, path)));
  if (judged === false) return { type: "open" };
  if (config.refusal !== undefined || config.blocker !== undefined) return { type: "closed" };
  return { type: "protected", key: config.key, ...(judged !== true && { except: not(judged) }) };
}

/**
 * The requests of this path that a picked rule brings under the policy. A rule that is left out does not escape it by
 * being more specific: its requests are judged too if they also fit a picked rule.
 */
function coverage(picked: PickedRule, { route, rule, hostname }: RulePath): Predicate {
  const { hosts } = picked;
  const coversHostname = !hosts || hosts.some((host) => isUnder(hostname, host));
  const onHost = coversHostname || hostsPredicate(hosts.filter((host) => isUnder(host, hostname)));
  if (picked.index === rule) return onHost;

  const ownMatches = route.spec.rules[rule]?.matches ?? [];
  const overlapping = picked.matches.filter((match) => ownMatches.some((own) => mayOverlap(own, match)));
  return all([onHost, any(overlapping.map(routeMatchPredicate))]);
}
