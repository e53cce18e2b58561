/**
 * How a gateway tells Authorino which route it chose. An EnvoyFilter gives each Envoy route two things: a check that
 * the request belongs to the rule that had the route's name, which leaves a mark, and the key to look up in place of
 * `Host`. Nothing that a caller sends can set either.
 */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import type { ConfigPatch } from "../../desired/envoy-filter.ts";
import type { Permission } from "../routing/permissions.ts";

export const CHECK_FILTER = "meshwright.route";
export const AUTHORIZER_FILTER = "envoy.filters.http.ext_authz";
const TYPES = "type.googleapis.com/envoy.extensions.filters.http";
const MARK_PREFIX = "meshwright_";

/** Envoy answers 400 to a `Host` with a slash, and no route can have one in its hostname. */
export const KEY_PREFIX = "meshwright/";

/** The key, to an AuthConfig's conditions. */
export const KEY_SELECTOR = "context.context_extensions.host";

/** The mark, to an AuthorizationPolicy's conditions. */
export const MARK_CONDITION = `experimental.envoy.filters.http.rbac[${MARK_PREFIX}shadow_effective_policy_id]`;

export type Mark = "keyed" | "open";

export interface RoutePatch {
  /** `host:port`, as Istio names it. */
  virtualHost: string;
  routeName: string;
  /** The requests that the route should be getting. */
  check: Permission;
  /** Absent for a route that no policy covers. */
  key?: string;
  /** The requests that are judged under the key, if not all. The others are marked as open. */
  scope?: Permission;
}

export function isKey(host: string): boolean {
  return host.startsWith(KEY_PREFIX);
}

/** Istio's name for the Envoy routes of an HTTPRoute's rule. Nothing makes a rule's own name unique. */
export function envoyRouteName({ metadata }: KubeObject, rule: { name?: string }, index: number): string {
  return rule.name ?? `${metadata.namespace}.${metadata.name}.${index}`;
}

/** Each EnvoyFilter works alone. It takes out the check that another has installed, so that there is only one. */
export function configPatches(routes: readonly RoutePatch[]): ConfigPatch[] {
  const inChain = (subFilter?: { name: string }) => ({
    context: "GATEWAY" as const,
    listener: {
      filterChain: {
        filter: { name: "envoy.filters.network.http_connection_manager", ...(subFilter && { subFilter }) },
      },
    },
  });
  const filter = {
    name: CHECK_FILTER,
    typed_config: { "@type": `${TYPES}.rbac.v3.RBAC`, shadow_rules_stat_prefix: MARK_PREFIX },
  };
  return [
    { applyTo: "HTTP_FILTER", match: inChain({ name: CHECK_FILTER }), patch: { operation: "REMOVE" } },
    { applyTo: "HTTP_FILTER", match: inChain(), patch: { operation: "INSERT_FIRST", value: filter } },
    ...routes.map(configPatch),
  ];
}

function configPatch({ virtualHost, routeName, check, key, scope }: RoutePatch): ConfigPatch {
  const allow = (marks: Partial<Record<Mark, Permission>>) => {
    const policyOf = (permission: Permission) => ({ permissions: [permission], principals: [{ any: true }] });
    return { policies: Object.fromEntries(Object.entries(marks).map(([mark, each]) => [mark, policyOf(each)])) };
  };
  const judged = allow(scope ? { keyed: scope, open: { not_rule: scope } } : { keyed: { any: true } });
  // A request that fails the check must not be judged under the key. With no key, it only goes without its mark.
  const rules = key
    ? { rules: allow({ keyed: check }), shadow_rules: judged }
    : { shadow_rules: allow({ open: check }) };
  const rbac = { ...rules, shadow_rules_stat_prefix: MARK_PREFIX };
  const lookup = {
    "@type": `${TYPES}.ext_authz.v3.ExtAuthzPerRoute`,
    check_settings: { context_extensions: { host: key } },
  };
  const typed_per_filter_config = {
    [CHECK_FILTER]: { "@type": `${TYPES}.rbac.v3.RBACPerRoute`, rbac },
    ...(key && { [AUTHORIZER_FILTER]: lookup }),
  };
  return {
    applyTo: "HTTP_ROUTE",
    match: { context: "GATEWAY", routeConfiguration: { vhost: { name: virtualHost, route: { name: routeName } } } },
    patch: { operation: "MERGE", value: { typed_per_filter_config } },
  };
}

const policy = z.object({ permissions: z.tuple([z.custom<Permission>()]) });
const filterSpec = z.object({ configPatches: z.array(z.unknown()) });
const storedPatch = z.object({
  match: z.object({
    routeConfiguration: z.object({ vhost: z.object({ name: z.string(), route: z.object({ name: z.string() }) }) }),
  }),
  patch: z.object({
    value: z.object({
      typed_per_filter_config: z.object({
        [CHECK_FILTER]: z.object({
          rbac: z.object({
            rules: z.object({ policies: z.object({ keyed: policy }) }).optional(),
            shadow_rules: z.object({ policies: z.object({ keyed: policy.optional(), open: policy.optional() }) }),
          }),
        }),
        [AUTHORIZER_FILTER]: z
          .object({ check_settings: z.object({ context_extensions: z.object({ host: z.string() }) }) })
          .optional(),
      }),
    }),
  }),
});

/** The inverse of `configPatches`, which passes over every other patch. */
export function routePatchesIn({ spec }: KubeObject): RoutePatch[] {
  return (filterSpec.safeParse(spec).data?.configPatches ?? []).flatMap((each) => {
    const stored = storedPatch.safeParse(each).data;
    if (!stored) return [];
    const { name, route } = stored.match.routeConfiguration.vhost;
    const { [CHECK_FILTER]: guard, [AUTHORIZER_FILTER]: lookup } = stored.patch.value.typed_per_filter_config;
    const { keyed, open } = guard.rbac.shadow_rules.policies;
    const check = (guard.rbac.rules?.policies.keyed ?? open)?.permissions[0];
    const key = lookup?.check_settings.context_extensions.host;
    const scope = open && keyed?.permissions[0];
    return check ? { virtualHost: name, routeName: route.name, check, key, scope } : [];
  });
}
