/** Builders for v1 policies and their targets. Names are `namespace/name`. */
import { authPolicy } from "../../functions/auth-policy/function.ts";
import { rateLimitPolicy } from "../../functions/rate-limit-policy/function.ts";
import { explain } from "../../shared/analysis/explain.ts";
import { listModelKinds } from "../../shared/analysis/kinds.ts";
import { listAll } from "../../shared/analysis/load.ts";
import { buildModel } from "../../shared/analysis/model.ts";
import { Harness } from "../support/harness.ts";

const GROUP = "gateway.networking.k8s.io";
const CONTROLLER = "istio.io/gateway-controller";

function named(key: string) {
  const [namespace, name] = key.split("/");
  return { namespace, name };
}

export const holds = (type: string) => ({
  type,
  status: "True",
  reason: type,
  message: "",
  lastTransitionTime: "2026-01-01T00:00:00Z",
});

/** It has a listener `lN` for each hostname. */
export function gateway(key = "shop/edge", hostnames = [undefined]) {
  const allowedRoutes = { namespaces: { from: "All" } };
  const listeners = hostnames.map((hostname, index) => ({
    name: `l${index}`,
    hostname,
    port: 80,
    protocol: "HTTP",
    allowedRoutes,
  }));
  const conditions = [holds("Programmed")];
  const status = {
    conditions,
    listeners: listeners.map(({ name }) => ({ name, attachedRoutes: 0, supportedKinds: [], conditions })),
  };
  return {
    apiVersion: `${GROUP}/v1`,
    kind: "Gateway",
    metadata: named(key),
    spec: { gatewayClassName: "istio", listeners },
    status,
  };
}

/** Each rule is `[prefix, name?]`. */
export function route(key: string, hostnames: string[], rules = [["/"]], parent = "shop/edge") {
  const parentRef = named(parent);
  const backendRefs = [{ name: "api", port: 80 }];
  return {
    apiVersion: `${GROUP}/v1`,
    kind: "HTTPRoute",
    metadata: named(key),
    spec: {
      parentRefs: [parentRef],
      hostnames,
      rules: rules.map(([value, name]) => ({ name, matches: [{ path: { type: "PathPrefix", value } }], backendRefs })),
    },
    status: { parents: [{ parentRef, controllerName: CONTROLLER, conditions: [holds("Accepted")] }] },
  };
}

export function policyOn(kind: string, name: string, target, body, sectionName?: string) {
  const targetRef = { group: GROUP, kind: target.kind, name: target.metadata.name, sectionName };
  return {
    apiVersion: "kuadrant.io/v1",
    kind,
    metadata: { namespace: target.metadata.namespace, name },
    spec: { targetRef, ...body },
  };
}

export const auth = (name: string, target, body, section?: string) =>
  policyOn("AuthPolicy", name, target, body, section);
export const limit = (name: string, target, body, section?: string) =>
  policyOn("RateLimitPolicy", name, target, body, section);

export const when = (...predicates: string[]) => predicates.map((predicate) => ({ predicate }));

/** Rules that admit `Authorization: KEY <key>` for the keys of a group. */
export function keyRules(group: string, more = {}) {
  const rule = {
    apiKey: { selector: { matchLabels: { group } } },
    credentials: { authorizationHeader: { prefix: "KEY" } },
  };
  return { rules: { authentication: { [group]: rule }, ...more } };
}

export const perHour = (requests: number, more = {}) => ({ rates: [{ limit: requests, window: "1h" }], ...more });

export const LIMITADOR = {
  apiVersion: "limitador.kuadrant.io/v1alpha1",
  kind: "Limitador",
  metadata: named("kuadrant-system/limitador"),
  spec: {},
  status: { conditions: [holds("Ready")] },
};

export const ISTIO_CLASS = {
  apiVersion: `${GROUP}/v1`,
  kind: "GatewayClass",
  metadata: { name: "istio" },
  spec: { controllerName: CONTROLLER },
};

/** Both functions on a cluster, with the questions that these tests ask of it. */
export class World extends Harness {
  constructor(options = {}, more = []) {
    super([rateLimitPolicy, authPolicy, ...more], options);
  }

  async add(...objects) {
    const namespaces = objects.filter(({ kind }) => kind === "HTTPRoute").map(({ metadata }) => metadata.namespace);
    const spec = { selector: { app: "api" }, ports: [{ name: "http", port: 80 }] };
    const backends = namespaces.map((namespace) => ({
      apiVersion: "v1",
      kind: "Service",
      metadata: { namespace, name: "api" },
      spec,
    }));
    await this.apply(...backends, ...objects);
    await this.settle();
    return this;
  }

  async remove(...objects) {
    await this.delete(...objects);
    await this.settle();
  }

  /** By type, as `status reason: message`. */
  async conditions(policy) {
    const { conditions } = (await this.get(policy)).status;
    return Object.fromEntries(conditions.map((each) => [each.type, `${each.status} ${each.reason}: ${each.message}`]));
  }

  /** The verdict, and then the rules and limits that the request meets. */
  async outcome(url: string, more = {}): Promise<string> {
    const { functions } = this.app;
    const model = buildModel(await listAll(this.cluster, listModelKinds(functions)), { offline: false, functions });
    const { verdict, steps } = explain(model, { url: `http://${url}`, method: "GET", ...more });
    const met = steps.filter(({ stage }) => ["authentication", "authorization", "limit"].includes(stage));
    return [verdict, ...met.map(({ text }) => text.split(/[ ,]/)[0])].join(" ");
  }
}
