import { beforeEach, expect, test } from "bun:test";
import { authPolicy } from "../../../functions/auth-policy/function.ts";
import type { Rig } from "../rig/rig.ts";
import { apiKey, gateway, httpRoute, keyPolicy, prefix } from "./builders.ts";

const HOST = "api.shop.test";

function spellingsOf(host: string): string[] {
  const ports = ["", ":80", ":8443", ":", ".", ".:80"];
  return [...ports.map((port) => host + port), host.toUpperCase(), `${host.toUpperCase()}:80`];
}

/** Ways to ask for `/word` or something under it. All are valid URLs, since Authorino 0.27 exits on one that is not. */
function requestsFor(word: string): string[] {
  const before = ["//", "/./", "/x/../", "/x/%2e%2e/", "/\\", `http://${HOST}/`];
  const after = ["", "/", "//", "%2F7", "/a%2Fb", "\\7", "?a=b", "#a", ";a", "/%0a", "/%ff", "/a|b"];
  const encoded = `/%${word.charCodeAt(0).toString(16)}${word.slice(1)}`;
  const paths = [...before.map((text) => text + word), ...after.map((text) => `/${word}${text}`)];
  return [...paths, encoded, `/${word.toUpperCase()}`].map((path) => `GET ${path}`);
}

export function authPolicyScenarios(rig: Rig): void {
  const edge = gateway("shop", "edge");
  const call = (line: string, { host = HOST, key = undefined, headers = {} } = {}) =>
    rig.callGateway(line, { host, headers: { ...headers, ...(key && { authorization: `KEY ${key}` }) } });
  const status = async (line: string, options?) => (await call(line, options)).status;

  /** The requests that get to the application with no key. */
  async function leaks(hosts: string[], lines: string[], headers = {}): Promise<string[]> {
    const reached = [];
    for (const host of hosts) {
      for (const line of lines) if ((await call(line, { host, headers })).reached) reached.push(`${host} ${line}`);
    }
    return reached;
  }

  async function enforce(routes, ...policies): Promise<void> {
    await rig.route(...routes);
    await rig.apply(...policies);
    await rig.reconcile(authPolicy);
  }

  beforeEach(async () => {
    await rig.apply(edge, ...rig.backend("shop", "api"), apiKey("ann", "members"), apiKey("bob", "staff"));
    await rig.gateway(edge);
  });

  const orders = httpRoute("orders", [HOST], prefix("/orders"));

  test("no key gets 401, a good key 200 and a failed rule 403, and the policy reports Enforced", async () => {
    const readOnly = { patternMatching: { patterns: [{ selector: "request.method", operator: "eq", value: "GET" }] } };
    const policy = keyPolicy("members", orders, { authorization: { readOnly } });
    await rig.route(orders);
    await rig.synced();
    expect(await status("GET /orders")).toBe(200);

    await enforce([], policy);
    expect(await status("GET /orders")).toBe(401);
    expect(await status("GET /orders", { key: "bob" })).toBe(401);
    expect(await status("GET /orders/7?full=1", { key: "ann" })).toBe(200);
    expect(await status("GET /orders", { key: "ann", host: `${HOST}:80` })).toBe(200);
    expect(await status("DELETE /orders/7", { key: "ann" })).toBe(403);

    await rig.reconcile(authPolicy);
    expect((await rig.user.get(policy)).status.conditions).toContainEqual(
      expect.objectContaining({ type: "Enforced", status: "True" }),
    );
  });

  const PATHS = requestsFor("orders");

  test.each([
    ["a prefix", [HOST], prefix("/orders")],
    ["an exact path", [HOST], { path: { type: "Exact", value: "/orders" } }],
    ["a regular expression", [HOST], { path: { type: "RegularExpression", value: "/+orders.*" } }],
    ["an anchored regular expression", [HOST], { path: { type: "RegularExpression", value: "^/orders/[^/]*$" } }],
    ["every path", [HOST], prefix("/")],
    ["a wildcard host", ["*.shop.test"], prefix("/orders")],
    ["any host", undefined, prefix("/orders")],
  ])("no spelling of the host or the path slips past a policy on %s", async (_, hostnames, match) => {
    const route = httpRoute("orders", hostnames, match);
    await enforce([route], keyPolicy("members", route));
    const withKey = await Promise.all(["/orders", "/orders/"].map((path) => status(`GET ${path}`, { key: "ann" })));
    expect(withKey).toContain(200);
    expect(await leaks(spellingsOf(HOST), PATHS)).toEqual([]);
  });

  test.each([
    [
      "a header",
      { headers: [{ name: "X-Team.Name", value: "red" }] },
      ["/"],
      [{ "x-team.name": "red" }, { "X-TEAM.NAME": " red " }],
    ],
    [
      "a query parameter",
      { queryParams: [{ name: "tier", value: "gold" }] },
      [
        "/?tier=gold",
        "/?a=b&tier=gold",
        "/?tier=gold&tier=x",
        "/?tier=gold#x",
        "/?a=?tier=x&tier=gold",
        "/?tier=%67old",
        "/?%74ier=gold",
        "/?tier=gold&a=?tier=x",
        "/?&tier=gold",
        "/?xtier=x&tier=gold",
      ],
      [{}],
    ],
    ["an escaped prefix", prefix("/a+b%20c"), ["/a+b%20c", "/a+b%20c/d"], [{}]],
    ["a method", { method: "GET" }, ["/", "//", "//a"], [{}]],
  ])("no request that a route matches by %s slips past its policy", async (_, match, paths, headerSets) => {
    const route = httpRoute("orders", [HOST], match);
    await enforce([route], keyPolicy("members", route));
    const lines = paths.map((path) => `GET ${path}`);
    expect(await status(lines[0], { key: "ann", headers: headerSets[0] })).toBe(200);
    for (const headers of headerSets) expect(await leaks([HOST], lines, headers)).toEqual([]);
  });

  test("a rule for some of a route's paths applies however the path is spelt", async () => {
    const route = httpRoute("orders", [HOST], prefix("/orders"), prefix("/admin"));
    const never = { patterns: [{ selector: "request.method", operator: "eq", value: "TRACE" }] };
    const closed = { patternMatching: never, routeSelectors: [{ matches: [prefix("/admin")] }] };
    await enforce([route], keyPolicy("members", route, { authorization: { closed } }));
    expect(await status("GET /orders", { key: "ann" })).toBe(200);
    expect(await status("GET /admin", { key: "ann" })).toBe(403);
    expect(await leaks(spellingsOf(HOST), requestsFor("admin"), { authorization: "KEY ann" })).toEqual([]);
  });

  test("an invalid policy denies even the key that it was meant for", async () => {
    const misspelt = { patternMatching: { patterns: [{ patternRef: "missing" }] } };
    await enforce([orders], keyPolicy("members", orders, { authorization: { misspelt } }));
    expect([await status("GET /orders"), await status("GET /orders", { key: "ann" })]).toEqual([403, 403]);
    expect(await leaks(spellingsOf(HOST), PATHS)).toEqual([]);
  });

  test("a route's policy replaces the gateway's there, and the gateway's returns when it goes", async () => {
    const other = httpRoute("other", ["www.shop.test"], prefix("/"));
    const members = keyPolicy("members", orders);
    const keys = async (host) => [
      await status("GET /orders", { host, key: "ann" }),
      await status("GET /orders", { host, key: "bob" }),
    ];
    await enforce([orders, other], members, keyPolicy("staff", edge));
    expect(await keys(HOST)).toEqual([200, 401]);
    expect(await keys("www.shop.test")).toEqual([401, 200]);
    expect(await leaks([...spellingsOf(HOST), ...spellingsOf("www.shop.test")], ["GET /orders"])).toEqual([]);
    expect(await leaks(spellingsOf(HOST), ["GET /orders"], { authorization: "KEY bob" })).toEqual([]);

    await rig.user.delete(members);
    await rig.reconcile(authPolicy);
    expect(await keys(HOST)).toEqual([401, 200]);
  });

  test("of two policies on one hostname, neither route takes the other's key or none", async () => {
    const admin = httpRoute("admin", [HOST], prefix("/admin"));
    await enforce([orders, admin], keyPolicy("members", orders), keyPolicy("staff", admin));
    expect(await status("GET /orders", { key: "ann" })).toBe(200);
    const hosts = spellingsOf(HOST);
    expect(await leaks(hosts, ["GET /orders", "GET /admin"])).toEqual([]);
    expect(await leaks(hosts, ["GET /admin"], { authorization: "KEY ann" })).toEqual([]);
    expect(await leaks(hosts, ["GET /orders"], { authorization: "KEY bob" })).toEqual([]);
  });
}
