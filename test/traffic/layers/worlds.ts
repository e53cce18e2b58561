/** Seeded configurations of every layer that a real proxy can be asked about, and queries that probe them. */

import { createIssuer } from "../../explain/issuer.ts";
import { object, policy } from "../../explain/support.ts";
import type { Random } from "../../simulation/random.ts";
import { meshConfig } from "../rig/istiod.ts";
import { ADDRESS } from "../rig/network.ts";
import { runningPod, serviceAt } from "../rig/objects.ts";

export const AMBIENT_ADDRESS = "192.0.2.50";
export const TUNNEL_PORT = 15008;

const words = (text: string) => text.split(" ");
const maybe = (random: Random, probability, draw) => (random.chance(probability) ? draw() : undefined);
const several = (random: Random, fewest, most, draw) =>
  Array.from({ length: fewest + random.below(most - fewest + 1) }, (_, index) => draw(index));
const networking = (kind, name, spec) => object("networking.istio.io/v1", kind, name, spec);
const security = (kind, name, spec) => object("security.istio.io/v1", kind, name, spec);
const selecting = (matchLabels) => ({ selector: { matchLabels } });

const [login, partner, forger] = ["https://login.test", "https://partner.test", "https://login.test"].map(createIssuer);
const TOKENS = [
  login.sign({ sub: "ann", aud: "api", scope: "read write", roles: ["admin"] }),
  login.sign({ sub: "bob", aud: ["https://api/"], note: "read write" }),
  login.sign({ sub: "ann", aud: "other" }),
  partner.sign({ sub: "ann", roles: ["clerk", "admin"] }),
  login.sign({ sub: "ann", aud: "api", exp: 1_000_000_000 }),
  forger.sign({ sub: "ann", aud: "api" }),
  "junk",
];

const CLIENTS = ["198.51.100.1", "198.51.100.200"];
const BLOCKS = ["198.51.100.0/25", "198.51.100.200", "203.0.113.0/24"];
const SOURCES = {
  principals: words("cluster.local/ns/shop/sa/web old.test/ns/shop/sa/web cluster.local/ns/edge/sa/front */sa/tool *"),
  namespaces: words("shop edge qa sh* *op *"),
  requestPrincipals: words("* https://login.test/ann */bob https://partner.test/*"),
  remoteIpBlocks: BLOCKS,
};
const OPERATIONS = {
  paths: words("/a /a* /a/* /b* /b/x */x /v1/* / /{*}/x"),
  methods: words("GET POST"),
  hosts: words("a.test inner.test *.test"),
  ports: words("80 81 8080 9090"),
};
const CONDITIONS = {
  "request.headers[x-team]": words("red blue red,blue"),
  "request.auth.claims[scope]": words("read"),
  "request.auth.claims[note]": words("read"),
  "request.auth.claims[roles]": words("admin cl*"),
  "source.namespace": words("shop qa"),
  "destination.port": words("8080 9090"),
};

function limits(random: Random, fields) {
  const names = several(random, 1, 2, () => random.pick(Object.keys(fields)));
  const named = (name) => (random.chance(0.25) ? `not${name[0].toUpperCase()}${name.slice(1)}` : name);
  return Object.fromEntries(names.map((name) => [named(name), random.some(fields[name]).slice(0, 3)]));
}

function authorization(random: Random, name, scope, sources = SOURCES) {
  const condition = (key) => [
    { key, [random.pick(["values", "values", "notValues"])]: [random.pick(CONDITIONS[key])] },
  ];
  const parts = {
    from: () => several(random, 1, 2, () => ({ source: limits(random, sources) })),
    to: () => several(random, 1, 2, () => ({ operation: limits(random, OPERATIONS) })),
    when: () => condition(random.pick(Object.keys(CONDITIONS))),
  };
  const rule = () =>
    Object.fromEntries(
      words(random.pick(["from", "from", "to", "to", "when", "from to", "to when"])).map((part) => [
        part,
        parts[part](),
      ]),
    );
  const denies = random.chance(0.45);
  return policy(name, {
    ...scope,
    action: denies ? "DENY" : "ALLOW",
    rules: several(random, denies ? 1 : 2, denies ? 1 : 3, rule),
  });
}

