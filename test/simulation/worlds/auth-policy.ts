import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { qualifiedName } from "../../../shared/cluster/object.ts";
import { gatewayWorkload } from "../../../shared/mesh/istio/workload.ts";
import { envoyFilters, fits, router, toEnvoyRoute } from "../../auth-policy/envoy.ts";
import { createAuthorizer } from "../../istio/authorizer.ts";
import { NO_WAITS } from "../../support/no-waits.ts";
import type { Random } from "../random.ts";
import { type World, withoutMarks } from "../world.ts";
import { ANYONE, Authorino } from "./authorino.ts";
import { namesake, object, ofKind, remembering } from "./objects.ts";

export const GROUP = "gateway.networking.k8s.io";
export const HOSTS = ["a.books.example", "b.books.example"];
export const WILDCARD = "*.books.example";
export const PATHS = ["/orders", "/admin", "/"];
export const ROUTES = ["books/r1", "books/r2", "films/r3"];
/** Rules of different routes may have one name, which may be that which Istio gives to a rule without one. */
const RULE_NAMES = ["main", "books.r1.0", "films.r3.0"];
export const POLICIES = { p1: "books", p2: "books", p3: "films", gate: "infra" };
const NAMESPACES = ["books", "films", "infra"];

const holds = (type: string) => ({ type, status: "True", reason: type });
const prefix = (value: string) => ({ path: { type: "PathPrefix", value } });

export const gateway = (hostname?: string) =>
  object(`${GROUP}/v1/Gateway`, "infra/edge", {
    spec: {
      gatewayClassName: "istio",
      listeners: [
        { name: "http", port: 80, protocol: "HTTP", hostname, allowedRoutes: { namespaces: { from: "All" } } },
      ],
    },
    status: { conditions: [holds("Accepted"), holds("Programmed")] },
  });

export function httpRoute(random: Random) {
  const parentRef = { name: "edge", namespace: "infra" };
  const verdict = { ...holds("Accepted"), status: random.chance(0.92) ? "True" : "False" };
  const place = random.pick(ROUTES);
  return object(`${GROUP}/v1/HTTPRoute`, place, {
    spec: {
      parentRefs: [parentRef],
      hostnames: random.chance(0.15) ? [WILDCARD] : random.some(HOSTS),
      rules: random.some(PATHS).map((path) => ({
        name: random.chance(0.12) ? random.pick(RULE_NAMES) : undefined,
        matches: [prefix(path)],
        backendRefs: [{ name: random.chance(0.8) ? place.split("/")[1] : "common", port: 80 }],
      })),
    },
    status: { parents: [{ parentRef, controllerName: "istio.io/gateway-controller", conditions: [verdict] }] },
  });
}

/** Each policy accepts one key, which has its name, unless it admits anyone. */
function policy(random: Random, key = random.pick(Object.keys(POLICIES))) {
  const namespace = POLICIES[key];
  const routes = ROUTES.filter((place) => place.startsWith(namespace)).map((place) => place.split("/")[1]);
  const target = key === "gate" ? { kind: "Gateway", name: "edge" } : { kind: "HTTPRoute", name: random.pick(routes) };
  const selectors = random.some(PATHS).map((path) => ({ matches: [prefix(path)] }));
  const method = random.chance(0.12) ? { anonymous: {} } : { apiKey: { selector: { matchLabels: { key } } } };
  const spec = {
    targetRef: { group: GROUP, ...target, ...(random.chance(0.05) && { name: "typo" }) },
    routeSelectors: key !== "gate" && random.chance(0.15) ? selectors : undefined,
    when: random.chance(0.08) ? [{ patternRef: "missing" }] : undefined,
    rules: { authentication: { key: method } },
  };
  const { targetRef, ...overrides } = spec;
  const isOverride = key === "gate" && random.chance(0.25);
  return object("kuadrant.io/v1beta2/AuthPolicy", `${namespace}/${key}`, {
    spec: isOverride ? { targetRef, overrides } : spec,
  });
}

/** Mostly it changes who is admitted and nothing else. Otherwise the selectors and the validity may change too. */
function revise(input, random: Random) {
  if (input.spec?.targetRef?.kind !== "HTTPRoute") return undefined;
  const { spec } = policy(random, input.metadata.name);
  if (random.chance(0.3)) return { ...input, spec: { ...spec, targetRef: input.spec.targetRef } };
  const method = input.spec.rules.authentication.key.apiKey ? { anonymous: {} } : spec.rules.authentication.key;
  return { ...input, spec: { ...input.spec, rules: { authentication: { key: method } } } };
}

/** Every edit changes the policy's rules, and every third changes the route too, which takes a wide pass. */
function busyTenant(edits: number) {
  const parentRef = { name: "busy" };
  const { spec, status } = gateway();
  return [
    object(`${GROUP}/v1/Gateway`, "busy/busy", { spec, status }),
    object(`${GROUP}/v1/HTTPRoute`, "busy/busy", {
      spec: { parentRefs: [parentRef], hostnames: [`busy-${Math.floor(edits / 3)}.example`] },
      status: {
        parents: [{ parentRef, controllerName: "istio.io/gateway-controller", conditions: [holds("Accepted")] }],
      },
    }),
    object("kuadrant.io/v1beta2/AuthPolicy", "busy/busy", {
      spec: {
        targetRef: { group: GROUP, kind: "HTTPRoute", name: "busy" },
        rules: { authentication: { key: { apiKey: { selector: { matchLabels: { key: `busy-${edits}` } } } } } },
      },
    }),
  ];
}

export const EDGE = "infra/edge";

