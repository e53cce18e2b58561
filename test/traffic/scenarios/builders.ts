/** Gateways, routes, policies and keys, in the namespace `shop` unless they take one. */
const GATEWAY_API = "gateway.networking.k8s.io";
const named = (name: string) => ({ namespace: "shop", name });

export function gateway(namespace: string, name: string, ports = [80]) {
  const listeners = ports.map((port) => ({ name: `http-${port}`, port, protocol: "HTTP" }));
  const spec = { gatewayClassName: "istio", listeners };
  return { apiVersion: `${GATEWAY_API}/v1`, kind: "Gateway", metadata: { namespace, name }, spec };
}

export const prefix = (value: string) => ({ path: { type: "PathPrefix", value } });

/** From the Gateway `edge` to the Service `api`, with one rule for each match. */
export function httpRoute(name: string, hostnames: string[] | undefined, ...matches) {
  // istiod relies on the CRD's default path, which a stand-in CRD lacks.
  const rules = matches.map((match) => ({
    matches: [{ ...prefix("/"), ...match }],
    backendRefs: [{ name: "api", port: 80 }],
  }));
  const spec = { parentRefs: [{ name: "edge" }], hostnames, rules };
  return { apiVersion: `${GATEWAY_API}/v1`, kind: "HTTPRoute", metadata: named(name), spec };
}

/** Admits `Authorization: KEY <key>` for the keys of the group, which is also the policy's name. */
export function keyPolicy(group: string, target, rules = {}) {
  const key = {
    apiKey: { selector: { matchLabels: { group } } },
    credentials: { authorizationHeader: { prefix: "KEY" } },
  };
  const targetRef = { group: GATEWAY_API, kind: target.kind, name: target.metadata.name };
  const spec = { targetRef, rules: { authentication: { key }, ...rules } };
  return { apiVersion: "kuadrant.io/v1beta2", kind: "AuthPolicy", metadata: named(group), spec };
}

export function apiKey(key: string, group: string) {
  const labels = { "authorino.kuadrant.io/managed-by": "authorino", group };
  return { apiVersion: "v1", kind: "Secret", metadata: { ...named(key), labels }, stringData: { api_key: key } };
}

export const withSpec = (object, spec) => ({ ...object, spec: { ...object.spec, ...spec } });

export const withRules = (route, edit) => withSpec(route, { rules: edit(route.spec.rules) });

/** The Secret `tls` is what `rig.certificate` gives. */
export function httpsListener(name: string, hostname?: string) {
  return { name, port: 443, protocol: "HTTPS", hostname, tls: { certificateRefs: [{ name: "tls" }] } };
}

/** Istio routes it by path alone, so a plain request for `/SERVICE/METHOD` takes it. */
export function grpcRoute(name: string, hostnames: string[] | undefined, service: string) {
  const rules = [{ matches: [{ method: { service } }], backendRefs: [{ name: "api", port: 80 }] }];
  return { ...withSpec(httpRoute(name, hostnames), { rules }), kind: "GRPCRoute" };
}

/** Each rule tells the application its route's name and its own index, in the header `x-rule`. */
export function reporting(route) {
  const report = (index: number) => ({
    type: "RequestHeaderModifier",
    requestHeaderModifier: { set: [{ name: "x-rule", value: `${route.metadata.name}/${index}` }] },
  });
  return withRules(route, (rules) =>
    rules.map((rule, index) => ({ ...rule, filters: [report(index), ...(rule.filters ?? [])] })),
  );
}

/** A filter that Istio does not support, for which it drops the whole route. */
export const UNSUPPORTED_FILTER = { type: "ExtensionRef", extensionRef: { group: "a.test", kind: "Zip", name: "zip" } };
