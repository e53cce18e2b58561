/** Builders for inputs. Names are `namespace/name`, or a bare name in `books`. */

import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";

export const GENERATED = [AuthorizationPolicy, AuthConfig, EnvoyFilter];

const GROUP = "gateway.networking.k8s.io";
const CONTROLLER = "istio.io/gateway-controller";

export function nameOf(key: string) {
  const [name, namespace = "books"] = key.split("/").reverse();
  return { namespace, name };
}

export function condition(type: string, status = "True", reason = type) {
  return { type, status, reason, message: "", lastTransitionTime: "2026-01-01T00:00:00Z" };
}

export function gatewayClass(name = "istio", controllerName = CONTROLLER) {
  return { apiVersion: `${GROUP}/v1`, kind: "GatewayClass", metadata: { name }, spec: { controllerName } };
}

export function gateway(key = "edge", { listeners = [{}], programmed = "True", ...spec } = {}) {
  const defaults = { port: 80, protocol: "HTTP", allowedRoutes: { namespaces: { from: "All" } } };
  return {
    apiVersion: `${GROUP}/v1`,
    kind: "Gateway",
    metadata: nameOf(key),
    spec: {
      gatewayClassName: "istio",
      listeners: listeners.map((listener, index) => ({ name: `l${index}`, ...defaults, ...listener })),
      ...spec,
    },
    status: { conditions: [condition("Programmed", programmed)] },
  };
}

export const prefix = (value: string, more = {}) => ({ path: { type: "PathPrefix", value }, ...more });
export const exact = (value: string, more = {}) => ({ path: { type: "Exact", value }, ...more });
export const regex = (value: string, more = {}) => ({ path: { type: "RegularExpression", value }, ...more });

/** Each of `matches` is a rule of its own. A parent's `verdict` is `True`, `False`, or `null` for none. */
export function route(key: string, hostnames: string[], matches = [prefix("/")], parents = [{ gateway: "edge" }]) {
  const refOf = ({ gateway, verdict: _, ...rest }) => ({ ...nameOf(gateway), ...rest });
  return {
    apiVersion: `${GROUP}/v1`,
    kind: "HTTPRoute",
    metadata: nameOf(key),
    spec: { parentRefs: parents.map(refOf), hostnames, rules: matches.map((match) => ({ matches: [match].flat() })) },
    status: {
      parents: parents
        .filter(({ verdict }) => verdict !== null)
        .map((parent) => ({
          parentRef: refOf(parent),
          controllerName: CONTROLLER,
          conditions: [condition("Accepted", parent.verdict)],
        })),
    },
  };
}

export const API_KEY = { apiKey: { selector: { matchLabels: { tier: "member" } } } };

export function policy(key: string, target, spec = {}) {
  return {
    apiVersion: "kuadrant.io/v1beta2",
    kind: "AuthPolicy",
    metadata: nameOf(key),
    spec: {
      targetRef: { group: GROUP, kind: target.kind, name: target.metadata.name },
      rules: { authentication: { keys: API_KEY } },
      ...spec,
    },
  };
}

export function service(key: string, selector, ports = [{ port: 80 }]) {
  return { apiVersion: "v1", kind: "Service", metadata: nameOf(key), spec: { selector, ports } };
}

export const withoutStatus = ({ status: _, ...object }) => object;

/** What Authorino reports once it has taken up an AuthConfig as it is now. */
export function authorinoStatus(config, status = "True", reason = "Reconciled") {
  const ready = status === "True";
  const counts = { numIdentitySources: 1, numMetadataSources: 0, numAuthorizationPolicies: 0, numResponseItems: 0 };
  const hostsReady = ready ? config.spec.hosts : [];
  const summary = { ...counts, ready, hostsReady, numHostsReady: "", festivalWristbandEnabled: false };
  return { conditions: [{ type: "Ready", status, reason }], summary };
}
