/** Builders of small configurations, and the way from them to a model. */

import { authPolicy as authFunction } from "../../functions/auth-policy/function.ts";
import { route as routeFunction } from "../../functions/route/function.ts";
import { trafficTarget } from "../../functions/traffic-target/function.ts";
import { explain } from "../../shared/analysis/explain.ts";
import { modelFromSimulation } from "../../shared/analysis/load.ts";
import { buildModel } from "../../shared/analysis/model.ts";
import { parseQuery } from "../../shared/analysis/query.ts";
import { createApp } from "../../shared/app/app.ts";
import { readManifests } from "../../shared/offline/manifests/read.ts";
import { simulate } from "../../shared/offline/simulate.ts";

const GATEWAY_API = "gateway.networking.k8s.io";

const FACTORIES = [trafficTarget, authFunction, routeFunction];
export const { functions: FUNCTIONS } = createApp(FACTORIES, { env: { MESHWRIGHT_CLUSTER: "memory" } });

/** For objects that are taken as they are, with no function run on them. */
export const modelAsItIs = (objects) => buildModel(objects, { offline: true, functions: FUNCTIONS, env: {} });

async function settle(input, base = undefined) {
  const simulation = await simulate(FACTORIES, input, { env: {}, base });
  await simulation.app.close();
  return modelFromSimulation(simulation, {});
}

export const modelOfFiles = async (...paths) => settle(await readManifests(paths));

/** The nth object is on line n of `test.yaml`. */
function asFile(objects) {
  const place = (object, index) => ({
    object: JSON.parse(JSON.stringify(object)),
    origin: { file: "test.yaml", line: index + 1 },
  });
  return { manifests: objects.map(place), diagnostics: [] };
}

export const modelOfObjects = (...objects) => settle(asFile(objects.flat()));

/** The models before and after a change, as `diff --base` loads them. */
export async function modelsOfChange(earlier, later) {
  const base = await simulate(FACTORIES, asFile(earlier), { env: {} });
  await base.app.close();
  return [modelFromSimulation(base, {}), await settle(asFile(later), base)];
}

export function ask(model, fields) {
  const question = parseQuery(fields);
  if (!question.ok) throw new Error(question.problem);
  return explain(model, question.value);
}

/** Each step as one line. */
export const chainOf = ({ steps }) =>
  steps.map(({ stage, object, text, details }) => [stage, object, text, ...details].filter(Boolean).join(" | "));

export const stream = (...objects) =>
  objects
    .flat()
    .map((each) => JSON.stringify(each))
    .join("\n---\n");

/** A name without a namespace is in `shop`. */
export function object(apiVersion, kind, qualified, spec, metadata = {}) {
  const [name, namespace = "shop"] = qualified.split("/").reverse();
  return { apiVersion, kind, metadata: { name, namespace, ...metadata }, spec };
}

export const namespace = (name, labels = {}) => ({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });

export function deployment(name, account = name, labels = { app: name }, annotations = undefined) {
  const containers = [{ name: "main", image: "example.com/main", ports: [{ name: "web", containerPort: 8080 }] }];
  const template = { metadata: { labels, annotations }, spec: { serviceAccountName: account, containers } };
  return object("apps/v1", "Deployment", name, { selector: { matchLabels: labels }, template });
}

export const service = (name, targetPort = 8080) =>
  object("v1", "Service", name, { selector: { app: name }, ports: [{ name: "http", port: 80, targetPort }] });

export const policy = (name, spec) => object("security.istio.io/v1", "AuthorizationPolicy", name, spec);
export const selecting = (app) => ({ selector: { matchLabels: { app } } });
export const to = (operation) => ({ to: [{ operation }] });
export const from = (source) => ({ from: [{ source }] });

/** A TrafficTarget and its routes. */
export function grant(name, destination, sources, matches) {
  const account = (name) => ({ kind: "ServiceAccount", name });
  return [
    object("access.smi-spec.io/v1alpha3", "TrafficTarget", name, {
      destination: account(destination),
      sources: sources.map(account),
      rules: [{ kind: "HTTPRouteGroup", name: name.replace(/.*\//, "") }],
    }),
    object("specs.smi-spec.io/v1alpha4", "HTTPRouteGroup", name, {
      matches: matches.map((match, index) => ({ name: `m${index}`, ...match })),
    }),
  ];
}

export const gateway = (name = "edge", listeners = [{ name: "http", port: 80, protocol: "HTTP" }]) =>
  object(`${GATEWAY_API}/v1`, "Gateway", name, { gatewayClassName: "istio", listeners });

export const prefix = (value, more = {}) => ({ path: { type: "PathPrefix", value }, ...more });

/** One rule for each match. */
export function httpRoute(name, hostnames, matches, { parent = "edge", backend, filters } = {}) {
  const backendRefs = backend && [{ name: backend, port: 80 }];
  const rules = matches.map((match) => ({ matches: [match], backendRefs, filters }));
  return object(`${GATEWAY_API}/v1`, "HTTPRoute", name, { parentRefs: [{ name: parent }], hostnames, rules });
}

export const JWT = { sso: { jwt: { issuerUrl: "https://login.example" } } };

export const authPolicy = (name, target, spec = {}, kind = "HTTPRoute") =>
  object("kuadrant.io/v1beta2", "AuthPolicy", name, {
    targetRef: { group: GATEWAY_API, kind, name: target },
    rules: { authentication: JWT },
    ...spec,
  });

export function route(name, spec, provider = undefined, annotations = {}) {
  const marks = provider && {
    labels: { "kuadrant.io/managed": "true" },
    annotations: { "kuadrant.io/auth-provider": provider, ...annotations },
  };
  return object(
    "route.openshift.io/v1",
    "Route",
    name,
    { to: { kind: "Service", name: "api" }, ...spec },
    marks ?? { annotations },
  );
}
