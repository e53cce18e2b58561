/**
 * Reads what an EnvoyFilter attaches to a gateway's routes: a per-route RBAC check, the tag that it leaves in the
 * request's metadata, and the key under which Authorino looks the request up. It reads Envoy's configuration as Envoy
 * would, and does not depend on how `auth-policy` spells it.
 */

import * as z from "zod";
import { byAge, type KubeObject } from "../../cluster/object.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { cached } from "../../runtime/collections.ts";
import { AUTHORIZER_FILTER, CHECK_FILTER, RECHECK_FILTER } from "../authorino/route-keys.ts";
import { readCondition as readCelCondition } from "../cel/predicates.ts";
import { readTree } from "../cel/tree.ts";
import { all, any, type Predicate, unknownCondition } from "../predicate/predicate.ts";
import { readPermission } from "../routing/permissions.ts";
import { readClusterCondition } from "./cluster-condition.ts";
import { formatPatchKey } from "./gateway-filter.ts";

export interface RouteCheck {
  /** Envoy answers 403 to any other request. */
  admits: Predicate;
  /** The request gets the first tag whose condition holds, or none. */
  tags: { tag: string; when: Predicate }[];
  lookupKey?: string;
}

export interface RoutePatch {
  filter: KubeObject;
  virtualHost: string;
  routeName: string;
  /** The namespace of the only proxies that it applies to, if it names one. */
  namespace: string | undefined;
  /** What it sets for each HTTP filter, as it is stored. */
  configs: unknown;
  /**
   * It is read when it is first needed, since most requests meet one patch among many. `clusters` has the start of the
   * name of each cluster to which the route sends requests.
   */
  check(clusters: readonly string[]): RouteCheck;
}

const rbacPolicy = z.object({
  permissions: z.array(z.unknown()),
  principals: z.array(z.unknown()),
  condition: z.unknown().optional(),
});
const rbacRules = z.object({ policies: z.record(z.string(), rbacPolicy).default({}) });
const filterConfigs = z.object({
  [CHECK_FILTER]: z.object({ rbac: z.object({ rules: rbacRules.optional(), shadow_rules: rbacRules.optional() }) }),
  [RECHECK_FILTER]: z.object({ rbac: z.object({ rules: rbacRules }).optional() }).optional(),
  [AUTHORIZER_FILTER]: z
    .object({ check_settings: z.object({ context_extensions: z.object({ host: z.string() }) }) })
    .optional(),
});
const proxyMatch = z.object({ metadata: z.object({ NAMESPACE: z.string().optional() }).optional() }).optional();
const routePatch = z.object({
  match: z.object({
    proxy: proxyMatch,
    routeConfiguration: z.object({ vhost: z.object({ name: z.string(), route: z.object({ name: z.string() }) }) }),
  }),
  patch: z.object({ value: z.object({ typed_per_filter_config: z.looseObject({ [CHECK_FILTER]: z.unknown() }) }) }),
});
const filterSpec = z.object({ configPatches: z.array(z.looseObject({ applyTo: z.string() })) });

export function readRoutePatches(filter: KubeObject): RoutePatch[] {
  const patches = filterSpec.safeParse(filter.spec).data?.configPatches ?? [];
  return patches.flatMap((each) => {
    const stored = each.applyTo === "HTTP_ROUTE" ? routePatch.safeParse(each).data : undefined;
    if (!stored || stored.patch.value.typed_per_filter_config[CHECK_FILTER] === undefined) return [];
    const { name, route } = stored.match.routeConfiguration.vhost;
    const checks = new Map<string, RouteCheck>();
    const check = (clusters: readonly string[]) =>
      cached(checks, clusters.join(), () => readCheck(stored.patch.value.typed_per_filter_config, clusters));
    return {
      filter,
      virtualHost: name,
      routeName: route.name,
      namespace: stored.match.proxy?.metadata?.NAMESPACE,
      configs: stored.patch.value.typed_per_filter_config,
      check,
    };
  });
}

const withKey = z.object({
  patch: z.object({ value: z.object({ typed_per_filter_config: filterConfigs.pick({ [AUTHORIZER_FILTER]: true }) }) }),
});

/** The keys that the filter's patches give to Authorino. */
export function listLookupKeys({ spec }: KubeObject): string[] {
  return (filterSpec.safeParse(spec).data?.configPatches ?? []).flatMap((each) => {
    const configs = withKey.safeParse(each).data?.patch.value.typed_per_filter_config;
    return configs?.[AUTHORIZER_FILTER]?.check_settings.context_extensions.host ?? [];
  });
}

