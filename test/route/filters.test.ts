import { describe, expect, test } from "bun:test";
import { route } from "../../functions/route/function.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { Limitador, RateLimitPolicy } from "../../shared/mesh/limitador/kinds.ts";
import { Harness } from "../support/harness.ts";
import {
  aLimitador,
  aPolicy,
  aRoute,
  aService,
  byAddress,
  change,
  failCalls,
  filtersOf,
  fixed,
  gateOf,
  limitNamesOf,
  meshWith,
  outputNamesOf,
  preauth,
  rateLimitsOf,
  reasonsOf,
  regexesOf,
  remove,
  SHARED,
  shopWith,
} from "./objects.ts";

const limited = (name = "app", options = {}) => aRoute(name, { policy: "basic", ...options });
const header = (header_name, descriptor_key = "key") => ({ request_headers: { header_name, descriptor_key } });
const metadata = (key, path) => ({ metadata: { descriptor_key: "user", metadata_key: { key, path } } });

async function stagesOf(mesh, name = "route-app") {
  return rateLimitsOf((await filtersOf(mesh))[name]).map(({ stage, actions }) => [stage, actions.slice(0, -1)]);
}

describe("descriptors", () => {
  test("limits apply on any Service port, and the patch holds nothing but rate_limits", async () => {
    const mesh = await shopWith(aService("web", { ports: [{ port: 9000 }] }), limited());
    const [{ match, patch }] = (await filtersOf(mesh))["route-app"].spec.configPatches;
    expect(match).toEqual({ context: "SIDECAR_INBOUND" });
    expect(Object.keys(patch.value)).toEqual(["rate_limits"]);
  });

  test("a Route's actions run only on its own pods and hosts", async () => {
    const filter = (await filtersOf(await shopWith(limited())))["route-app"];
    expect(filter.spec.workloadSelector).toEqual({ labels: { app: "web" } });
    expect(regexesOf(filter)).toEqual([String.raw`(?i)(?:app\.example\.com)\.?(?::[0-9]+)?`]);
  });

  test("each stage is one descriptor, from which a client cannot escape by omitting a value", async () => {
    const user = metadata("authz", [{ key: "id" }]);
    const rateLimits = [
      { stage: "POSTAUTH", actions: [user] },
      { stage: "BOTH", actions: [{ request_headers: { ...header("x-key").request_headers, skip_if_absent: false } }] },
      ...preauth(byAddress),
    ];
    const key = { request_headers: { ...header("x-key").request_headers, skip_if_absent: true } };
    expect(await stagesOf(await shopWith(aPolicy("basic", { rateLimits }), limited()))).toEqual([
      [0, [key, byAddress]],
      [1, [{ metadata: { ...user.metadata, skip_if_absent: true } }, key]],
    ]);
  });

  test("a stage with no actions is left out", async () => {
    const rateLimits = [{ stage: "POSTAUTH" }, { stage: "BOTH", actions: [] }, ...preauth(byAddress)];
    expect(await stagesOf(await shopWith(aPolicy("basic", { rateLimits }), limited()))).toEqual([[0, [byAddress]]]);
  });

  test.each([
    ["an empty value", fixed("key", "")],
    ["an empty key", header("x-key", "")],
    ["an empty header name", header("")],
    ["a line break in a header name", header("x\r\ny")],
    ["an empty metadata path", metadata("authz", [])],
    ["an empty metadata key", metadata("", [{ key: "id" }])],
    ["an empty step in a metadata path", metadata("authz", [{ key: "" }])],
    ["half a surrogate pair", fixed("key", "\ud800")],
    ["an overlong value", fixed("key", "v".repeat(1025))],
    ["33 keys in a metadata path", metadata("authz", Array(33).fill({ key: "id" }))],
    ["two kinds at once", { ...byAddress, ...fixed("key", "value") }],
    ["no kind", {}],
  ])("an action with %s is left out, and its neighbours stay", async (_, action) => {
    const mesh = await shopWith(aPolicy("basic", { rateLimits: preauth(action, byAddress) }), limited());
    expect(await stagesOf(mesh)).toEqual([[0, [byAddress]]]);
    expect(await reasonsOf(mesh)).toEqual(["RateLimitPolicy basic: InvalidAction"]);
  });

  test("a policy keeps its first 128 actions", async () => {
    const actions = Array.from({ length: 129 }, (_, at) => fixed(`key${at}`, "value"));
    const mesh = await shopWith(aPolicy("basic", { rateLimits: preauth(...actions) }), limited());
    expect(await stagesOf(mesh)).toEqual([[0, actions.slice(0, 128)]]);
    expect(await reasonsOf(mesh)).toEqual(["RateLimitPolicy basic: InvalidAction"]);
  });

  test("an action that poses as another tenant's policy is overwritten by the last one", async () => {
    const rateLimits = preauth(fixed("kuadrant.policy", "bank/basic"));
    const filter = (await filtersOf(await shopWith(aPolicy("basic", { rateLimits }), limited())))["route-app"];
    expect(gateOf(filter)).toMatchObject({ descriptor_key: "kuadrant.policy", descriptor_value: "shop/basic" });
  });

  test("where Routes overlap, the most specific describes the request first", async () => {
    const host = "www.example.com";
    const mesh = await shopWith(
      limited("any", { host: null }),
      limited("wildcard", { host: "x.example.com", wildcardPolicy: "Subdomain" }),
      limited("host", { host }),
      limited("path", { host, path: "/api" }),
    );
    const filters = await filtersOf(mesh);
    const priorities = ["path", "host", "wildcard", "any"].map((name) => filters[`route-${name}`].spec.priority);
    expect(priorities).toEqual([-4, undefined, 10000, 20000]);
    expect(regexesOf(filters["route-any"])).toEqual([".*"]);
  });

  test("an edit to a policy reaches every Route that names it, whatever they are called", async () => {
    const mesh = await shopWith(aPolicy("other"), limited("a"), limited("b"), limited("basic", { policy: "other" }));
    await change(mesh, aPolicy("basic", { rateLimits: preauth(fixed("plan", "gold")) }));
    expect(await stagesOf(mesh, "route-a")).toEqual([[0, [fixed("plan", "gold")]]]);
    expect(await stagesOf(mesh, "route-b")).toEqual([[0, [fixed("plan", "gold")]]]);
    expect(await stagesOf(mesh, "route-basic")).toEqual([[0, [byAddress]]]);
  });

  test.each([
    ["cannot be read", [{ stage: "SOMETIMES" }]],
    ["has no valid action left", preauth(fixed("key", ""))],
  ])("when a policy %s, its Routes keep their limits", async (_, rateLimits) => {
    const mesh = await shopWith(limited());
    const before = await filtersOf(mesh);
    await change(mesh, aPolicy("basic", { rateLimits }));
    expect(await filtersOf(mesh)).toEqual(before);
    expect(await limitNamesOf(mesh)).toEqual(["rlp/shop/basic/1"]);
    expect(await reasonsOf(mesh)).toContain("Route app: InvalidPolicy");
  });

  test.each([
    ["PolicyNotFound", aPolicy(), remove],
    ["LimitadorNotFound", aLimitador(), remove],
    ["NoActions", aPolicy("basic", { rateLimits: [], limits: [] }), change],
  ])("%s leaves the filters as they were, and gives a new Route none", async (reason, object, act) => {
    const mesh = await shopWith(limited());
    const before = await filtersOf(mesh);
    await act(mesh, object);
    await change(mesh, limited("new"));
    expect(await filtersOf(mesh)).toEqual(before);
    expect(await reasonsOf(mesh)).toEqual([`Route app: ${reason}`, `Route new: ${reason}`]);
    await change(mesh, aPolicy(), aLimitador());
    expect(await outputNamesOf(mesh)).toEqual(["app", SHARED, "new", "route-app", "route-new"]);
  });

  test("a Route cannot name another namespace's policy", async () => {
    const mesh = await shopWith(
      aPolicy("gold", { namespace: "bank" }),
      limited("a", { policy: "bank/gold" }),
      limited("b", { policy: "gold" }),
    );
    expect(await reasonsOf(mesh)).toEqual(["Route a: PolicyNotFound", "Route b: PolicyNotFound"]);
  });
});

