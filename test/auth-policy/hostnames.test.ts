/** Authorino has one AuthConfig for a hostname, and several policies may want it. Here no EnvoyFilter helps. */
import { expect, test } from "bun:test";
import { exact, gateway, nameOf, policy, prefix, route } from "./objects.ts";
import { plainWorldWith } from "./world.ts";

const guarded = (key, hostnames, matches?, parents?) => {
  const target = route(key, hostnames, matches, parents);
  return [target, policy(key, target)];
};
const outcomes = (world, ...requests) => Promise.all(requests.map((request) => world.outcome(request)));

test("a policy that does not hold its hostname denies its own requests, and spares the holder's", async () => {
  const second = guarded("second", ["a.com"], [prefix("/")]);
  const world = await plainWorldWith(
    ...guarded("first", ["a.com"], [prefix("/p"), exact("/e", { method: "GET" })]),
    ...second,
  );
  expect(
    await outcomes(world, "a.com/p/x", "a.com/e", "a.com/pq", "A.com:1/", { host: "a.com", path: "/e", method: "PUT" }),
  ).toEqual(["books/first", "books/first", "denied", "denied", "denied"]);
  expect((await world.conditions(second[1])).Enforced).toMatch(
    /^False HostConflict: a\.com is held by AuthPolicy books\/first/,
  );
});

test("a holder's broader match does not stand in for the policy of a narrower route", async () => {
  const world = await plainWorldWith(...guarded("site", ["a.com"]), ...guarded("admin", ["a.com"], [prefix("/admin")]));
  expect(await outcomes(world, "a.com/admin/x", "a.com/administration")).toEqual(["denied", "books/site"]);
});

test("the next policy takes a hostname unaided, and Authorino is made to look again", async () => {
  const [first, second] = [guarded("first", ["a.com"], [prefix("/p")]), guarded("second", ["a.com"], [prefix("/q")])];
  const world = await plainWorldWith(...first, ...second);
  const before = world.writes.length;
  await world.remove(first[1]);
  expect(await world.outcome("a.com/q")).toBe("books/second");
  const writes = world.writes.slice(before).map(({ verb, name }) => `${verb} ${name}`);
  expect(writes.filter((write) => write.includes(" ap-"))).toEqual([
    "create ap-books-second",
    "delete ap-books-first",
    "update ap-books-second",
  ]);
  expect(await world.names()).toEqual(["ap-books-second", "on-edge-using-second"]);
});

test("Authorino is not made to take up a hostname while another policy's denial there is missing", async () => {
  const [first, second] = [guarded("first", ["a.com"], [prefix("/p")]), guarded("second", ["a.com"], [prefix("/q")])];
  const world = await plainWorldWith(...first, ...second);
  await world.patch(await world.config(first[1]), { metadata: { annotations: { "kuadrant.io/waiting-for": "x/y" } } });
  await world.delete(await world.istio("on-edge-using-second-deny"));
  const before = world.writes.length;
  await world.settle();
  const names = world.writes.slice(before).map(({ name }) => name);
  expect(names.filter((name) => name.includes("-"))).toEqual(["on-edge-using-second-deny", "ap-books-first"]);
});

test("no hostname is released to a wildcard whose guard was edited away, until that is repaired", async () => {
  const [api, site] = [guarded("api", ["api.a.com"]), guarded("site", ["*.a.com"])];
  const world = await plainWorldWith(...api, ...site);
  await world.patch(await world.config(site[1]), { spec: { authentication: null, authorization: null } });
  const before = world.writes.length;
  await world.add(route("api", ["b.org"]));
  const names = world.writes.slice(before).map(({ name }) => name);
  expect(names.filter((name) => name.startsWith("ap-")).slice(0, 2)).toEqual(["ap-books-site", "ap-books-api"]);
});

test("two gateway policies with their own listener hostnames do not collide", async () => {
  const [edge, inner] = [
    gateway("edge", { listeners: [{ hostname: "*.a.com" }] }),
    gateway("inner", { listeners: [{ hostname: "b.org" }] }),
  ];
  const both = route("both", [], undefined, [{ gateway: "edge" }, { gateway: "inner" }]);
  const world = await plainWorldWith(edge, inner, both, policy("outside", edge), policy("inside", inner));
  expect(await outcomes(world, "x.a.com/", { gateway: "inner", host: "b.org", path: "/" })).toEqual([
    "books/outside",
    "books/inside",
  ]);
});

