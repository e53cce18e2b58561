import { describe, expect, test } from "bun:test";
import { deployment, gateway, httpRoute, object, prefix, route, service } from "../explain/support.ts";
import { changes, edited, running } from "./support.ts";

const api = deployment("api");
const db = running(deployment("db"), { image: "postgres:17", ports: [{ containerPort: 5432 }] });
const front = service("api");
const selecting = (selector, targetPort = 8080, base = front) =>
  edited(base, { selector, ports: service("api", targetPort).spec.ports });
const site = (backend = "api") => httpRoute("site", ["a.example"], [prefix("/")], { backend });
const mirror = { type: "RequestMirror", requestMirror: { backendRef: { name: "api", port: 80 } } };
const moved = (from, to) => `? Service shop/api: requests from ${from} now reach ${to}`;

describe("a Service that now selects the database", () => {
  const toDatabase = (base) => selecting({ app: "db" }, 5432, base);

  test.each([
    site(),
    route("site", { host: "a.example" }),
    httpRoute("site", [], [prefix("/")], { filters: [mirror] }),
    object("networking.k8s.io/v1", "Ingress", "site", { defaultBackend: { service: { name: "api" } } }),
    object("gateway.networking.k8s.io/v1", "GRPCRoute", "site", {
      rules: [{ backendRefs: [{ name: "api", port: 80 }] }],
    }),
    object("networking.istio.io/v1", "VirtualService", "site", {
      http: [{ route: [{ destination: { host: "api.shop.svc.cluster.local" } }] }],
    }),
  ])("cannot be judged behind a $kind", async (door) => {
    const rest = [gateway(), door, api, db];
    expect(await changes([rest, front], [rest, toDatabase()])).toEqual([
      moved(`${door.kind} shop/site`, "Deployment shop/db on port 5432"),
    ]);
  });

  test("cannot be judged if it is a load balancer", async () => {
    const balancer = edited(front, { type: "LoadBalancer" });
    expect(await changes([api, db, balancer], [api, db, toDatabase(balancer)])).toEqual([
      moved("outside the cluster", "Deployment shop/db on port 5432"),
    ]);
  });

  test("changes no access inside the mesh, where callers reach any pod by its address", async () => {
    expect(await changes([api, db, front], [api, db, toDatabase()])).toEqual([]);
  });
});