describe("the shared filter", () => {
  const patchesOf = async (mesh) => (await filtersOf(mesh))[SHARED].spec.configPatches.map(({ patch }) => patch.value);
  const addressOf = async (mesh) =>
    (await patchesOf(mesh))[2].load_assignment.endpoints[0].lb_endpoints[0].endpoint.address.socket_address;

  test("Limitador has three seconds to answer, set where the filter reads it", async () => {
    const [before, after] = await patchesOf(await shopWith(limited()));
    for (const { typed_config } of [before, after]) {
      expect(typed_config).toMatchObject({ timeout: "3s", failure_mode_deny: true });
      expect(typed_config.rate_limit_service.grpc_service.timeout).toBeUndefined();
    }
  });

  test("sidecars call the Service that Limitador's operator makes, and follow its status and port", async () => {
    const mesh = await shopWith(limited());
    expect(await addressOf(mesh)).toEqual({
      address: "limitador-limitador.kuadrant-system.svc.cluster.local",
      port_value: 8081,
    });
    await change(mesh, {
      ...aLimitador({ listener: { grpc: { port: 9091 } } }),
      status: { service: { host: "rl.test" } },
    });
    expect(await addressOf(mesh)).toEqual({ address: "rl.test", port_value: 9091 });
  });

  test("a Limitador with an impossible port leaves the filters as they were", async () => {
    const mesh = await shopWith(limited());
    const before = await filtersOf(mesh);
    await change(mesh, aLimitador({ listener: { grpc: { port: 70000 } } }));
    expect(await filtersOf(mesh)).toEqual(before);
    expect(await reasonsOf(mesh)).toEqual(["Route app: InvalidLimitador"]);
  });

  test("MESHWRIGHT_LIMITADOR picks the Limitador, and others are left alone", async () => {
    const own = aLimitador({}, { namespace: "limits", name: "routes" });
    const mesh = await meshWith([aLimitador(), own, aService(), aPolicy(), limited()], {
      env: { MESHWRIGHT_LIMITADOR: "limits/routes" },
    });
    expect((await addressOf(mesh)).address).toBe("limitador-routes.limits.svc.cluster.local");
    expect((await mesh.get(own)).spec.limits).toHaveLength(1);
    expect((await mesh.get(aLimitador())).spec).toEqual({});
  });

  test.each(["limitador", "a/b/c", "A/b"])("MESHWRIGHT_LIMITADOR=%s is refused at start-up", (value) => {
    expect(() => new Harness([route], { env: { MESHWRIGHT_LIMITADOR: value } })).toThrow(/^MESHWRIGHT_LIMITADOR: /);
  });
});