function authentication(random: Random, name, scope) {
  const rule = ({ issuer, jwks }) => ({
    issuer,
    jwks,
    audiences: maybe(random, 0.3, () => ["api"]),
    forwardOriginalToken: maybe(random, 0.5, () => true),
    ...random.pick([
      {},
      {},
      {},
      { fromHeaders: [{ name: "X-Jwt" }] },
      { fromCookies: ["session"] },
      { fromParams: ["jwt"] },
    ]),
    spaceDelimitedClaims: maybe(random, 0.3, () => ["note"]),
  });
  return security("RequestAuthentication", name, {
    ...scope,
    jwtRules: random.pick([[login], [login], [login, partner]]).map(rule),
  });
}

function peerAuthentication(random: Random) {
  const mtls = () => ({ mode: random.pick(["STRICT", "STRICT", "PERMISSIVE", "DISABLE"]) });
  const own = { ...selecting({ app: "api" }), portLevelMtls: maybe(random, 0.6, () => ({ 9090: mtls() })) };
  return security("PeerAuthentication", "peers", { mtls: mtls(), ...random.pick([{}, own]) });
}

function httpMatch(random: Random) {
  const uri = random.pick([
    { prefix: "/a" },
    { prefix: "/a/" },
    { prefix: "/b" },
    { prefix: "/" },
    { exact: "/a/x" },
    { regex: "/[ab]/.+" },
  ]);
  const more = random.pick([
    ...[{}, {}, {}, {}],
    { method: { exact: "GET" } },
    { ignoreUriCase: true },
    { headers: { "x-team": random.pick([{ exact: "red" }, { prefix: "b" }, {}]) } },
    { withoutHeaders: { "x-team": random.pick([{ exact: "red" }, { regex: ".*" }, {}]) } },
    { queryParams: { v: { exact: "2" } } },
    { authority: { prefix: "a." } },
    { port: random.pick([80, 81]) },
    { gateways: [random.pick(["edge/front", "mesh"])] },
    { sourceLabels: { istio: random.pick(["ingressgateway", "other"]) } },
  ]);
  return { uri, ...more };
}

export function httpRoute(random: Random, ports) {
  const match = maybe(random, 0.7, () => several(random, 1, 2, () => httpMatch(random)));
  if (random.chance(0.08))
    return { match, ...random.pick([{ redirect: { uri: "/b" } }, { directResponse: { status: 200 } }]) };
  const destination = {
    host: "api.shop.svc.cluster.local",
    port: { number: random.pick(ports) },
    subset: maybe(random, 0.15, () => random.pick(["v1", "v1", "v2", "v3"])),
  };
  const rewrites = [
    { uri: "/" },
    { uri: "/v1/" },
    { uri: "/b" },
    { authority: "inner.test" },
    { uriRegexRewrite: { match: "^/a/(.*)$", rewrite: "/b/\\1" } },
  ];
  const edits = [{ set: { "x-team": "red" } }, { add: { "x-team": "blue" } }, { remove: ["x-team"] }];
  return {
    match,
    route: [{ destination }],
    rewrite: maybe(random, 0.45, () => random.pick(rewrites)),
    headers: maybe(random, 0.25, () => ({ request: random.pick(edits) })),
  };
}

