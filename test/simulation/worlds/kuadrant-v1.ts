/** Kuadrant's v1 policies, on the gateway and the routes of the world of `auth-policy`. */

import { rateLimitPolicy } from "../../../functions/rate-limit-policy/function.ts";
import { byAge } from "../../../shared/cluster/object.ts";
import { evaluateCel, FAILS } from "../../../shared/mesh/cel/evaluate.ts";
import { parseCel } from "../../../shared/mesh/cel/text.ts";
import { cached } from "../../../shared/runtime/collections.ts";
import { router } from "../../auth-policy/envoy.ts";
import type { Random } from "../random.ts";
import type { World } from "../world.ts";
import {
  authPolicyWorld,
  EDGE,
  GROUP,
  gateway,
  HOSTS,
  httpRoute,
  PATHS,
  POLICIES,
  ROUTES,
  WILDCARD,
} from "./auth-policy.ts";
import { namesake, object, ofKind, remembering } from "./objects.ts";

const OWN_SECRETS = { "meshwright.io/secrets": "own" };
const SECTIONS = { Gateway: ["http"], HTTPRoute: ["rule-1", "rule-2", "main"] };

function policy(kind: string, random: Random, buildBody: (key: string) => object) {
  const [key, namespace] = random.pick(Object.entries(POLICIES));
  const routes = ROUTES.filter((place) => place.startsWith(namespace)).map((place) => place.split("/")[1]);
  const target = key === "gate" ? { kind: "Gateway", name: "edge" } : { kind: "HTTPRoute", name: random.pick(routes) };
  const sectionName = random.chance(0.2) ? random.pick(SECTIONS[target.kind]) : undefined;
  const when = random.weighted(
    [8, () => undefined],
    [2, () => [{ predicate: `request.url_path != '${random.pick(PATHS)}'` }]],
    [0.6, () => [{ predicate: "request.path ==" }]],
  );
  const block = { strategy: random.pick(["atomic", "merge"]), when, ...buildBody(key) };
  const spec = {
    targetRef: { group: GROUP, ...target, sectionName, ...(random.chance(0.04) && { name: "typo" }) },
    [random.pick(["defaults", "defaults", "overrides"])]: block,
  };
  const annotations = random.chance(0.1) ? OWN_SECRETS : undefined;
  return object(`kuadrant.io/v1/${kind}`, `${namespace}/${key}`, { metadata: { annotations }, spec });
}

const inputsWith = (kind: string, takenName: string, buildBody) => (random: Random) =>
  random.weighted(
    [10, () => policy(kind, random, (key) => buildBody(key, random))],
    [8, () => httpRoute(random)],
    [1, () => gateway(random.pick([undefined, WILDCARD]))],
    [0.4, () => namesake(takenName)],
  );

const isOurs = ({ type = "", controllerName = "" }) => (type + controllerName).startsWith("kuadrant.io/");

function withoutOurs(found) {
  if (found.apiVersion === "kuadrant.io/v1") return { ...found, status: undefined };
  if (found.kind === "Limitador") return { ...found, spec: {} };
  if (!found.status || !["Gateway", "HTTPRoute"].includes(found.kind)) return found;
  const status = Object.entries(found.status).map(([field, items]) => [field, items.filter((item) => !isOurs(item))]);
  return { ...found, status: Object.fromEntries(status) };
}

/** A policy whose target or section is missing keeps the one that it had, which may be any in its namespace. */
function listVariants(inputs) {
  const listReferences = ({ metadata, spec: { targetRef } }) =>
    ofKind(inputs, targetRef.kind, metadata.namespace).flatMap(({ metadata: { name }, spec }) => {
      const sections = (spec.listeners ?? spec.rules ?? []).map((each, index) => each.name ?? `rule-${index + 1}`);
      return [undefined, ...sections].map((sectionName) => ({ ...targetRef, name, sectionName }));
    });
  let variants = [inputs];
  for (const each of inputs.filter(({ apiVersion }) => apiVersion === "kuadrant.io/v1")) {
    const references = listReferences(each);
    if (references.some((targetRef) => Bun.deepEquals(targetRef, each.spec.targetRef))) continue;
    const aimed = references.map((targetRef) => ({ ...each, spec: { ...each.spec, targetRef } }));
    variants = variants.flatMap((variant) => [
      variant,
      ...aimed.map((other) => variant.map((found) => (found === each ? other : found))),
    ]);
  }
  return variants.slice(1);
}

const scenery = [...authPolicyWorld.scenery, object("v1/Namespace", "kuadrant-system")];

/** Each policy accepts one key, which has its name, unless it admits anyone. Two may give their rule the same name. */
function buildRules(key: string, random: Random) {
  const method = random.chance(0.12) ? { anonymous: {} } : { apiKey: { selector: { matchLabels: { key } } } };
  // A part of another section keeps a policy in force beside a merged override.
  const metadata = random.chance(0.3) ? { [key]: { http: { url: "http://lookup.example" } } } : undefined;
  return { rules: { authentication: { [random.pick([key, "key"])]: method }, metadata } };
}

