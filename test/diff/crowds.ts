/** Large random configurations whose patterns begin alike, nest and overlap, and small edits of them. */
import * as make from "../explain/support.ts";
import type { Random } from "../simulation/random.ts";

const PREFIXES = [
  "/a",
  "/a/b",
  "/a/b/c",
  "/a/c",
  "/ab",
  "/a-b",
  "/A",
  "/A/b",
  "/b",
  "/b/a",
  "/b/b",
  "/c",
  "/c/d",
  "/d",
];
const NAMES = ["a.test", "x.a.test", "y.a.test", "z.x.a.test", "xa.test", "b.test", "x.b.test", "c.test", "d.test"];
const ROUTE_HOSTS = [...NAMES, "a.other", "b.other", "c.other", "*.a.test", "*.x.a.test", "*.b.test", "*.test"];
const ACCOUNTS = ["web", "web2", "we", "job", "jobs", "cron", "ui"];
const FLAGS = ["x-0", "x-1", "x-2", "x-3", "x-4", "x-5"];
const METHODS = ["GET", "POST", "DELETE"];
const principal = (account, namespace = "shop") => `cluster.local/ns/${namespace}/sa/${account}`;

/** The values that each field of an object is drawn from, and that an edit picks another from. */
const VOCABULARY = {
  hostnames: ROUTE_HOSTS,
  methods: METHODS,
  ports: ["8080", "9090"],
  namespaces: ["shop", "lab", "sh*"],
  serviceAccounts: ["web", "lab/job"],
  values: ["gold", "Gold", "g*", "*ld", "*"],
  principals: [
    ...ACCOUNTS.flatMap((account) => [principal(account), principal(account, "lab")]),
    ...[principal("we*"), principal("*", "lab"), "cluster.local/ns/sh*", "*/sa/job", "*"],
    ...["p.test/bill", "p.test/bill/eu", "p.test/bill/*", "p.test/*"],
  ],
  paths: [
    ...PREFIXES.flatMap((path) => [path, `${path}/*`]),
    ...["/a*", "/a/b*", "/a/", "/b*", "*.css", "*/c", "/{*}/b", "/a/{**}", "/a/{*}/c"],
  ],
  hosts: [
    ...NAMES.flatMap((name) => [name, `${name}:*`]),
    ...["A.test", "a.test.", "a.test.:*", "a.test:80", "*.a.test", "*a.test", "*.b.test:80", "*:80", "x.*"],
  ],
};

const maybe = (random, probability, value) => (random.chance(probability) ? value() : undefined);
const times = (count, one) => Array.from({ length: count }, (_, index) => one(index));
const distinct = (items) => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
const few = (random, items) => distinct(times(1 + random.below(3), () => random.pick(items)));

function limits(random: Random, odds: Record<string, number>) {
  const named = (field) => (random.chance(0.07) ? `not${field[0].toUpperCase()}${field.slice(1)}` : field);
  const fields = Object.keys(odds).filter((field, at) => random.chance(odds[field]) || (at === 0 && odds[field] > 0.5));
  return Object.fromEntries(fields.map((field) => [named(field), few(random, VOCABULARY[field])]));
}

function istioPolicy(random: Random, name, app, action) {
  const hasSource = app === "api" && action !== "CUSTOM";
  const rule = () => ({
    from: maybe(random, hasSource ? 0.8 : 0, () => [
      { source: limits(random, { principals: 1, namespaces: 0.05, serviceAccounts: 0.05 }) },
    ]),
    to: [{ operation: limits(random, { paths: 1, hosts: app === "api" ? 0.25 : 0.7, methods: 0.3, ports: 0.05 }) }],
    when: maybe(random, 0.08, () => [{ key: "request.headers[x-tier]", values: few(random, VOCABULARY.values) }]),
  });
  const targetRefs = [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }];
  return make.policy(name, {
    ...(app ? make.selecting(app) : { targetRefs }),
    action,
    provider: action === "CUSTOM" ? { name: "kuadrant-authorization" } : undefined,
    rules: times(1 + random.below(2), rule),
  });
}

