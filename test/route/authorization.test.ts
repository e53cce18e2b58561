import { describe, expect, test } from "bun:test";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { createAuthorizer } from "../istio/authorizer.ts";
import { ManualClock } from "../support/clock.ts";
import {
  aRoute,
  aService,
  aSlice,
  change,
  failCalls,
  filtersOf,
  meshWith,
  operationOf,
  outputNamesOf,
  policiesOf,
  reasonsOf,
  regexesOf,
  remove,
  shopWith,
} from "./objects.ts";

const spellings = (host) => [host, `${host}:*`, `${host}.`, `${host}.:*`];

async function operationFor(options, ...others) {
  const mesh = await shopWith(...others, aRoute("app", options));
  return operationOf((await policiesOf(mesh)).app);
}

test("by Istio's rules, the provider decides the Route's requests and nothing else on its pods", async () => {
  const mesh = await shopWith(aRoute("app"));
  const sidecarOf = (app) => createAuthorizer(mesh.cluster.objects()).at({ namespace: "shop", labels: { app } });
  const verdictOf = (app, port, host?) =>
    sidecarOf(app).judge({ principal: null, port, http: host && { method: "GET", path: "/", host } }).verdict;

  for (const host of ["app.example.com", "APP.example.com.", "app.example.com:80", "app.example.com.:443"]) {
    expect(verdictOf("web", 8080, host)).toBe("external");
  }
  expect(verdictOf("web", 8080, "other.example.com")).toBe("allow");
  expect(verdictOf("web", 5432)).toBe("allow");
  expect(verdictOf("other", 8080, "app.example.com")).toBe("allow");
});

describe("hosts", () => {
  test("a port or a final dot in Host does not skip authorization", async () => {
    expect((await operationFor()).hosts).toEqual(spellings("app.example.com"));
  });

  test("every host that a router reports is guarded, once and in lower case", async () => {
    const status = { ingress: [{ host: "APP.example.com" }, { host: "a.corp.example.com" }, {}] };
    const { hosts } = await operationFor({ status });
    expect(hosts).toEqual(["a.corp.example.com", "app.example.com"].flatMap(spellings));
  });

  test("a Route with no host yet is guarded on every host, until a router gives it one", async () => {
    const route = aRoute("app", { host: null, subdomain: "app" });
    const mesh = await shopWith(route);
    expect(operationOf((await policiesOf(mesh)).app)).toEqual({ ports: ["8080"] });

    await change(mesh, { ...route, status: { ingress: [{ host: "app.apps.example.com" }] } });
    expect(operationOf((await policiesOf(mesh)).app).hosts).toEqual(spellings("app.apps.example.com"));
  });

  const rewrite = (name) => ({ actions: { request: [{ name, action: { type: "Set", set: { value: "inner" } } }] } });
  test.each([
    ["a wildcard Route guards every subdomain", { wildcardPolicy: "Subdomain" }],
    ["a Route that rewrites Host is guarded on every host", { httpHeaders: rewrite("hOsT") }],
    ["a reported host that Istio would read as a pattern widens the rule", { status: { ingress: [{ host: "a*b" }] } }],
    ["more hosts than one regex can hold widen the rule", { status: { ingress: [{ host: "a".repeat(5000) }] } }],
  ])("%s", async (_, options) => {
    expect(await operationFor(options)).toEqual({ ports: ["8080"] });
  });

  test("rewriting another header changes nothing", async () => {
    expect((await operationFor({ httpHeaders: rewrite("X-Host") })).hosts).toEqual(spellings("app.example.com"));
  });
});

