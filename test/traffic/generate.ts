/** Seeded policies and requests, drawn from vocabularies small enough for the two to meet. */
import fc from "fast-check";
import { negateField } from "../../shared/mesh/istio/schema.ts";
import { ADDRESS } from "./rig/network.ts";

export const SEED = Number(process.env.MESHWRIGHT_TEST_SEED ?? 1);
export const WITNESS = "witness";
export const ISSUER = "https://login.test";
export const SIDECAR = { namespace: "shop", account: "api", labels: { app: "api", tier: "back" } };
export const GATEWAY = { namespace: "shop", gateway: "edge" };
export const PORTS = { sidecar: [80, 8080, 9090], gateway: [80, 8080] };

export const pick = (values) => fc.constantFrom(...values);
export const words = (text: string) => text.trim().split(/\s+/);
const weighted = (...options) => fc.oneof(...options.map(([weight, arbitrary]) => ({ weight, arbitrary })));
const rarely = (arbitrary, otherwise = undefined) => weighted([1, arbitrary], [5, fc.constant(otherwise)]);
const few = (arbitrary, maxLength = 2) => fc.uniqueArray(arbitrary, { minLength: 1, maxLength });

const ADDRESSES = words("198.51.100.1 198.51.100.0/25 198.51.100.128/25 198.51.100.7/24 2001:db8::/32");
const IDENTITY = {
  principals: words(`* cluster.local/ns/shop/sa/web cluster.local/ns/shop/* */sa/web */ns/qa/sa/tool
    *local/ns/shop/sa/cart other.org/ns/shop/sa/web cluster.local/ns/*/sa/web`),
  namespaces: words("shop qa * sho* *op *a s*p"),
  requestPrincipals: words(`* ${ISSUER}/ann ${ISSUER}/* */bob *nn https://login* https:*`),
};
const SOURCE = { ipBlocks: ADDRESSES, remoteIpBlocks: ADDRESSES };
const ACCOUNTS = { serviceAccounts: words("web qa/web shop/cart qa/tool") };
const OPERATION = {
  hosts: words("* api.shop.test API.shop.test:* *.shop.test api.* *.test:80"),
  ports: words("80 8080 9090"),
  methods: words("GET POST DELETE * P* *T get"),
  paths: words(`* / /* /a /a/ /a* /a/* */b *.css /A /a/b /a/*/b /a%2Fb /a//b /{*} /{**} /a/{*} /a/{**} /{*}/b
    /a/{*}/ /a/{**}/b /a/{**}/ /{*}/{*}/{**} /a.b/{*}`),
};
const CONDITIONS = {
  "request.headers[X-Team]": words("red r* *d * RED red,blue"),
  "request.headers[host]": words("api.shop.test *.test"),
  "request.headers[:authority]": words("api.shop.test api.shop.test:*"),
  "request.headers[:path]": words("/a /a?* */b"),
  "destination.port": OPERATION.ports,
  "destination.ip": [ADDRESS.sidecar, "192.0.2.16/28"],
  "source.ip": ADDRESSES,
};
const IDENTITY_CONDITIONS = {
  "source.namespace": IDENTITY.namespaces,
  "source.principal": IDENTITY.principals,
  "request.auth.claims[iss]": [ISSUER, "*.org"],
  "request.auth.claims[realm][roles]": words("admin adm* *"),
  "request.auth.claims[level]": words("3 *"),
  "request.auth.audiences": words("api cart"),
  "request.auth.presenter": words("app *"),
};

/** One or two fields of the vocabulary, each as itself or as its `not` twin. */
function limits(vocabulary, favourite = undefined) {
  const names = Object.keys(vocabulary);
  const field = (favourite ? weighted([1, pick([favourite])], [1, pick(names)]) : pick(names)).chain((name) =>
    fc.tuple(pick([name, name, negateField(name)]), few(pick(vocabulary[name]), 3)),
  );
  return few(field).map(Object.fromEntries);
}

function rule(withIdentity: boolean) {
  const source = withIdentity
    ? weighted([4, limits({ ...SOURCE, ...IDENTITY })], [1, limits(ACCOUNTS)])
    : limits(SOURCE);
  const conditions = withIdentity ? { ...CONDITIONS, ...IDENTITY_CONDITIONS } : CONDITIONS;
  const condition = pick(Object.keys(conditions)).chain((key) =>
    limits({ values: conditions[key] }).map((lists) => ({ key, ...lists })),
  );
  const parts = {
    from: few(fc.record({ source })),
    to: few(fc.record({ operation: limits(OPERATION, "paths") })),
    when: few(condition, 1),
  };
  const shapes = ["from", "to", "to", "to", "when", "from to", "to when", "from to when"].map(words);
  return pick(shapes).chain((shape) => fc.record(Object.fromEntries(shape.map((part) => [part, parts[part]]))));
}

