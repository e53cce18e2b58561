/** Routes that share a hostname, each with its own policy. */
import { expect, test } from "bun:test";
import fc from "fast-check";
import { checkSharing } from "../../functions/auth-policy/sharing/diagnosis.ts";
import { createReader } from "../../shared/cluster/reader.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { isSwitchedOff } from "../../shared/desired/istio.ts";
import { routePatchesIn } from "../../shared/mesh/authorino/route-keys.ts";
import { permissionFor } from "../../shared/mesh/routing/permissions.ts";
import { idle } from "../support/clock.ts";
import { isWrite } from "../support/intercept.ts";
import { dataPlane } from "./data-plane.ts";
import { permits } from "./envoy.ts";
import { gateway, nameOf, policy, prefix, regex, route } from "./objects.ts";
import { plainWorldWith, worldWith } from "./world.ts";

const orders = route("orders", ["a.com"], [prefix("/orders"), prefix("/carts")]);
const admin = route("films/admin", ["a.com"], [prefix("/admin")]);
const site = route("site", ["a.com"], [prefix("/")]);
const [members, staff, fallback] = [
  policy("members", orders),
  policy("films/staff", admin),
  policy("default", gateway()),
];
const SHARED = [orders, admin, site, members, staff, fallback];
const PATHS = ["a.com/orders", "a.com/admin", "a.com/"];
const OWNERS = ["books/members", "films/staff", "books/default"];

const outcomes = (world, requests = PATHS) => Promise.all(requests.map((request) => world.outcome(request)));
const withRules = (target, edit) => ({ ...target, spec: { ...target.spec, rules: edit(target.spec.rules) } });
const named = (target, name: string) => withRules(target, ([first, ...rest]) => [{ ...first, name }, ...rest]);
const keyOf = async (world, owner) => (await world.config(owner)).spec.hosts.find((host) => host.includes("/"));
const authConfig = (hosts) => ({
  apiVersion: "authorino.kuadrant.io/v1beta3",
  kind: "AuthConfig",
  metadata: nameOf("games/theirs"),
  spec: { hosts },
});

/** What becomes of the requests after each write that `change` causes. */
async function during(world, change: () => Promise<void>): Promise<string[][]> {
  const seen = [];
  let queue = Promise.resolve();
  world.interceptor = (call, proceed) => {
    if (!isWrite(call)) return proceed();
    const result = queue.then(proceed);
    const look = async () => {
      const plane = dataPlane(await world.objects());
      seen.push(PATHS.map((each) => plane.outcome({ host: "a.com", path: each.slice("a.com".length) })));
    };
    queue = result.then(look, look);
    return result;
  };
  await change();
  return seen;
}

test("each route has its own policy, and the gateway's has the rest, however the host is spelt", async () => {
  const world = await worldWith(...SHARED);
  expect(await outcomes(world)).toEqual(OWNERS);
  expect(await outcomes(world, ["A.com:81/orders", "a.com:80/admin", "a.com/ordersx"])).toEqual(OWNERS);
  await world.report(staff, "True", "Reconciled");
  expect((await world.conditions(staff)).Enforced).toStartWith("True");
  expect((await world.config(staff)).metadata.namespace).toBe("films");
  await world.expectQuiet();
});

test("a policy with a hostname to itself has the objects that it has without EnvoyFilters", async () => {
  const alone = route("alone", ["b.org"]);
  const objects = [...SHARED.slice(0, 5), alone, policy("alone", alone)];
  const specsOf = async (world) =>
    (await world.generated()).filter(({ metadata }) => metadata.name.endsWith("alone")).map(({ spec }) => spec);
  const specs = await specsOf(await worldWith(...objects));
  expect(specs).toHaveLength(2);
  expect(specs).toEqual(await specsOf(await plainWorldWith(...objects)));
});

test("without the CRD, the status says how to get sharing", async () => {
  const world = await plainWorldWith(...SHARED);
  expect((await world.conditions(staff)).Enforced).toMatch(/^False HostConflict.*EnvoyFilter CRD/);
});

test("a policy on / does not catch another route's /public, until that route goes", async () => {
  const open = route("open", ["a.com"], [prefix("/public")]);
  const world = await worldWith(site, open, policy("site", site));
  expect(await outcomes(world, ["a.com/public/x", "a.com/publicity"])).toEqual(["open", "books/site"]);
  await world.delete(open);
  expect(await world.outcome("a.com/public/x")).toBe("books/site");
  await world.settle();
  expect(await world.names()).toEqual(["ap-books-site", "on-edge-using-site"]);
});

