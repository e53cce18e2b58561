/**
 * Reads what an EnvoyFilter attaches to a gateway's routes: a per-route RBAC check, the tag that it leaves in the
 * request's metadata, and the key under which Authorino looks the request up. It reads Envoy's configuration as Envoy
 * would, and does not depend on how `auth-policy` spells it.
 */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { once } from "../../runtime/collections.ts";
import { AUTHORIZER_FILTER, CHECK_FILTER } from "../authorino/route-keys.ts";
import { all, any, type Predicate, unknownCondition } from "../predicate/predicate.ts";
import { readPermission } from "../routing/permissions.ts";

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
  /** It is read when it is first needed, since most requests meet one patch among many. */
  check(): RouteCheck;
}

const rbacPolicy = z.object({
  permissions: z.array(z.unknown()),
  principals: z.array(z.unknown()),
  condition: z.unknown().optional(),
});
const rbacRules = z.object({ policies: z.record(z.string(), rbacPolicy).default({}) });
const filterConfigs = z.object({
  [CHECK_FILTER]: z.object({ rbac: z.object({ rules: rbacRules.optional(), shadow_rules: rbacRules.optional() }) }),
  [AUTHORIZER_FILTER]: z
    .object({ check_settings: z.object({ context_extensions: z.object({ host: z.string() }) }) })
    .optional(),
});
const routePatch = z.object({
  match: z.object({
    routeConfiguration: z.object({ vhost: z.object({ name: z.string(), route: z.object({ name: z.string() }) }) }),
  }),
  patch: z.object({ value: z.object({ typed_per_filter_config: z.looseObject({ [CHECK_FILTER]: z.unknown() }) }) }),
});
const filterSpec = z.object({ configPatches: z.array(z.looseObject({ applyTo: z.string() })) });

export function readRoutePatches(filter: KubeObject): RoutePatch[] {
  const patches = filterSpec.safeParse(filter.spec).data?.configPatches ?? [];
  return patches.flatMap((each) => {
    const stored = each.applyTo === "HTTP_ROUTE" ? routePatch.safeParse(each).data : undefined;
    if (!stored) return [];
    const { name, route } = stored.match.routeConfiguration.vhost;
    const check = once(() => readCheck(stored.patch.value.typed_per_filter_config));
    return { filter, virtualHost: name, routeName: route.name, check };
  });
}

function readCheck(stored: unknown): RouteCheck {
  const configs = filterConfigs.safeParse(stored).data;
  if (!configs)
    return { admits: unknownCondition("the route's patch cannot be read", canonicalJson(stored)), tags: [] };
  const { rules, shadow_rules } = configs[CHECK_FILTER].rbac;
  // Envoy keeps the policies in a map that is sorted by name, and reports the first that matches.
  const shadowPolicies = Object.entries(shadow_rules?.policies ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
  return {
    admits: rules ? any(Object.values(rules.policies).map(readRbacPolicy)) : true,
    tags: shadowPolicies.map(([tag, policy]) => ({ tag, when: readRbacPolicy(policy) })),
    lookupKey: configs[AUTHORIZER_FILTER]?.check_settings.context_extensions.host,
  };
}

/** The principals that we write have the same forms as permissions. */
function readRbacPolicy({ permissions, principals, condition }: z.output<typeof rbacPolicy>): Predicate {
  const conditionHolds =
    condition === undefined || unknownCondition("the route's patch has a CEL condition", canonicalJson(condition));
  return all([any(permissions.map(readPermission)), any(principals.map(readPermission)), conditionHolds]);
}
