/** What each input grants. Every mistake grants less, and is reported. */
import { describe, expect, test } from "bun:test";
import { MAX_WARNINGS } from "../../functions/traffic-target/access/warnings.ts";
import { HTTPRouteGroup, TCPRoute } from "../../functions/traffic-target/smi/kinds.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { ManualClock } from "../support/clock.ts";
import { flatGroup, flatTarget, rbacOf, SERVICE_ROLES } from "./legacy.ts";
import { account, closedFor, httpRule, MARK, READ, Shop, tcpRule, WRITE } from "./shop.ts";

const GET_ITEMS = { methods: ["GET"], paths: ["/items"] };
const inVersion = (version: string, object) => ({ ...object, apiVersion: object.apiVersion.replace(/v1.*/, version) });

/** The usual target with these fields, on a group with these matches. */
function shopWith(spec = {}, matches: object[] = [READ], env = {}): Promise<Shop> {
  const shop = new Shop({ env });
  return shop.given(shop.pod(), shop.group(matches), shop.tcpRoute([80, 443]), shop.target("api", spec));
}

describe("every version", () => {
  test.each(["v1alpha2", "v1alpha3", "v1alpha4"])("of TrafficTarget is read: %s", async (version) => {
    const shop = new Shop();
    await shop.given(shop.group([READ]), inVersion(version, shop.target()));
    expect(await shop.operations()).toEqual([GET_ITEMS]);
  });

  test.each(["v1alpha1", "v1alpha2", "v1alpha3", "v1alpha4"])("of HTTPRouteGroup is read: %s", async (version) => {
    const shop = new Shop();
    const group = version < "v1alpha3" ? flatGroup(shop, [READ]) : shop.group([READ]);
    await shop.given(inVersion(version, group), shop.target());
    expect(await shop.operations()).toEqual([GET_ITEMS]);
  });

  test.each([
    ["v1alpha1", {}],
    ["v1alpha2", {}],
    ["v1alpha3", { spec: {} }],
  ])("of TCPRoute without ports leaves the limit to destination.port: %s", async (version, fields) => {
    const shop = new Shop();
    const target = shop.target("api", { destination: { ...account("api"), port: 5432 }, rules: [tcpRule()] });
    await shop.given(shop.object(`specs.smi-spec.io/${version}`, "TCPRoute", "ports", fields));
    await shop.given(inVersion("v1alpha2", target));
    expect(await shop.operations()).toEqual([{ ports: ["5432"] }]);
  });

  test.each([
    [443, [{ ports: ["443"] }], []],
    [8080, [], ["InvalidPort"]],
  ])("intersects destination.port %d with its TCPRoutes", async (port, operations, reasons) => {
    const shop = new Shop();
    const target = shop.target("api", { destination: { ...account("api"), port }, rules: [tcpRule()] });
    await shop.given(shop.tcpRoute([80, 443]), inVersion("v1alpha2", target));
    expect([await shop.operations(), await shop.reasons()]).toEqual([operations, reasons]);
  });
});

describe("the narrow reading", () => {
  const BARE = [{ name: "read", pathRegex: "/items", methods: ["GET"] }];
  const NARROW = { MESHWRIGHT_SMI_NARROW: "true" };

  test("makes a bare path exact, which is otherwise a prefix", async () => {
    const rules = [httpRule(["read"])];
    expect(await (await shopWith({ rules }, BARE)).reaches({ path: "/items-old" })).toBe(true);
    expect(await (await shopWith({ rules }, BARE, NARROW)).operations()).toEqual([GET_ITEMS]);
  });

  test("grants nothing for a rule without matches", async () => {
    const shop = await shopWith({}, BARE, NARROW);
    expect([await shop.spec(), await shop.reasons()]).toEqual([closedFor("api"), ["Narrowed"]]);
  });

  test("holds for a v1alpha1 target beside a later one on the same group", async () => {
    const shop = await shopWith({}, BARE);
    await shop.given(flatTarget(shop, { specs: [httpRule(["read"])] }));
    expect((await shop.operations("smi-t"))[0].paths).toEqual(["/items"]);
    expect((await shop.operations("smi-api"))[0].paths).toEqual(["/items*"]);
  });
});

