/** Random configurations over a small vocabulary, and requests that probe its boundaries. */
import * as make from "../explain/support.ts";
import type { Random } from "../simulation/random.ts";

const ACCOUNTS = ["api", "db", "web"];
const METHODS = ["GET", "POST", "DELETE"];
const HOSTS = ["a.example", "b.example", "x.a.example"];
const principal = (account) => `cluster.local/ns/shop/sa/${account}`;

const SOURCES = {
  principals: [...ACCOUNTS.map(principal), "*", "cluster.local/ns/shop/*", "*/sa/web", "partner.example/billing"],
  namespaces: ["shop", "lab", "sh*"],
  serviceAccounts: ["web", "lab/web"],
  trustDomains: ["cluster.local", "*.example"],
};
const OPERATIONS = {
  ports: ["8080", "9090"],
  methods: [...METHODS, "*"],
  paths: ["/a", "/a*", "/a/*", "/a/b", "*.css", "/{*}/b", "/a/{**}/c", "/b/{**}"],
  hosts: ["a.example", "a.example:*", "*.example", "B.example"],
};

const maybe = (random, probability, value) => (random.chance(probability) ? value() : undefined);
const several = (random, most, one) => Array.from({ length: random.below(most + 1) }, (_, index) => one(index));

function limits(random: Random, fields) {
  const named = (field) => (random.chance(0.3) ? `not${field[0].toUpperCase()}${field.slice(1)}` : field);
  return Object.fromEntries(
    random.some(Object.keys(fields)).map((field) => [named(field), random.some(fields[field])]),
  );
}

function istioRule(random: Random, action) {
  const list = random.pick(["values", "notValues"]);
  return {
    from: maybe(random, action === "CUSTOM" ? 0 : 0.6, () => [{ source: limits(random, SOURCES) }]),
    to: maybe(random, 0.85, () => random.some([1, 2]).map(() => ({ operation: limits(random, OPERATIONS) }))),
    when: maybe(random, 0.25, () => [{ key: "request.headers[X-Tier]", [list]: random.some(["gold", "g*", "*"]) }]),
  };
}

function istioPolicy(random: Random, name) {
  const action = random.pick(["ALLOW", "ALLOW", "ALLOW", "DENY", "DENY", "CUSTOM"]);
  const provider = action === "CUSTOM" ? { name: random.pick(["kuadrant-authorization", "other"]) } : undefined;
  const scope = random.pick([{}, make.selecting("api"), make.selecting("api"), make.selecting("db")]);
  const home = random.chance(0.1) ? "istio-system" : "shop";
  return make.policy(`${home}/${name}`, {
    ...scope,
    action,
    provider,
    rules: several(random, 2, () => istioRule(random, action)),
  });
}

function grant(random: Random, name) {
  const match = () => ({
    pathRegex: random.pick(["/a$", "/a/.*", "/[^/]+/b$", ".*"]),
    methods: random.some(METHODS),
    headers: maybe(random, 0.2, () => [{ "x-tier": "gold" }]),
  });
  return make.grant(name, random.pick(ACCOUNTS), random.some(ACCOUNTS), [match(), ...several(random, 1, match)]);
}

function routeMatch(random: Random) {
  const [type, value] = random.pick([
    ["PathPrefix", "/"],
    ["PathPrefix", "/a"],
    ["PathPrefix", "/a/b"],
    ["PathPrefix", "/b"],
    ["Exact", "/a"],
    ["RegularExpression", "/a/[0-9]+"],
  ]);
  return {
    path: { type, value },
    method: maybe(random, 0.25, () => random.pick(METHODS)),
    headers: maybe(random, 0.15, () => [{ name: "X-Tier", value: "gold" }]),
    queryParams: maybe(random, 0.1, () => [{ name: "v", value: "2" }]),
  };
}

function rewrite(random: Random) {
  const path = { type: "ReplaceFullPath", replaceFullPath: random.pick(["/a", "/b"]) };
  return { type: "URLRewrite", urlRewrite: random.pick([{ path }, { hostname: "b.example" }]) };
}

