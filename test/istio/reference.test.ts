/** Each worked example of Istio's AuthorizationPolicy reference, restated with data of our own. */
import { describe, expect, test } from "bun:test";
import { allow, caller, custom, deny, from, http, judge, policy, tcp, to, verdict } from "./support.ts";

const elsewhere = { workload: { namespace: "bank", labels: { app: "api" } } };
const otherApp = { workload: { namespace: "shop", labels: { app: "cart" } } };

describe("the order of evaluation", () => {
  const admin = to({ paths: ["/admin"] });
  test.each([
    ["CUSTOM is asked first", [custom(admin)], "external", "the authorizer authz decides"],
    [
      "an authorizer cannot overrule DENY",
      [custom(admin), deny(admin)],
      "deny",
      "refused by AuthorizationPolicy shop/deny",
    ],
    ["an authorizer cannot stand in for ALLOW", [custom(admin), allow()], "deny", "no rule grants it"],
    ["ALLOW does not skip the authorizer", [custom(admin), allow(admin)], "external", "the authorizer authz decides"],
    ["DENY beats ALLOW", [allow(admin), deny(admin)], "deny", "refused by AuthorizationPolicy shop/deny"],
    [
      "with no ALLOW policy a request passes",
      [deny(to({ paths: ["/other"] }))],
      "allow",
      "nothing protects this: no policy covers the request",
    ],
    [
      "any one ALLOW policy suffices",
      [policy("none", {}), allow(admin)],
      "allow",
      "granted by AuthorizationPolicy shop/allow",
    ],
    ["otherwise the request is denied", [allow(to({ paths: ["/other"] }))], "deny", "no rule grants it"],
  ])("%s", (_, policies, verdict, summary) => {
    expect(judge(policies, http("GET /admin"))).toMatchObject({ verdict, summary });
  });
});

describe("two sources, two operations and a token's issuer", () => {
  const policies = [
    allow({
      ...from({ principals: [caller("shop/web")] }, { namespaces: ["qa"] }),
      ...to({ methods: ["GET"], paths: ["/stock*"] }, { methods: ["POST"], paths: ["/orders"] }),
      when: [{ key: "request.auth.claims[iss]", values: ["https://login.example.com"] }],
    }),
  ];
  const claims = { iss: "https://login.example.com" };
  test.each([
    ["shop/web", "GET /stock/7", claims, "allow"],
    ["qa/anyone", "POST /orders", claims, "allow"],
    ["shop/cart", "GET /stock", claims, "deny"],
    ["shop/web", "POST /stock", claims, "deny"],
    ["shop/web", "POST /orders/7", claims, "deny"],
    ["shop/web", "GET /stock", { iss: "https://other.example.com" }, "deny"],
    ["shop/web", "GET /stock", null, "deny"],
  ])("%s sending %s with %j gets %s", (account, line, claims, expected) => {
    expect(verdict(policies, http(line, { principal: caller(account), claims }))).toBe(expected);
  });
});

test("a DENY of one namespace's method leaves its other methods, and other namespaces, alone", () => {
  const policies = [deny({ ...from({ namespaces: ["lab"] }), ...to({ methods: ["DELETE"] }) })];
  const principal = caller("lab/tool");
  expect(verdict(policies, http("DELETE /", { principal }))).toBe("deny");
  expect(verdict(policies, http("GET /", { principal }))).toBe("allow");
  expect(verdict(policies, http("DELETE /"))).toBe("allow");
});

test("a DENY of a method denies all raw TCP on its port, or on every port if it names none", () => {
  const onPort = [deny(to({ methods: ["PUT"], ports: ["8080"] }))];
  expect([http("PUT /"), http("GET /"), tcp(), tcp({ port: 5432 })].map((request) => verdict(onPort, request))).toEqual(
    ["deny", "allow", "deny", "allow"],
  );
  expect(verdict([deny(to({ methods: ["PUT"] }))], tcp({ port: 5432 }))).toBe("deny");
});

test("AUDIT changes no verdict", () => {
  const audit = policy("audit", { action: "AUDIT", rules: [to({ paths: ["/users/*"] })] });
  expect(judge([audit], http("GET /stock")).byDefault).toBe(true);
  expect(verdict([audit, allow()], http("GET /users/7"))).toBe("deny");
});

test("an empty spec closes its namespace, and an empty rule opens it", () => {
  const nothing = policy("nothing", {});
  expect(verdict([nothing], tcp(), otherApp)).toBe("deny");
  expect(verdict([nothing], tcp(), elsewhere)).toBe("allow");
  expect(verdict([nothing, allow({})], tcp({ principal: null }))).toBe("allow");
});

