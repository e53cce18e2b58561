/** Schemaless CRDs with the names, versions, scope and status subresource of other projects' kinds. */

export interface StandIn {
  group: string;
  kind: string;
  plural: string;
  /** The first is the one that is stored. */
  versions: string[];
  status: boolean;
  namespaced: boolean;
  shortNames?: string[];
}

const group =
  (name: string, versions: string[], { status = true } = {}) =>
  (kind: string, plural: string, overrides: Partial<StandIn> = {}): StandIn => ({
    group: name,
    kind,
    plural,
    versions,
    status,
    namespaced: true,
    ...overrides,
  });

const clusterScoped = { namespaced: false };
const noStatus = { status: false };
const gateway = group("gateway.networking.k8s.io", ["v1", "v1beta1"]);
const istioRbac = group("rbac.istio.io", ["v1alpha1"], noStatus);
const kinitiras = group("policy.kcloudlabs.io", ["v1alpha1"], noStatus);
const eventing = group("eventing.knative.dev", ["v1"]);
const sources = group("sources.knative.dev", ["v1"]);
const smiSpecs = group("specs.smi-spec.io", ["v1alpha4"], noStatus);

export const CRD_SETS = {
  authorino: [group("authorino.kuadrant.io", ["v1beta3"])("AuthConfig", "authconfigs")],
  "authorino/v0.15.0": [group("authorino.kuadrant.io", ["v1beta2"])("AuthConfig", "authconfigs")],
  "gateway-api": [
    gateway("GatewayClass", "gatewayclasses", clusterScoped),
    gateway("Gateway", "gateways"),
    gateway("HTTPRoute", "httproutes"),
    gateway("GRPCRoute", "grpcroutes", { versions: ["v1"] }),
    gateway("ReferenceGrant", "referencegrants", { versions: ["v1beta1", "v1"], ...noStatus }),
  ],
  istio: [
    group("security.istio.io", ["v1", "v1beta1"])("AuthorizationPolicy", "authorizationpolicies"),
    group("networking.istio.io", ["v1alpha3"])("EnvoyFilter", "envoyfilters"),
  ],
  "istio-rbac": [istioRbac("ServiceRole", "serviceroles"), istioRbac("ServiceRoleBinding", "servicerolebindings")],
  kinitiras: [
    kinitiras("OverridePolicy", "overridepolicies"),
    kinitiras("ClusterOverridePolicy", "clusteroverridepolicies", clusterScoped),
    kinitiras("ClusterValidatePolicy", "clustervalidatepolicies", clusterScoped),
  ],
  knative: [
    eventing("Broker", "brokers"),
    eventing("Trigger", "triggers"),
    eventing("EventPolicy", "eventpolicies", { versions: ["v1alpha1"] }),
    sources("ApiServerSource", "apiserversources"),
    sources("PingSource", "pingsources"),
    sources("SinkBinding", "sinkbindings"),
    group("serving.knative.dev", ["v1"])("Service", "services", { shortNames: ["ksvc"] }),
  ],
  kuadrant: [group("kuadrant.io", ["v1beta2"])("AuthPolicy", "authpolicies")],
  "kuadrant-v1": [
    group("kuadrant.io", ["v1"])("AuthPolicy", "authpolicies"),
    group("kuadrant.io", ["v1"])("RateLimitPolicy", "ratelimitpolicies"),
  ],
  "kuadrant-apim": [group("apim.kuadrant.io", ["v1alpha1"])("RateLimitPolicy", "ratelimitpolicies")],
  limitador: [group("limitador.kuadrant.io", ["v1alpha1"])("Limitador", "limitadors")],
  openshift: [group("route.openshift.io", ["v1"])("Route", "routes")],
  smi: [
    group("access.smi-spec.io", ["v1alpha3"], noStatus)("TrafficTarget", "traffictargets"),
    smiSpecs("HTTPRouteGroup", "httproutegroups"),
    smiSpecs("TCPRoute", "tcproutes"),
    smiSpecs("UDPRoute", "udproutes"),
  ],
  "smi/v1alpha1": [
    group("access.smi-spec.io", ["v1alpha1"], noStatus)("TrafficTarget", "traffictargets"),
    smiSpecs("HTTPRouteGroup", "httproutegroups", { versions: ["v1alpha1"] }),
  ],
};

export type CrdSet = keyof typeof CRD_SETS;

export function standInCrd({ group, kind, plural, versions, status, namespaced, shortNames }: StandIn) {
  return {
    apiVersion: "apiextensions.k8s.io/v1",
    kind: "CustomResourceDefinition",
    metadata: {
      name: `${plural}.${group}`,
      // Groups under k8s.io are refused without it.
      annotations: { "api-approved.kubernetes.io": "unapproved, a stand-in for tests" },
    },
    spec: {
      group,
      names: { kind, plural, shortNames },
      scope: namespaced ? "Namespaced" : "Cluster",
      versions: versions.map((name, index) => ({
        name,
        served: true,
        storage: index === 0,
        subresources: status ? { status: {} } : undefined,
        schema: { openAPIV3Schema: { type: "object", "x-kubernetes-preserve-unknown-fields": true } },
      })),
    },
  };
}
