import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { byAge } from "../../../shared/cluster/object.ts";
import { gatewayWorkload } from "../../../shared/mesh/istio/workload.ts";
import { envoyFilters, nameInEnvoy } from "../../auth-policy/envoy.ts";
import { createAuthorizer } from "../../istio/authorizer.ts";
import type { Random } from "../random.ts";
import { type World, withoutMarks } from "../world.ts";
import { ANYONE, Authorino } from "./authorino.ts";
import { namesake, object, ofKind, remembering } from "./objects.ts";

const GROUP = "gateway.networking.k8s.io";
const HOSTS = ["a.books.example", "b.books.example"];
const WILDCARD = "*.books.example";
const PATHS = ["/orders", "/admin", "/"];
const ROUTES = ["books/r1", "books/r2", "films/r3"];
/** Rules of different routes may have one name, which may be that which Istio gives to a rule without one. */
const RULE_NAMES = ["main", "books.r1.0", "films.r3.0"];
const POLICIES = { p1: "books", p2: "books", p3: "films", gate: "infra" };
const NAMESPACES = ["books", "films", "infra"];

const holds = (type: string) => ({ type, status: "True", reason: type });
const prefix = (value: string) => ({ path: { type: "PathPrefix", value } });

const gateway = (hostname?: string) =>
  object(`${GROUP}/v1/Gateway`, "infra/edge", {
    spec: { gatewayClassName: "istio", listeners: [{ name: "http", port: 80, protocol: "HTTP", hostname }] },
    status: { conditions: [holds("Accepted"), holds("Programmed")] },
  });

function httpRoute(random: Random) {
  const parentRef = { name: "edge", namespace: "infra" };
  const verdict = { ...holds("Accepted"), status: random.chance(0.92) ? "True" : "False" };
  return object(`${GROUP}/v1/HTTPRoute`, random.pick(ROUTES), {
    spec: {
      parentRefs: [parentRef],
      hostnames: random.chance(0.15) ? [WILDCARD] : random.some(HOSTS),
      rules: random.some(PATHS).map((path) => ({
        name: random.chance(0.12) ? random.pick(RULE_NAMES) : undefined,
        matches: [prefix(path)],
      })),
    },
    status: { parents: [{ parentRef, controllerName: "istio.io/gateway-controller", conditions: [verdict] }] },
  });
}

/** Each policy accepts one key, which has its name. */
function policy(random: Random) {
  const [key, namespace] = random.pick(Object.entries(POLICIES));
  const routes = ROUTES.filter((place) => place.startsWith(namespace)).map((place) => place.split("/")[1]);
  const target = key === "gate" ? { kind: "Gateway", name: "edge" } : { kind: "HTTPRoute", name: random.pick(routes) };
  const spec = {
    targetRef: { group: GROUP, ...target },
    routeSelectors: key !== "gate" && random.chance(0.15) ? [{ matches: [prefix(random.pick(PATHS))] }] : undefined,
    when: random.chance(0.08) ? [{ patternRef: "missing" }] : undefined,
    rules: { authentication: { key: { apiKey: { selector: { matchLabels: { key } } } } } },
  };
  return object("kuadrant.io/v1beta2/AuthPolicy", `${namespace}/${key}`, { spec });
}

/** As Istio routes: the most specific hostname, then the longest prefix, then the oldest route. */
function routeOf(routes, host: string, path: string) {
  const accepted = routes.filter(({ status }) => status?.parents[0].conditions[0].status === "True").sort(byAge);
  const hostname = [host, WILDCARD].find((name) => accepted.some(({ spec }) => spec.hostnames.includes(name)));
  const [chosen] = accepted
    .filter(({ spec }) => spec.hostnames.includes(hostname))
    .flatMap((route) => route.spec.rules.map((rule, index) => ({ route, index, stem: rule.matches[0].path.value })))
    .filter(({ stem }) => path.startsWith(stem))
    .sort((a, b) => b.stem.length - a.stem.length);
  return chosen && { virtualHost: `${hostname}:80`, name: nameInEnvoy(chosen.route, chosen.index) };
}

function passing(objects, authorino: Authorino): string[] {
  authorino.observe(ofKind(objects, "AuthConfig"));
  if (ofKind(objects, "Gateway").length === 0) return [];
  const routes = ofKind(objects, "HTTPRoute");
  const edge = createAuthorizer(objects).at(gatewayWorkload("infra", "edge"));
  const filters = envoyFilters(objects, "infra/edge");
  const admitted = (host: string, path: string) => {
    const route = routeOf(routes, host, path);
    const http = { method: "GET", host, path };
    const { denied, metadata, lookup = "" } = route ? filters(route, http) : { denied: true };
    if (denied) return [];
    const { verdict } = edge.judge({ principal: null, port: 80, http, metadata });
    if (verdict !== "external") return verdict === "deny" ? [] : [ANYONE];
    return authorino.admits({
      "request.host": host,
      "request.method": "GET",
      "request.url_path": path,
      "context.context_extensions.host": lookup,
    });
  };
  return HOSTS.flatMap((host) =>
    PATHS.flatMap((path) => {
      const keys = admitted(host, path);
      const callers = keys.includes(ANYONE) ? ["no key", ...Object.keys(POLICIES)] : keys;
      return callers.map((caller) => `${host}${path} with ${caller}`);
    }),
  );
}

const KINDS = ["Gateway", "HTTPRoute", "AuthorizationPolicy", "AuthConfig", "EnvoyFilter"];
const isHere = ({ metadata }) => NAMESPACES.includes(metadata.namespace);

export const authPolicyWorld: World = {
  factories: [authPolicy],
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
      [0.5, () => namesake("infra/on-edge")],
    ),
  dataPlane() {
    const authorino = new Authorino();
    const judge = remembering((objects) => passing(objects, authorino));
    return (objects) => judge(objects.filter((found) => KINDS.includes(found.kind) && isHere(found)));
  },
  withoutOurs: (found) =>
    withoutMarks(
      found.kind === "AuthPolicy" ? { ...found, status: undefined } : found,
      "authpolicy.kuadrant.io/finalizer",
      "kuadrant.io/authpolicy",
      "kuadrant.io/authpolicies",
    ),
  dependsOnHistory: ({ object, severity }) => isHere(object) && severity === "error",
};