function grant(random: Random, name) {
  const match = () => ({
    pathRegex: random.pick(PREFIXES) + random.pick(["$", "/.*", ""]),
    methods: few(random, METHODS),
  });
  return make.grant(name, "api", few(random, ACCOUNTS), times(1 + random.below(2), match));
}

function routeMatch(random: Random) {
  const [type, value] = random.weighted(
    [14, () => ["PathPrefix", random.pick(PREFIXES) + random.pick(["", "", "", "/"])]],
    [4, () => ["Exact", random.pick(PREFIXES) + random.pick(["", "", "/"])]],
    [1, () => ["PathPrefix", "/"]],
    [1, () => ["RegularExpression", random.pick(["/a/[0-9]+", "/[ab]/b", ".*\\.css"])]],
  );
  const header = () =>
    random.pick([
      { name: "X-Tier", value: "gold" },
      ...few(random, FLAGS).map((name) => ({ name, value: "on" })),
      { name: "Host", value: random.pick(NAMES) },
    ]);
  return {
    path: { type, value },
    method: maybe(random, 0.15, () => random.pick(METHODS)),
    headers: maybe(random, 0.12, () => [header()]),
    queryParams: maybe(random, 0.04, () => [{ name: "v", value: "2" }]),
  };
}

function httpRoute(random: Random, name, hosts) {
  const matches = distinct(times(1 + random.below(3), () => routeMatch(random)));
  const route = make.httpRoute(name, few(random, hosts), matches, {
    backend: random.pick([undefined, undefined, "db"]),
  });
  const narrowing = random.pick([
    {},
    {},
    { routeSelectors: [{ matches: [matches[0]] }] },
    { when: [{ selector: "request.method", operator: "neq", value: "GET" }] },
  ]);
  return [route, ...(random.chance(0.6) ? [make.authPolicy(name, name, narrowing)] : [])];
}

function openShiftRoute(random: Random, name) {
  const spec = {
    host: random.pick(NAMES),
    path: maybe(random, 0.8, () => random.pick(PREFIXES) + random.pick(["", "", "/"])),
    wildcardPolicy: maybe(random, 0.15, () => "Subdomain"),
    to: { kind: "Service", name: random.pick(["api", "db"]) },
  };
  return make.route(name, spec, random.pick([undefined, "kuadrant-authorization"]));
}

const PODS = ["api", "db"].flatMap((name) => [make.deployment(name), make.service(name)]);
const HTTP = { name: "http", port: 80, protocol: "HTTP" };
const TLS = ["*.test", "*.a.test", "b.test"].map((hostname, at) => ({
  name: `tls${at}`,
  port: 443,
  protocol: "HTTPS",
  hostname,
}));

const crowd = (random, least, one) => times(least + random.below(least), (index) => one(`n${index}`));

const WORLDS = {
  mesh: (random) =>
    crowd(random, 20, (name) =>
      random.weighted(
        [10, () => istioPolicy(random, name, "api", "ALLOW")],
        [3, () => istioPolicy(random, name, "api", "DENY")],
        [1, () => istioPolicy(random, name, "api", "CUSTOM")],
        [5, () => grant(random, name)],
      ),
    ),
  gateway(random) {
    // Few hostnames crowd the paths of each, and many crowd the hostnames.
    const hosts = random.pick([ROUTE_HOSTS, few(random, ROUTE_HOSTS)]);
    return [
      make.gateway("edge", random.chance(0.3) ? [HTTP, ...TLS] : [HTTP]),
      maybe(random, 0.3, () => make.authPolicy("all", "edge", {}, "Gateway")) ?? [],
      ...crowd(random, 20, (name) =>
        random.weighted(
          [16, () => httpRoute(random, name, hosts)],
          [2, () => istioPolicy(random, name, random.pick([undefined, "db"]), "DENY")],
          [0.5, () => istioPolicy(random, name, random.pick([undefined, "db"]), "CUSTOM")],
        ),
      ),
    ];
  },
  router: (random) =>
    crowd(random, 20, (name) =>
      random.weighted([8, () => openShiftRoute(random, name)], [2, () => istioPolicy(random, name, "db", "DENY")]),
    ),
};

