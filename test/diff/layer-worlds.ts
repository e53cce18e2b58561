/** Random configurations with every layer of the mesh, and queries that probe them. */
import * as make from "../explain/support.ts";
import type { Random } from "../simulation/random.ts";
import * as proxies from "../traffic/layers/worlds.ts";
import { meshConfig } from "../traffic/rig/istiod.ts";

const maybe = (random, probability, draw) => (random.chance(probability) ? draw() : undefined);
const several = (random, most, draw) => Array.from({ length: random.below(most + 1) }, (_, index) => draw(index));

const SIDECARS = { "istio-injection": "enabled" };
const AMBIENT = { "istio.io/dataplane-mode": "ambient" };
const GATEWAY_API = "gateway.networking.k8s.io/v1";
const APPS = ["api", "web", "tool"];

function networkPolicy(random: Random, name) {
  const pods = () =>
    random.pick([
      {},
      { matchLabels: { app: random.pick(APPS) } },
      { matchExpressions: [{ key: "app", operator: random.pick(["In", "NotIn"]), values: random.some(APPS) }] },
    ]);
  const namespaces = () =>
    random.pick([{}, { matchLabels: { team: "a" } }, { matchLabels: { "kubernetes.io/metadata.name": "qa" } }]);
  const peer = () =>
    random.pick([
      { podSelector: pods() },
      { podSelector: pods() },
      { namespaceSelector: namespaces() },
      { namespaceSelector: namespaces(), podSelector: pods() },
      { ipBlock: { cidr: "198.51.100.0/24", except: maybe(random, 0.5, () => ["198.51.100.0/25"]) } },
    ]);
  const port = () =>
    random.pick([
      { port: 8080 },
      { port: "web" },
      { port: 15008 },
      { port: 9000, endPort: 16000 },
      { port: 53, protocol: "UDP" },
    ]);
  const rules = (peers) =>
    several(random, 2, () => ({ [peers]: several(random, 2, peer), ports: several(random, 2, port) }));
  const directions = random.pick([
    { ingress: rules("from") },
    { ingress: rules("from") },
    { policyTypes: ["Egress"], egress: rules("to") },
  ]);
  return make.object("networking.k8s.io/v1", "NetworkPolicy", `${random.pick(["shop", "shop", "qa"])}/${name}`, {
    podSelector: pods(),
    ...directions,
  });
}

function routeFilter(random: Random) {
  return random.pick([
    {
      type: "URLRewrite",
      urlRewrite: { path: { type: "ReplacePrefixMatch", replacePrefixMatch: random.pick(["/", "/b", "/v1/"]) } },
    },
    { type: "URLRewrite", urlRewrite: { hostname: "inner.test" } },
    {
      type: "RequestHeaderModifier",
      requestHeaderModifier: random.pick([
        { set: [{ name: "X-Team", value: "red" }] },
        { add: [{ name: "X-Team", value: "blue" }] },
        { remove: ["x-team"] },
      ]),
    },
  ]);
}

/** What a caller's own sidecar or a waypoint does with a request for the Service `api`: its routes, subsets and TLS. */
function drawMeshRouting(random: Random) {
  const networking = (kind, spec) => make.object("networking.istio.io/v1", kind, "mesh", spec);
  const toOtherService = (route) => ({ ...route, route: [{ destination: { host: "web", port: { number: 80 } } }] });
  const http = [0, 1]
    .slice(random.below(2))
    .map(() => proxies.httpRoute(random, [80]))
    .map((route) => (route.route && random.chance(0.2) ? toOtherService(route) : route));
  const rules = random.some(["/", "/a", "/b"]).map((path) => ({
    matches: [make.prefix(path)],
    filters: several(random, 1, () => routeFilter(random)),
    backendRefs: random.pick([[], ...["api", "api", "web"].map((name) => [{ name, port: 80 }])]),
  }));
  const parentRefs = [{ group: "", kind: "Service", namespace: "shop", name: "api" }];
  const home = random.pick(["shop", "shop", "qa"]);
  return [
    maybe(random, 0.4, () => networking("VirtualService", { hosts: ["api"], http })),
    maybe(random, 0.2, () => make.object(GATEWAY_API, "HTTPRoute", `${home}/mesh`, { parentRefs, rules })),
    maybe(random, 0.5, () => proxies.destinationRule(random)),
  ].filter(Boolean);
}

