import { describe, expect, test } from "bun:test";
import { compareModels } from "../../shared/analysis/diff/compare.ts";
import {
  ask,
  chainOf,
  deployment,
  grant,
  modelOfObjects,
  namespace,
  object,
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
    ["no sidecar enforces it", [meshWide, namespace("shop", { "istio-injection": "disabled" })], "allow"],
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