/** The filter's patches by `formatPatchKey`, each with the key that it gives to Authorino and with all that it sets. */
export function indexPatchContents(filter: KubeObject): Map<string, { lookupKey?: string; configs: unknown }> {
  return new Map(
    readRoutePatches(filter).map(({ virtualHost, routeName, check, configs }) => [
      formatPatchKey(virtualHost, routeName),
      { lookupKey: check([]).lookupKey, configs },
    ]),
  );
}

const checkInsertion = z.object({
  match: z.object({ proxy: proxyMatch }),
  patch: z.object({
    value: z.object({
      name: z.literal(CHECK_FILTER),
      typed_config: z.object({ shadow_rules: z.unknown().optional() }),
    }),
  }),
});

function listCheckInsertions({ spec }: KubeObject) {
  const patches = filterSpec.safeParse(spec).data?.configPatches ?? [];
  return patches.flatMap((each) => (each.applyTo === "HTTP_FILTER" && checkInsertion.safeParse(each).data) || []);
}

/** Whether the EnvoyFilter puts the RBAC filter into the proxies of a namespace. Without it, no patch tags anything. */
export function insertsCheckFilter(filter: KubeObject, namespace: string): boolean {
  return listCheckInsertions(filter).some(({ match }) => (match.proxy?.metadata?.NAMESPACE ?? namespace) === namespace);
}

/** Whether it inserts an RBAC filter that tags no route of its own accord, not even that of a VirtualService. */
export function deniesVirtualServices(filter: KubeObject): boolean {
  return listCheckInsertions(filter).some(({ patch }) => patch.value.typed_config.shadow_rules === undefined);
}

const withPriority = z.object({ priority: z.number() });

/** The order in which Istio applies EnvoyFilters. Of two patches for one route, the later has the last word. */
export function byApplication(a: KubeObject, b: KubeObject): number {
  const readPriority = ({ spec }: KubeObject) => withPriority.safeParse(spec).data?.priority ?? 0;
  return readPriority(a) - readPriority(b) || byAge(a, b);
}

function readCheck(stored: unknown, clusters: readonly string[]): RouteCheck {
  const configs = filterConfigs.safeParse(stored).data;
  if (!configs)
    return { admits: unknownCondition("the route's patch cannot be read", canonicalJson(stored)), tags: [] };
  const { rules, shadow_rules } = configs[CHECK_FILTER].rbac;
  // Envoy keeps the policies in a map that is sorted by name, and reports the first that matches.
  const shadowPolicies = Object.entries(shadow_rules?.policies ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  const passesCheck = !rules || any(Object.values(rules.policies).map((policy) => readRbacPolicy(policy, clusters)));
  // The permissions of the recheck hold for a request that keeps its route, so only its conditions count here.
  const rechecks = Object.values(configs[RECHECK_FILTER]?.rbac?.rules.policies ?? {});
  const backendTests = rechecks.map(({ condition }) => condition === undefined || readCondition(condition, clusters));
  return {
    admits: all([passesCheck, ...backendTests]),
    tags: shadowPolicies.map(([tag, policy]) => ({ tag, when: readRbacPolicy(policy, clusters) })),
    lookupKey: configs[AUTHORIZER_FILTER]?.check_settings.context_extensions.host,
  };
}

/** The principals that we write have the same forms as permissions. */
function readRbacPolicy(policy: z.output<typeof rbacPolicy>, clusters: readonly string[]): Predicate {
  const { permissions, principals, condition } = policy;
  const conditionHolds = condition === undefined || readCondition(condition, clusters);
  return all([any(permissions.map(readPermission)), any(principals.map(readPermission)), conditionHolds]);
}

function readCondition(condition: unknown, clusters: readonly string[]): Predicate {
  const allowed = readClusterCondition(condition);
  if (!allowed) {
    const expression = readTree(condition);
    if (expression) return readCelCondition(expression).isTrue;
    return unknownCondition("the route's patch has a CEL condition", canonicalJson(condition));
  }
  const passing = clusters.filter((cluster) => allowed.some((prefix) => cluster.startsWith(prefix)));
  if (passing.length === 0 || passing.length === clusters.length) return passing.length > 0;
  return unknownCondition("the route's patch admits only some of its backends", passing.join());
}
