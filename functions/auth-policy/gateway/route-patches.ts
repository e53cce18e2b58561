/**
 * Turns the effective policy of each route rule into the patch of its Envoy routes.
 *
 * A patch finds its routes by virtual host and name alone, and a name can be shared or pass to another rule. So the
 * patch also checks that a request is one that the rule itself would get. Take a route with a protected rule `/admin`
 * and an open rule `/`:
 *
 *     shop.site.0   protected   admits /admin
 *     shop.site.1   open        admits everything but /admin
 *
 * If the two rules change places, `/admin` arrives under the name `shop.site.1` and is refused until the patch follows.
 */

import * as z from "zod";
import {
  byAge,
  compareText,
  describeObject,
  type KubeObject,
  type ObjectName,
  qualifiedName,
} from "../../../shared/cluster/object.ts";
import { listRuleClusters } from "../../../shared/mesh/istio/cluster-condition.ts";
import { formatPatchKey } from "../../../shared/mesh/istio/gateway-filter.ts";
import type { Access, RouteTreatment, RuleCheck } from "../../../shared/mesh/istio/guard.ts";
import type { Source } from "../../../shared/mesh/kuadrant/sources.ts";
import type { Path } from "../../../shared/mesh/kuadrant/targets.ts";
import { all, any, not, type Predicate } from "../../../shared/mesh/predicate/predicate.ts";
import { isUnder } from "../../../shared/mesh/routing/hostnames.ts";
import { byPrecedence, hostsPredicate, mayOverlap } from "../../../shared/mesh/routing/matches.ts";
import type { GatewayNode, ListenerNode, RouteNode } from "../../../shared/mesh/routing/nodes.ts";
import { widenForRbac } from "../../../shared/mesh/routing/permissions.ts";
import type { RouteEntry, RouteTable } from "../../../shared/mesh/routing/route-table.ts";
import { cached, groupBy, unique } from "../../../shared/runtime/collections.ts";

/** The path from a listener to a route rule, for the requests of one virtual host. */
export interface RulePath extends Path {
  hostname: string;
}

export interface EffectivePolicy {
  access: Access;
  /** The policies that decide it. */
  sources: readonly Source[];
}

export interface RoutePatch extends RouteTreatment {
  /** The route in whose EnvoyFilter the patch goes. */
  route: RouteNode;
  /** The gateways whose pods need it. */
  gateways: readonly GatewayNode[];
  sources: readonly Source[];
  /** Another rule has the same name, and the patch has to refuse its requests. */
  deniesNamesake: boolean;
}

/** A rule that is denied, because no patch can tell it from one with another policy. */
export interface NameConflict {
  route: RouteNode;
  rule: number;
  message: string;
}

/** One route rule in one virtual host. */
interface ServedRule extends EffectivePolicy {
  route: RouteNode;
  index: number;
  envoyName: string;
  virtualHost: string;
  hostname: string;
  /** Its Envoy routes, each with its place in a table. */
  entries: { entry: RouteEntry; table: RouteTable; place: number }[];
  /** Equal for two rules that are treated alike. */
  accessId: string;
}

export interface PatchInputs {
  findPolicy(path: RulePath): EffectivePolicy;
  /** By `namespace/name`. */
  services: ReadonlyMap<string, KubeObject>;
}

/** `tables` are those of one set of pods. Only rules of one name, or of one route, bear on each other's patches. */
export function buildRoutePatches(tables: readonly RouteTable[], inputs: PatchInputs) {
  const conflicts: NameConflict[] = [];
  const rules = listServedRules(tables, inputs, conflicts);
  const rulesByRoute = groupBy(rules, ({ route }) => route);

  const patches = [...groupBy(rules, (rule) => formatPatchKey(rule.virtualHost, rule.envoyName)).values()].flatMap(
    (namesakes) => {
      const [holder] = namesakes.sort(byClaimToName);
      if (!holder) return [];
      const { admitted, denied } = splitNamesakes(namesakes, holder);
      conflicts.push(...denied.map((rule) => describeConflict(rule, holder)));

      const checks = admitted.map((rule): RuleCheck => {
        const differing = (rulesByRoute.get(rule.route) ?? []).filter(({ accessId }) => accessId !== rule.accessId);
        // Anyone can give a rule the name of another, but nobody's rule gets a generated name by accident.
        const checksBackends = isNamed(rule) || denied.length > 0;
        return {
          requests: describeRequests(rule, differing, denied),
          clusters: checksBackends ? listClusters(rule, inputs.services) : undefined,
        };
      });
      const { route, virtualHost, envoyName: routeName, access, sources } = holder;
      const gateways = unique(namesakes.flatMap(({ entries }) => entries.map(({ entry }) => entry.gateway)));
      const deniesNamesake = denied.length > 0;
      return { route, gateways, virtualHost, routeName, access, checks, sources, deniesNamesake } satisfies RoutePatch;
    },
  );
  patches.sort((a, b) => compareText(a.virtualHost, b.virtualHost) || compareText(a.routeName, b.routeName));
  return { patches, conflicts };
}

/** Each admitted match is compared with each denied one. With no bound, one tenant could make every pass outlast its deadline. */
const MAX_COMPARISONS = 100_000;

/** The rules with the holder's policy share its patch, unless they are too many to be told from the others. */
function splitNamesakes(namesakes: readonly ServedRule[], holder: ServedRule) {
  const isAlike = ({ accessId }: ServedRule) => accessId === holder.accessId;
  const countMatches = (rules: readonly ServedRule[]) => rules.reduce((sum, { entries }) => sum + entries.length, 0);
  const alike = countMatches(namesakes.filter(isAlike));
  const isCrowded = alike * (countMatches(namesakes) - alike) > MAX_COMPARISONS;
  const isAdmitted = (rule: ServedRule) => isAlike(rule) && (!isCrowded || rule.route === holder.route);
  return { admitted: namesakes.filter(isAdmitted), denied: namesakes.filter((rule) => !isAdmitted(rule)) };
}

