/** Inputs in the namespace `shop`, and short readings of what is generated for them. */
import { route } from "../../functions/route/function.ts";
import { ApiError } from "../../shared/cluster/errors.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { Limitador } from "../../shared/mesh/limitador/kinds.ts";
import { Harness } from "../support/harness.ts";

export const SHARED = "kuadrant-ratelimit-http-filter";
export const FINALIZER = "kuadrant.io/route";
export const MANAGED = "kuadrant.io/managed";
export const PROVIDER = "kuadrant.io/auth-provider";
export const POLICY = "kuadrant.io/ratelimitpolicy";

const defined = (map) => Object.fromEntries(Object.entries(map).filter(([, value]) => value != null));

/** Managed, with authorization, for `NAME.example.com` and the Service `web`. `null` leaves a default out. */
export function aRoute(name, options = {}) {
  const { namespace = "shop", managed = "true", provider = "authorino", policy, to = "web", ...rest } = options;
  const { alternates, annotations, finalizers, status, ...spec } = rest;
  return {
    apiVersion: "route.openshift.io/v1",
    kind: "Route",
    metadata: defined({
      name,
      namespace,
      labels: defined({ [MANAGED]: managed }),
      annotations: defined({ [PROVIDER]: provider, [POLICY]: policy, ...annotations }),
      finalizers,
    }),
    spec: defined({
      host: `${name}.example.com`,
      to: { kind: "Service", name: to },
      alternateBackends: alternates?.map((name) => ({ kind: "Service", name })),
      ...spec,
    }),
    status,
  };
}

export function aService(name = "web", { namespace = "shop", ...spec } = {}) {
  return {
    apiVersion: "v1",
    kind: "Service",
    metadata: { name, namespace },
    spec: defined({ selector: { app: name }, ports: [{ name: "http", port: 80, targetPort: 8080 }], ...spec }),
  };
}

export function aSlice(name, service, ports, namespace = "shop") {
  return {
    apiVersion: "discovery.k8s.io/v1",
    kind: "EndpointSlice",
    metadata: { name, namespace, labels: { "kubernetes.io/service-name": service } },
    addressType: "IPv4",
    endpoints: [],
    ports,
  };
}

export function aLimit(fields = {}) {
  return { namespace: "preauth", max_value: 10, seconds: 60, conditions: [], variables: [], ...fields };
}

export const preauth = (...actions) => [{ stage: "PREAUTH", actions }];
export const byAddress = { remote_address: {} };
export const fixed = (key, value) => ({ generic_key: { descriptor_key: key, descriptor_value: value } });

export function aPolicy(name = "basic", { namespace = "shop", ...spec } = {}) {
  return {
    apiVersion: "apim.kuadrant.io/v1alpha1",
    kind: "RateLimitPolicy",
    metadata: { name, namespace },
    spec: { rateLimits: preauth(byAddress), limits: [aLimit()], ...spec },
  };
}

export function aLimitador(spec = {}, { name = "limitador", namespace = "kuadrant-system" } = {}) {
  return { apiVersion: "limitador.kuadrant.io/v1alpha1", kind: "Limitador", metadata: { name, namespace }, spec };
}

export const othersLimit = { name: "billing", ...aLimit({ namespace: "billing" }) };

/** A cluster in memory, settled on these objects by their events. */
export async function meshWith(objects, options?) {
  const mesh = new Harness([route], options);
  await change(mesh, ...objects);
  return mesh;
}

/** The same, with the Service `web`, the policy `basic` and the Limitador already there. */
export const shopWith = (...objects) => meshWith([aLimitador(), aService(), aPolicy(), ...objects]);

export async function change(mesh, ...objects) {
  await mesh.apply(...objects);
  await mesh.settle();
}

export async function remove(mesh, ...objects) {
  await mesh.delete(...objects);
  await mesh.settle();
}

const keyed = (objects) => Object.fromEntries(objects.map((object) => [object.metadata.name, object]));

export const policiesOf = async (mesh, namespace = "shop") => keyed(await mesh.list(AuthorizationPolicy, namespace));
export const filtersOf = async (mesh, namespace = "shop") => keyed(await mesh.list(EnvoyFilter, namespace));
export const limitsOf = async (mesh) => (await mesh.list(Limitador))[0].spec.limits ?? [];
export const limitNamesOf = async (mesh) => (await limitsOf(mesh)).map(({ name }) => name);

export async function outputNamesOf(mesh, namespace = "shop") {
  return Object.keys({ ...(await policiesOf(mesh, namespace)), ...(await filtersOf(mesh, namespace)) }).sort();
}

export async function reasonsOf(mesh, namespace?) {
  return (await mesh.findings(namespace)).map(({ object, reason }) => `${object}: ${reason}`).sort();
}

export const operationOf = (policy) => policy.spec.rules[0].to?.[0].operation ?? {};
export const rateLimitsOf = (filter) => filter.spec.configPatches[0].patch.value.rate_limits;
export const gateOf = (filter) => rateLimitsOf(filter)[0].actions.at(-1).header_value_match;
export const regexesOf = (filter) => gateOf(filter).headers.map(({ string_match }) => string_match.safe_regex.regex);

/** Has the API server answer the chosen calls with an error. */
export function failCalls(mesh, status, chosen) {
  mesh.interceptor = (call, proceed) =>
    chosen(call) ? Promise.reject(new ApiError(status, "Test", "the test says no")) : proceed();
}
