import { describe, expect, test } from "bun:test";
import { normalizePath } from "../../shared/mesh/istio/path.ts";
import { gatewayWorkload } from "../../shared/mesh/istio/workload.ts";
import { createAuthorizer } from "./authorizer.ts";
import { API, allow, caller, custom, deny, from, http, judge, policy, tcp, to, verdict } from "./support.ts";

const when = (key, values) => ({ when: [{ key, values }] });

describe("a missing fact", () => {
  const office = from({ remoteIpBlocks: ["192.0.2.0/24"] });

  test.each([
    [office, "the original client's address is not known"],
    [from({ requestPrincipals: ["*"] }), "the request's verified token is not known"],
    [to({ notHosts: ["a.test"] }), "the request's host is not known"],
    [when("connection.sni", ["a.test"]), "the TLS server name is not known"],
    [when("request.headers[x-forwarded-proto]", ["https"]), "proxies set the header x-forwarded-proto"],
    [when("experimental.envoy.filters.a[b]", ["c"]), "experimental.envoy.filters.a[b] is not modelled"],
  ])("leaves %j undecided, and is named", (rule, reason) => {
    for (const action of [allow, deny]) {
      expect(judge([action(rule)], http("GET /"))).toMatchObject({
        verdict: "unknown",
        possible: ["allow", "deny"],
        summary: `AuthorizationPolicy shop/${action.name}: rules[0] may match, but ${reason}`,
      });
    }
  });

  test("does not matter where the known facts decide", () => {
    expect(verdict([allow({ ...office, ...to({ methods: ["PUT"] }) })], http("GET /"))).toBe("deny");
    expect(verdict([allow(office, {})], tcp())).toBe("allow");
    expect(verdict([allow(office), deny({})], tcp())).toBe("deny");
    expect(verdict([deny(office), allow()], tcp())).toBe("deny");
    expect(verdict([custom(office), deny({})], http("GET /"))).toBe("deny");
  });

  test("never makes a request that must pass an authorizer look open", () => {
    expect(judge([custom({}), deny(office)], http("GET /")).possible).toEqual(["deny", "external"]);
    expect(judge([custom(office)], http("GET /")).possible).toEqual(["allow", "external"]);
  });

  test("includes the header that carries a token, unless none is verified", () => {
    const policies = [allow(when("request.headers[authorization]", ["*"]))];
    const send = (claims) => verdict(policies, http("GET /", { headers: { Authorization: "Bearer x" }, claims }));
    expect([send(undefined), send({}), send(null)]).toEqual(["unknown", "unknown", "allow"]);
  });

  test("includes every header once an authorizer has been asked", () => {
    const { verdict, summary } = judge([custom({}), allow(when("request.headers[x-user]", ["*"]))], http("GET /"));
    expect(verdict).toBe("unknown");
    expect(summary).toContain("the external authorizer may set the header x-user");
  });
});

describe("a policy that cannot be read", () => {
  test.each([
    ["a misspelt field", { rules: [to({ path: ["/a"] })] }, "rules[0].to[0].operation"],
    ["a port as a number", { action: "DENY", rules: [to({ ports: [80] })] }, "ports[0]"],
    ["a port out of range", { rules: [to({ ports: ["70000"] })] }, "has an invalid value"],
    ["a bad address", { rules: [from({ ipBlocks: ["192.0.2.0/40"] })] }, "has an invalid value"],
    ["an unknown key", { rules: [when("destination.user", ["api"])] }, "when[0].key"],
    ["an unknown action", { action: "deny" }, "action"],
    ["a bad selector", { selector: { matchExpressions: [] } }, "selector"],
    ["CUSTOM with no provider", { action: "CUSTOM", rules: [{}] }, "provider"],
    ["CUSTOM on identity", custom(from({ namespaces: ["qa"] })).spec, "cannot test identity"],
  ])("is not taken for an absent one: %s", (_, spec, cause) => {
    const { verdict, summary } = judge([policy("bad", spec)], http("GET /"));
    expect(verdict).toBe("unknown");
    expect(summary).toContain(cause);
  });

  test("casts no doubt outside its scope, nor on what other policies settle", () => {
    const bad = policy("bad", { selector: { matchLabels: { app: "cart" } }, rules: "all" });
    expect(verdict([bad], tcp())).toBe("allow");
    expect(verdict([policy("bad", { rules: "all" }), allow({})], tcp())).toBe("allow");
    expect(verdict([policy("bad", { action: "DENY", rules: "all" }), allow()], tcp())).toBe("deny");
  });
});

