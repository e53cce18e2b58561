/**
 * The effective policy of each path from a listener to a route rule. A route's own policy replaces its gateway's, and
 * nothing is merged.
 *
 * Take a route with the rules `/orders`, `/admin` and `/docs`, under a policy whose selectors pick the first two. Those
 * two are protected by the policy's key, and `/docs` is open. If `/admin` is mistyped in its selector, then `/admin` and
 * `/docs` are closed, because either may be the rule that the selector was meant for.
 */
import type { KubeObject } from "../../shared/cluster/object.ts";
import type { Access } from "../../shared/mesh/istio/guard.ts";
import { all, any, not, type Predicate } from "../../shared/mesh/predicate/predicate.ts";
import { isUnder } from "../../shared/mesh/routing/hostnames.ts";
import { hostsPredicate, mayOverlap, routeMatchPredicate } from "../../shared/mesh/routing/matches.ts";
import type { PlannedConfig } from "./auth-config.ts";
import type { EffectivePolicy, RulePath } from "./gateway/route-patches.ts";
import type { PickedRule, Selection } from "./selectors/select.ts";
import { listIncompleteSelections, type ResolvedPolicy, toSource } from "./targets.ts";

export function indexEffectivePolicies(
  policies: readonly ResolvedPolicy[],
  configs: ReadonlyMap<ResolvedPolicy, PlannedConfig>,
): (path: RulePath) => EffectivePolicy {
  const byTarget = new Map<KubeObject | undefined, ResolvedPolicy>(policies.map((each) => [each.target?.object, each]));
  return (path) => {
    const resolved = byTarget.get(path.route.object) ?? byTarget.get(path.gateway.object);
    const config = resolved && configs.get(resolved);
    // A policy with no AuthConfig of ours is another controller's, whose own CUSTOM policy also sees open requests.
    if (!resolved?.target || !config) return { access: { type: "open" }, sources: [] };
    return { access: decideAccess(resolved, config, path), sources: [toSource(resolved.policy, resolved.target)] };
  };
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