describe("nothing is granted by", () => {
  test.each([
    ["a misspelt `matches`", { rules: [{ ...httpRule(), match: ["read"] }] }, "InvalidTarget"],
    ["a misspelt kind beside a TCPRoute", { rules: [tcpRule(), { kind: "HTTPRoute", name: "r" }] }, "InvalidTarget"],
    ["a port in a version that has none", { destination: { ...account("api"), port: 80 } }, "InvalidTarget"],
    ["a route in another namespace", { rules: [{ ...httpRule(), namespace: "ops" }] }, "InvalidTarget"],
    ["sources that are no list", { sources: "web" }, "InvalidTarget"],
    ["a wildcard account", { sources: [account("*")] }, "InvalidSource"],
    ["a wildcard namespace", { sources: [account("web", "*")] }, "InvalidSource"],
    ["an IdentityBinding", { sources: [{ kind: "IdentityBinding", name: "web" }] }, "InvalidSource"],
    ["a UDPRoute", { rules: [{ kind: "UDPRoute", name: "dns" }] }, "UnsupportedRule"],
    ["a missing group beside a TCPRoute", { rules: [tcpRule(), httpRule(undefined, "gone")] }, "RouteNotFound"],
    ["a missing TCPRoute beside a group", { rules: [tcpRule("gone"), httpRule()] }, "RouteNotFound"],
  ])("a target with %s", async (_, spec, reason) => {
    const shop = await shopWith(spec);
    expect([await shop.spec(), await shop.reasons()]).toEqual([closedFor("api"), [reason]]);
  });

  test.each([
    ["a misspelt `pathRegex`", { pathregex: "/items" }, "InvalidRoute"],
    ["a header whose regex is a number", { headers: [{ "x-version": 2 }] }, "InvalidRoute"],
    ["a regex that Istio cannot express", { pathRegex: "/items/\\d+" }, "UnsupportedRegex"],
    ["a header regex that Istio cannot express", { headers: { agent: ".*Android.*" } }, "UnsupportedRegex"],
    ["a bracket in a header's name", { headers: { "a][b": "c" } }, "UnsupportedHeader"],
    ["a wildcard in a method", { methods: ["G*"] }, "UnsupportedMethod"],
  ])("a match with %s", async (_, match, reason) => {
    const shop = await shopWith({}, [{ name: "read", ...match }]);
    expect([await shop.spec(), await shop.reasons()]).toEqual([closedFor("api"), [reason]]);
  });

  test.each([
    ["misspelt `ports`", { matches: { port: [80] } }, "InvalidRoute"],
    ["no valid port", { matches: { ports: [0] } }, "InvalidPort"],
  ])("a TCPRoute with %s", async (_, spec, reason) => {
    const shop = new Shop();
    await shop.given({ ...shop.tcpRoute([]), spec }, shop.target("api", { rules: [tcpRule()] }));
    expect([await shop.spec(), await shop.reasons()]).toEqual([closedFor("api"), [reason]]);
  });

  test("a group whose CRD has been deleted", async () => {
    const cluster = new MemoryCluster({ unserved: [HTTPRouteGroup, TCPRoute] });
    const shop = new Shop({ cluster, clock: new ManualClock() });
    await shop.apply(shop.policy("smi-api", { rules: [{}] }, { annotations: { [MARK]: "api" } }));
    await shop.given(shop.target());
    expect([await shop.spec(), await shop.reasons()]).toEqual([closedFor("api"), ["RouteNotFound"]]);
  });
});

describe("an unreadable object", () => {
  test("holds up no other, and its Event names the field", async () => {
    const shop = new Shop();
    const shapeless = { ...shop.target("shapeless"), spec: 7 };
    const both = shop.target("api", { rules: [httpRule(undefined, "broken"), httpRule()] });
    await shop.given(shapeless, shop.group([{ name: "m", methods: "GET" }], "broken"), shop.group([READ]), both);

    expect(await shop.policyNames()).toEqual(["smi-api"]);
    expect(await shop.operations()).toEqual([GET_ITEMS]);
    const findings = await shop.findings();
    expect(findings.find(({ reason }) => reason === "InvalidTarget").object).toBe("TrafficTarget shapeless");
    const aboutRoute = findings.filter(({ reason }) => reason === "InvalidRoute");
    expect(aboutRoute.map(({ object }) => object).sort()).toEqual(["HTTPRouteGroup broken", "TrafficTarget api"]);
    for (const { message } of aboutRoute) expect(message).toContain("spec.matches[0].methods");
  });

  test("is not an absent one: a target's policy stays, closed", async () => {
    const shop = await shopWith();
    await shop.given({ ...shop.target(), spec: 7 });
    expect(await shop.spec()).toEqual(closedFor("api"));
  });

  test("closes both the account that it had and the one that it now names", async () => {
    const shop = await shopWith();
    await shop.given(shop.pod("cart"), shop.target("api", { destination: account("cart"), sauces: [] }));
    expect([await shop.reaches(), await shop.reaches({ destination: "shop/cart" })]).toEqual([false, false]);
    await shop.expectQuiet();
  });
});