function virtualServices(random: Random, ports) {
  return several(random, 1, 3, (index) => {
    const name = `${random.pick(["edge", "shop"])}/site-${index}`;
    const http = several(random, 1, 3, () => httpRoute(random, ports));
    const hosts = random.pick([["a.test"], ["a.test"], ["*.test"], ["*"], ["a.test", "b.test"]]);
    const root = { hosts, gateways: ["edge/front"], exportTo: maybe(random, 0.1, () => ["."]) };
    if (random.chance(0.7)) return networking("VirtualService", name, { ...root, http });
    const delegating = {
      match: maybe(random, 0.8, () => [{ uri: { prefix: "/a" } }]),
      delegate: { namespace: "shop", name: `part-${index}` },
    };
    return [
      networking("VirtualService", name, { ...root, http: [delegating, httpRoute(random, ports)] }),
      networking("VirtualService", `shop/part-${index}`, { http }),
    ];
  }).flat();
}

export function destinationRule(random: Random) {
  const tls = () => maybe(random, 0.6, () => ({ mode: random.pick(["DISABLE", "ISTIO_MUTUAL"]) }));
  const subsets = ["v1", "v2"].map((name) => ({
    name,
    labels: { version: name },
    trafficPolicy: maybe(random, 0.3, () => ({ tls: { mode: "DISABLE" } })),
  }));
  const portLevelSettings = maybe(random, 0.3, () => [{ port: { number: 81 }, tls: { mode: "DISABLE" } }]);
  const home = random.pick(["shop", "shop", "edge", "istio-system"]);
  const spec = {
    host: random.pick(["api.shop.svc.cluster.local", "*.shop.svc.cluster.local"]),
    subsets,
    trafficPolicy: { connectionPool: { tcp: { maxConnections: 99 } }, tls: tls(), portLevelSettings },
  };
  return networking("DestinationRule", `${home}/api`, spec);
}

const API = { namespace: "shop", name: "api", account: "api" };
const FRONT = { namespace: "edge", name: "front", account: "front", labels: { istio: "ingressgateway" } };
export const SIDECAR_POD = runningPod(
  { ...API, labels: { app: "api", version: "v1", "security.istio.io/tlsMode": "istio" } },
  ADDRESS.sidecar,
);
export const GATEWAY_POD = runningPod(FRONT, ADDRESS.gateway);

/** The gateway's Service has other port numbers than its pod. */
export const GATEWAY_PORTS = { 80: 8080, 81: 8081 };

function apiService(address, other) {
  return serviceAt(address, { ...API, selector: { app: "api" }, pod: "api" }, [
    { name: "http", port: 80, targetPort: 8080 },
    { port: 81, targetPort: 9090, ...other },
  ]);
}

/** Requests come through an Istio Gateway to a sidecar, or straight to that sidecar. */
export function drawSidecarWorld(random: Random) {
  const other = random.pick([
    { name: "tcp-admin" },
    { name: "http-admin" },
    { name: "admin" },
    { name: "http-admin", appProtocol: "tcp" },
    { name: "tcp", appProtocol: "http" },
  ]);
  // Stock Envoy cannot tell a sidecar that it sends HTTP, so the gateway does not call a port whose protocol is detected.
  const ports = other.name === "admin" ? [80] : [80, 80, 81];
  const servers = [
    {
      port: { number: 80, name: "http", protocol: "HTTP" },
      hosts: random.pick([["*"], ["*"], ["*.test"], ["shop/a.test", "./*.test"]]),
    },
    {
      port: { number: 81, name: "other", protocol: "HTTP" },
      hosts: ["a.test"],
      tls: maybe(random, 0.3, () => ({ httpsRedirect: true })),
    },
  ];
  const settings = {
    extensionProviders: [],
    pathNormalization: {
      normalization: random.pick(["DEFAULT", "BASE", "NONE", "MERGE_SLASHES", "DECODE_AND_MERGE_SLASHES"]),
    },
    trustDomainAliases: maybe(random, 0.5, () => ["old.test"]),
    enableAutoMtls: maybe(random, 0.1, () => false),
    defaultConfig: { gatewayTopology: { numTrustedProxies: random.pick([0, 0, 1, 2]) } },
  };
  const frontPorts = Object.entries(GATEWAY_PORTS).map(([port, targetPort]) => ({
    name: `http-${port}`,
    port: Number(port),
    targetPort,
  }));
  const lasting = [
    meshConfig(settings),
    SIDECAR_POD,
    GATEWAY_POD,
    ...apiService(ADDRESS.sidecar, other),
    ...serviceAt(ADDRESS.gateway, { ...FRONT, selector: FRONT.labels, pod: "front" }, frontPorts),
    networking("Gateway", "edge/front", { selector: FRONT.labels, servers }),
  ];
  const passing = [
    virtualServices(random, ports),
    maybe(random, 0.6, () => destinationRule(random)),
    maybe(random, 0.3, () => peerAuthentication(random)),
    maybe(random, 0.4, () => authentication(random, "edge/tokens", {})),
    authentication(random, random.chance(0.8) ? "shop/tokens" : "qa/tokens", {}),
    maybe(random, 0.3, () =>
      authorization(
        random,
        "edge/front",
        {},
        { requestPrincipals: SOURCES.requestPrincipals, remoteIpBlocks: BLOCKS, ipBlocks: BLOCKS },
      ),
    ),
    maybe(random, 0.9, () => authorization(random, "shop/api", {})),
  ];
  return { lasting, passing: passing.flat().filter(Boolean) };
}