describe("ports", () => {
  const http = { name: "http", port: 80, targetPort: 8080 };
  const admin = { name: "admin", port: 900 };
  const named = { name: "http", port: 80, targetPort: "web" };

  test.each([
    [
      "only the Service's TCP pod ports go to the provider",
      undefined,
      [http, admin, { name: "dns", port: 53, protocol: "UDP" }],
      ["900", "8080"],
    ],
    ["a number is a pod port", 3000, [http], ["3000"]],
    ["a name is that of a Service port", "http", [http, admin], ["8080"]],
    ["a number also picks a Service port so named, as the router does", 80, [{ ...http, name: "80" }], ["80", "8080"]],
    ["a name that the Service lacks guards every port", "other", [http], undefined],
    ["a number that is no port guards every port", 70000, [http], undefined],
    ["one unknown port among known ones guards every port", undefined, [named, admin], undefined],
  ])("%s", async (_, targetPort, ports, expected) => {
    const operation = await operationFor({ port: targetPort && { targetPort } }, aService("web", { ports }));
    expect(operation.ports).toEqual(expected);
  });

  test("a named pod port follows its own Service's EndpointSlices", async () => {
    const mesh = await shopWith(aService("web", { ports: [named] }), aRoute("app"));
    const ports = async () => operationOf((await policiesOf(mesh)).app).ports;
    const slices = [
      aSlice("a", "web", [
        { name: "http", port: 9090 },
        { name: "admin", port: 1 },
      ]),
      aSlice("b", "web", [{ name: "http", port: 800 }]),
    ];
    await change(mesh, ...slices, aSlice("c", "other", [{ name: "http", port: 2 }]));
    expect(await ports()).toEqual(["800", "9090"]);
    await remove(mesh, ...slices);
    expect(await ports()).toBeUndefined();
  });

  test("with nothing to narrow by, the one rule matches everything on the selected pods", async () => {
    const mesh = await shopWith(aService("web", { ports: [named] }), aRoute("app", { host: null }));
    expect((await policiesOf(mesh)).app.spec).toMatchObject({ selector: { matchLabels: { app: "web" } }, rules: [{}] });
  });
});

describe("paths", () => {
  const home = (options?) => aRoute("home", { managed: "false", host: "app.example.com", ...options });

  test("an open Route on the same host and Service is neither guarded nor limited, while it exists", async () => {
    const mesh = await shopWith(aRoute("app", { path: "/admin", policy: "basic" }), home());
    expect(operationOf((await policiesOf(mesh)).app).paths).toEqual(["/admin", "/admin/*"]);
    expect(regexesOf((await filtersOf(mesh))["route-app"])[1]).toBe("/admin(?:[/?].*)?");

    await remove(mesh, home());
    expect(operationOf((await policiesOf(mesh)).app).paths).toBeUndefined();
    expect(regexesOf((await filtersOf(mesh))["route-app"])).toHaveLength(1);
  });

  test("a path that ends in a slash covers only what is below it", async () => {
    expect((await operationFor({ path: "/admin/" }, home())).paths).toEqual(["/admin/*"]);
  });

  test.each([
    ["another host", { host: "other.example.com" }],
    ["another Service", { to: "other" }],
    ["another namespace", { namespace: "other" }],
  ])("a Route with %s does not narrow the rule to a path", async (_, options) => {
    expect((await operationFor({ path: "/admin" }, home(options))).paths).toBeUndefined();
  });

  test.each([
    ...["/a*", "/{x}", "/a%2Fb", "/a//b", "/a/../b", "/a\\b", "/a\nb", `/${"a".repeat(1024)}`].map((path) => ({
      path,
    })),
    { path: "/admin", annotations: { "haproxy.router.openshift.io/rewrite-target": "/" } },
  ])("a path that a rule would miss guards the whole host, and says so (%#)", async (options) => {
    const mesh = await shopWith(home(), aRoute("app", options));
    expect(operationOf((await policiesOf(mesh)).app)).toEqual({ hosts: spellings("app.example.com"), ports: ["8080"] });
    expect(await reasonsOf(mesh)).toEqual(["Route app: PathIgnored"]);
  });
});

