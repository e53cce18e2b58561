import { expect, test } from "bun:test";
import { buildRouteTables } from "../../shared/mesh/routing/route-table.ts";
import { buildTopology } from "../../shared/mesh/routing/topology.ts";
import { gateway, prefix, regex, route, service, withoutStatus } from "../auth-policy/objects.ts";

/** The objects are a second apart, and the first is the oldest. */
function fromObjects(...objects) {
  const dated = objects.map((object, second) => ({
    ...object,
    metadata: { ...object.metadata, creationTimestamp: new Date(second * 1000).toISOString() },
  }));
  const ofKind = (pattern: RegExp) => dated.filter(({ kind }) => pattern.test(kind));
  const [gateways, routes, listenerSets, services] = [/^Gateway$/, /Route$/, /ListenerSet$/, /^Service$/].map(ofKind);
  return buildTopology({ classes: [], namespaces: [], gateways, routes, listenerSets, services }, { offline: true });
}

/** For each table of `books/edge`, by its server name: each virtual host with the names of its routes in order. */
function describeTables(...objects) {
  const tables = buildRouteTables(fromObjects(...objects).gateways.get("books/edge"));
  const describeHost = ({ envoyName, entries }) => `${envoyName} ${entries.map((entry) => entry.envoyName).join(" ")}`;
  return Object.fromEntries(tables.map(({ serverName, virtualHosts }) => [serverName, virtualHosts.map(describeHost)]));
}

const https = (hostname: string) => ({ protocol: "HTTPS", port: 443, hostname });
const withRules = (object, ...rules) => ({ ...object, spec: { ...object.spec, rules } });
const grpcRoute = (key: string, ...methods) => ({
  ...withRules(route(key, ["a.com"]), ...methods.map((method) => ({ matches: [{ method }] }))),
  kind: "GRPCRoute",
});

test("only the most specific listener of a port serves a hostname", () => {
  const edge = gateway("edge", { listeners: [https("*.a.com"), https("blog.a.com")] });
  const portal = route("portal", [], undefined, [{ gateway: "edge", sectionName: "l0" }]);
  expect(describeTables(edge, portal, route("blog", ["blog.a.com"]))).toEqual({
    "*.a.com": ["*.a.com:443 books.portal.0"],
    "blog.a.com": ["blog.a.com:443 books.blog.0"],
  });

  const misplaced = route("blog", ["blog.a.com"], undefined, [{ gateway: "edge", sectionName: "l0" }]);
  expect(fromObjects(edge, misplaced).routes.get("books/blog").detached).toEqual([
    "its hostnames belong to more specific listeners of Gateway books/edge",
  ]);
});

test("paths are ranked only among the routes that declare one hostname, and catch-alls go last", () => {
  const edge = gateway("edge", { listeners: [{ hostname: "a.com" }] });
  const api = route("api", ["a.com"], [prefix("/"), prefix("/api")]);
  const docs = route("docs", [], [prefix("/api/docs")]);
  expect(describeTables(edge, api, docs)["*"]).toEqual(["a.com:80 books.api.1 books.docs.0 books.api.0"]);
  expect(describeTables(edge, docs, api)["*"]).toEqual(["a.com:80 books.docs.0 books.api.1 books.api.0"]);

  const tenant = route("films/docs", [], [prefix("/api/docs")]);
  expect(describeTables(edge, tenant, api)["*"]).toEqual(["a.com:80 books.api.1 films.docs.0 books.api.0"]);
});

test("a regular expression that follows a catch-all is not served", () => {
  const topology = fromObjects(gateway(), route("site", ["a.com"], [regex("/a.+"), prefix("/")]));
  const [{ entries, unreachable }] = buildRouteTables(topology.gateways.get("books/edge"))[0].virtualHosts;
  expect([entries.map(({ rule }) => rule), unreachable.map(({ rule }) => rule)]).toEqual([[1], [0]]);
});

