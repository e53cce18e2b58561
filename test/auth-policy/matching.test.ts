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

test("a wildcard's rules spare the gateway's unrelated hosts", async () => {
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
])("the conditions hold for %s", async (_, match, request) => {
  const { world } = await protecting(["a.com"], [match]);
  expect(await world.outcome({ host: "a.com", ...request })).toBe(MEMBERS);
});

test("a route's regex that is not RE2 is left out, since it would make the conditions fail", async () => {
  const { world, members } = await protecting(["a.com"], [regex("/(?=x)")]);
  expect(JSON.stringify((await world.config(members)).spec)).not.toContain("(?=");
  expect(await world.outcome("a.com/x")).toBe(MEMBERS);
});

test("a selector's hostname narrows a wildcard, in any case", async () => {
  const { world } = await protecting(["*.a.com"], undefined, { routeSelectors: [{ hostnames: ["api.a.com"] }] });
  expect(await world.outcome("API.a.com/")).toBe(MEMBERS);
  expect(await world.outcome("www.a.com/")).toBe("open");
});

test("a selector that picks nothing is named, although another picks", async () => {
  const routeSelectors = [{ matches: [prefix("/p")] }, { matches: [{ method: "GET" }] }];
  const { world, members } = await protecting(["a.com"], [prefix("/p", { method: "GET" })], { routeSelectors });
  expect((await world.conditions(members)).Accepted).toMatch(/^True .*spec\.routeSelectors\[1\]/);
});

test("effective hosts honour listeners without a hostname, narrower listeners and sectionName", async () => {
  const hostsOn = async (listeners, hostnames, parent = {}) => {
    const catalog = route("catalog", hostnames, undefined, [{ gateway: "edge", ...parent }]);
    const members = policy("members", catalog);
    return (await (await worldWith(gateway("edge", { listeners }), catalog, members)).config(members)).spec.hosts;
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

test("more matches than a policy can hold become one rule for the hosts", async () => {
  const { world } = await protecting(
    ["a.com"],
    Array.from({ length: 513 }, (_, index) => exact(`/${index}`)),
  );
  const { rules } = (await world.istio("on-edge-using-catalog")).spec;
  expect(rules).toEqual([{ to: [{ operation: { hosts: ["a.com", "a.com:*"] } }] }]);
});

test("rules name the HTTP ports of a gateway that also passes TCP", async () => {
  const edge = gateway("edge", { listeners: [{}, { port: 5432, protocol: "TCP" }] });
  const { world } = await protecting(["a.com"], undefined, {}, edge);
  expect((await world.istio("on-edge-using-catalog")).spec.rules[0].to[0].operation.ports).toEqual(["80"]);
});

test("pods are selected by the Gateway or its own Service, and never by nothing or a stranger's", async () => {
  const at = (value) => gateway("edge", { addresses: [{ type: "Hostname", value }] });
  const selecting = async (...objects) => {
    const { world, members } = await protecting(["a.com"], undefined, {}, ...objects);
    return { spec: (await world.istio("on-edge-using-catalog"))?.spec, ...(await world.conditions(members)) };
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
  expect((await world.istio("infra/on-edge-using-catalog")).spec.provider.name).toBe("other");
});

test("a gateway that Istio does not run gets nothing, and the policy says so", async () => {
  const { world, members } = await protecting(["a.com"], undefined, {}, gatewayClass("istio", "example.com/other"));
  expect(await world.names()).toEqual([]);
  expect((await world.conditions(members)).Enforced).toMatch(/^False Unknown.*example\.com\/other/);
});