test("a policy for one revision of istiod may or may not be in force", () => {
  const pinned = (spec) => policy("pinned", spec, { labels: { "istio.io/rev": "canary" } });
  expect(verdict([pinned({})], tcp())).toBe("unknown");
  expect(verdict([pinned({}), allow()], tcp())).toBe("deny");
  expect(verdict([pinned({ action: "DENY", rules: [to({ ports: ["1"] })] })], tcp())).toBe("allow");
});

describe("providers", () => {
  const second = policy("second", { action: "CUSTOM", provider: { name: "other" }, rules: [to({ paths: ["/b"] })] });

  test("two on one workload deny what either matches, and nothing else", () => {
    const policies = [custom(to({ paths: ["/a"] })), second];
    expect(judge(policies, http("GET /a"))).toMatchObject({
      verdict: "deny",
      summary: expect.stringContaining("several providers: authz, other"),
    });
    expect(verdict(policies, http("GET /c"))).toBe("allow");
  });

  test("one that the mesh does not declare denies", () => {
    expect(judge([second], http("GET /b"), { providers: new Map() }).summary).toBe(
      "the mesh declares no provider other",
    );
  });

  test("raw TCP goes to a gRPC authorizer and skips an HTTP one", () => {
    const over = (protocol) => verdict([second], tcp(), { providers: protocol && new Map([["other", protocol]]) });
    expect([over("grpc"), over("http"), over(undefined)]).toEqual(["external", "allow", "unknown"]);
  });
});

test("targetRefs reach the named Gateway of their own namespace, and selectors reach gateways too", () => {
  const ref = { group: "gateway.networking.k8s.io", kind: "Gateway", name: "edge" };
  const objects = [
    policy("shop/by-refs", { targetRefs: [ref, ref] }),
    policy("shop/by-ref", { targetRef: ref }),
    policy("shop/for-waypoints", { targetRefs: [{ kind: "Service", name: "edge" }] }),
    policy("shop/namespace-wide", {}),
    policy("istio-system/not-mesh-wide", { targetRefs: [ref] }),
  ];
  const namesAt = (workload) =>
    createAuthorizer(objects)
      .at(workload)
      .policies.map(({ object }) => object.metadata.name);
  expect(namesAt(gatewayWorkload("shop", "edge"))).toEqual(["by-ref", "by-refs", "namespace-wide"]);
  expect(namesAt(gatewayWorkload("shop", "other"))).toEqual(["namespace-wide"]);
  expect(namesAt(API)).toEqual(["namespace-wide"]);
  expect(namesAt(gatewayWorkload("bank", "edge"))).toEqual([]);
});

test("the root namespace is a setting", () => {
  const policies = [policy("mesh/closed", {})];
  expect([verdict(policies, tcp()), verdict(policies, tcp(), { rootNamespace: "mesh" })]).toEqual(["allow", "deny"]);
});

test("finding a workload's policies reads no other workload's selector, though all share a label", () => {
  const objects = Array.from({ length: 500 }, (_, i) =>
    policy(`p${i}`, { selector: { matchLabels: { team: "red", app: `app${i}` } } }),
  );
  let reads = 0;
  const labels = new Proxy({ team: "red", app: "app7" }, { get: (own, key) => ++reads && own[key] });
  expect(createAuthorizer(objects).at({ namespace: "shop", labels }).policies).toHaveLength(1);
  expect(reads).toBeLessThan(20);
});