test("a wildcard's policy spares an open wildcard by its routes, and not by how a Host ends", async () => {
  const wild = route("wild", ["*.a.com"]);
  const world = await worldWith(wild, route("blog", ["*.b.org"]), policy("wild", wild));
  expect(await outcomes(world, ["y.b.org/", "y.b.org:80/", "x.a.com:y.b.org/"])).toEqual([
    "open",
    "open",
    "books/wild",
  ]);
});

test("a route whose policy has no scope is not taken for an open one", async () => {
  const broken = policy("films/staff", admin, { routeSelectors: [{ matches: [prefix("/typo")] }] });
  expect(await (await worldWith(site, admin, policy("site", site), broken)).outcome("a.com/admin")).toBe("books/site");
  const world = await worldWith(...SHARED);
  await world.add(broken);
  expect(await outcomes(world)).toEqual(["books/members", "denied", "books/default"]);
  await world.expectQuiet();
});

test("with the filters gone the hostname is denied, until they are restored", async () => {
  const world = await worldWith(...SHARED);
  await world.delete(...(await world.list(EnvoyFilter)));
  expect(await outcomes(world)).toEqual(["denied", "denied", "denied"]);
  await world.settle();
  expect(await outcomes(world)).toEqual(OWNERS);
});

test.each([
  ["rules change places", withRules(orders, (rules) => rules.toReversed()), "a.com/orders"],
  ["a rule is added", withRules(orders, (rules) => [...rules, { matches: [prefix("/new")] }]), "a.com/new"],
  ["a rule is given a name", named(admin, "main"), "a.com/admin"],
  ["a rule takes the name of a broader one of another policy", named(admin, "books.site.0"), "a.com/admin"],
])("when %s, its requests are denied until the filters follow", async (_, edited, request) => {
  const world = await worldWith(...SHARED);
  await world.apply(edited);
  expect(await world.outcome(request)).toBe("denied");
});

test("a request that a stale filter has keyed is judged, although the policy no longer has its path", async () => {
  const world = await worldWith(...SHARED);
  const stale = await world.list(EnvoyFilter);
  await world.add(route("orders", ["a.com"], [prefix("/baskets")]), route("site", ["a.com"], [prefix("/home")]));
  await world.apply(orders);
  const others = (await world.objects()).filter(({ kind }) => kind !== "EnvoyFilter");
  expect(dataPlane([...others, ...stale]).outcome({ host: "a.com", path: "/orders" })).toBe("books/members");
});

test("sharing changes nothing for the rules that a selector leaves out", async () => {
  const shop = route("shop", ["a.com"], [prefix("/shop", { method: "POST" }), prefix("/shop/help")]);
  const writers = policy("writers", shop, { routeSelectors: [{ matches: [prefix("/shop")] }] });
  const requests = ["a.com/shop/help", { host: "a.com", path: "/shop/help", method: "POST" }];
  const world = await worldWith(shop, writers);
  expect(await outcomes(world, requests)).toEqual(["open", "books/writers"]);
  await world.add(site, fallback);
  expect(await outcomes(world, requests)).toEqual(["open", "books/writers"]);
});

test("a left-out rule that a picked one catches is not judged by the hostname's new holder", async () => {
  const shop = route("films/shop", ["a.com"], [prefix("/admin"), prefix("/")]);
  const buyers = policy("films/buyers", shop, { routeSelectors: [{ matches: [prefix("/")] }] });
  const world = await worldWith(route("site", ["b.org"]), policy("site", site), shop, buyers);
  expect(await world.outcome("a.com/admin")).toBe("films/buyers");
  const seen = await during(world, () => world.add(site));
  expect(new Set(seen.map(([, admins]) => admins))).toEqual(new Set(["denied", "films/buyers"]));
});

test("a hostname that a selector leaves out stays open beside other policies", async () => {
  const both = route("orders", ["a.com", "b.org"], [prefix("/orders")]);
  const narrowed = policy("members", both, { routeSelectors: [{ hostnames: ["b.org"] }] });
  const world = await worldWith(both, admin, site, narrowed, staff, fallback);
  expect(await outcomes(world, ["a.com/orders", "b.org/orders"])).toEqual(["open", "books/members"]);
});

test("a protected rule that takes the name of an open one is not spared", async () => {
  const world = await worldWith(orders, admin, site, members, staff);
  expect(await world.outcome("a.com/")).toBe("open");
  await world.apply(named(admin, "books.site.0"));
  expect(await world.outcome("a.com/admin")).toBe("denied");
});

test("of two rules with one name, the hostname's holder keeps its own, and the other is told to rename", async () => {
  const world = await worldWith(named(orders, "main"), named(admin, "main"), ...SHARED.slice(2));
  expect(await outcomes(world)).toEqual(["books/members", "denied", "books/default"]);
  expect((await world.conditions(staff)).Enforced).toMatch(/^False HostConflict.*Rename the rule main/);
});

