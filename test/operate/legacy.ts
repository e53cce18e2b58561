/** Objects in the form that the Go operators gave them. */
import { aLimit, aPolicy, aRoute, FINALIZER, PROVIDER, SHARED } from "../route/objects.ts";

export const OLD_FINALIZER = "kuadrant.io/ratelimitpatches";

export const RATE_LIMIT = {
  group: "limitador.kuadrant.io",
  kind: "RateLimit",
  plural: "ratelimits",
  versions: ["v1alpha1"],
  status: false,
  namespaced: true,
};

export const heldRoute = (name: string, options = {}) => aRoute(name, { finalizers: [FINALIZER], ...options });

export function heldPolicy(name: string, options = {}) {
  const policy = aPolicy(name, options);
  return { ...policy, metadata: { ...policy.metadata, finalizers: [OLD_FINALIZER] } };
}

export function oldPolicy({ metadata: { namespace, name, annotations }, spec }, more = {}) {
  return {
    apiVersion: "security.istio.io/v1beta1",
    kind: "AuthorizationPolicy",
    metadata: { namespace, name },
    spec: {
      action: "CUSTOM",
      provider: { name: annotations[PROVIDER] ?? "authorino" },
      rules: [{ to: [{ operation: { hosts: [spec.host] } }] }],
      ...more,
    },
  };
}

const filter = (namespace: string, name: string, configPatches) => ({
  apiVersion: "networking.istio.io/v1alpha3",
  kind: "EnvoyFilter",
  metadata: { namespace, name },
  spec: { configPatches },
});

export function oldDescriptors({ metadata: { namespace, name } }, vhost = "inbound|http|80") {
  const perRoute = {
    "@type": "type.googleapis.com/envoy.extensions.filters.http.ratelimit.v3.RateLimitPerRoute",
    vh_rate_limits: "INCLUDE",
  };
  const value = {
    rate_limits: [{ stage: 0, actions: [{ remote_address: {} }] }],
    typed_per_filter_config: { "envoy.filters.http.ratelimit": perRoute },
  };
  const match = { context: "SIDECAR_INBOUND", routeConfiguration: { vhost: { name: vhost } } };
  return filter(namespace, `route-${name}`, [{ applyTo: "VIRTUAL_HOST", match, patch: { operation: "MERGE", value } }]);
}

export const OLD_ADDRESS = "limitador.kuadrant-system.svc.cluster.local";

/** Only its patch for the cluster, which says where requests are counted. */
export function oldSharedFilter(namespace: string) {
  const patch = { operation: "ADD", value: { name: "rate-limit-cluster", type: "STRICT_DNS" } };
  return filter(namespace, SHARED, [{ applyTo: "CLUSTER", match: { cluster: { service: OLD_ADDRESS } }, patch }]);
}

export function oldLimit(name: string) {
  const metadata = { namespace: "kuadrant-system", name };
  return { apiVersion: "limitador.kuadrant.io/v1alpha1", kind: "RateLimit", metadata, spec: aLimit() };
}

export const ownedBy = ({ apiVersion, kind, metadata: { name, uid } }) => [
  { apiVersion, kind, name, uid, controller: true, blockOwnerDeletion: true },
];

export function oldRoles(target, name = target.metadata.name) {
  const metadata = { namespace: target.metadata.namespace, name, ownerReferences: ownedBy(target) };
  const apiVersion = "rbac.istio.io/v1alpha1";
  const binding = { subjects: [{ user: "cluster.local/ns/smi/sa/web" }], roleRef: { kind: "ServiceRole", name } };
  return [
    { apiVersion, kind: "ServiceRole", metadata, spec: { rules: [{ services: ["*"], paths: ["/items"] }] } },
    { apiVersion, kind: "ServiceRoleBinding", metadata, spec: binding },
  ];
}

/** For a policy that covers everything on `host` at the Gateway `infra/edge`. */
export function oldAuthObjects(policy, name: string, host: string, configHost = host) {
  const { namespace, name: policyName } = policy.metadata;
  const labels = {
    "kuadrant.io/authpolicy": policyName,
    "kuadrant.io/authpolicy-namespace": namespace,
    gateway: "edge",
    "gateway-namespace": "infra",
  };
  const everyPath = { all: [{ selector: "request.url_path", operator: "matches", value: "/.*" }] };
  return [
    {
      apiVersion: "security.istio.io/v1beta1",
      kind: "AuthorizationPolicy",
      metadata: { namespace: "infra", name, labels },
      spec: {
        selector: { matchLabels: { "gateway.networking.k8s.io/gateway-name": "edge" } },
        action: "CUSTOM",
        provider: { name: "kuadrant-authorization" },
        rules: [{ to: [{ operation: { hosts: [host], paths: ["/*"] } }] }],
      },
    },
    {
      apiVersion: "authorino.kuadrant.io/v1beta3",
      kind: "AuthConfig",
      metadata: { namespace, name: `ap-${namespace}-${policyName}`, ownerReferences: ownedBy(policy) },
      spec: { hosts: [configHost], when: [{ any: [{ any: [everyPath] }] }], ...policy.spec.rules },
    },
  ];
}
