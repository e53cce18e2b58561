/** Small cases of what the crowded worlds look for: a widening that is missed, given up on, or overstated. */
import { describe, expect, test } from "bun:test";
import * as make from "../explain/support.ts";
import { changes } from "./support.ts";

const API = make.deployment("api");
const times = (count, one) => Array.from({ length: count }, (_, index) => one(index));
const atApi = (action, ...rules) => make.policy(action.toLowerCase(), { ...make.selecting("api"), action, rules });
const askingAt = (name) =>
  make.policy("ask", { ...make.selecting("api"), action: "CUSTOM", provider: { name }, rules: [{}] });
const callers = (...principals) => make.from({ principals });
const paths = (...values) => make.to({ paths: values });

/** Enough that only the values under changed patterns are searched. */
const OTHER_CALLERS = callers(...times(14, (at) => `cluster.local/ns/shop/sa/other${at}`));
const OTHER_PATHS = paths(...times(14, (at) => `/other${at}`));

describe("a caller whose identity is not a Kubernetes account's", () => {
  test("is found under a changed pattern, among many callers", async () => {
    const granted = [API, atApi("ALLOW", OTHER_CALLERS, callers("partner.test/billing"))];
    expect(await changes([granted, atApi("DENY", callers("partner.test/*"))], granted)).toEqual([
      "+ partner.test/billing may now reach shop/api",
    ]);
  });

  test.each(["partner.test/billing/*", "*/teams/billing"])("is found where only %s names it", async (pattern) => {
    expect(await changes([API, atApi("ALLOW")], [API, atApi("ALLOW", callers(pattern))])).toEqual([
      `+ ${pattern} may now reach shop/api`,
    ]);
  });

  test("is not made up for a pattern that accounts match", async () => {
    const granting = (pattern) => [API, atApi("ALLOW", callers(pattern))];
    expect(await changes(granting("cluster.local/ns/lab/sa/*"), granting("cluster.local/ns/lab/*"))).toEqual([]);
  });

  test("is not tried in every set of namespaces", async () => {
    const teams = times(30, (at) => ({ ...make.from({ namespaces: [`team${at}`] }), ...paths(`/team${at}`) }));
    const added = { ...callers("*/teams/billing"), ...paths("/bills") };
    expect(await changes([API, atApi("ALLOW", ...teams)], [API, atApi("ALLOW", ...teams, added)])).toEqual([
      "+ */teams/billing may now send any request for /bills to shop/api",
    ]);
  });
});

test("an AuthConfig for every host is compared with a request that has one", async () => {
  const asking = askingAt("kuadrant-authorization");
  const config = (when) =>
    make.object("authorino.kuadrant.io/v1beta3", "AuthConfig", "all", { hosts: ["*"], when, authentication: make.JWT });
  const spared = [{ selector: "request.method", operator: "neq", value: "GET" }];
  expect(await changes([API, asking, config(undefined)], [API, asking, config(spared)])).toContain(
    "+ anyone may now GET any path on shop/api, with no authentication",
  );
});

test("behind an authorizer, rules that cover every value of a header do not hide one that tests none", async () => {
  const asking = askingAt("other");
  const byTier = ["values", "notValues"].map((list) => ({
    when: [{ key: "request.headers[x-tier]", [list]: ["gold"] }],
  }));
  const granting = (...rules) => [API, asking, atApi("ALLOW", ...byTier, ...rules)];
  expect(await changes(granting(), granting(paths("/docs")))).toEqual([
    expect.stringMatching(/^\? whether anyone may send any request for \/docs to shop\/api: /),
  ]);
});

test("a host under a wildcard is not excepted because another spelling of it is", async () => {
  const site = [API, make.service("api"), make.gateway()];
  const route = make.httpRoute("site", ["*.a.test"], [make.prefix("/")], { backend: "api" });
  const closed = make.to({ hosts: ["x.a.test:*"] });
  const open = make.to({ hosts: ["x.a.test", "x.a.test:*"], paths: ["/open"] });
  const granting = (...rules) => [site, route, atApi("DENY", closed), atApi("ALLOW", open, ...rules)];
  const lines = await changes(granting(), granting(paths("/docs/*")));
  expect(lines).toContain("+ *.a.test/docs/* (except x.a.test:*) is now reachable, with no authentication");
});

test.each([
  ["headers", "x-7 on"],
  ["queryParams", "?x-7 on"],
])("routes that each test other %s are searched path by path", async (kind, condition) => {
  const routes = times(30, (at) =>
    make.httpRoute(`r${at}`, ["a.test"], [make.prefix(`/p${at}`, { [kind]: [{ name: `x-${at}`, value: "on" }] })]),
  );
  expect(await changes([make.gateway(), routes.toSpliced(7, 1)], [make.gateway(), routes])).toEqual([
    `+ a.test/p7, with ${condition}, is now reachable, with no authentication`,
  ]);
});