test("no request is opened or misjudged on the way into sharing or out of it, and the holder's keep passing", async () => {
  const world = await worldWith(orders, admin, site, members);
  const joining = await during(world, () => world.add(staff));
  expect(await outcomes(world)).toEqual(["books/members", "films/staff", "open"]);
  const leaving = await during(world, () => world.remove(staff));
  expect(new Set([...joining, ...leaving].map(([holders]) => holders))).toEqual(new Set(["books/members"]));
  expect(new Set(joining.map(([, newcomers]) => newcomers))).toEqual(new Set(["open", "denied", "films/staff"]));
  expect(await world.names()).toEqual(["ap-books-members", "on-edge-using-orders"]);
  expect(await keyOf(world, members)).toBeUndefined();
});

test("a policy keeps its filter until the hostname is its own, even if its denial was deleted by hand", async () => {
  const world = await worldWith(site, admin, policy("site", site), staff);
  await world.delete(site, await world.istio(`${(await world.list(EnvoyFilter))[0].metadata.name}-deny`));
  const seen = await during(world, () => world.settle());
  expect(new Set(seen.map(([, admins]) => admins))).toEqual(new Set(["films/staff"]));
  expect(await world.list(EnvoyFilter)).toEqual([]);
});

test("a policy that is moved and rewritten at once does not judge its old route by its new rules", async () => {
  const world = await worldWith(orders, site, policy("members", orders, { rules: {} }), fallback);
  const other = route("other", ["b.org"]);
  await world.apply(other, policy("members", other));
  const seen = await during(world, () => world.settle());
  expect(new Set(seen.map(([moved]) => moved))).toEqual(new Set(["denied", "books/default"]));
});

test("an edit of a policy's rules alone interrupts no route", async () => {
  const world = await worldWith(...SHARED);
  const rules = { authentication: { sso: { jwt: { issuerUrl: "https://login.example" } } } };
  const seen = await during(world, () => world.add(policy("films/staff", admin, { rules })));
  expect(new Set(seen.map(String))).toEqual(new Set([String(OWNERS)]));
});

test("a hostname that changes holders is not open while Authorino is ahead of Envoy", async () => {
  const world = await worldWith(orders, site, fallback);
  const inEnvoy = (await world.objects()).filter(({ kind }) => kind !== "AuthConfig");
  await world.add(members);
  const inAuthorino = (await world.objects()).filter(({ kind }) => kind === "AuthConfig");
  expect(dataPlane([...inEnvoy, ...inAuthorino]).outcome({ host: "a.com", path: "/" })).toBe("denied");
});

test("no filter is written until a CUSTOM policy that was switched off has been repaired", async () => {
  const world = await worldWith(orders, admin, members, staff);
  await world.delete(...(await world.list(EnvoyFilter)));
  const dryRun = { metadata: { annotations: { "istio.io/dry-run": "true" } } };
  await world.patch(await world.istio("on-edge-using-orders"), dryRun);
  const repairedFirst = [];
  world.interceptor = async (call, proceed) => {
    if (isWrite(call) && call.kind === EnvoyFilter) {
      repairedFirst.push(!isSwitchedOff(await world.istio("on-edge-using-orders")));
    }
    if (isWrite(call) && call.kind.kind === "AuthorizationPolicy") await idle();
    return proceed();
  };
  await world.settle();
  expect(repairedFirst).toEqual([true, true]);
});

test("nor until one that is no longer wanted has gone", async () => {
  const world = await worldWith(orders, admin, members, fallback);
  await world.patch(await world.istio("on-edge"), { metadata: { annotations: { "istio.io/dry-run": "true" } } });
  const before = world.writes.length;
  await world.add(staff);
  const writes = world.writes.slice(before).map(({ verb, kind, name }) => `${verb} ${kind.kind} ${name}`);
  const order = writes.filter((each) => /^create EnvoyFilter|^delete AuthorizationPolicy on-edge$/.test(each));
  expect(order.map((each) => each.split(" ")[0])).toEqual(["delete", "create"]);
  expect(await outcomes(world, PATHS.slice(0, 2))).toEqual(OWNERS.slice(0, 2));
});

test("a key that Authorino does not have is denied by the AuthConfig for any host", async () => {
  const world = await worldWith(route("any", []), route("films/all", [], [prefix("/admin")]), fallback);
  await world.add(policy("films/staff", route("films/all", [])));
  expect(await world.outcome("x.org/admin")).toBe("films/staff");
  await world.delete(await world.config(staff));
  expect(await world.outcome("x.org/admin")).toBe("denied");
});

