/** Route selectors pick whole rules of a route, by comparing declarations and not traffic. */

import { intersectHosts, isUnder } from "../../../shared/mesh/routing/hostnames.ts";
import { declaresAll } from "../../../shared/mesh/routing/matches.ts";
import type { RouteNode } from "../../../shared/mesh/routing/nodes.ts";
import type { RouteMatch, RouteRule } from "../../../shared/mesh/routing/schema.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import type { RouteSelector, SelectorMatch } from "../policy/selector-schema.ts";

export interface PickedRule extends Pick<RouteRule, "matches"> {
  /** Present when a selector leaves out some of the route's hosts. */
  hosts?: readonly string[];
}

export interface Selection {
  picked: readonly PickedRule[];
  /** The selectors that pick nothing. */
  idle: string[];
  /** Why the list as a whole cannot be used. */
  problem?: string;
}

/** `hosts` are the route's effective ones, and `field` is where the selectors are in the policy. */
export function select(
  selectors: readonly RouteSelector[],
  route: RouteNode,
  hosts: readonly string[],
  field: string,
): Selection {
  if (selectors.length === 0) return { picked: route.spec.rules, idle: [] };

  const stray = selectors
    .flatMap(({ hostnames = [] }) => hostnames)
    .find((hostname) => !route.spec.hostnames.some((outer) => isUnder(hostname, outer)));
  if (stray) {
    return { picked: [], idle: [], problem: `${field} has ${stray}, which is no hostname of HTTPRoute ${route.key}` };
  }

  const picks = selectors.map((selector) => pick(selector, route, hosts));
  if (picks.every((rules) => rules.length === 0)) {
    const problem = `${field} picks no rule of HTTPRoute ${route.key} (a selector must repeat a rule's path exactly)`;
    return { picked: [], idle: [], problem };
  }
  return {
    picked: picks.flat(),
    idle: picks.flatMap((rules, index) => (rules.length > 0 ? [] : `${field}[${index}]`)),
  };
}

function pick(
  { hostnames = [], matches = [] }: RouteSelector,
  route: RouteNode,
  hosts: readonly string[],
): PickedRule[] {
  const remaining = hostnames.length > 0 ? intersectHosts(hosts, hostnames) : hosts;
  if (remaining.length === 0) return [];

  const { rules } = route.spec;
  const having = (wanted: SelectorMatch) => rules.filter((rule) => rule.matches.some((match) => fits(match, wanted)));
  const picked = matches.length > 0 ? unique(matches.flatMap(having)) : rules;
  const narrows = hosts.some((host) => !remaining.includes(host));
  return narrows ? picked.map((rule) => ({ ...rule, hosts: remaining })) : picked;
}

function fits(match: RouteMatch, wanted: SelectorMatch): boolean {
  return (
    match.path.type === wanted.path.type &&
    match.path.value === wanted.path.value &&
    (wanted.method === undefined || wanted.method === match.method) &&
    declaresAll(match, wanted)
  );
}