function drawHttp(random: Random) {
  const token = random.pick([...TOKENS.slice(0, 4), ...TOKENS]);
  const places = [
    { authorization: `Bearer ${token}` },
    { "x-jwt": token },
    { cookie: `a=b; session=${token}` },
    { authorization: "Basic YTpi" },
  ];
  const place = random.pick([0, 0, 0, 0, 1, 2, 3, "jwt", "access_token", ...Array(8).fill(undefined)]);
  const query = typeof place === "string" ? `?${place}=${token}` : random.pick(["", "", "?v=2"]);
  const headers = {
    ...places[place],
    ...maybe(random, 0.4, () => ({ "x-team": random.pick(["red", "blue"]) })),
    ...maybe(random, 0.3, () => ({
      "x-forwarded-for": random.pick(["203.0.113.7", "203.0.113.7, 198.51.100.200", "198.51.100.9,203.0.113.7"]),
    })),
  };
  const path = random.pick(words("/ /a /a /a/ /a/x /a/x /ax /A/x /b /b/x //a/x /a//x /a%2Fx /c/../a/x /c"));
  return { method: random.pick(["GET", "GET", "POST"]), path: path + query, headers, sourceIp: random.pick(CLIENTS) };
}

const CALLERS = words("shop/web shop/web qa/tool outside");

/** The test's own client stands in for a caller's sidecar, and always uses mutual TLS. So it calls only where a sidecar would too. */
export function drawSidecarQuery(random: Random, world) {
  const callers = /DISABLE|enableAutoMtls/.test(JSON.stringify(world)) ? ["outside"] : CALLERS;
  const { path, ...http } = drawHttp(random);
  if (random.chance(0.65))
    return { ...http, url: `http://${random.pick(words("a.test a.test a.test b.test a.test:81 else.where"))}${path}` };
  return {
    ...http,
    path,
    headers: { ...http.headers, host: "a.test" },
    from: random.pick(callers),
    to: "shop/api",
    port: random.pick([8080, 9090]),
  };
}

const ambientNamespace = (name, labels = {}) => ({
  apiVersion: "v1",
  kind: "Namespace",
  metadata: { name, labels: { "istio.io/dataplane-mode": "ambient", ...labels } },
});

/** Istio's node agent marks a pod once ztunnel has taken it in. */
function ambientPod(labels = {}) {
  const pod = runningPod({ ...API, labels: { app: "api", ...labels } }, AMBIENT_ADDRESS);
  return { ...pod, metadata: { ...pod.metadata, annotations: { "ambient.istio.io/redirection": "enabled" } } };
}

export const AMBIENT_POD = ambientPod();