describe("Istio's root namespace", () => {
  test("gets no policy, and loses those that it had", async () => {
    const shop = new Shop({ namespace: "istio-system" });
    const left = shop.policy("smi-api", closedFor("api"), { annotations: { [MARK]: "api" } });
    await shop.given(left, shop.defaultDeny(), shop.group(), shop.target());
    expect(await shop.policies()).toEqual([]);
    expect((await shop.findings()).map(({ reason }) => reason).sort()).toEqual([
      "DefaultDenyIgnored",
      "InvalidDestination",
    ]);
  });

  test("is a setting", async () => {
    const shop = await shopWith({}, [READ], { MESHWRIGHT_ISTIO_ROOT_NAMESPACE: "shop" });
    expect([await shop.policies(), await shop.reasons()]).toEqual([[], ["InvalidDestination"]]);
  });
});

describe("unlike in smi-adapter-istio", () => {
  test("a missing match name does not keep a removed source's grant", async () => {
    const shop = await shopWith();
    await shop.given(shop.target("api", { sources: [account("cart")], rules: [httpRule(["gone", "read"])] }));
    expect([await shop.reaches(), await shop.reaches({ source: "shop/cart" })]).toEqual([false, true]);
    expect(await shop.reasons()).toEqual(["MatchNotFound"]);
  });

  test.each([".*", ""])("the pathRegex %j admits every path, and no raw TCP", async (pathRegex) => {
    const shop = await shopWith({}, [{ name: "all", pathRegex }]);
    expect(await shop.operations()).toEqual([{ methods: ["*"] }]);
    expect(await shop.reaches({ method: undefined, path: undefined })).toBe(false);
  });

  test("a rule without matches grants every match", async () => {
    const shop = await shopWith({}, [READ, WRITE]);
    expect((await shop.operations()).map(({ methods }) => methods)).toEqual([["GET"], ["POST"]]);
  });

  test("a TCPRoute is not taken for the group of the same name", async () => {
    const shop = await shopWith({ rules: [tcpRule("routes")] });
    expect([await shop.spec(), await shop.reasons()]).toEqual([closedFor("api"), ["RouteNotFound"]]);
  });

  test("a source's kind counts, and its namespace defaults to the target's", async () => {
    const shop = await shopWith({
      sources: [account("web"), { kind: "Group", name: "admin" }, account("web", "shop")],
    });
    expect((await shop.spec()).rules[0].from).toEqual([{ source: { principals: ["cluster.local/ns/shop/sa/web"] } }]);
  });

  test.each(["authorization-policy", "service-role"])("a destination elsewhere gets no %s", async (output) => {
    const shop = await shopWith({ destination: account("api", "bank") }, [READ], { MESHWRIGHT_SMI_OUTPUT: output });
    expect([shop.writes.filter(({ verb }) => verb === "create"), await shop.reasons()]).toEqual([
      [],
      ["InvalidDestination"],
    ]);
  });

  test.each([
    ["a list", [{ "X-Channel": "beta|canary" }, { Host: "shop\\.example" }]],
    ["a map", { "X-Channel": "beta|canary", Host: "shop\\.example" }],
  ])("headers limit the grant, as %s", async (_, headers) => {
    const shop = await shopWith({}, [{ ...READ, headers }]);
    expect((await shop.spec()).rules[0].when).toEqual([
      { key: "request.headers[x-channel]", values: ["beta", "canary"] },
      { key: "request.headers[:authority]", values: ["shop.example"] },
    ]);
  });

  test("a ServiceRole drops a match with headers or a template, and keeps the others", async () => {
    const matches = [{ ...WRITE, headers: { a: "b" } }, { ...READ, name: "one", pathRegex: "/items/[^/]+$" }, READ];
    const shop = await shopWith({}, matches, SERVICE_ROLES);
    expect((await rbacOf(shop)).roles[0].spec.rules).toMatchObject([GET_ITEMS]);
    expect(await shop.reasons()).toEqual(["UnsupportedRule", "UnsupportedRule"]);
  });
});

test("one target's warnings are capped", async () => {
  const shop = await shopWith({ rules: [httpRule(Array.from({ length: 500 }, (_, n) => `missing-${n}`))] });
  expect(await shop.reasons()).toEqual([...Array(MAX_WARNINGS).fill("MatchNotFound"), "TooManyWarnings"]);
});

test("both outputs can be on, and a finding is still one Event", async () => {
  const env = { MESHWRIGHT_SMI_OUTPUT: "authorization-policy, service-role" };
  const shop = await shopWith({ rules: [httpRule(["read", "gone"])] }, [READ], env);
  expect([await shop.operations(), await shop.reasons()]).toEqual([[GET_ITEMS], ["MatchNotFound"]]);
  expect((await rbacOf(shop)).bindings).toHaveLength(1);
});

test.each(["rbac", ","])("the output %j is refused at start-up", (output) => {
  expect(() => new Shop({ env: { MESHWRIGHT_SMI_OUTPUT: output } })).toThrow("MESHWRIGHT_SMI_OUTPUT");
});