/** Mostly it changes who is admitted and nothing else. Otherwise the rules' names, `when` and the strategy may change too. */
function revise(input, random: Random) {
  if (input.kind !== "AuthPolicy" || input.spec.targetRef.kind !== "HTTPRoute") return undefined;
  const { name: key } = input.metadata;
  const { targetRef, ...blocks } = input.spec;
  if (random.chance(0.3)) {
    const { spec } = policy(input.kind, random, () => buildRules(key, random));
    return { ...input, spec: { ...spec, targetRef } };
  }
  const [[field, block]] = Object.entries(blocks);
  const [[name, { apiKey }]] = Object.entries(block.rules.authentication);
  const method = apiKey ? { anonymous: {} } : { apiKey: { selector: { matchLabels: { key } } } };
  const rules = { ...block.rules, authentication: { [name]: method } };
  return { ...input, spec: { targetRef, [field]: { ...block, rules } } };
}

/** With Secrets of its own, the tenant has its AuthConfig in its own namespace. */
const busyTenant = (edits: number) =>
  authPolicyWorld.busyTenant(edits).map((each) => {
    const metadata = { ...each.metadata, annotations: OWN_SECRETS };
    return each.kind === "AuthPolicy" ? { ...each, apiVersion: "kuadrant.io/v1", metadata } : each;
  });

export const authPolicyV1World: World = {
  ...authPolicyWorld,
  scenery,
  input: inputsWith("AuthPolicy", "infra/guard-edge", buildRules),
  revise,
  busyTenant,
  withoutOurs,
  variants: listVariants,
};

const parsed = new Map();

/** The names of the limits that count a request: those that Envoy sets to 1, and for which Limitador has an entry. */
function listCounting(patch, entries, request): string[] {
  const [{ domain, rate_limits }] = Object.values(patch.value.typed_per_filter_config);
  const descriptor = new Map();
  for (const { generic_key, extension } of rate_limits[0].actions) {
    const { descriptor_key, descriptor_value, text, skip_if_error } = generic_key ?? extension.typed_config;
    const value =
      descriptor_value ??
      evaluateCel(
        cached(parsed, text, () => parseCel(text).value),
        { request },
      );
    if (value !== FAILS) descriptor.set(descriptor_key, value);
    else if (!skip_if_error) return [];
  }
  const readKey = (cel: string) => /\["(.*?)"\]/.exec(cel)[1];
  return entries
    .filter(({ namespace, conditions }) => namespace === domain && descriptor.get(readKey(conditions[0])) === "1")
    .filter(({ variables }) => variables.every((variable) => descriptor.has(readKey(variable))))
    .map(({ name }) => name);
}

/** A request gets through uncounted by a policy, or by any. Each limit's name starts with that of its policy. */
function listUncounted(objects): string[] {
  const filters = ofKind(objects, "EnvoyFilter").filter(({ metadata }) => !metadata.labels?.["istio.io/rev"]);
  const patches = filters.sort(byAge).flatMap(({ spec }) => spec.configPatches ?? []);
  const hasFilter = patches.some(({ patch }) => patch.value?.name === "meshwright.limit.before");
  const entries = ofKind(objects, "Limitador")[0]?.spec.limits ?? [];
  const findRoute = router(objects, EDGE);
  return HOSTS.flatMap((host) =>
    PATHS.flatMap((path) => {
      const chosen = findRoute({ method: "GET", host, path, port: 80 });
      if (!chosen) return [];
      const vhost = { name: chosen.virtualHost, route: { name: chosen.name } };
      const patch = patches.findLast(({ match }) => Bun.deepEquals(match.routeConfiguration?.vhost, vhost))?.patch;
      const counting = hasFilter && patch ? listCounting(patch, entries, { method: "GET", host, url_path: path }) : [];
      const missing = ["", ...Object.keys(POLICIES)].filter((key) => !counting.some((name) => name.startsWith(key)));
      return missing.map((key) => `${host}${path} uncounted by ${key || "any policy"}`);
    }),
  );
}

export const rateLimitPolicyWorld: World = {
  factories: [rateLimitPolicy],
  scenery: [
    ...scenery,
    object("limitador.kuadrant.io/v1alpha1/Limitador", "kuadrant-system/limitador", {
      spec: {},
      status: { conditions: [{ type: "Ready", status: "True" }] },
    }),
  ],
  input: inputsWith("RateLimitPolicy", "infra/limits-edge", (key: string, random: Random) => {
    const counters = random.pick([[], [{ expression: "request.host" }], [{ expression: "request.method" }]]);
    const rates = [{ limit: random.pick([1, 2]), window: random.pick(["1s", "1m"]) }];
    return { limits: { [`${key}-${random.pick(["a", "b"])}`]: { rates, counters } } };
  }),
  dataPlane() {
    const judge = remembering(listUncounted);
    return (objects) =>
      judge(objects.filter(({ kind }) => ["Gateway", "HTTPRoute", "EnvoyFilter", "Limitador"].includes(kind)));
  },
  withoutOurs,
  variants: listVariants,
  dependsOnHistory: ({ reason }) => reason === "TargetNotFound",
};