function gateway(random: Random, name) {
  const others = [
    { name: "tls", port: 443, protocol: "HTTPS", hostname: random.pick([undefined, "a.example", "*.example"]) },
    { name: "other", port: 8080, protocol: "HTTP", hostname: random.pick([undefined, "b.example"]) },
  ];
  return make.gateway(name, [{ name: "http", port: 80, protocol: "HTTP" }, ...others.filter(() => random.chance(0.3))]);
}

function service(random: Random, name) {
  const ports = [
    { name: "http", port: 80, targetPort: random.pick([8080, 8080, "web", 9090]) },
    { name: "admin", port: 81, targetPort: 9090 },
  ];
  return make.object("v1", "Service", name, { selector: { app: random.pick([name, name, "api", "db"]) }, ports });
}

function peerAuthentication(random: Random, name) {
  const mtls = () => ({ mode: random.pick(["STRICT", "STRICT", "PERMISSIVE", "DISABLE", "UNSET"]) });
  const own = { ...make.selecting("api"), portLevelMtls: maybe(random, 0.5, () => ({ 9090: mtls() })) };
  const [home, scope] = random.pick([["istio-system"], ["shop"], ["shop", own]]);
  return make.object("security.istio.io/v1", "PeerAuthentication", `${home}/${name}`, { ...scope, mtls: mtls() });
}

function httpRoute(random: Random, name) {
  const hosts = random.pick([
    ["a.example"],
    ["a.example"],
    ["b.example"],
    ["*.example"],
    ["*.a.example", "b.example"],
    [],
  ]);
  const drawn = [routeMatch(random), ...several(random, 2, () => routeMatch(random))];
  // Of two equal matches the first wins, so their order would count.
  const matches = [...new Map(drawn.map((match) => [JSON.stringify(match), match])).values()];
  const route = make.httpRoute(name, hosts, matches, { filters: maybe(random, 0.15, () => [rewrite(random)]) });
  const backend = () => ({ name: random.pick(["api", "api", "db"]), port: random.pick([80, 80, 81]) });
  for (const rule of route.spec.rules) rule.backendRefs = maybe(random, 0.6, () => [backend()]);
  route.spec.parentRefs = random.pick([
    [{ name: "edge" }],
    [{ name: "edge" }],
    [{ name: "edge", sectionName: "http" }],
    [{ name: "inner" }],
    [{ name: "edge" }, { name: "inner" }],
  ]);
  const narrowing = random.pick([
    {},
    {},
    { routeSelectors: [{ matches: [matches[0]] }] },
    { when: [{ selector: "request.method", operator: "neq", value: "GET" }] },
    { when: [{ selector: "request.headers.x-tier", operator: "neq", value: "gold" }] },
  ]);
  return [route, ...(random.chance(0.6) ? [make.authPolicy(name, name, narrowing)] : [])];
}

function openShiftRoute(random: Random, name) {
  const spec = {
    host: random.pick(["r.example", "s.test"]),
    path: random.pick([undefined, "/a", "/a/b"]),
    to: { kind: "Service", name: random.pick(["api", "api", "db"]) },
    port: random.pick([undefined, { targetPort: "http" }, { targetPort: "http" }, { targetPort: "admin" }]),
  };
  const annotations = maybe(random, 0.1, () => ({ "haproxy.router.openshift.io/rewrite-target": "/b" }));
  return make.route(name, spec, random.pick([undefined, "kuadrant-authorization", "other"]), annotations);
}