test("another spelling of a held hostname is denied by the wildcard that it falls to", async () => {
  const world = await plainWorldWith(
    route("free", ["b.org"], [prefix("/b")]),
    policy("default", gateway()),
    ...guarded("api", ["api.a.com"]),
  );
  expect(await outcomes(world, "api.a.com/", "api.a.com:80/", "API.a.com/", "api.a.com:81/", "b.org/b")).toEqual([
    "books/api",
    "books/api",
    "denied",
    "denied",
    "books/default",
  ]);
});

test("a wildcard's guard spares the policy's own hosts inside another's wildcard", async () => {
  const world = await plainWorldWith(
    ...guarded("wide", ["*.com", "x.a.com", "*.y.a.com"]),
    ...guarded("narrow", ["*.a.com"]),
  );
  expect(await outcomes(world, "x.a.com/", "z.y.a.com:80/", "a.com/", "z.a.com/", "z.A.com/")).toEqual([
    "books/wide",
    "books/wide",
    "books/wide",
    "books/narrow",
    "denied",
  ]);
});

test("a hostname held for another gateway is denied on a wildcard route that would serve it", async () => {
  const elsewhere = guarded("api", ["api.a.com"], [prefix("/api")], [{ gateway: "inner" }]);
  const world = await plainWorldWith(gateway("inner"), ...guarded("site", ["*.a.com"]), ...elsewhere);
  expect(await outcomes(world, "api.a.com/", "www.a.com/")).toEqual(["denied", "books/site"]);
  expect((await world.findings()).map(({ reason }) => reason)).toContain("HostExcluded");
});

test("between namespaces the oldest route decides, however old the policies are", async () => {
  const [ours, theirs] = [guarded("shop", ["a.com"]), guarded("films/shop", ["a.com"])];
  const world = await plainWorldWith(ours[0], ...theirs, ours[1]);
  expect(await world.outcome("a.com/")).toBe("books/shop");
});

test("a tenant's route without a hostname takes no other namespace's hosts", async () => {
  const world = await plainWorldWith(route("blog", ["b.org"]), ...guarded("films/all", []));
  expect(await outcomes(world, "b.org/", "c.net/")).toEqual(["open", "films/all"]);
  await world.add(policy("default", gateway()));
  expect(await outcomes(world, "b.org/", "b.org:80/", "c.net/")).toEqual([
    "books/default",
    "books/default",
    "films/all",
  ]);
});

test("a hostname that Authorino has given to someone else's AuthConfig is denied until that one goes", async () => {
  const [catalog, members] = guarded("catalog", ["a.com"]);
  const foreign = {
    apiVersion: "authorino.kuadrant.io/v1beta3",
    kind: "AuthConfig",
    metadata: nameOf("theirs"),
    spec: { hosts: ["a.com"] },
  };
  const world = await plainWorldWith(foreign, catalog, members);
  await world.report(members, "False", "HostsNotLinked");
  expect(await world.outcome("a.com/")).toBe("denied");
  expect((await world.conditions(members)).Enforced).toContain("AuthConfig books/theirs");

  const waiting = (await world.config(members)).metadata.annotations;
  await world.remove(foreign);
  expect((await world.config(members)).metadata.annotations).not.toEqual(waiting);
  expect(await world.outcome("a.com/")).toBe("books/catalog");
});

test("a hostname in place of the port does not lead to another policy's wildcard", async () => {
  const world = await plainWorldWith(
    ...guarded("shop", ["b.org"]),
    ...guarded("films/site", ["*.a.com"], [prefix("/site")]),
  );
  expect(await outcomes(world, "b.org:x.a.com/", "x.a.com:80/site")).toEqual(["denied", "films/site"]);
});

test("a second colon does not take a wildcard's request to the hostname before the first", async () => {
  const site = guarded("films/site", ["*.a.com"], [prefix("/site")]);
  const world = await plainWorldWith(route("blog", ["b.org"]), ...guarded("shop", ["c.net"], [prefix("/c")]), ...site);
  expect(await outcomes(world, "b.org:x.a.com:80/site", "c.net:x.a.com:80/site")).toEqual(["denied", "denied"]);
});