test("a selector narrows a policy within its namespace, or across the mesh from the root namespace", () => {
  const spec = { selector: { matchLabels: { app: "api" } } };
  const verdicts = (name) => [{}, otherApp, elsewhere].map((at) => verdict([policy(name, spec)], tcp(), at));
  expect(verdicts("shop/closed")).toEqual(["deny", "allow", "allow"]);
  expect(verdicts("istio-system/closed")).toEqual(["deny", "allow", "deny"]);
});

test("a dry run enforces nothing", () => {
  const trial = (action, value) =>
    policy("trial", { action, rules: [to({ paths: ["/debug"] })] }, { annotations: { "istio.io/dry-run": value } });
  expect(verdict([trial("DENY", "true")], http("GET /debug"))).toBe("allow");
  expect(verdict([trial("ALLOW", "True")], http("GET /stock"))).toBe("allow");
  expect(verdict([trial("DENY", "false")], http("GET /debug"))).toBe("deny");
});

test("CUSTOM sends the matching paths, and no others, to its provider", () => {
  const policies = [custom(to({ paths: ["/billing/*"] }))];
  expect(judge(policies, http("GET /billing/7"))).toMatchObject({
    verdict: "external",
    summary: "the authorizer authz decides",
  });
  expect(judge(policies, http("GET /stock"))).toMatchObject({ verdict: "allow", byDefault: true });
});

test("the fields of one source must all hold", () => {
  const source = { principals: ["*/sa/web", "*/sa/cart"], namespaces: ["shop", "qa"], notIpBlocks: ["192.0.2.9"] };
  const call = (account, sourceIp) => verdict([allow(from(source))], tcp({ principal: caller(account), sourceIp }));
  expect(call("qa/cart", "192.0.2.1")).toBe("allow");
  expect([call("qa/cart", "192.0.2.9"), call("lab/cart", "192.0.2.1"), call("qa/db", "192.0.2.1")]).not.toContain(
    "allow",
  );
});

test("the fields of one operation must all hold", () => {
  const policies = [allow(to({ hosts: ["*.shop.test"], methods: ["GET", "HEAD"], notPaths: ["/internal*"] }))];
  expect(verdict(policies, http("HEAD /stock", { host: "API.shop.test" }))).toBe("allow");
  expect(verdict(policies, http("HEAD /internal/x", { host: "api.shop.test" }))).toBe("deny");
  expect(verdict(policies, http("PUT /stock", { host: "api.shop.test" }))).toBe("deny");
  expect(verdict(policies, http("GET /stock", { host: "shop.test" }))).toBe("deny");
});

test.each([
  ["red", ["red"], ["redder", "tired", ""]],
  ["red*", ["red", "redder"], ["tired"]],
  ["*red", ["red", "tired"], ["redder"]],
  ["*", ["red"], [undefined]],
])("the value %s matches %j and not %j", (value, matching, others) => {
  const policies = [allow({ when: [{ key: "request.headers[X-Team]", values: [value] }] })];
  const send = (team) => verdict(policies, http("GET /", { headers: team === undefined ? {} : { "x-team": team } }));
  for (const team of matching) expect(send(team)).toBe("allow");
  for (const team of others) expect(send(team)).toBe("deny");
});

test.each([
  ["/cart/{*}", ["/cart/7"], ["/cart/7/items", "/cart/"]],
  // The reference also lists a path like /cart/7/a.txt as matching. Envoy wants the final slash.
  ["/cart/{**}/", ["/cart/7/", "/cart//"], ["/cart/7", "/cart/7/a.txt"]],
  ["/cart/{*}/items/{**}", ["/cart/7/items/", "/cart/7/items/a/b"], ["/cart/7/items"]],
])("the template %s matches %j and not %j", (template, matching, others) => {
  const policies = [allow(to({ paths: [template] }))];
  for (const path of matching) expect(verdict(policies, http(`GET ${path}`))).toBe("allow");
  for (const path of others) expect(verdict(policies, http(`GET ${path}`))).toBe("deny");
});

test.each(["/*/items/{*}", "/**/items/{*}", "/{**}/items/{*}", "/cart/{*}.txt"])(
  "the invalid template %s gives no verdict",
  (template) => {
    const { verdict, summary } = judge([allow(to({ paths: [template] }))], http("GET /cart/items/7"));
    expect(verdict).toBe("unknown");
    expect(summary).toContain("rules[0].to[0].operation.paths: has an invalid value");
  },
);
