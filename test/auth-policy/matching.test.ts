/** Which requests reach a policy, however they are spelt. */
import { expect, test } from "bun:test";
import { holds } from "./data-plane.ts";
import { API_KEY, exact, gateway, gatewayClass, policy, prefix, regex, route, service } from "./objects.ts";
import { World, worldWith } from "./world.ts";

const MEMBERS = "books/members";

async function protecting(hostnames, matches, spec = {}, ...others) {
  const catalog = route("catalog", hostnames, matches);
  const members = policy("members", catalog, spec);
  return { world: await worldWith(...others, catalog, members), catalog, members };
}

test("a port in Host does not skip Authorino, for an exact hostname or a wildcard", async () => {
  for (const hostname of ["api.a.com", "*.a.com"]) {
    const { world } = await protecting([hostname]);
    expect(await world.outcome("api.a.com:443/")).toBe(MEMBERS);
  }
});

test("a wildcard's policy spares the gateway's unrelated hosts", async () => {
  const { world } = await protecting(["*.a.com"], undefined, {}, route("blog", ["b.org"]));
  expect([await world.outcome("b.org/"), await world.outcome("b.org:80/")]).toEqual(["open", "open"]);
});

test("the prefix /p/ covers /p, and a rule without matches covers everything", async () => {
  expect(await (await protecting(["a.com"], [prefix("/p/")])).world.outcome("a.com/p")).toBe(MEMBERS);
  expect(await (await protecting(["a.com"], [[]])).world.outcome("a.com/anything")).toBe(MEMBERS);
});

test.each([
  ["a prefix with regex characters", prefix("/a+b"), { path: "/a+b/c" }],
  ["an encoded prefix", prefix("/a%20b"), { path: "/a%20b/c" }],
  ["an encoded exact path", exact("/a%20b"), { path: "/a%20b" }],
  ["a path that starts with two slashes", prefix("/"), { path: "//admin" }],
  ["an encoded slash under a regex", regex("/a/[^/]+/b"), { path: "/a/x%2Fy/b" }],
  ["a dotted header", prefix("/", { headers: [{ name: "X.Y", value: "1" }] }), { path: "/", headers: { "x.y": "1" } }],
  [
    "a query with a decoy in the path",
    prefix("/p", { queryParams: [{ name: "q", value: "v" }] }),
    { path: "/p/;&q=1?x=1&q=v" },
  ],
])("the patch and a rule's conditions hold for %s", async (_, match, request) => {
  const rules = { authentication: { keys: { ...API_KEY, routeSelectors: [{ matches: [match] }] } } };
  const { world, members } = await protecting(["a.com"], [match], { rules });
  expect(await world.outcome({ host: "a.com", ...request })).toBe(MEMBERS);
  const { when } = (await world.config(members)).spec.authentication.keys;
  expect(holds(when, { host: "a.com", method: "GET", ...request })).toBe(true);
});

test("a route's regex that is not RE2 reaches neither Envoy nor Authorino", async () => {
  const keys = { ...API_KEY, routeSelectors: [{ matches: [regex("/(?=x)")] }] };
  const { world } = await protecting(["a.com"], [regex("/(?=x)")], { rules: { authentication: { keys } } });
  expect(JSON.stringify(await world.generated())).not.toContain("(?=");
});

test("a selector's hostname narrows a wildcard, in any case", async () => {
  const { world } = await protecting(["*.a.com"], undefined, { routeSelectors: [{ hostnames: ["api.a.com"] }] });
  for (const host of ["API.a.com", "api.a.com:8080", "api.a.com:x.a.com:80"])
    expect(await world.outcome(`${host}/`)).toBe(MEMBERS);
  expect(await world.outcome("www.a.com/")).toBe("open");
});

test("a rule that selectors leave out is open, apart from the requests that also fit a picked rule", async () => {
  const red = prefix("/a", { headers: [{ name: "x-team", value: "red" }] });
  const spec = { routeSelectors: [{ matches: [red] }] };
  const { world } = await protecting(
    ["a.com"],
    [red, prefix("/a/b"), prefix("/c")],
    spec,
    policy("default", gateway()),
  );
  const fromRed = (path) => ({ host: "a.com", path, headers: { "x-team": "red" } });
  const outcomes = await world.outcomes("a.com/a/b", fromRed("/a/b"), fromRed("/a"), fromRed("/c"));
  expect(outcomes).toEqual(["open", MEMBERS, MEMBERS, "open"]);
});