function listServedRules(tables: readonly RouteTable[], { findPolicy }: PatchInputs, conflicts: NameConflict[]) {
  // A rule that a catch-all hides gets its patch too, so that it does not depend on another tenant's route.
  const placed = tables.flatMap((table) =>
    table.virtualHosts.flatMap((host) =>
      [...host.entries, ...host.unreachable].map((entry, place) => ({ entry, table, place, host })),
    ),
  );
  const byRule = groupBy(
    placed,
    ({ entry, host }) => `${host.envoyName} ${describeObject(entry.route.object)} ${entry.rule}`,
  );

  return [...byRule.values()].flatMap((entries): ServedRule | [] => {
    const [first] = entries;
    if (!first) return [];
    const { route, rule, envoyName } = first.entry;
    const { hostname, envoyName: virtualHost } = first.host;
    const byListener = new Map<ListenerNode, EffectivePolicy>();
    for (const { gateway, listener } of entries.map(({ entry }) => entry)) {
      cached(byListener, listener, () => findPolicy({ gateway, listener, route, rule, hostname }));
    }

    // Gateways that share pods can serve one rule under one hostname, and it can have only one patch.
    const restricting = [...byListener.values()].filter(({ access }) => access.type !== "open");
    let policy = restricting[0] ?? byListener.get(first.entry.listener) ?? { access: { type: "closed" }, sources: [] };
    if (unique(restricting.map(({ access }) => JSON.stringify(access))).length > 1) {
      policy = { access: { type: "closed" }, sources: restricting.flatMap(({ sources }) => sources) };
      const message = `Gateways with different AuthPolicies serve it as ${virtualHost} from the same pods, so its requests there are denied. Attach it to one of them, or give it a policy of its own`;
      conflicts.push({ route, rule, message: `${describeRule(route, rule)} cannot be told apart: ${message}` });
    }
    const accessId = JSON.stringify(policy.access);
    return { ...policy, route, index: rule, envoyName, virtualHost, hostname, entries, accessId };
  });
}

function isNamed({ route, index }: ServedRule): boolean {
  return route.spec.rules[index]?.name !== undefined;
}

/** A rule that Istio has named holds its name, and otherwise the rule of the oldest route does. */
function byClaimToName(a: ServedRule, b: ServedRule): number {
  return (
    Number(isNamed(a)) - Number(isNamed(b)) ||
    byAge(a.route.object, b.route.object) ||
    compareText(b.route.object.kind, a.route.object.kind) ||
    a.index - b.index
  );
}

/** `siblings` are the route's rules that are treated differently, and `namesakes` the rules that this patch must deny. */
function describeRequests(
  rule: ServedRule,
  siblings: readonly ServedRule[],
  namesakes: readonly ServedRule[],
): Predicate {
  const siblingEntries = siblings
    .filter(({ virtualHost }) => virtualHost === rule.virtualHost)
    .flatMap(({ entries }) => entries);
  const namesakeEntries = namesakes.flatMap(({ entries }) => entries);

  const byMatch = groupBy(rule.entries, ({ entry }) => entry.position);
  const matches = [...byMatch]
    .sort(([a], [b]) => a - b)
    .flatMap(([, [own]]) => {
      if (!own) return [];
      const earlier = [
        ...siblingEntries
          .filter(({ entry }) => byPrecedence(entry, own.entry) < 0)
          .sort((a, b) => a.entry.position - b.entry.position),
        ...namesakeEntries.filter(({ table, place }) => table !== own.table || place < own.place),
      ];
      const taken = earlier
        .filter(({ entry }) => mayOverlap(entry.match, own.entry.match))
        .map(({ entry }) => entry.when);
      // Widening before the negation makes a test that RBAC cannot express exclude more, and never less.
      return all([own.entry.when, not(widenForRbac(any(unique(taken))))]);
    });

  // Over TLS a caller picks the listener by the server name, and can then send the `Host` of a narrower listener.
  const tlsPorts = rule.entries.filter(({ table }) => table.scheme === "https").map(({ table }) => table.port);
  const narrower = siblings.filter(
    ({ index, hostname, entries }) =>
      index === rule.index &&
      isUnder(hostname, rule.hostname) &&
      entries.some(({ table }) => tlsPorts.includes(table.port)),
  );
  return all([any(matches), not(hostsPredicate(unique(narrower.map(({ hostname }) => hostname)).sort()))]);
}

const aliasService = z.object({ type: z.literal("ExternalName") });

/** Returns `undefined` unless the rule has backends, and the cluster of each is known. */
function listClusters({ route, index }: ServedRule, services: PatchInputs["services"]): string[] | undefined {
  const isAlias = (name: ObjectName) => aliasService.safeParse(services.get(qualifiedName(name))?.spec).success;
  const clusters = listRuleClusters(route, index, isAlias);
  return clusters.length > 0 && clusters.every((cluster) => cluster !== undefined) ? clusters : undefined;
}

function describeRule(route: RouteNode, index: number): string {
  return `spec.rules[${index}] of ${describeObject(route.object)}`;
}

function describeConflict(rule: ServedRule, holder: ServedRule): NameConflict {
  const clash = `has the name ${rule.envoyName} on ${rule.virtualHost}, as does ${describeRule(holder.route, holder.index)}`;
  const cause =
    rule.accessId === holder.accessId ? "and too many others with different policies" : "whose policy differs";
  const message = `${describeRule(rule.route, rule.index)} ${clash}, ${cause}. Its requests there are denied until it has another name`;
  return { route: rule.route, rule: rule.index, message };
}