/** Each slot of a world holds some objects, and can be drawn again by itself. Its objects' names begin with `name`. */
const SLOTS = {
  mesh: [
    (random) => make.deployment("api", random.pick(["api", "api", "db"])),
    (random) => (random.chance(0.5) ? make.deployment("worker", "api", { app: random.pick(["api", "db"]) }) : []),
    (random) => make.namespace("shop", { "access.smi-spec.io/default-deny": String(random.chance(0.2)) }),
    ...[istioPolicy, istioPolicy, istioPolicy, grant, grant].map(optional),
    (random, name) => (random.chance(0.4) ? peerAuthentication(random, name) : []),
  ],
  edge: [
    () => [make.deployment("api"), make.deployment("db")],
    (random) => gateway(random, "edge"),
    (random) => gateway(random, "inner"),
    (random) => service(random, "api"),
    (random) => service(random, "db"),
    (random, name) => (random.chance(0.25) ? peerAuthentication(random, name) : []),
    ...[httpRoute, httpRoute, httpRoute, openShiftRoute, openShiftRoute].map(optional),
    (random, name) => (random.chance(0.3) ? make.authPolicy(name, "edge", {}, "Gateway") : []),
    (random, name) => (random.chance(0.3) ? istioPolicy(random, name) : []),
  ],
};

function optional(draw) {
  return (random, name) => (random.chance(0.7) ? draw(random, name) : []);
}

/** Two worlds that differ in a slot or two, or in all. */
export function worlds(random: Random, kind: keyof typeof SLOTS) {
  const draw = (slot, index) => [slot(random, `n${index}`)].flat();
  const before = SLOTS[kind].map(draw);
  const redrawn = random.chance(0.15) ? SLOTS[kind] : random.some(SLOTS[kind]).concat(random.pick(SLOTS[kind]));
  const after = SLOTS[kind].map((slot, index) => (redrawn.includes(slot) ? draw(slot, index) : before[index]));
  return { before: before.flat(), after: after.flat() };
}

/** Other names in the same order, so that no conflict has another winner; and every list in Istio's rules reversed. */
export function disguised(objects) {
  const UNORDERED = ["rules", "to", "from", "sources", "methods", "paths", "principals", "hosts", "ports"];
  const renamed = JSON.stringify(objects).replace(/"n(\d)"/g, '"renamed-$1"');
  return JSON.parse(renamed, (key, value) =>
    UNORDERED.includes(key) && Array.isArray(value) ? value.reverse() : value,
  ).reverse();
}

const PATHS = [
  "/",
  "/a",
  "/a/",
  "/ab",
  "/a/b",
  "/a/b/c",
  "/a/7",
  "/a/x/c",
  "/a/s.css",
  "/s.css",
  "/b",
  "/b/",
  "/b/b",
  "/x/b",
  "/b/a",
  "/x/../a",
];

export function request(random: Random, kind: keyof typeof SLOTS) {
  const tier = random.pick([{}, {}, { "x-tier": "gold" }, { "x-tier": "grey" }, { "x-tier": "tin" }]);
  const [method, path] = [
    random.pick([...METHODS, "PUT"]),
    random.pick(PATHS) + random.pick(["", "", "?v=2", "?w=1&v=2"]),
  ];
  if (kind === "edge") {
    const host = random.pick([
      ...HOSTS,
      ...HOSTS,
      "A.example",
      "a.example:80",
      "c.example",
      "r.example",
      "s.test",
      "s.test.",
      "else.where",
    ]);
    const origins = [`http://${host}`, `http://${host}`, `https://${host}`, `http://${host}:8080`];
    const origin = host.includes(":") ? origins[0] : random.pick(origins);
    return { url: origin + path, method, headers: tier, via: maybe(random, 0.2, () => "shop/edge") };
  }
  const callers = [...ACCOUNTS.map((name) => `shop/${name}`), "shop/x", "lab/web", "shelf/x", "outside"];
  const headers = { ...tier, host: random.pick([...HOSTS, "a.example:80", "api"]) };
  return {
    from: random.pick([...callers, "spiffe://partner.example/billing", "spiffe://p.example/ns/shop/sa/web"]),
    to: random.pick([...ACCOUNTS.map((name) => `shop/${name}`), "shop/unnamed", "lab/unnamed"]),
    ...(random.chance(0.2) ? { to: "shop/api", workload: random.pick(["api", "worker"]) } : {}),
    port: random.pick([8080, 9090, 1]),
    ...(random.chance(0.85) ? { method, path, headers } : {}),
  };
}