/** Namespaces and pods in and out of the mesh, NetworkPolicies, routes in the mesh, and a waypoint that a Service may use. */
function drawCluster(random: Random) {
  const inMesh = () => ({
    ...random.pick([SIDECARS, SIDECARS, AMBIENT, AMBIENT, {}]),
    ...random.pick([{}, { team: "a" }]),
  });
  const optOut = () =>
    random.pick([{}, {}, {}, { "sidecar.istio.io/inject": "false" }, { "istio.io/dataplane-mode": "none" }]);
  const useWaypoint = () => maybe(random, 0.4, () => ({ "istio.io/use-waypoint": "own" }));
  const { lasting, passing: atWaypoint } = proxies.drawWaypointWorld(random);
  const service = make.service("api");
  return [
    make.namespace("istio-system", SIDECARS),
    make.namespace("shop", { ...inMesh(), ...useWaypoint() }),
    make.namespace("qa", inMesh()),
    make.deployment("api", "api", { app: "api", version: "v1", ...optOut() }),
    make.deployment("web"),
    make.deployment("job", "web", { app: "tool", ...optOut() }),
    make.deployment("qa/tool", "tool", { app: "tool", ...optOut() }),
    { ...service, metadata: { ...service.metadata, labels: useWaypoint() } },
    make.service("web"),
    lasting.find(({ kind }) => kind === "Gateway"),
    ...drawMeshRouting(random),
    ...atWaypoint
      .filter(() => random.chance(0.6))
      .map((each) => ({ ...each, metadata: { ...each.metadata, name: `w-${each.metadata.name}` } })),
    ...proxies.drawZtunnelWorld(random).passing.filter(() => random.chance(0.5)),
    ...several(random, 3, (index) => networkPolicy(random, `n${index}`)),
  ];
}

function drawClusterQuery(random: Random) {
  const { sourceIp, headers, method, path } = proxies.drawZtunnelQuery(random);
  const from = random.pick([
    "shop/web",
    "Deployment/shop/web",
    "Deployment/shop/job",
    "qa/tool",
    "shop/other",
    "outside",
  ]);
  const destination = random.weighted(
    [
      5,
      () => ({
        to: random.pick(["shop/api", "shop/api", "Deployment/shop/web", "qa/tool"]),
        port: random.pick([8080, 8080, 9090]),
      }),
    ],
    [3, () => ({ to: "Service/shop/api", port: 80 })],
    [2, () => ({ to: "shop/api", port: 8080, direct: true })],
    [1, () => ({ to: random.pick(["198.51.100.7", "198.51.100.200"]), port: 8080 })],
  );
  return { from, sourceIp, ...destination, ...(random.chance(0.85) && { method, path, headers }) };
}

/** Gateway API's routes, ListenerSets and ReferenceGrants, in front of the policies that `drawSidecarWorld` draws. */
function drawRoutes(random: Random) {
  const backendRefs = () =>
    random.weighted(
      [8, () => [{ namespace: "shop", name: "api", port: 80 }]],
      [1, () => []],
      [1, () => [{ group: "example.com", kind: "Bucket", name: "files" }]],
    );
  const rules = random.some(["/a", "/b", "/c"]).map((path) => ({
    matches: [make.prefix(path)],
    filters: several(random, 1, () => routeFilter(random)),
    backendRefs: backendRefs(),
  }));
  const parentRefs = [random.pick([{ name: "door" }, { name: "door" }, { kind: "ListenerSet", name: "more" }])];
  const route = make.object(GATEWAY_API, "HTTPRoute", "lab/site", { parentRefs, hostnames: ["else.where"], rules });
  const calls = make.object(GATEWAY_API, "GRPCRoute", "lab/calls", {
    parentRefs: [{ name: "door" }],
    hostnames: ["b.test"],
    rules: [{ matches: [{ method: { service: random.pick(["a", "b"]), method: "x" } }], backendRefs: backendRefs() }],
  });
  const listenerSet = make.object(GATEWAY_API, "ListenerSet", "lab/more", {
    parentRef: { name: "door" },
    listeners: [
      { name: "more", port: 80, protocol: "HTTP", hostname: random.pick(["else.where", "*.where", "no.where"]) },
    ],
  });
  const gateway = make.gateway("lab/door");
  const allowedListeners = { namespaces: { from: random.pick(["Same", "Same", "None"]) } };
  const grant = {
    from: ["HTTPRoute", "GRPCRoute"].map((kind) => ({ group: "gateway.networking.k8s.io", kind, namespace: "lab" })),
    to: [{ group: "", kind: "Service", name: random.pick([undefined, "api", "api", "db"]) }],
  };
  return [
    { ...gateway, spec: { ...gateway.spec, allowedListeners } },
    listenerSet,
    route,
    calls,
    make.object("gateway.networking.k8s.io/v1beta1", "ReferenceGrant", "lab", grant),
  ];
}

function drawIngress(random: Random) {
  const { lasting, passing } = proxies.drawSidecarWorld(random);
  return [...lasting, ...passing, ...drawRoutes(random)];
}