/** Requests go to a pod in ambient mode, whose ztunnel is given policies with and without HTTP fields. */
export function drawZtunnelWorld(random: Random) {
  const sources = { ...SOURCES, ipBlocks: BLOCKS, serviceAccounts: words("web qa/tool") };
  const scopes = [{}, selecting({ app: "api" }), selecting({ app: "api" }), selecting({ app: "other" })];
  const passing = [
    ...several(random, 1, 2, (index) =>
      authorization(random, `${random.pick(["shop", "shop", "istio-system"])}/p${index}`, random.pick(scopes), sources),
    ),
    maybe(random, 0.4, () => peerAuthentication(random)),
    maybe(random, 0.2, () => policy("ask", { action: "CUSTOM", provider: { name: "nobody" }, rules: [{}] })),
    maybe(random, 0.2, () => authentication(random, "shop/tokens", {})),
  ];
  const settings = { extensionProviders: [], trustDomainAliases: ["old.test"] };
  return {
    lasting: [meshConfig(settings), ambientNamespace("shop"), ambientNamespace("qa"), AMBIENT_POD],
    passing: passing.filter(Boolean),
  };
}

export function drawZtunnelQuery(random: Random) {
  const http = drawHttp(random);
  return {
    ...http,
    headers: { ...http.headers, host: "a.test" },
    from: random.pick(CALLERS),
    to: "shop/api",
    port: random.pick([8080, 9090]),
  };
}

function waypoint(name, serves, from, address = ADDRESS.gateway) {
  const listeners = [{ name: "mesh", port: TUNNEL_PORT, protocol: "HBONE", allowedRoutes: { namespaces: { from } } }];
  const labels = serves && { "istio.io/waypoint-for": serves };
  const gateway = object(
    "gateway.networking.k8s.io/v1",
    "Gateway",
    name,
    { gatewayClassName: "istio-waypoint", listeners },
    { labels },
  );
  const { namespace, name: own } = gateway.metadata;
  const selector = { "gateway.networking.k8s.io/gateway-name": own };
  const managed = { "gateway.istio.io/managed": "istio.io-mesh-controller" };
  const [service, slice] = serviceAt(address, { namespace, name: own, selector, pod: own }, [
    { name: "mesh", port: TUNNEL_PORT },
  ]);
  const pod = runningPod({ namespace, name: own, account: own, labels: { ...selector, ...managed } }, address);
  return { gateway, service: { ...service, metadata: { ...service.metadata, labels: managed } }, slice, pod };
}

/** The Namespace, the Service and the pod each name a waypoint, which may or may not be able to serve them. */
export function drawBindingWorld(random: Random) {
  const use = () =>
    random.pick([
      {},
      {},
      { "istio.io/use-waypoint": "own" },
      { "istio.io/use-waypoint": "none" },
      { "istio.io/use-waypoint": "shared", "istio.io/use-waypoint-namespace": "qa" },
    ]);
  const waypoints = ["shop/own", "qa/shared"].map((name, index) =>
    waypoint(
      name,
      random.pick([undefined, "service", "workload", "all", "none"]),
      random.pick(["Same", "All", "All"]),
      `192.0.2.6${index}`,
    ),
  );
  const [service, slice] = apiService(AMBIENT_ADDRESS, { name: "tcp" });
  return [
    ambientNamespace("shop", use()),
    ambientNamespace("qa"),
    ambientPod(use()),
    { ...service, metadata: { ...service.metadata, labels: use() } },
    slice,
    ...waypoints.flatMap(({ gateway, service, slice, pod }) => [pod, service, slice, gateway]),
  ];
}

const OWN_WAYPOINT = waypoint("shop/own", "all", "Same");
export const WAYPOINT_POD = OWN_WAYPOINT.pod;

export const AT_WAYPOINT = { targetRefs: [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "own" }] };

function patchFilter(name, patch) {
  const filter = { name: "envoy.filters.network.http_connection_manager", subFilter: { name } };
  return { applyTo: "HTTP_FILTER", match: { listener: { filterChain: { filter } } }, patch };
}