function policy(labels) {
  const edge = { group: "gateway.networking.k8s.io", kind: "Gateway", name: GATEWAY.gateway };
  const scope = weighted(
    [5, fc.constant({})],
    [3, fc.constant({ selector: { matchLabels: labels } })],
    [1, fc.constant({ selector: { matchLabels: { ...labels, app: "other" } } })],
    [2, pick([edge, edge, { ...edge, name: "other" }].map((ref) => ({ targetRefs: [ref] })))],
  );
  const provider = weighted([8, pick([{ name: WITNESS }])], [1, pick([{ name: "undeclared" }])]);
  const enforcement = weighted(
    [4, fc.record({ rules: few(rule(true), 3) })],
    [3, fc.record({ action: pick(["DENY", "DENY", "DENY", "AUDIT"]), rules: few(rule(true), 1) })],
    [2, fc.record({ action: fc.constant("CUSTOM"), provider, rules: few(rule(false)) })],
  );
  const namespace = pick(words("shop shop shop shop istio-system istio-system qa"));
  // istiod refuses it on CUSTOM and AUDIT.
  const dryRun = weighted([1, pick([{ "istio.io/dry-run": "true" }])], [14, fc.constant(undefined)]);
  return fc.tuple(namespace, dryRun, scope, enforcement);
}

export function generatePolicies(seed: number, count: number, labels) {
  return fc
    .sample(fc.array(policy(labels), { minLength: 2, maxLength: 4 }), { seed, numRuns: count, unbiased: true })
    .map((set) =>
      set.map(([namespace, dryRun, scope, enforcement], index) => ({
        apiVersion: "security.istio.io/v1",
        kind: "AuthorizationPolicy",
        metadata: {
          namespace,
          name: `p${index}`,
          annotations: ["CUSTOM", "AUDIT"].includes(enforcement.action) ? undefined : dryRun,
        },
        spec: { ...scope, ...enforcement },
      })),
    );
}

const SEGMENTS = words(`a a a a a b b b A c.css a.b . .. %2e %2E%2e %61 a%2Fb a%5cb a;v=1 a\\b %20 ~ [a] a* a|b`);
const CLAIMS = [
  { iss: ISSUER, sub: "ann", aud: ["api", "web"], realm: { roles: ["admin"] } },
  { iss: ISSUER, sub: "bob", aud: "cart", azp: "app", level: 3 },
];

export const anyPath = fc
  .tuple(
    fc.array(weighted([12, pick(SEGMENTS)], [2, pick([""])]), { maxLength: 3 }),
    rarely(pick(["?q=/b", "?", "#b"]), ""),
  )
  .map(([segments, query]) => `/${segments.join("/")}${query}`);

export function generateRequests(seed: number, count: number, at: "sidecar" | "gateway") {
  const http = fc.record({
    method: pick(words("GET GET POST PUT DELETE")),
    path: anyPath,
    host: pick(words("api.shop.test api.shop.test API.Shop.test api.shop.test:80 www.shop.test shop.test")),
    headers: pick([
      undefined,
      undefined,
      ...["red", "Red", "blood", "", "red,blue"].map((team) => ({ "x-team": team })),
    ]),
    claims: weighted([1, pick(CLAIMS)], [3, fc.constant(undefined)]),
  });
  const request = fc.record({
    from: pick(at === "sidecar" ? [...words("shop/web shop/web shop/cart qa/web qa/tool"), undefined] : [undefined]),
    port: pick(PORTS[at]),
    sourceIp: pick([undefined, "198.51.100.200"]),
    http: at === "sidecar" ? weighted([5, http], [1, fc.constant(undefined)]) : http,
  });
  return fc.sample(request, { seed, numRuns: count, unbiased: true });
}

/** Requests that match some rule of the policies, or miss it narrowly. */
export function requestsAround(seed: number, count: number, policies, at: "sidecar" | "gateway") {
  const rules = policies.flatMap(({ spec }) => spec.rules ?? [{}]);
  const request = pick(rules).chain(({ from, to, when = [] }) => {
    const { hosts = [], notHosts = [], paths = [], notPaths = [], methods = [], ports = [] } = to?.[0].operation ?? {};
    const near = (values, fallback, ...changes) =>
      pick([...values, ...(values.length ? [] : [fallback])]).chain((value) =>
        weighted([4, pick([value])], [1, pick(changes.map((change) => change(value)))]),
      );
    const filled = (patterns, filler) => patterns.map((pattern) => pattern.replace(/\{\*+\}|\*/g, filler));
    const accounts = (from?.[0].source.principals ?? []).map((name) => name.replace(/^.*\/ns\/(.*)\/sa\//, "$1/"));
    const headers = when
      .filter(({ values }) => values)
      .map(({ key, values }) => [/\[(.*)\]/.exec(key)[1], filled(values, "x")[0]]);
    const http = fc.record({
      method: near(filled(methods, "GET"), "GET", () => "PATCH"),
      path: near(
        filled([...paths, ...notPaths], "x"),
        "/",
        (path) => `${path}/`,
        (path) => `/${path}`,
        (path) => `/x/..${path}`,
        (path) => `${path}x`,
      ),
      host: near(
        filled([...hosts, ...notHosts], "80"),
        "app.test",
        (host) => host.toUpperCase(),
        (host) => `x${host}`,
      ),
      headers: near([headers.length > 0 ? Object.fromEntries(headers) : undefined], undefined, () => undefined),
    });
    return fc.record({
      from: at === "sidecar" ? near(accounts, "shop/web", () => "qa/tool") : fc.constant(undefined),
      port: at === "sidecar" ? near(ports.map(Number), 80, () => 9090) : pick(PORTS.gateway),
      http: at === "sidecar" ? weighted([7, http], [1, fc.constant(undefined)]) : http,
    });
  });
  return fc.sample(request, { seed, numRuns: count, unbiased: true });
}