const ISSUER = "https://login.test";

/**
 * A gateway in front of what `drawCluster` draws, so that its requests meet NetworkPolicies, ztunnel and waypoints. The
 * mesh's settings, the port's protocol and a network policy that is not modelled vary too, and tokens have no inline keys.
 */
function drawEdgeOfCluster(random: Random) {
  const vary = (each) => {
    if (each.kind === "RequestAuthentication")
      return { ...each, spec: { ...each.spec, jwtRules: [{ issuer: ISSUER, jwksUri: `${ISSUER}/keys` }] } };
    if (each.kind !== "Service") return each;
    const labels = {
      ...each.metadata.labels,
      ...maybe(random, 0.5, () => ({ "istio.io/ingress-use-waypoint": "true" })),
    };
    const ports = each.spec.ports.map((port) => ({
      ...port,
      appProtocol: random.pick(["http", "http", "http", "tcp"]),
    }));
    return { ...each, metadata: { ...each.metadata, labels }, spec: { ...each.spec, ports } };
  };
  const settings = {
    trustDomain: random.pick(["cluster.local", "cluster.local", "old.test"]),
    rootNamespace: random.pick(["istio-system", "istio-system", "shop"]),
  };
  const rules = random.some(["/", "/a", "/b"]).map((path) => ({
    matches: [make.prefix(path)],
    filters: several(random, 1, () => random.pick([routeFilter(random), { type: "CORS", cors: {} }])),
    backendRefs: [{ name: random.pick(["api", "api", "web"]), port: 80 }],
  }));
  const endpointSelector = { matchLabels: { app: random.pick(APPS) } };
  return [
    ...drawCluster(random).map(vary),
    make.gateway("shop/door"),
    make.object(GATEWAY_API, "HTTPRoute", "shop/site", {
      parentRefs: [{ name: "door" }],
      hostnames: ["a.test"],
      rules,
    }),
    maybe(random, 0.3, () => meshConfig(settings)),
    maybe(random, 0.1, () =>
      make.object("cilium.io/v2", "CiliumNetworkPolicy", "c", { endpointSelector, ingress: [{}] }),
    ),
  ].filter(Boolean);
}

function drawEdgeQuery(random: Random) {
  const { sourceIp, headers, method, path } = proxies.drawZtunnelQuery(random);
  const claims = maybe(random, 0.5, () => ({
    iss: ISSUER,
    sub: random.pick(["ann", "bob"]),
    ...random.pick([{}, { scope: "read write" }, { roles: ["clerk", "admin"] }]),
  }));
  const http = { sourceIp, method, claims, headers: { ...(headers["x-team"] && { "x-team": headers["x-team"] }) } };
  // A token with keys elsewhere can be given only by its claims.
  const plainPath = path.replace(/\?.*/, "");
  if (random.chance(0.7)) return { ...http, url: `http://a.test${plainPath}` };
  return { ...drawClusterQuery(random), ...http, path: plainPath };
}

export const KINDS_OF_WORLD = {
  cluster: { draw: drawCluster, drawQuery: drawClusterQuery },
  ingress: { draw: drawIngress, drawQuery: (random) => proxies.drawSidecarQuery(random, {}) },
  "edge and cluster": { draw: drawEdgeOfCluster, drawQuery: drawEdgeQuery },
};

/** Two worlds that differ in the objects of a kind or two. */
export function drawChange(random: Random, draw) {
  const [before, other] = [draw(random), draw(random)].map((objects) => JSON.parse(JSON.stringify(objects)));
  const changed = [0, 1].map(() => random.pick([...before, ...other]).kind).slice(random.below(2));
  const after = [
    ...before.filter(({ kind }) => !changed.includes(kind)),
    ...other.filter(({ kind }) => changed.includes(kind)),
  ];
  return { before, after };
}

/** Two worlds that differ in one object. Few lines report such an edit, so none of them covers for one that is missing. */
export function drawEdit(random: Random, draw) {
  const identify = ({ kind, metadata }) => `${kind} ${metadata.namespace}/${metadata.name}`;
  const [own, other] = [draw(random), draw(random)].map(
    (objects) => new Map(objects.map((each) => [identify(each), JSON.stringify(each)])),
  );
  const edited = random.pick([...own.keys(), ...other.keys()].filter((key) => own.get(key) !== other.get(key)));
  const sides = [own, new Map([...own, [edited, other.get(edited)]])].map((objects) =>
    [...objects.values()].flatMap((text) => (text ? JSON.parse(text) : [])),
  );
  const [before, after] = random.chance(0.5) ? sides : sides.toReversed();
  return { before, after };
}