/** Istio's own filter, which hands on who called, with stock Envoy's type for strings in place of Istio's. */
const CONNECT_AUTHORITY = {
  name: "connect_authority",
  typed_config: {
    "@type": "type.googleapis.com/envoy.extensions.filters.http.set_filter_state.v3.Config",
    on_request_headers: Object.entries({
      "envoy.filters.listener.original_dst.local_ip": "%REQ(:AUTHORITY)%",
      "envoy.filters.listener.original_dst.remote_ip": "%DOWNSTREAM_REMOTE_ADDRESS%",
      "io.istio.connect_authority": "%REQ(:AUTHORITY)%",
      "io.istio.peer_principal": "%DOWNSTREAM_PEER_URI_SAN%",
      "io.istio.local_principal": "%DOWNSTREAM_LOCAL_URI_SAN%",
    }).map(([key, format]) => ({
      object_key: key,
      ...(key.startsWith("io.istio") && { factory_key: "envoy.string" }),
      format_string: { text_format_source: { inline_string: format } },
      shared_with_upstream: "ONCE",
    })),
  },
};

/** Stock Envoy lacks the filters with which a waypoint learns its peers' names for metrics. */
const WITHOUT_TELEMETRY = object("networking.istio.io/v1alpha3", "EnvoyFilter", "stock-envoy", {
  ...AT_WAYPOINT,
  configPatches: [
    ...["downstream", "upstream"].map((side) => patchFilter(`waypoint_${side}_peer_metadata`, { operation: "REMOVE" })),
    patchFilter("connect_authority", { operation: "REPLACE", value: CONNECT_AUTHORITY }),
  ],
});

/** Requests go through a waypoint to a pod with no proxy, so only the waypoint decides. */
export function drawWaypointWorld(random: Random) {
  const use = { "istio.io/use-waypoint": "own" };
  const target = (kind, name, group = "gateway.networking.k8s.io") => ({ targetRefs: [{ group, kind, name }] });
  const drawScope = () =>
    random.pick([
      ["shop", target("Service", "api", "")],
      ["shop", target("Service", "api", "")],
      ["shop", target("Gateway", "own")],
      ["istio-system", target("GatewayClass", "istio-waypoint")],
      ["shop", target("Service", "other", "")],
      ["shop", {}],
    ]);
  const scoped = (draw, name) => {
    const [home, scope] = drawScope();
    return draw(random, `${home}/${name}`, scope);
  };
  const [service, slice] = apiService(ADDRESS.backend, { name: random.pick(["tcp", "http-admin"]) });
  const pod = runningPod(
    { ...API, labels: { app: "api", "istio.io/dataplane-mode": "none", "sidecar.istio.io/inject": "false" } },
    ADDRESS.backend,
  );
  const lasting = [
    meshConfig({ extensionProviders: [] }),
    ambientNamespace("shop"),
    ambientNamespace("qa"),
    pod,
    { ...service, metadata: { ...service.metadata, labels: use } },
    slice,
    ...Object.values(OWN_WAYPOINT),
    WITHOUT_TELEMETRY,
  ];
  const route = () => ({
    match: [{ uri: { prefix: random.pick(["/a", "/b"]) } }],
    route: [{ destination: { host: "api", port: { number: 80 } } }],
  });
  const passing = [
    ...several(random, 1, 2, (index) => scoped(authorization, `p${index}`)),
    scoped(authentication, "tokens"),
    maybe(random, 0.3, () =>
      networking("VirtualService", "api", { hosts: ["api"], http: several(random, 1, 2, route) }),
    ),
  ];
  return { lasting, passing: passing.filter(Boolean) };
}

export function drawWaypointQuery(random: Random) {
  return {
    ...drawZtunnelQuery(random),
    from: random.pick(CALLERS.slice(0, -1)),
    to: "Service/shop/api",
    port: random.pick([80, 80, 81]),
  };
}