test("a policy that is made anew has a new key", async () => {
  const world = await worldWith(...SHARED);
  const first = await keyOf(world, staff);
  await world.remove(staff);
  await world.add(staff);
  expect(await keyOf(world, staff)).toMatch(/^meshwright\/\w{32}$/);
  expect(await keyOf(world, staff)).not.toBe(first);
});

test("a key that someone else's AuthConfig lists is not handed out", async () => {
  const world = await worldWith(...SHARED);
  const key = await keyOf(world, staff);
  await world.add(authConfig([key]));
  expect((await world.list(EnvoyFilter)).flatMap(routePatchesIn).map((patch) => patch.key)).not.toContain(key);
  expect(await outcomes(world)).toEqual(["books/members", "denied", "books/default"]);
  expect((await world.conditions(staff)).Enforced).toContain("AuthConfig games/theirs");
});

test("nor is one that a tenant has added to the kept AuthConfig of its own invalid policy", async () => {
  const shop = route("games/shop", ["b.org"]);
  const world = await worldWith(...SHARED, shop, policy("games/shop", shop));
  const broken = policy("games/shop", shop, { routeSelectors: [{ matches: [prefix("/typo")] }] });
  await world.add(broken);
  await world.patch(await world.config(broken), { spec: { hosts: [await keyOf(world, staff)] } });
  await world.settle();
  expect(await world.outcome("a.com/admin")).toBe("denied");
});

test("beside someone else's AuthConfig for any host, a key is handed out once Authorino has linked it", async () => {
  const world = await worldWith(authConfig(["*"]), orders, admin, members, staff);
  expect(await world.outcome("a.com/admin")).toBe("denied");
  await world.report(staff, "True", "Reconciled", [await keyOf(world, staff)]);
  expect(await world.outcome("a.com/admin")).toBe("films/staff");
});

test("where EnvoyFilters are refused, the holder keeps its hostname and the others are denied", async () => {
  const world = await worldWith();
  world.refuse(({ kind }) => kind === "EnvoyFilter");
  await world.add(orders, admin, members, staff);
  expect(await outcomes(world, PATHS.slice(0, 2))).toEqual(["books/members", "denied"]);
  expect((await world.conditions(staff)).Enforced).toMatch(/^False.*EnvoyFilter.*no, thank you/);
});

test("routes that differ only in a query parameter or a regular expression are told apart", async () => {
  const gold = route("gold", ["a.com"], [prefix("/", { queryParams: [{ name: "tier", value: "gold" }] })]);
  const [wide, narrow] = [route("wide", ["b.org"], [regex("/.*")]), route("narrow", ["b.org"], [regex("/r/\\d+")])];
  const routes = [site, gold, wide, narrow];
  const world = await worldWith(...routes, ...routes.map((each) => policy(each.metadata.name, each)));
  const requests = ["a.com/?x=1&tier=gold", "a.com/?tier=x&tier=gold", "b.org/r/1", "b.org/r/x"];
  expect(await outcomes(world, requests)).toEqual(["books/gold", "books/site", "books/narrow", "books/wide"]);
  await world.apply(named(gold, "books.site.0"), named(narrow, "books.wide.0"));
  expect(await outcomes(world, requests)).toEqual(["denied", "books/site", "denied", "books/wide"]);
});

test("the check of a query parameter holds exactly when its first value is the one named", () => {
  const match = { ...prefix("/"), headers: [], queryParams: [{ type: "Exact", name: "a.b", value: "1" }] };
  const check = permissionFor(match, []);
  const pairs = fc.array(fc.constantFrom("a.b=1", "a.b=11", "a.b", "a.b=", "a", "a.", "a.bc=1", "axb=1", "", "?a.b=1"));
  const holds = fc.property(pairs, (query) => {
    const first = query.find((pair) => pair.split("=")[0] === "a.b");
    return permits(check, { path: `/p&a.b=1?${query.join("&")}` }) === (first === "a.b=1");
  });
  fc.assert(holds, { seed: 1, numRuns: 500 });
});

test("doctor reports a missing filter, and a conflict on a cluster without the CRD", async () => {
  const faultsOf = async ({ cluster }) => (await checkSharing(createReader(cluster))).map(({ reason }) => reason);
  const world = await worldWith(...SHARED);
  expect(await faultsOf(world)).toEqual([]);
  await world.delete((await world.list(EnvoyFilter))[0]);
  expect(await faultsOf(world)).toEqual(["MissingFilter"]);
  expect(await faultsOf(await plainWorldWith(...SHARED))).toEqual(["CannotShare"]);
  expect(await faultsOf(await plainWorldWith(orders, members))).toEqual([]);
});
