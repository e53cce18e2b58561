/** Route selectors pick whole rules of a route, by comparing declarations and not traffic. */
import { intersectHosts, isUnder } from "../../../shared/mesh/routing/hostnames.ts";
import { declaresAll } from "../../../shared/mesh/routing/matches.ts";
import type { RouteNode } from "../../../shared/mesh/routing/nodes.ts";
import type { RouteMatch } from "../../../shared/mesh/routing/schema.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import type { RouteSelector, SelectorMatch } from "../policy/selector-schema.ts";

export interface PickedRule {
  /** The index in the route's `spec.rules`. */
  index: number;
  matches: readonly RouteMatch[];
  /** Present when a selector leaves out some of the route's hosts. */
  hosts?: readonly string[];
}

export interface Selection {
  picked: readonly PickedRule[];
  /** The fields of the selectors, and of the matches within a selector, that pick nothing. */
  idle: readonly string[];
  /** Why the list as a whole cannot be used. */
  problem?: string;
}

/** `field` is where the selectors are in the policy. There is at least one of them. */
export function selectRules(selectors: readonly RouteSelector[], route: RouteNode, field: string): Selection {
  const stray = selectors
    .flatMap(({ hostnames = [] }) => hostnames)
    .find((hostname) => !route.spec.hostnames.some((outer) => isUnder(hostname, outer)));
  if (stray) {
    return { picked: [], idle: [], problem: `${field} has ${stray}, which is no hostname of HTTPRoute ${route.key}` };
  }

  // Selectors are checked even while the route is not attached.
  const served = unique(route.attachments.flatMap((attachment) => [...attachment.hosts.keys()]));
  const hosts = served.length > 0 ? served : route.spec.hostnames;
  const selections = selectors.map((selector, index) => applySelector(selector, route, hosts, `${field}[${index}]`));
  const picked = selections.flatMap((selection) => selection.picked);
  if (picked.length === 0) {
    const problem = `${field} picks no rule of HTTPRoute ${route.key} (a selector must repeat a rule's path exactly)`;
    return { picked, idle: [], problem };
  }
  return { picked, idle: selections.flatMap(({ idle }) => idle) };
}

function applySelector(
  { hostnames = [], matches = [] }: RouteSelector,
  route: RouteNode,
  routeHosts: readonly string[],
  field: string,
): Selection {
  const hosts = hostnames.length > 0 ? intersectHosts(routeHosts, hostnames) : routeHosts;
  const rules = route.spec.rules.map((rule, index) => ({ index, matches: rule.matches }));
  const rulesByMatch = matches.map((wanted) => rules.filter((rule) => rule.matches.some((own) => fits(own, wanted))));
  const picked = matches.length > 0 ? unique(rulesByMatch.flat()) : rules;
  if (hosts.length === 0 || picked.length === 0) return { picked: [], idle: [field] };

  const narrowsHosts = routeHosts.some((host) => !hosts.includes(host));
  return {
    picked: narrowsHosts ? picked.map((rule) => ({ ...rule, hosts })) : picked,
    idle: rulesByMatch.flatMap((found, index) => (found.length > 0 ? [] : `${field}.matches[${index}]`)),
  };
}

function fits(match: RouteMatch, wanted: SelectorMatch): boolean {
  return (
    match.path.type === wanted.path.type &&
    match.path.value === wanted.path.value &&
    (wanted.method === undefined || wanted.method === match.method) &&
    declaresAll(match, wanted)
  );
}