test("a route with a part that Istio does not support is dropped whole, unless Istio says that it resolved it", () => {
  const blog = route("blog", ["a.com"]);
  const unsupported = [
    { filters: [{ type: "ExtensionRef" }] },
    { backendRefs: [{ name: "blog", port: 80, filters: [{ type: "URLRewrite" }] }] },
    { backendRefs: [{ name: "blog.books.svc", port: 80 }] },
  ];
  for (const rule of unsupported) expect(describeTables(gateway(), withRules(blog, {}, rule))).toEqual({ "*": [] });

  const reporting = (object, status: string, reason: string) => {
    const [parent] = object.status.parents;
    const conditions = [...parent.conditions, { type: "ResolvedRefs", status, reason }];
    return { ...object, status: { parents: [{ ...parent, conditions }] } };
  };
  expect(describeTables(gateway(), reporting(blog, "False", "InvalidFilter"))["*"]).toEqual([]);
  expect(describeTables(gateway(), reporting(blog, "False", "BackendNotFound"))["*"]).toHaveLength(1);
  const newFilter = withRules(blog, { filters: [{ type: "ExternalAuth" }] });
  expect(describeTables(gateway(), reporting(newFilter, "True", "ResolvedRefs"))["*"]).toHaveLength(1);
});

test("a refusal counts only for the spec that the controller saw", () => {
  const refused = route("blog", ["a.com"], undefined, [{ gateway: "edge", verdict: "False" }]);
  refused.status.parents[0].conditions[0].observedGeneration = 1;
  const atGeneration = (generation: number) => ({ ...refused, metadata: { ...refused.metadata, generation } });
  expect(describeTables(gateway(), atGeneration(1))["*"]).toEqual([]);
  expect(describeTables(gateway(), atGeneration(2))["*"]).toEqual(["a.com:80 books.blog.0"]);
});

test("a GRPCRoute's methods are paths", () => {
  const methods = [undefined, { method: "Get" }, { service: "a.B" }, { service: "a.B", method: "Get" }];
  const topology = fromObjects(gateway(), grpcRoute("rpc", ...methods, { type: "RegularExpression", service: "a.+" }));
  const [{ entries }] = buildRouteTables(topology.gateways.get("books/edge"))[0].virtualHosts;
  expect(entries.map(({ match: { path } }) => `${path.type} ${path.value}`)).toEqual([
    "Exact /a.B/Get",
    "PathPrefix /a.B/",
    "RegularExpression /[^/]+/Get",
    "RegularExpression /a.+/.+",
    "PathPrefix /",
  ]);
});

test("an HTTPRoute displaces a GRPCRoute of its namespace that declares the same hostname", () => {
  expect(describeTables(gateway(), grpcRoute("rpc", { service: "a.B" }), route("site", ["a.com"]))).toEqual({
    "*": ["a.com:80 books.site.0"],
  });
});

test.each([
  ["ListenerSet", "gateway.networking.k8s.io", "v1"],
  ["XListenerSet", "gateway.networking.x-k8s.io", "v1alpha1"],
])("the listeners of a %s are the gateway's, if the gateway admits it", (kind, group, version) => {
  const listeners = [{ name: "http", port: 80, protocol: "HTTP", hostname: "b.org" }];
  const metadata = { namespace: "books", name: "vanity" };
  const set = { apiVersion: `${group}/${version}`, kind, metadata, spec: { parentRef: { name: "edge" }, listeners } };
  const api = withoutStatus(route("api", [], undefined, [{ gateway: "edge" }, { gateway: "vanity", group, kind }]));
  const edge = (from: string) =>
    gateway("edge", { listeners: [{ hostname: "a.com" }], allowedListeners: { namespaces: { from } } });
  expect(describeTables(edge("Same"), set, api)["*"]).toEqual(["a.com:80 books.api.0", "b.org:80 books.api.0"]);
  expect(describeTables(edge("None"), set, api)["*"]).toEqual(["a.com:80 books.api.0"]);
});

test("Gateways whose Services select the same pods have one table", () => {
  const behind = (key: string, value: string) => gateway(key, { addresses: [{ type: "Hostname", value }] });
  const on = (name: string) => route(name, [`${name}.com`], undefined, [{ gateway: name }]);
  const services = [
    service("outer", { istio: "ingress" }),
    service("inner", { istio: "ingress", zone: "a" }),
    service("apart", { istio: "other" }),
  ];
  const gateways = [behind("edge", "outer"), behind("shop", "inner"), behind("vpn", "apart")];
  expect(describeTables(...services, ...gateways, on("edge"), on("shop"), on("vpn"))["*"]).toEqual([
    "edge.com:80 books.edge.0",
    "shop.com:80 books.shop.0",
  ]);
});
