/** Which rules, on which gateways and hosts, the owner of a target covers. */

import { rule } from "../../../shared/desired/authorization-policy.ts";
import { speaksHttp } from "../../../shared/mesh/routing/attachment.ts";
import { ANY_HOST, intersectHosts } from "../../../shared/mesh/routing/hostnames.ts";
import { matchesOf } from "../../../shared/mesh/routing/matches.ts";
import type { Attachment, GatewayNode, RouteNode } from "../../../shared/mesh/routing/nodes.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { summarize } from "../../../shared/runtime/parse.ts";
import { requestKey, rulesIn } from "../outputs/rule-sets.ts";
import type { Policy } from "../policy/read.ts";
import type { AuthRule } from "../policy/rules-schema.ts";
import { NO_SELECTORS_ON_GATEWAY } from "../policy/schema.ts";
import { rulesOf } from "../policy/sections.ts";
import type { RouteSelector } from "../policy/selector-schema.ts";
import type { AuthSettings } from "../settings.ts";
import { type Cover, invalidRules, type Standing, standing, withoutScope } from "../standing.ts";
import type { Stored } from "../stored.ts";
import { partsOf } from "./istio-match.ts";
import { type PickedRule, select } from "./selectors.ts";

export interface CoverageContext {
  stored: Stored;
  settings: AuthSettings;
  offline: boolean;
}

export function routeStanding(
  policy: Policy,
  selectors: readonly RouteSelector[],
  route: RouteNode,
  context: CoverageContext,
): Standing {
  const obstacles = route.detached.map((why) => `HTTPRoute ${route.key} is not attached: ${why}`);
  if (route.parents.length === 0) obstacles.push(`HTTPRoute ${route.key} has no Gateway among its parentRefs`);

  const attachments = route.attachments.filter(({ gateway, verdict }) => {
    const awaited = verdict === "pending" && context.stored.policiesOf(policy.source, gateway.object).length === 0;
    const obstacle =
      classObstacle(policy, gateway, context) ??
      (awaited ? `Gateway ${gateway.key} has not yet accepted HTTPRoute ${route.key}` : undefined);
    if (obstacle) obstacles.push(obstacle);
    return !obstacle;
  });
  const hosts = unique(attachments.flatMap((attachment) => [...attachment.hosts.keys()]));
  // Selectors are checked even while the route is not attached.
  const selectable = hosts.length > 0 ? hosts : route.spec.hostnames;

  const top = select(selectors, route, selectable, "spec.routeSelectors");
  if (top.problem) return withoutScope(policy, top.problem, route.object);

  const problems = [...policy.problems];
  const idleSelectors = [...top.idle];
  const ruleScopes = new Map<AuthRule, readonly PickedRule[]>();
  for (const { rule, field } of rulesOf(policy.spec?.rules)) {
    if (!rule.routeSelectors?.length) continue;
    const { picked, idle, problem } = select(rule.routeSelectors, route, selectable, `${field}.routeSelectors`);
    if (problem) problems.push(problem);
    idleSelectors.push(...idle);
    ruleScopes.set(rule, picked);
  }

  return standing(policy, {
    target: route.object,
    rejection: problems.length > 0 ? invalidRules(summarize(problems)) : undefined,
    gateways: attachments.map(({ gateway }) => gateway),
    covers: attachments.flatMap((attachment) => coversOf(attachment, top.picked)),
    hosts,
    scope: top.picked,
    ruleScopes,
    idleSelectors,
    obstacles,
  });
}

/** `routePolicies` has, by route, the policies that have objects to write. */
export function gatewayStanding(
  policy: Policy,
  gateway: GatewayNode,
  routePolicies: ReadonlyMap<string, Standing>,
  context: CoverageContext,
): Standing {
  const hasSelectors = rulesOf(policy.spec?.rules).some(({ rule }) => rule.routeSelectors);
  const problems = [...policy.problems, ...(hasSelectors ? [NO_SELECTORS_ON_GATEWAY] : [])];
  const base = {
    target: gateway.object,
    rejection: problems.length > 0 ? invalidRules(summarize(problems)) : undefined,
  };
  const obstacle = classObstacle(policy, gateway, context);
  if (obstacle) return standing(policy, { ...base, obstacles: [obstacle] });

  const wasCovered = coveredBefore(policy, context.stored);
  const attached = gateway.attachments.filter((each) => each.verdict !== "pending" || wasCovered(each));
  const free = attached.filter(({ route }) => !routePolicies.has(route.key));
  const hosts = unique(gateway.spec.listeners.filter(speaksHttp).map(({ hostname }) => hostname));
  return standing(policy, {
    ...base,
    gateways: [gateway],
    covers: free.flatMap((attachment) => coversOf(attachment, attachment.route.spec.rules)),
    hosts: hosts.includes(ANY_HOST) ? [ANY_HOST] : hosts,
    scope: free.flatMap(({ route }) => route.spec.rules),
    obstacles: attached.length > 0 ? [] : [`Gateway ${gateway.key} has no attached HTTPRoute`],
    overriddenBy: attached.flatMap(({ route }) => routePolicies.get(route.key)?.policy.key ?? []),
  });
}

function coversOf(attachment: Attachment, rules: readonly PickedRule[]): Cover[] {
  const effective = [...attachment.hosts.keys()];
  return rules
    .map(({ matches, hosts }) => ({ attachment, matches, hosts: hosts ? intersectHosts(effective, hosts) : effective }))
    .filter(({ hosts }) => hosts.length > 0);
}

function classObstacle(policy: Policy, gateway: GatewayNode, context: CoverageContext): string | undefined {
  const { key, controllerName, spec } = gateway;
  if (controllerName !== undefined) {
    if (context.settings.controllers.includes(controllerName)) return undefined;
    return `Gateway ${key} is run by ${controllerName}, which is not Istio or in MESHWRIGHT_GATEWAY_CONTROLLERS`;
  }
  // A gateway's pods outlive its class, so protection that is there stays.
  if (context.offline || context.stored.policiesOf(policy.source, gateway.object).length > 0) return undefined;
  return `GatewayClass ${spec.gatewayClassName} of Gateway ${key} does not exist`;
}

/** A route that loses its status may still be served, so it stays under the policy that has one of its rules. */
function coveredBefore(policy: Policy, stored: Stored): (attachment: Attachment) => boolean {
  const known = new Set(stored.policiesOf(policy.source).flatMap(rulesIn).map(requestKey));
  return ({ route }) => matchesOf(route).some(({ match }) => known.has(requestKey(rule(partsOf(match)))));
}