describe("backends", () => {
  test("each alternate backend is guarded and limited on its own pods, until it is dropped", async () => {
    const mesh = await shopWith(aService("canary"), aRoute("app", { alternates: ["canary", "web"], policy: "basic" }));
    expect((await policiesOf(mesh))["app--canary"].spec.selector).toEqual({ matchLabels: { app: "canary" } });
    expect((await filtersOf(mesh))["route-app--canary"].spec.workloadSelector).toEqual({ labels: { app: "canary" } });

    await change(mesh, aRoute("app"));
    expect(await outputNamesOf(mesh)).toEqual(["app"]);
  });

  test.each([
    ["is missing", (mesh) => remove(mesh, aService())],
    ["has no selector", (mesh) => change(mesh, aService("web", { selector: null }))],
  ])("when a Service %s, what exists stays and nothing new is written", async (_, breakService) => {
    const mesh = await shopWith(aRoute("app", { policy: "basic" }));
    const before = [await policiesOf(mesh), await filtersOf(mesh)];
    await breakService(mesh);
    await change(mesh, aRoute("new", { policy: "basic" }));
    expect([await policiesOf(mesh), await filtersOf(mesh)]).toEqual(before);
    expect(await reasonsOf(mesh)).toEqual(["Route app: NoWorkload", "Route new: NoWorkload"]);
  });

  test.each(["passthrough", "reencrypt"])(
    "%s termination closes, since no provider sees a request",
    async (termination) => {
      const mesh = await shopWith(
        aRoute("app", { tls: { termination } }),
        aRoute("edge", { tls: { termination: "edge" } }),
      );
      const { app, edge } = await policiesOf(mesh);
      expect([app.spec.action, operationOf(app).ports, edge.spec.action]).toEqual(["DENY", ["8080"], "CUSTOM"]);
      expect(await reasonsOf(mesh)).toEqual(["Route app: UnsupportedTLS"]);
    },
  );
});

describe("providers", () => {
  const actionsOf = async (mesh) =>
    Object.entries(await policiesOf(mesh)).map(([name, { spec }]) => `${name} ${spec.provider?.name ?? spec.action}`);

  test.each([
    ["equal", { app: "web", track: "a" }, "DENY"],
    ["wider", { app: "web" }, "DENY"],
    ["narrower", { app: "web", track: "a", zone: "x" }, "DENY"],
    ["for other pods", { app: "web", track: "b" }, "proxy"],
  ])("two providers collide only on one workload: the second selector is %s", async (_, selector, expected) => {
    const services = [aService("web", { selector: { app: "web", track: "a" } }), aService("other", { selector })];
    const mesh = await meshWith([...services, aRoute("a"), aRoute("b", { to: "other", provider: "proxy" })]);
    expect(await actionsOf(mesh)).toEqual(["a authorino", `b ${expected}`]);
    expect(await reasonsOf(mesh)).toEqual(expected === "DENY" ? ["Route b: ProviderConflict"] : []);
  });

  test("the older Route keeps its provider, and the other gets its own once that Route is gone", async () => {
    const clock = new ManualClock();
    const mesh = await meshWith([aService(), aRoute("z")], { clock });
    await clock.advance(1000);
    await change(mesh, aRoute("a", { provider: "proxy" }));
    expect(await actionsOf(mesh)).toEqual(["a DENY", "z authorino"]);
    await remove(mesh, aRoute("z"));
    expect(await actionsOf(mesh)).toEqual(["a proxy"]);
  });

  test("a policy that is kept for a missing Service still holds its pods", async () => {
    const mesh = await shopWith(aRoute("a"));
    await remove(mesh, aService());
    await change(mesh, aService("twin", { selector: { app: "web" } }), aRoute("b", { to: "twin", provider: "proxy" }));
    expect(await actionsOf(mesh)).toEqual(["a authorino", "b DENY"]);
  });

  test("an empty provider closes the Route, and claims no workload", async () => {
    const mesh = await shopWith(aRoute("a", { provider: "" }), aRoute("b"));
    expect(await actionsOf(mesh)).toEqual(["a DENY", "b authorino"]);
    expect(await reasonsOf(mesh)).toEqual(["Route a: EmptyProvider"]);
  });

  test.each([
    ["its requests", (policy) => policy.spec.provider, { hosts: spellings("app.example.com"), ports: ["8080"] }],
    ["its ports, if that is refused too", (policy) => operationOf(policy).hosts, { ports: ["8080"] }],
  ])("a refused policy gives way to a DENY on %s", async (_, isRefused, operation) => {
    const mesh = await shopWith();
    failCalls(
      mesh,
      422,
      ({ kind, args: [policy] }) => kind === AuthorizationPolicy && policy.spec && isRefused(policy),
    );
    await change(mesh, aRoute("app"));
    expect(await actionsOf(mesh)).toEqual(["app DENY"]);
    expect(operationOf((await policiesOf(mesh)).app)).toEqual(operation);
    expect(await reasonsOf(mesh)).toEqual(["Route app: PolicyRefused"]);
  });
});