/** What Istio makes of a CUSTOM policy with this annotation depends on its version. The worst is that it ignores the policy. */
const isEnforced = ({ metadata }) => !metadata.annotations?.["istio.io/dry-run"];

function passing(objects, authorino: Authorino): string[] {
  authorino.observe(ofKind(objects, "AuthConfig"));
  const findRoute = router(objects, EDGE);
  const edge = createAuthorizer(objects.filter(isEnforced)).at(gatewayWorkload("infra", "edge"));
  const filters = envoyFilters(objects, EDGE);
  const admitted = (route, http) => {
    const { denied, metadata, lookup = "" } = filters(route, http);
    if (denied) return [];
    const { verdict } = edge.judge({ principal: null, port: 80, http, metadata });
    if (verdict !== "external") return verdict === "deny" ? [] : [ANYONE];
    return authorino.admits({
      "request.host": http.host,
      "request.method": "GET",
      "request.url_path": http.path,
      "context.context_extensions.host": lookup,
    });
  };
  return HOSTS.flatMap((host) =>
    PATHS.flatMap((path) => {
      const http = { method: "GET", host, path, port: 80 };
      const chosen = findRoute(http);
      const keys = chosen ? admitted(chosen, http) : [];
      const callers = keys.includes(ANYONE) ? ["no key", ...Object.keys(POLICIES)] : keys;
      return callers.map(
        (caller) => `${host}${path} to HTTPRoute ${qualifiedName(chosen.route.metadata)} with ${caller}`,
      );
    }),
  );
}

const REQUEST = /^([^/]+)(\S+) to HTTPRoute /;

/**
 * The windows that a guard leaves. Either the gateway was not guarded, or a rule was served under the same name, with a
 * match that fits the request and, if the rule has a name of its own, with the same backend. That rule may be this very
 * one, whose policy has since become stricter.
 */
function isInWindow(request: string, earlier, inputs): boolean {
  const isGuarded = ofKind(earlier, "AuthorizationPolicy", "infra").some(
    ({ spec }) => spec.action === "DENY" && spec.targetRefs?.some(({ name }) => name === "edge"),
  );
  if (!isGuarded) return true;
  const [, host, path] = REQUEST.exec(request);
  const http = { method: "GET", host, path, port: 80 };
  const now = router(inputs, EDGE)(http);
  const hostname = now.virtualHost.replace(":80", "");
  return ofKind(earlier, "HTTPRoute").some(
    (route) =>
      route.spec.hostnames.includes(hostname) &&
      route.spec.rules.some((rule, index) => {
        const { name, cluster } = toEnvoyRoute(now.virtualHost, route, index);
        return name === now.name && fits(rule.matches[0], http) && (!rule.name || cluster === now.cluster);
      }),
  );
}

/** A policy whose target is missing or is another's keeps the one that it had, which may be any in its namespace. */
function listVariants(inputs) {
  const listTargets = ({ metadata, spec }) => ofKind(inputs, spec.targetRef.kind, metadata.namespace);
  const policies = ofKind(inputs, "AuthPolicy").filter(isHere);
  const isMissing = (each) => !listTargets(each).some(({ metadata }) => metadata.name === each.spec.targetRef.name);
  const nameTarget = ({ metadata, spec }) => `${metadata.namespace}/${spec.targetRef.name}`;
  const isContested = (each) => policies.some((other) => other !== each && nameTarget(other) === nameTarget(each));
  const dangling = policies.filter((each) => isMissing(each) || isContested(each));
  let variants = [inputs];
  for (const each of dangling) {
    const aimed = listTargets(each).map(({ metadata: { name } }) => ({
      ...each,
      spec: { ...each.spec, targetRef: { ...each.spec.targetRef, name } },
    }));
    variants = variants.flatMap((variant) => [
      variant,
      ...aimed.map((policy) => variant.map((found) => (found === each ? policy : found))),
    ]);
  }
  return variants.slice(1);
}

const KINDS = ["Gateway", "HTTPRoute", "AuthorizationPolicy", "AuthConfig", "EnvoyFilter"];
const isHere = ({ metadata }) => NAMESPACES.includes(metadata.namespace);

export const authPolicyWorld: World = {
  factories: [authPolicy],
  env: NO_WAITS,
  scenery: [
    ...NAMESPACES.map((name) => object("v1/Namespace", name)),
    object(`${GROUP}/v1/GatewayClass`, "istio", { spec: { controllerName: "istio.io/gateway-controller" } }),
    gateway(),
  ],
  input: (random) =>
    random.weighted(
      [10, () => policy(random)],
      [9, () => httpRoute(random)],
      [1, () => gateway(random.pick([undefined, WILDCARD]))],
      [0.5, () => namesake("infra/guard-edge")],
    ),
  revise,
  // Another route's rule may take the name of one of the policy's. If its event is lost, that waits for the sweep.
  isBeyondReads: (other, { spec }) => other.kind === "HTTPRoute" && other.metadata.name !== spec?.targetRef?.name,
  busyTenant,
  dataPlane() {
    const authorino = new Authorino();
    const judge = remembering((objects) => passing(objects, authorino));
    return (objects) =>
      judge(objects.filter((found) => KINDS.includes(found.kind) && (isHere(found) || found.kind === "AuthConfig")));
  },
  withoutOurs: (found) =>
    withoutMarks(
      found.kind === "AuthPolicy" ? { ...found, status: undefined } : found,
      "authpolicy.kuadrant.io/finalizer",
      "kuadrant.io/authpolicy",
      "kuadrant.io/authpolicies",
    ),
  variants: listVariants,
  newTraffic: { isChecked: (request) => REQUEST.test(request), isInWindow },
  dependsOnHistory: ({ object, severity }) => isHere(object) && severity === "error",
};
