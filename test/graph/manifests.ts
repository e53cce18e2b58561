/** Small builders of the objects that a graph is drawn from. Names are `namespace/name`. */
import { stringify } from "yaml";

const GATEWAY_GROUP = "gateway.networking.k8s.io";

export function object(apiVersion, kind, key, spec, metadata = {}) {
  const [namespace, name] = key.split("/");
  return { apiVersion, kind, metadata: { namespace, name, ...metadata }, spec };
}

export const stream = (objects) => objects.map((each) => stringify(each)).join("---\n");

export const namespace = (name, labels = {}) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });

/** A Deployment, under an account of the same name, and its Service. */
export function service(key) {
  const [, name] = key.split("/");
  const template = {
    metadata: { labels: { app: name } },
    spec: { serviceAccountName: name, containers: [{ name, image: `example.com/${name}` }] },
  };
  return [
    object("apps/v1", "Deployment", key, { selector: { matchLabels: { app: name } }, template }),
    object("v1", "Service", key, { selector: { app: name }, ports: [{ name: "http", port: 8080 }] }),
  ];
}

export const routeGroup = (key, matches) => object("specs.smi-spec.io/v1alpha4", "HTTPRouteGroup", key, { matches });

export const tcpRoute = (key, port) =>
  object("specs.smi-spec.io/v1alpha4", "TCPRoute", key, { matches: { ports: [port] } });

export function account(key) {
  const [namespace, name] = key.split("/");
  return { kind: "ServiceAccount", namespace, name };
}

export const target = (key, sources, rule) =>
  object("access.smi-spec.io/v1alpha3", "TrafficTarget", key, {
    destination: account(key),
    sources: sources.map(account),
    rules: [rule],
  });

export const gateway = (key, hostname) =>
  object(`${GATEWAY_GROUP}/v1`, "Gateway", key, {
    gatewayClassName: "istio",
    listeners: [{ name: "http", port: 80, protocol: "HTTP", hostname, allowedRoutes: { namespaces: { from: "All" } } }],
  });

export function httpRoute(key, parent, hostname, backends) {
  const [namespace, name] = parent.split("/");
  return object(`${GATEWAY_GROUP}/v1`, "HTTPRoute", key, {
    parentRefs: [{ namespace, name }],
    hostnames: [hostname],
    rules: backends.map((name) => ({
      matches: [{ path: { type: "PathPrefix", value: backends.length > 1 ? `/${name}` : "/" } }],
      backendRefs: [{ name, port: 8080 }],
    })),
  });
}

export const authPolicy = (key, kind, name) =>
  object("kuadrant.io/v1beta2", "AuthPolicy", key, {
    targetRef: { group: GATEWAY_GROUP, kind, name },
    rules: { authentication: { sso: { jwt: { issuerUrl: "https://sso.example.com" } } } },
  });

export const istioPolicy = (key, spec) => object("security.istio.io/v1", "AuthorizationPolicy", key, spec);