test("the prefix /p does not catch /pq, nor a policy on / another route's /public", async () => {
  const { world } = await protecting(["a.com"], [prefix("/p")], {}, route("site", ["a.com"]));
  expect(await world.outcomes("a.com/p/q", "a.com/pq")).toEqual([MEMBERS, "open"]);
  const whole = await protecting(["a.com"], undefined, {}, route("public", ["a.com"], [prefix("/public")]));
  expect(await whole.world.outcomes("a.com/public", "a.com/publicity")).toEqual(["open", MEMBERS]);
});

test("effective hosts honour listeners without a hostname, narrower listeners and sectionName", async () => {
  const hostsOn = async (listeners, hostnames, parent = {}) => {
    const catalog = route("catalog", hostnames, undefined, [{ gateway: "edge", ...parent }]);
    const members = policy("members", catalog);
    const { spec } = await (await worldWith(gateway("edge", { listeners }), catalog, members)).filter(catalog);
    return spec.configPatches.map(({ match }) => match.routeConfiguration.vhost.name.replace(":80", ""));
  };
  expect(await hostsOn([{ hostname: "b.org" }, {}], ["a.com"])).toEqual(["a.com"]);
  expect(await hostsOn([{ hostname: "api.a.com" }], ["*.a.com"])).toEqual(["api.a.com"]);
  expect(await hostsOn([{}], [])).toEqual(["*"]);
  expect(await hostsOn([{ hostname: "a.com" }, { hostname: "b.org" }], [], { sectionName: "l1" })).toEqual(["b.org"]);
});

test("anonymous access for one rule reaches no other path that merely contains it", async () => {
  const matches = [prefix("/public"), exact("/find", { queryParams: [{ name: "q", value: "all" }] })];
  const guests = { anonymous: {}, routeSelectors: [{ matches }] };
  const rules = { authentication: { keys: API_KEY, guests } };
  const { world, members } = await protecting(["a.com"], [...matches, prefix("/")], { rules });
  const { when } = (await world.config(members)).spec.authentication.guests;
  const admits = (path) => holds(when, { host: "a.com", method: "GET", path });
  expect(["/public", "/public/x?y", "/find?q=all", "/find?x=1&q=all"].filter(admits)).toHaveLength(4);
  expect(
    ["/admin/public", "/publications", "/admin?/public", "/find?q=mine&q=all", "/find?xq=all"].filter(admits),
  ).toEqual([]);
});

test("pods are selected by the Gateway or its own Service, and never by nothing or a stranger's", async () => {
  const at = (value) => gateway("edge", { addresses: [{ type: "Hostname", value }] });
  const selecting = async (...objects) => {
    const { world, members } = await protecting(["a.com"], undefined, {}, ...objects);
    return {
      spec: ((await world.istio("guard-edge")) ?? (await world.istio("guard-proxy-service")))?.spec,
      ...(await world.conditions(members)),
    };
  };
  expect((await selecting(at("lb.cloud.example"))).spec.targetRefs[0].name).toBe("edge");
  const own = at("proxy.books.svc.cluster.local");
  expect((await selecting(own, service("proxy", { app: "proxy" }))).spec.selector).toEqual({
    matchLabels: { app: "proxy" },
  });
  const empty = await selecting(own, service("proxy", {}));
  expect([empty.spec, empty.Enforced]).toEqual([undefined, expect.stringContaining("has no selector")]);

  const foreign = [at("proxy.infra.svc"), service("infra/proxy", { app: "proxy" })];
  const refused = await selecting(...foreign);
  expect(refused.spec).toBeUndefined();
  expect(refused.Enforced).toContain("MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES");

  const world = new World({ env: { MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES: "infra", AUTH_PROVIDER: "other" } });
  const catalog = route("catalog", ["a.com"]);
  await world.add(gatewayClass(), ...foreign, catalog, policy("members", catalog));
  expect((await world.istio("infra/guard-proxy-service")).spec.provider.name).toBe("other");
});

test("a gateway that Istio does not run gets no guard, and the policy says so", async () => {
  const { world, members } = await protecting(["a.com"], undefined, {}, gatewayClass("istio", "example.com/other"));
  expect(await world.names()).toEqual(["ap-books-members"]);
  expect((await world.conditions(members)).Enforced).toMatch(/^False Unknown.*example\.com\/other/);
});
