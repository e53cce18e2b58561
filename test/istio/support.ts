import { formatPrincipal } from "../../shared/mesh/istio/mesh.ts";
import { createAuthorizer } from "./authorizer.ts";

export const API = { namespace: "shop", labels: { app: "api" } };

/** `name` may be `namespace/name`; the namespace is otherwise that of `API`. */
export function policy(name: string, spec, metadata = {}) {
  const [namespace, own] = name.includes("/") ? name.split("/") : [API.namespace, name];
  const type = { apiVersion: "security.istio.io/v1", kind: "AuthorizationPolicy" };
  return { ...type, metadata: { namespace, name: own, ...metadata }, spec };
}

export const to = (...operations) => ({ to: operations.map((operation) => ({ operation })) });
export const from = (...sources) => ({ from: sources.map((source) => ({ source })) });
export const allow = (...rules) => policy("allow", { rules });
export const deny = (...rules) => policy("deny", { action: "DENY", rules });
export const custom = (...rules) => policy("custom", { action: "CUSTOM", provider: { name: "authz" }, rules });

export const caller = (account: string) => formatPrincipal(...account.split("/"));

export const tcp = (facts = {}) => ({ principal: caller("shop/web"), port: 8080, ...facts });

/** @example http("GET /orders", { headers: { "x-team": "red" } }) */
export function http(line: string, { host, headers, claims, ...facts } = {}) {
  const [method, path] = line.split(" ");
  return { ...tcp(facts), http: { method, path, host, headers, claims } };
}

export function judge(policies, request, { workload = API, ...mesh } = {}) {
  const decision = createAuthorizer(policies, mesh).at(workload).judge(request);
  return { ...decision, summary: decision.summary() };
}

export const verdict = (policies, request, options?) => judge(policies, request, options).verdict;
