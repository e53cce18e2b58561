/**
 * The names by which a guarded gateway's filters, its AuthorizationPolicies and Authorino tell each other about the
 * route that Envoy chose. Nothing that a caller sends can set any of them.
 */

/** The RBAC filter that comes first in the chain. Each route's patch makes it check the request and tag it. */
export const CHECK_FILTER = "meshwright.route";

/** The RBAC filter just before the router, which refuses a request that has changed routes since it was tagged. */
export const RECHECK_FILTER = "meshwright.recheck";

/** The filter that Istio adds for a CUSTOM policy. */
export const AUTHORIZER_FILTER = "envoy.filters.http.ext_authz";

/** All of Envoy's RBAC filters write their results under one name, so ours start with this. */
export const METADATA_PREFIX = "meshwright_";

/** The tag, as the key of an AuthorizationPolicy's condition. */
export const TAG_CONDITION = `experimental.envoy.filters.http.rbac[${METADATA_PREFIX}shadow_effective_policy_id]`;

/**
 * Istio's CUSTOM action leaves the name of the rule that matched under this key, and the name starts with
 * `SENT_TO_PROVIDER`: https://github.com/istio/istio/blob/1.29.6/pilot/pkg/security/authz/builder/builder.go
 */
export const CUSTOM_RULE_CONDITION = "experimental.envoy.filters.http.rbac[istio_ext_authz_shadow_effective_policy_id]";
export const SENT_TO_PROVIDER = "istio-ext-authz";

/** The CUSTOM action sets this key on every TCP connection, whether or not a rule matches, and on no HTTP request. */
export const TCP_CONDITION = "experimental.envoy.filters.network.rbac[istio_ext_authz_shadow_engine_result]";

/** Authorino looks up a key in place of `Host`. Envoy answers 400 to a `Host` with a slash, so none can be a key. */
export const KEY_PREFIX = "meshwright/";

/** The key, as the selector of an AuthConfig's condition. */
export const KEY_SELECTOR = "context.context_extensions.host";