test("cluster.local stands for the mesh's own trust domain and its aliases", () => {
  const mesh = { trustDomain: "corp", trustDomainAliases: ["old"] };
  const call = (source, domain) => verdict([allow(from(source))], tcp({ principal: `${domain}/ns/shop/sa/web` }), mesh);
  const verdicts = (source) => ["corp", "old", "cluster.local"].map((domain) => call(source, domain));
  expect(verdicts({ principals: [caller("shop/web")] })).toEqual(["allow", "allow", "deny"]);
  expect(verdicts({ trustDomains: ["old"] })).toEqual(["allow", "allow", "deny"]);
  expect(verdicts({ serviceAccounts: ["web"] })).toEqual(["allow", "allow", "allow"]);
});

test.each([
  [from({ requestPrincipals: ["https://login.test/ann"] }), "allow"],
  [from({ requestPrincipals: ["https://login.test/*"] }), "allow"],
  [from({ requestPrincipals: ["*/ann"] }), "allow"],
  [from({ requestPrincipals: ["https://login*"] }), "deny"],
  [when("request.auth.audiences", ["cart"]), "allow"],
  [when("request.auth.claims[realm][roles]", ["adm*"]), "allow"],
  [when("request.auth.claims[level]", ["3"]), "deny"],
  [when("request.auth.claims[scope]", ["read write"]), "allow"],
])("a verified token under %j gets %s", (rule, expected) => {
  const named = { iss: "https://login.test", sub: "ann", aud: ["api", "cart"] };
  const claims = { ...named, realm: { roles: ["admin"] }, level: 3, scope: "read write" };
  expect(verdict([allow(rule)], http("GET /", { claims }))).toBe(expected);
});

test("an address matches only blocks of its own family", () => {
  const call = (block, sourceIp) => verdict([allow(from({ ipBlocks: [block] }))], tcp({ sourceIp }));
  expect([call("2001:db8::/32", "2001:db8::1"), call("::/0", "192.0.2.1")]).toEqual(["allow", "deny"]);
});

test.each([
  ["/a/./b/../c?x=/../", "BASE", "/a/c"],
  ["/a/%2e%2E/b", "BASE", "/b"],
  ["/a//b%2fc", "BASE", "/a//b%2fc"],
  ["/a\\b/..", "BASE", "/a/"],
  ["/a//b%2fc", "MERGE_SLASHES", "/a/b%2fc"],
  ["/a//b%2f..%5Cc", "DECODE_AND_MERGE_SLASHES", "/a/c"],
  ["///", "MERGE_SLASHES", "//"],
  ["/a#/../b", "BASE", "/a"],
  ["/a/../b", "NONE", "/a/../b"],
])("%s under %s is matched as %s", (sent, mode, matched) => {
  expect(normalizePath(sent, mode)).toBe(matched);
});

describe("the nearest rule", () => {
  const web = from({ principals: [caller("shop/web")] });
  const rules = [
    { ...from({ principals: [caller("shop/admin")] }), ...to({ methods: ["DELETE"], paths: ["/orders/*"] }) },
    { ...web, ...to({ methods: ["GET"], paths: ["/stock"] }, { methods: ["GET"], paths: ["/orders/*"] }) },
  ];
  const nearest = (policies, request) => createAuthorizer(policies).at(API).nearest(request);

  test("is the caller's own, with the field that missed", () => {
    expect(nearest([allow(...rules)], http("DELETE /orders/7"))).toMatchObject({
      rule: 1,
      missed: [{ field: "to[1].operation.methods", values: ["GET"], negated: false }],
    });
  });

  test("on raw TCP names the HTTP field that keeps a matching port from counting", () => {
    const policies = [allow(to({ ports: ["8080"] }, { paths: ["/a"] }))];
    expect(verdict(policies, tcp())).toBe("deny");
    expect(nearest(policies, tcp()).missed).toMatchObject([{ field: "to[1].operation.paths" }]);
  });

  test("is absent when no policy has a rule", () => {
    expect(nearest([allow()], tcp())).toBeUndefined();
  });
});