describe.each([
  ["Limitador", Limitador, aPolicy(), "LimitadorNotFound"],
  ["RateLimitPolicy", RateLimitPolicy, aLimitador(), "PolicyNotFound"],
])("the optional kind %s", (name, kind, other, reason) => {
  test("when not served, leaves authorization and a finding on each Route that asks for limits", async () => {
    const cluster = new MemoryCluster({ unserved: [kind] });
    const mesh = await meshWith([other, aService(), limited(), aRoute("plain")], { cluster });
    expect(await outputNamesOf(mesh)).toEqual(["app", "plain"]);
    expect(await mesh.findings()).toMatchObject([
      { object: "Route app", reason, message: expect.stringContaining(`The ${name} CRD is not installed`) },
    ]);
    await mesh.expectQuiet();
  });

  test.each([403, 404, 500])("when its read fails with %d, changes nothing", async (status) => {
    const mesh = await shopWith(limited());
    const written = mesh.writes.length;
    failCalls(mesh, status, (call) => call.kind === kind);
    await mesh.apply(aPolicy("basic", { rateLimits: [], limits: [] }));
    expect(await mesh.send(mesh.pending[0])).toBeGreaterThanOrEqual(500);
    expect(mesh.writes).toHaveLength(written);
    expect(await mesh.findings()).toEqual([]);
  });
});