export type Kind = keyof typeof WORLDS;

export const world = (random: Random, kind: Kind) => [...PODS, ...WORLDS[kind](random).flat()];

/** Every way to change one value within the object's spec, or one item of a list. */
function editsIn(random: Random, parent): (() => void)[] {
  return Object.entries(parent).flatMap(([key, value]) => {
    const set = (other) => [() => Object.assign(parent, { [key]: other() })];
    const words = VOCABULARY[key.replace(/^not(.)/, (_, first) => first.toLowerCase())];
    if (!value || key === "targetRef") return [];
    if (words) {
      const rest = () => value.toSpliced(random.below(value.length), 1);
      return set(() => distinct([...random.pick([value, rest()]), random.pick(words)]));
    }
    if (key === "path") return set(() => (value.type ? routeMatch(random).path : random.pick(PREFIXES)));
    if (key === "pathRegex") return set(() => `${random.pick(PREFIXES)}/.*`);
    if (key === "host") return set(() => random.pick(NAMES));
    if (["method", "headers", "queryParams", "when", "routeSelectors"].includes(key)) return set(() => undefined);
    return typeof value === "object" ? editsIn(random, value) : [];
  });
}

/** A copy without one route or policy, or with one value in it changed. */
export function edited(random: Random, objects) {
  const at = objects.indexOf(random.pick(objects.filter((each) => !PODS.includes(each) && each.kind !== "Gateway")));
  const object = structuredClone(objects[at]);
  const edits = editsIn(random, object.spec);
  if (edits.length === 0 || random.chance(0.25)) return objects.toSpliced(at, 1);
  random.pick(edits)();
  return objects.with(at, object);
}

const PATHS = [
  ...PREFIXES.flatMap((path) => [path, `${path}/`, `${path}/7`]),
  ...["/", "/e", "/s.css", "/a/s.css", "/a/b/s.css", "/b/s.css", "/a/7/c", "/e/b", "/e/c", "/abc", "/a/bc", "/B"],
];
const PLAIN_HOSTS = [...NAMES, "a.other", "w.a.test", "w.x.a.test", "w.b.test", "w.test", "x.else"];
const ODD_HOSTS = ["A.test", "X.a.test", "w.A.test", "a.test.", "b.test.", "a.test:80", "x.a.test:81", "w.b.test:80"];
const CALLERS = [
  ...[...ACCOUNTS, "west", "x"].flatMap((account) => [`shop/${account}`, `lab/${account}`]),
  ...["shelf/job", "far/x", "outside"],
  ...["bill", "bill/eu", "bill/us", "ns/shop/sa/web"].map((path) => `spiffe://p.test/${path}`),
];

export function request(random: Random, kind: Kind) {
  const host = random.pick(random.chance(0.8) ? PLAIN_HOSTS : ODD_HOSTS);
  const headers = {
    host,
    ...Object.fromEntries(FLAGS.filter(() => random.chance(0.3)).map((name) => [name, "on"])),
    ...random.pick([{}, {}, { "x-tier": "gold" }, { "x-tier": random.pick(["Gold", "g", "t"]) }]),
  };
  const [method, path] = [random.pick([...METHODS, "PUT"]), random.pick(PATHS) + random.pick(["", "", "", "?v=2"])];
  if (kind !== "mesh") {
    const scheme = kind === "gateway" && random.chance(0.2) ? "https" : "http";
    return { url: `${scheme}://${host.replace(/:.*/, "")}${path}`, method, headers };
  }
  const http = random.chance(0.98) ? { method, path, headers } : {};
  return { from: random.pick(CALLERS), to: "shop/api", port: random.pick([8080, 8080, 9090, 1]), ...http };
}
