/** Two route policies and the gateway's on one hostname. Each key has the name of the policy that accepts it. */
import { beforeEach, expect, test } from "bun:test";
import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { AuthConfig } from "../../../shared/mesh/authorino/auth-config.ts";
import type { Rig } from "../rig/rig.ts";
import { apiKey, gateway, httpRoute, keyPolicy, prefix, withRules } from "./builders.ts";

const HOST = "api.shop.test";
const KEYS = ["members", "staff", "edge"];
const PATHS = ["/orders", "/carts", "/admin", "/"];
const OWNERS = ["members", "members", "staff", "edge"];
const EVERYONE = ["none", ...KEYS].join();

const named = (route, name: string) => withRules(route, ([first, ...rest]) => [{ ...first, name }, ...rest]);
const inOffice = (object) => ({ ...object, metadata: { ...object.metadata, namespace: "office" } });

export function sharedHostnameScenarios(rig: Rig): void {
  const edge = gateway("shop", "edge");
  edge.spec.listeners[0].allowedRoutes = { namespaces: { from: "All" } };
  const orders = httpRoute("orders", [HOST], prefix("/orders"), prefix("/carts"));
  const admin = inOffice(httpRoute("admin", [HOST], prefix("/admin")));
  admin.spec.parentRefs[0].namespace = "shop";
  const site = httpRoute("site", [HOST], prefix("/"));
  const policies = [keyPolicy("members", orders), inOffice(keyPolicy("staff", admin)), keyPolicy("edge", edge)];

  /** For each path, the keys that get to the application. */
  async function admitted(paths = PATHS, host = HOST, headers = {}): Promise<string[]> {
    const passes = async (path: string, key: string) => {
      const call = { host, headers: { ...headers, authorization: `KEY ${key}` } };
      return (await rig.callGateway(`GET ${path}`, call)).reached ? key : [];
    };
    const keysAt = async (path) => (await Promise.all(["none", ...KEYS].map((key) => passes(path, key)))).flat().join();
    return Promise.all(paths.map(keysAt));
  }

  async function enforce(routes, ...objects): Promise<void> {
    await rig.route(...routes);
    await rig.apply(...objects);
    await rig.reconcile(authPolicy);
  }

  async function edit(...routes): Promise<void> {
    await rig.route(...routes);
    await rig.synced();
  }

  /** Sends requests all through a change, and gives those that passed with a key which was not their route's. */
  async function breachesDuring(change: () => Promise<void>, paths = PATHS, owners = OWNERS): Promise<string[]> {
    const breaches = [];
    let isOver = false;
    const changed = change().finally(() => {
      isOver = true;
    });
    while (!isOver) {
      for (const [index, keys] of (await admitted(paths)).entries()) {
        if (keys && keys !== owners[index]) breaches.push(`${paths[index]} with ${keys}`);
      }
    }
    await changed;
    return breaches;
  }

  beforeEach(async () => {
    const keys = [apiKey("members", "members"), inOffice(apiKey("staff", "staff")), apiKey("edge", "edge")];
    await rig.apply(edge, ...rig.backend("shop", "api"), ...rig.backend("office", "api"), ...keys);
    await rig.gateway(edge);
  });

  test("each route accepts its own key and refuses the others, whatever the caller says of the host", async () => {
    await enforce([orders, admin, site], ...policies);
    for (const host of [HOST, `${HOST}:80`, `${HOST.toUpperCase()}:81`])
      expect(await admitted(PATHS, host)).toEqual(OWNERS);

    const configs = await rig.user.list(AuthConfig, "office");
    const key = configs.flatMap(({ spec }) => spec.hosts).find((host) => host.startsWith("meshwright/"));
    expect((await rig.callGateway("GET /", { host: key })).status).toBe(400);
    expect(await admitted(PATHS, HOST, { "x-forwarded-host": key, "x-envoy-original-host": key })).toEqual(OWNERS);

    await rig.reconcile(authPolicy);
    for (const policy of policies) {
      const { conditions } = (await rig.user.get(policy)).status;
      expect(conditions).toContainEqual(expect.objectContaining({ type: "Enforced", status: "True" }));
    }
  });

  test("with the function stopped, stale or deleted filters only deny", async () => {
    await enforce([orders, admin, site], ...policies);
    await edit(withRules(orders, (rules) => [...rules.toReversed(), { ...rules[0], matches: [prefix("/new")] }]));
    expect(await admitted([...PATHS, "/new"])).toEqual(["", "", "staff", "edge", ""]);
    await edit(orders, named(admin, "shop.orders.0"));
    expect(await admitted()).toEqual(["members", "members", "", "edge"]);
    await edit(admin);
    await rig.user.delete(...(await rig.user.list(EnvoyFilter, "shop")));
    await rig.synced();
    expect(await admitted()).toEqual(["", "", "", ""]);
    await rig.reconcile(authPolicy);
    expect(await admitted()).toEqual(OWNERS);
  });

  test("no request passes with another's key or none while routes are edited", async () => {
    await enforce([orders, admin, site], ...policies);
    const versions = [
      [withRules(orders, (rules) => rules.toReversed())],
      [named(orders, "main"), named(admin, "main")],
      [named(orders, "office.admin.0"), named(admin, "shop.orders.0")],
    ];
    for (const routes of versions) expect(await breachesDuring(() => enforce(routes))).toEqual([]);
    expect(await admitted()).toEqual(OWNERS);
  });

  test("other policies that come to a hostname and leave it open nothing", async () => {
    await enforce([orders], policies[0]);
    const own = PATHS.slice(0, 2);
    expect(await breachesDuring(() => enforce([admin, site], ...policies), own)).toEqual([]);
    expect(await admitted()).toEqual(OWNERS);
    const leave = () => rig.user.delete(policies[1], policies[2]).then(() => enforce([]));
    expect(await breachesDuring(leave, own)).toEqual([]);
    expect(await admitted()).toEqual(["members", "members", EVERYONE, EVERYONE]);
  });

  test("nothing opens when a route's policy comes beside the gateway's, or goes", async () => {
    await enforce([orders, site], policies[2]);
    const watch = (change) => breachesDuring(change, ["/"], ["edge"]);
    expect(await watch(() => enforce([], policies[0]))).toEqual([]);
    expect(await watch(() => rig.user.delete(policies[0]).then(() => enforce([])))).toEqual([]);
    expect(await admitted(["/orders", "/"])).toEqual(["edge", "edge"]);
  });

  test("a policy on / leaves another route's /public open, for as long as that route is there", async () => {
    const open = httpRoute("open", [HOST], prefix("/public"));
    await enforce([site, open], keyPolicy("members", site));
    expect(await admitted(["/public", "/publicity"])).toEqual([EVERYONE, "members"]);
    await rig.user.delete(open);
    await edit(named(site, "shop.open.0"));
    expect(await admitted(["/publicity"])).toEqual([""]);
    await edit(site);
    expect(await admitted(["/public"])).toEqual(["members"]);
  });

  test("a rule that a selector leaves out is open, apart from what the picked rule's match catches", async () => {
    const shop = httpRoute(
      "shop",
      [HOST],
      { ...prefix("/a"), headers: [{ name: "x-team", value: "red" }] },
      prefix("/a/b"),
    );
    const members = keyPolicy("members", shop);
    members.spec.routeSelectors = [{ matches: [prefix("/a")] }];
    await enforce([shop, site], members, policies[2]);
    expect(await admitted(["/a/b", "/a"])).toEqual([EVERYONE, "edge"]);
    expect(await admitted(["/a/b", "/a"], HOST, { "x-team": "red" })).toEqual(["members", "members"]);
  });

  test("routes that differ by a query parameter, a header or a regular expression are told apart", async () => {
    const gold = { ...prefix("/a"), queryParams: [{ name: "tier", value: "gold" }] };
    const red = { ...prefix("/a"), headers: [{ name: "X-Team", value: "red" }] };
    const narrow = httpRoute("narrow", [HOST], gold, red, { path: { type: "RegularExpression", value: "/r/\\d+" } });
    const wide = httpRoute("wide", [HOST], prefix("/a"), { path: { type: "RegularExpression", value: "/r.*" } });
    await enforce([narrow, wide], keyPolicy("members", narrow), policies[2]);
    expect(await admitted(["/a?t=1&tier=gold", "/r/1"])).toEqual(["members", "members"]);
    expect(await admitted(["/a?tier=x&tier=gold", "/a?tier=%67old", "/r/x"])).toEqual(["edge", "edge", "edge"]);
    expect(await admitted(["/a"], HOST, { "x-team": "red" })).toEqual(["members"]);
  });

  test("a hostname in place of the port does not pass a wildcard's policy", async () => {
    const wild = httpRoute("wild", ["*.shop.test"], prefix("/orders"));
    const guarded = httpRoute("guarded", ["b.test"], prefix("/b"));
    const open = httpRoute("open", ["c.test", "*.d.test"], prefix("/orders"));
    await enforce([wild, guarded, open], keyPolicy("members", wild), keyPolicy("edge", guarded));
    for (const host of [`b.test:${HOST}:80`, `c.test:${HOST}:80`, `${HOST}:x.d.test`]) {
      expect(["", "members"]).toContain((await admitted(["/orders"], host))[0]);
    }
    for (const host of ["c.test", "c.test:80", "x.d.test"])
      expect(await admitted(["/orders"], host)).toEqual([EVERYONE]);
  });
}