describe("behind a route", () => {
  const behind = (earlier, later) => changes([gateway(), site(), earlier], [gateway(), site(), later]);
  const shared = (name, container) => running(deployment(name, "default"), container);
  const [web, store] = [shared("api", {}), shared("db", { image: "postgres" })];
  const admin = running(deployment("admin", "api"), { args: ["--admin"] });
  const relabelled = edited(db, { template: { ...db.spec.template, metadata: { labels: { app: "api" } } } });
  const external = (externalName) => edited(front, { type: "ExternalName", selector: undefined, externalName });
  const slice = (address) => ({
    ...object("discovery.k8s.io/v1", "EndpointSlice", "api-1", undefined, {
      labels: { "kubernetes.io/service-name": "api" },
    }),
    endpoints: [{ addresses: [address] }],
  });
  const manual = "other addresses, which no selector chooses";

  test.each([
    ["another port", [api, front], [api, service("api", 9090)], "Deployment shop/api on port 9090"],
    ["pods that take its label", [api, db, front], [api, relabelled, front], "Deployment shop/db on port 8080"],
    ["the first pods that take its label", [db, front], [relabelled, front], "Deployment shop/db on port 8080"],
    [
      "another program of the account",
      [web, store, front],
      [web, store, selecting({ app: "db" })],
      "Deployment shop/db on port 8080",
    ],
    [
      "another mode of the program",
      [api, admin, front],
      [api, admin, selecting({ app: "admin" })],
      "Deployment shop/admin on port 8080",
    ],
    ["pods that are not in the files", [front], [selecting({ app: "db" })], "pods with app=db on port 8080"],
    ["a wider selector", [selecting({ app: "api", tier: "web" })], [front], "pods with app=api on port 8080"],
    ["a Service that was missing", [api], [api, front], "Deployment shop/api on port 8080"],
    ["another external name", [external("a.test")], [external("b.test")], manual],
    ["other endpoints", [selecting({}), slice("10.0.0.1")], [selecting({}), slice("10.0.0.2")], manual],
  ])("a move to %s cannot be judged", async (_, earlier, later, target) => {
    expect(await behind(earlier, later)).toEqual([moved("HTTPRoute shop/site", target)]);
  });

  const green = running(deployment("green", "api"), { image: "example.com/main:2" });
  const renumbered = running(api, { ports: [{ name: "web", containerPort: 8081 }] });

  test.each([
    ["a relabelling", [api, front], [deployment("api", "api", { name: "shop" }), selecting({ name: "shop" })]],
    ["a renaming", [api, front], [running(deployment("v2", "api"), { args: ["-v"] }), selecting({ app: "v2" })]],
    ["a switch between versions", [api, green, front], [api, green, selecting({ app: "green" })]],
    ["a port that gets its name", [api, front], [api, service("api", "web")]],
    ["a port that gets another number", [api, front], [renumbered, service("api", 8081)]],
    ["a narrower selector", [front], [selecting({ app: "api", tier: "web" })]],
    ["a workload that enters the files", [front], [api, front]],
    ["a workload that leaves them", [api, front], [front]],
  ])("%s changes no access", async (_, earlier, later) => {
    expect(await behind(earlier, later)).toEqual([]);
  });

  test("another Service of the same pods, or of their next version, changes no access", async () => {
    const rest = [gateway(), api, green, front, service("green"), edited(front, {}, { name: "www" })];
    expect(await changes([rest, site()], [rest, site("www")])).toEqual([]);
    expect(await changes([rest, site()], [rest, site("green")])).toEqual([]);
  });

  test("another port of the same Service cannot be judged, unless it is the same port of the pods", async () => {
    const ports = [8080, 9090, 8080].map((targetPort, index) => ({ name: `p${index}`, port: 80 + index, targetPort }));
    const onPort = (port) => [
      [gateway(), api, edited(front, { ports })],
      edited(site(), { rules: [{ backendRefs: [{ name: "api", port }] }] }),
      route("site", { host: "r.example", port: { targetPort: `p${port - 80}` } }),
    ];
    expect(await changes(onPort(80), onPort(81))).toEqual([
      "? a.example: it now goes to port 81 of Service shop/api",
      "? r.example: it now goes to port p1 of Service shop/api",
    ]);
    expect(await changes(onPort(80), onPort(82))).toEqual([]);
  });

  test("a backend that is not a Service cannot be judged", async () => {
    const backendRefs = [{ group: "networking.istio.io", kind: "Hostname", name: "db.internal", port: 80 }];
    expect(await changes([gateway(), site()], [gateway(), edited(site(), { rules: [{ backendRefs }] })])).toEqual([
      expect.stringMatching(/^\? a.example: it now goes to .*db.internal/),
    ]);
  });
});

describe("on a Route", () => {
  const routed = (spec) => [api, db, front, service("db", 5432), route("site", { host: "a.example", ...spec })];
  const sharing = (weight) => ({ alternateBackends: [{ kind: "Service", name: "db", weight }] });
  const stripping = { httpHeaders: { actions: { request: [{ name: "X-Role", action: { type: "Delete" } }] } } };
  const edge = (insecureEdgeTerminationPolicy) => ({ tls: { termination: "edge", insecureEdgeTerminationPolicy } });

  test.each([
    ["a weight that leaves 0", sharing(0), sharing(10), "now goes to Service shop/db"],
    ["the only weight that leaves 0", { to: { name: "api", weight: 0 } }, {}, "now forwards requests"],
    ["a header that is no longer removed", stripping, {}, "changes it in another way"],
    ["plain HTTP in place of a redirect", edge("Redirect"), edge("Allow"), "plain HTTP"],
    ["no TLS", edge(), {}, "plain HTTP"],
  ])("%s cannot be judged, and the way back widens nothing but a filter", async (_, earlier, later, doubt) => {
    expect(await changes(routed(earlier), routed(later))).toEqual([expect.stringMatching(`^\\? .*${doubt}`)]);
    expect(await changes(routed(later), routed(earlier))).toHaveLength(earlier === stripping ? 1 : 0);
  });
});