test("routes under a policy that share a few headers are searched header by header", async () => {
  const routes = times(30, (at) =>
    make.httpRoute(
      `r${at}`,
      ["a.test"],
      [make.prefix(`/p${at}-`, { headers: [{ name: `x-${at % 5}`, value: "on" }] })],
    ),
  );
  const before = [make.gateway(), make.authPolicy("all", "edge", {}, "Gateway"), ...routes];
  expect(await changes(before, [before, make.httpRoute("new", ["a.test"], [make.prefix("/new")])])).toEqual([
    "+ a.test/new is now reachable, after authentication",
  ]);
});

describe("a line claims no more than what widened", () => {
  test.each([
    ["few", []],
    ["many", [OTHER_PATHS]],
  ])("where two of %s patterns cross", async (_, others) => {
    const granted = [API, atApi("ALLOW", paths("/docs/*"), ...others)];
    expect(await changes([granted, atApi("DENY", paths("*.pdf"))], granted)).toEqual([
      expect.stringMatching(/^\+ anyone may now send any request for some of (\/docs\/\*|\*\.pdf) to shop\/api$/),
    ]);
  });

  test("where a pattern crosses one that was granted already", async () => {
    const granting = (...values) => [API, atApi("ALLOW", paths(...values))];
    expect(await changes(granting("*.css"), granting("*.css", "/docs/*"))).toEqual([
      "+ anyone may now send any request for /docs/* (except *.css) to shop/api",
    ]);
  });

  test("where a backend grants one path of a URL, or all below it", async () => {
    const site = [API, make.service("api"), make.gateway()];
    const route = make.httpRoute("site", ["a.test"], [make.prefix("/")], { backend: "api" });
    const granting = (...rules) => [site, route, atApi("ALLOW", ...rules)];
    expect(await changes(granting(), granting(paths("/docs")))).toContain(
      "+ a.test/docs (exactly) is now reachable, with no authentication",
    );
    expect(await changes(granting(), granting(paths("/docs", "/docs/*")))).toContain(
      "+ a.test/docs is now reachable, with no authentication",
    );
  });

  test("where a host is granted only with a port", async () => {
    const granting = (...hosts) => [API, atApi("ALLOW", make.to({ hosts }))];
    expect(await changes(granting("b.test"), granting("b.test", "a.test:*"))).toEqual([
      "+ anyone may now send any HTTP request to shop/api, with host a.test:*",
    ]);
  });

  test("where a changed wildcard lies within another, among many hosts", async () => {
    const targetRefs = [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }];
    const rules = [make.to({ hosts: ["*.a.test"], paths: ["/secret"] })];
    const others = times(14, (at) => make.httpRoute(`r${at}`, [`h${at}.test`], [make.prefix("/")]));
    const before = [make.gateway(), make.policy("deny", { targetRefs, action: "DENY", rules }), ...others];
    const lines = await changes(before, [before, make.httpRoute("new", ["*.x.a.test"], [make.prefix("/")])]);
    expect(lines[0]).toBe("+ *.x.a.test (except /secret (exactly)) is now reachable, with no authentication");
  });

  test("where one host gains a path, and another only under an odd spelling", async () => {
    const targetRefs = [{ group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" }];
    const rules = [make.to({ hosts: ["*.a.test"], paths: ["/new*"] })];
    const serving = (...prefixes) => [
      make.gateway(),
      make.policy("deny", { targetRefs, action: "DENY", rules }),
      make.httpRoute(
        "site",
        ["x.a.test", "b.test"],
        prefixes.map((each) => make.prefix(each)),
      ),
    ];
    expect(await changes(serving("/old"), serving("/old", "/new"))).toEqual([
      "+ /new on b.test and some like x.a.test:1 is now reachable, with no authentication",
    ]);
  });
});

test("where mutual TLS is disabled, a caller gains what a caller without an identity does", async () => {
  const plaintext = {
    apiVersion: "security.istio.io/v1",
    kind: "PeerAuthentication",
    metadata: { name: "default", namespace: "shop" },
    spec: { mtls: { mode: "DISABLE" } },
  };
  const web = "cluster.local/ns/shop/sa/web";
  const closed = atApi("DENY", { ...make.from({ notPrincipals: [web] }), ...paths("/b") });
  expect(await changes([API, plaintext, closed], [API, plaintext])).toEqual([
    "+ anyone may now open raw TCP connections to shop/api",
    "+ anyone may now send any request for /b to shop/api",
  ]);
  const opening = (...open) => [API, plaintext, atApi("ALLOW", callers(web), paths(...open))];
  expect(await changes(opening("/a"), opening("/a", "/b"))).toEqual([
    "+ anyone may now send any request for /b to shop/api",
  ]);
});
