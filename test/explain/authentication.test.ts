import { describe, expect, test } from "bun:test";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import {
  ask,
  chainOf,
  deployment,
  from,
  grant,
  modelOfObjects,
  namespace,
  object,
  policy,
  route,
  selecting,
  service,
} from "./support.ts";

const api = deployment("api");
const orders = grant("web", "api", ["web"], [{ pathRegex: "/orders/.*" }]);
const call = { from: "shop/web", to: "shop/api", port: 8080, method: "GET", path: "/orders/7" };
const answer = async (objects, fields) => ask(await modelOfObjects(objects.flat()), { ...call, ...fields });
const peers = (name, mode, more = {}) =>
  object("security.istio.io/v1", "PeerAuthentication", name, { mtls: { mode }, ...more });
const meshWide = peers("istio-system/mesh", "STRICT");
const onPort = (mode) => peers("own", "UNSET", { ...selecting("api"), portLevelMtls: { 8080: { mode } } });

describe("a caller with no identity", () => {
  test.each([
    ["the mesh is strict", [meshWide], "deny"],
    ["another namespace is strict", [peers("lab/all", "STRICT")], "allow"],
    ["its namespace overrides the mesh", [meshWide, peers("all", "PERMISSIVE")], "allow"],
    ["its namespace inherits from the mesh", [meshWide, peers("all", "UNSET")], "deny"],
    [
      "the workload overrides its namespace",
      [peers("all", "DISABLE"), peers("own", "STRICT", selecting("api"))],
      "deny",
    ],
    ["another workload is strict", [peers("own", "STRICT", selecting("db"))], "allow"],
    ["the port overrides the mesh", [meshWide, onPort("PERMISSIVE")], "allow"],
    ["no sidecar may enforce it", [meshWide, namespace("shop", { "istio-injection": "disabled" })], "unknown"],
  ])("where %s", async (_, objects, verdict) => {
    expect((await answer([api, ...objects], { from: "outside" })).verdict).toBe(verdict);
  });

  test("such as OpenShift's router is refused by the policy that the chain names", async () => {
    const model = await modelOfObjects(api, service("api"), route("site", { host: "a.example" }), meshWide);
    const explanation = ask(model, { url: "http://a.example/" });
    expect(explanation.verdict).toBe("deny");
    expect(chainOf(explanation)).toContain("mutual TLS | PeerAuthentication istio-system/mesh | STRICT");
  });

  test("gains access when a workload's labels bring it under a laxer policy", async () => {
    const sides = ["other", "api"].map((app) => [meshWide, onPort("PERMISSIVE"), deployment("api", "api", { app })]);
    const { access } = compareModels(await modelOfObjects(sides[0]), await modelOfObjects(sides[1]));
    expect(access).toContainEqual(
      expect.objectContaining({
        direction: "widened",
        summary: "a caller with no identity may now reach shop/api, port 8080",
      }),
    );
  });
});

test("where mutual TLS is disabled, a grant to an account lets nobody in", async () => {
  expect((await answer([api, orders, meshWide])).verdict).toBe("allow");
  expect((await answer([api, orders, onPort("DISABLE")])).verdict).toBe("deny");
});

test.each([
  [{}, "deny"],
  [{ path: "/?other=a", headers: ["x-other: a"] }, "deny"],
  [{ headers: ["Authorization: Bearer a"] }, "unknown"],
  [{ path: "/?access_token=a" }, "unknown"],
  [{ path: "/?v=1&jwt=a" }, "unknown"],
  [{ headers: ["x-jwt: a"] }, "unknown"],
  [{ headers: ["Cookie: session=a"] }, "unknown"],
])("a token is looked for wherever Istio would look: %j", async (fields, verdict) => {
  const jwtRules = [{ issuer: "i", fromHeaders: [{ name: "X-JWT" }], fromParams: ["jwt"], fromCookies: ["session"] }];
  const tokens = object("security.istio.io/v1", "RequestAuthentication", "tokens", { jwtRules });
  const signedIn = policy("own", { rules: [from({ requestPrincipals: ["*"] })] });
  expect((await answer([api, tokens, signedIn], fields)).verdict).toBe(verdict);
});

describe.each([{ "istio.io/dataplane-mode": "ambient" }, { "istio-injection": "disabled" }])(
  "in a Namespace with %j",
  (labels) => {
    const shop = namespace("shop", labels);

    test("no workload is called protected, whether or not it is known", async () => {
      for (const known of [[api], []]) {
        expect(await answer([shop, orders, known], { from: "shop/other" })).toMatchObject({
          verdict: "unknown",
          summary: expect.stringContaining("its namespace"),
        });
      }
    });

    test("which the files did not hold before, the change cannot be judged", async () => {
      const { access } = compareModels(await modelOfObjects(api, orders), await modelOfObjects(api, orders, shop));
      expect(access.map(({ direction }) => direction)).toContain("unjudged");
    });
  },
);
