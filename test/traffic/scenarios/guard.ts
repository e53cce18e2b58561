/**
 * Ways in which a gateway can serve a request that a list of hosts and paths does not foresee. To see how another
 * checkout fares, such as an earlier release, name it in `MESHWRIGHT_TEST_MESH_CHECKOUT`.
 */
import { beforeEach, expect, test } from "bun:test";
import { generateKeyPairSync, sign } from "node:crypto";
import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { AuthConfig } from "../../../shared/mesh/authorino/auth-config.ts";
import { GATEWAY_LABEL } from "../../../shared/mesh/istio/workload.ts";
import { ISSUER } from "../generate.ts";
import { witnessProvider } from "../rig/istiod.ts";
import { ADDRESS, PORT } from "../rig/network.ts";
import type { Rig } from "../rig/rig.ts";
import { send } from "../rig/wire.ts";
import {
  apiKey,
  gateway,
  grpcRoute,
  httpRoute,
  httpsListener,
  keyPolicy,
  prefix,
  UNSUPPORTED_FILTER,
  withRules,
  withSpec,
} from "./builders.ts";

const HOST = "api.shop.test";
const CHECKOUT = process.env.MESHWRIGHT_TEST_MESH_CHECKOUT;
const inShop = (name: string) => ({ namespace: "shop", name });
const ANONYMOUS = { authentication: { guests: { anonymous: {} } } };

export function guardScenarios(rig: Rig): void {
  const edge = gateway("shop", "edge");
  const orders = httpRoute("orders", [HOST], prefix("/orders"));
  let proxy;

  const reconcile = () => (CHECKOUT ? rig.reconcileWith(CHECKOUT, "auth-policy") : rig.reconcile(authPolicy));

  async function deploy(object, ...others): Promise<void> {
    await rig.apply(object, ...others);
    proxy = await rig.gateway(object);
  }

  async function enforce(routes, ...objects): Promise<void> {
    await rig.route(...routes);
    await rig.apply(...objects);
    await reconcile();
  }

  /** Waits until Envoy has a route of this name, with the function stopped. */
  async function untilServed(virtualHost: string, name: string): Promise<void> {
    await proxy.program.until(`serve ${name}`, async () =>
      (await proxy.virtualHosts()).some(
        (host) => host.name === virtualHost && host.routes.some((each) => each.name === name),
      ),
    );
    await rig.synced();
  }

  /** The status with no key, and with the key `members`. */
  async function statuses(path: string, { headers = {}, ...options } = {}): Promise<number[]> {
    const call = async (key) =>
      (await rig.callGateway(`GET ${path}`, { host: HOST, ...options, headers: { ...headers, ...key } })).status;
    return [await call({}), await call({ authorization: "KEY members" })];
  }
  const [PROTECTED, OPEN, DENIED] = [
    [401, 200],
    [200, 200],
    [403, 403],
  ];

  const conditionOf = async (policy, type: string) =>
    (await rig.user.get(policy)).status.conditions.find((condition) => condition.type === type);

  beforeEach(async () => {
    await rig.apply(...rig.backend("shop", "api"), apiKey("members", "members"), await rig.certificate("shop", "tls"));
  });

  test("a public route on a second HTTPS listener does not open the wildcard's backend to its Host", async () => {
    const listeners = [httpsListener("any", "*.shop.test"), httpsListener("blog", "blog.shop.test")];
    const allowedRoutes = { namespaces: { from: "All" } };
    await deploy(withSpec(edge, { listeners: listeners.map((listener) => ({ ...listener, allowedRoutes })) }));
    await rig.apply(...rig.backend("blog", "api"));
    const portal = withSpec(httpRoute("portal", undefined, prefix("/")), {
      parentRefs: [{ name: "edge", sectionName: "any" }],
    });
    const blog = httpRoute("blog", ["blog.shop.test"], prefix("/"));
    blog.metadata.namespace = "blog";
    blog.spec.parentRefs[0].namespace = "shop";
    await enforce([portal, blog], keyPolicy("members", portal));
    expect(await statuses("/", { serverName: "www.shop.test", host: "www.shop.test" })).toEqual(PROTECTED);
    expect(await statuses("/", { serverName: "blog.shop.test", host: "blog.shop.test" })).toEqual(OPEN);
    expect(await statuses("/", { serverName: "www.shop.test", host: "blog.shop.test" })).toEqual(PROTECTED);
  });

  test("a route that Istio drops does not open its hostname on the wildcard's backend", async () => {
    await deploy(
      withSpec(edge, {
        listeners: [
          { ...edge.spec.listeners[0], hostname: "*.shop.test", allowedRoutes: { namespaces: { from: "All" } } },
        ],
      }),
    );
    const portal = httpRoute("portal", undefined, prefix("/"));
    const blog = withRules(httpRoute("blog", ["blog.shop.test"], prefix("/")), ([rule]) => [
      { ...rule, filters: [UNSUPPORTED_FILTER] },
    ]);
    blog.metadata.namespace = "blog";
    blog.spec.parentRefs[0].namespace = "shop";
    await enforce([portal, blog], keyPolicy("members", portal));
    expect(await statuses("/", { host: "blog.shop.test" })).toEqual(PROTECTED);
  });

  test.each([
    ["route", httpRoute("admin", [HOST], prefix("/admin")), HOST, "/admin", "shop.admin.0"],
    ["rule", httpRoute("orders", [HOST], prefix("/orders"), prefix("/admin")), HOST, "/admin", "shop.orders.1"],
    ["hostname", httpRoute("orders", [HOST, "b.test"], prefix("/orders")), "b.test", "/orders", "shop.orders.0"],
    ["GRPCRoute", grpcRoute("rpc", ["b.test"], "shop.Orders"), "b.test", "/shop.Orders/List", "shop.rpc.0"],
  ])("a new %s gets 403 while the function is stopped, and then the policy", async (_, route, host, path, name) => {
    await deploy(edge);
    await enforce([orders], keyPolicy("members", route.metadata.name === "orders" ? orders : edge));
    await rig.route(route);
    await untilServed(`${host}:80`, name);
    expect(await statuses(path, { host })).toEqual(DENIED);
    expect(await statuses("/orders")).toEqual(PROTECTED);
    await reconcile();
    expect(await statuses(path, { host })).toEqual(PROTECTED);
  });

  test("a GRPCRoute comes under the gateway's policy", async () => {
    await deploy(edge);
    await enforce([orders, grpcRoute("rpc", ["b.test"], "shop.Orders")], keyPolicy("members", edge));
    expect(await statuses("/shop.Orders/List", { host: "b.test" })).toEqual(PROTECTED);
  });

  test("a policy that comes before its route has the route denied from its first request", async () => {
    await deploy(edge);
    await enforce([], keyPolicy("members", orders));
    await rig.route(orders);
    await untilServed(`${HOST}:80`, "shop.orders.0");
    expect(await statuses("/orders")).toEqual(DENIED);
  });

  test("a route's policy covers the hostname of its ListenerSet", async () => {
    const set = {
      apiVersion: "gateway.networking.x-k8s.io/v1alpha1",
      kind: "XListenerSet",
      metadata: inShop("vanity"),
      spec: {
        parentRef: { name: "edge" },
        listeners: [{ name: "http", port: 80, protocol: "HTTP", hostname: "b.test" }],
      },
    };
    const listeners = [{ ...edge.spec.listeners[0], hostname: HOST }];
    await deploy(withSpec(edge, { listeners, allowedListeners: { namespaces: { from: "Same" } } }), set);
    const parentRefs = [
      { name: "edge" },
      { group: "gateway.networking.x-k8s.io", kind: "XListenerSet", name: "vanity" },
    ];
    const route = withSpec(orders, { parentRefs, hostnames: [HOST, "b.test"] });
    await enforce([route], keyPolicy("members", route));
    await untilServed("b.test:80", "shop.orders.0");
    expect([await statuses("/orders"), await statuses("/orders", { host: "b.test" })]).toEqual([PROTECTED, PROTECTED]);
  });

  test("while Authorino rejects an edit, the policy's paths are denied, the new ones too", async () => {
    await deploy(edge);
    await enforce([orders], keyPolicy("members", edge));
    const broken = keyPolicy("members", edge, { authorization: { typo: { opa: { rego: "allow {" } } } });
    await enforce([], broken);
    await enforce([httpRoute("admin", [HOST], prefix("/admin"))]);
    await rig.authorino.until("reject the edit", async () =>
      (await rig.user.list(AuthConfig, "shop"))[0].status.conditions.some(({ reason }) => reason === "Invalid"),
    );
    await reconcile();
    expect([await statuses("/admin"), await statuses("/orders")]).toEqual([DENIED, DENIED]);
    expect(await conditionOf(broken, "Enforced")).toMatchObject({
      status: "False",
      message: expect.stringContaining("rego"),
    });

    await enforce([], keyPolicy("members", edge));
    await rig.authorino.until(
      "load the mended policy",
      async () => (await rig.user.list(AuthConfig, "shop"))[0].status.summary.ready,
    );
    await reconcile();
    expect(await statuses("/admin")).toEqual(PROTECTED);
  });

  test("a gateway does not get the anonymous policy of another, where Istio ignores an EnvoyFilter's targetRefs", async () => {
    const vpn = gateway("shop", "vpn");
    await deploy(edge, vpn);
    const parentRefs = [{ name: "edge" }, { name: "vpn" }];
    const onBoth = withSpec(orders, { parentRefs });
    await enforce([onBoth], keyPolicy("members", edge));
    await Bun.sleep(1000);
    await enforce([], withSpec(keyPolicy("guests", vpn), { rules: ANONYMOUS }));

    // Istio before 1.27 reads such a filter as if it had no `targetRefs`.
    for (const filter of await rig.user.list(EnvoyFilter, "shop"))
      await rig.user.patch(filter, { spec: { targetRefs: null } });
    await rig.synced();
    expect(await statuses("/orders")).toEqual(PROTECTED);
  });

  test("Gateways that share pods each keep their own policy", async () => {
    const addresses = [{ type: "Hostname", value: "edge-istio.shop.svc.cluster.local" }];
    const listening = (name: string, hostname: string) =>
      withSpec(gateway("shop", name), { addresses, listeners: [{ ...edge.spec.listeners[0], hostname }] });
    await deploy(listening("edge", "*.shop.test"), listening("blog", "b.test"));
    const blog = withSpec(httpRoute("blog", undefined, prefix("/")), { parentRefs: [{ name: "blog" }] });
    await enforce([httpRoute("site", undefined, prefix("/")), blog], keyPolicy("members", edge));
    expect([await statuses("/"), await statuses("/", { host: "b.test" })]).toEqual([PROTECTED, OPEN]);
  });

  test("one tenant's large routes do not make the gateway deny another's", async () => {
    await deploy(edge);
    const match = (route: number, at: number) => ({
      path: { type: "Exact", value: `/${route}/${at}/${"x".repeat(900)}` },
    });
    const large = Array.from({ length: 16 }, (_, route) =>
      withRules(httpRoute(`large-${route}`, ["b.test"], {}, {}), (rules) =>
        rules.map((rule, half) => ({
          ...rule,
          matches: Array.from({ length: 64 }, (_, at) => match(route, half * 64 + at)),
        })),
      ),
    );
    await enforce([orders, ...large], keyPolicy("members", edge));
    expect(await statuses("/orders")).toEqual(PROTECTED);
    expect(await statuses(match(15, 127).path.value, { host: "b.test" })).toEqual(PROTECTED);
  });

  test("one tenant's route with no hostname rewrites no other tenant's AuthConfig", async () => {
    await deploy(edge);
    await enforce([orders], keyPolicy("members", orders));
    const readSpec = async () =>
      (await rig.user.list(AuthConfig, "shop")).find(({ metadata }) => metadata.name.endsWith("members")).spec;
    const before = await readSpec();
    const site = httpRoute("site", undefined, prefix("/"));
    await enforce([site], keyPolicy("staff", site));
    expect(await readSpec()).toEqual(before);
  });

  test("a request that Istio's JWT filter routes again is not served unchecked", async () => {
    const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    const jwtRule = {
      issuer: ISSUER,
      jwks: JSON.stringify({ keys: [publicKey.export({ format: "jwk" })] }),
      fromHeaders: [{ name: "x-token" }],
      outputClaimToHeaders: [{ header: "x-team", claim: "team" }],
    };
    const tokens = {
      apiVersion: "security.istio.io/v1",
      kind: "RequestAuthentication",
      metadata: inShop("tokens"),
      spec: { jwtRules: [jwtRule] },
    };
    function tokenFor(team: string) {
      const parts = [{ alg: "RS256" }, { iss: ISSUER, sub: "ann", team }];
      const signed = parts.map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".");
      return {
        headers: { "x-token": `${signed}.${sign("sha256", Buffer.from(signed), privateKey).toString("base64url")}` },
      };
    }
    const forTeam = (name: string, path = "/") =>
      httpRoute(name, [HOST], { ...prefix(path), headers: [{ name: "x-team", value: name }] });
    await deploy(edge, tokens);
    const [red, blue] = [forTeam("red"), forTeam("blue")];
    await enforce([red, blue], keyPolicy("members", red));
    expect(await statuses("/", tokenFor("red"))).toEqual(DENIED);
    expect(await statuses("/", tokenFor("blue"))).toEqual(OPEN);

    // The same holds from an open route, and for a route that has no patch yet.
    await enforce([httpRoute("site", [HOST], prefix("/"))]);
    await rig.route(forTeam("green"));
    await untilServed(`${HOST}:80`, "shop.green.0");
    const teams = await Promise.all(["red", "blue", "green"].map((team) => statuses("/", tokenFor(team))));
    expect(teams).toEqual([DENIED, OPEN, DENIED]);

    // Between two routes of one policy it may move, and not to the route of another.
    await enforce([], withSpec(keyPolicy("members", edge), {}), keyPolicy("staff", red));
    expect([await statuses("/", tokenFor("blue")), await statuses("/", tokenFor("red"))]).toEqual([
      PROTECTED,
      [401, 403],
    ]);
  });

  test("deleting any one generated object opens no protected route", async () => {
    await deploy(edge);
    const site = httpRoute("site", [HOST], prefix("/"));
    await enforce([orders, site], keyPolicy("members", orders));
    const kinds = [AuthConfig, AuthorizationPolicy, EnvoyFilter];
    const generated = (await Promise.all(kinds.map((kind) => rig.user.list(kind, "shop")))).flat();
    const answers = {};
    for (const object of generated) {
      await rig.user.delete(object);
      await rig.reconcile(() => ({ name: "idle", reconcilers: [] }));
      const name = object.metadata.name.replace(/-[0-9a-f]{8}$/, "");
      answers[`${object.kind} ${name}`] = [...(await statuses("/orders")), (await statuses("/"))[0]];
      await reconcile();
      expect(await statuses("/orders")).toEqual(PROTECTED);
    }
    expect(answers).toEqual({
      "AuthConfig ap-shop-members": [404, 404, 200],
      "AuthorizationPolicy guard-edge": [403, 403, 200],
      "AuthorizationPolicy guard-edge-deny": [401, 200, 200],
      "EnvoyFilter guard-edge": [403, 403, 403],
      "EnvoyFilter guard-edge-orders": [403, 403, 200],
      "EnvoyFilter guard-edge-site": [401, 200, 403],
    });
  });

  test("an unknown path gets 404, and an unknown host 403", async () => {
    await deploy(edge);
    await enforce([orders], keyPolicy("members", orders));
    expect([await statuses("/other"), await statuses("/orders", { host: "b.test" })]).toEqual([[404, 404], DENIED]);
  });

  test("a TCP listener of a guarded gateway goes on working", async () => {
    await deploy(withSpec(edge, { listeners: [...edge.spec.listeners, { name: "raw", port: 9000, protocol: "TCP" }] }));
    const raw = {
      apiVersion: "gateway.networking.k8s.io/v1alpha2",
      kind: "TCPRoute",
      metadata: inShop("raw"),
      spec: {
        parentRefs: [{ name: "edge", sectionName: "raw" }],
        rules: [{ backendRefs: [{ name: "api", port: 80 }] }],
      },
    };
    await enforce([orders, raw], keyPolicy("members", edge));
    expect((await send({ address: ADDRESS.gateway, port: 9000 })).reached).toBe(true);
    expect([await statuses("/orders"), await statuses("/", { host: "b.test" })]).toEqual([PROTECTED, DENIED]);
  });

  test("a VirtualService on the same pods is open, unless a policy names the Gateway and that does not allow it", async () => {
    const istio = (kind: string, spec) => ({
      apiVersion: "networking.istio.io/v1",
      kind,
      metadata: inShop("old"),
      spec,
    });
    const servers = [{ port: { number: 80, name: "http", protocol: "HTTP" }, hosts: ["old.test"] }];
    const http = [{ name: "old", route: [{ destination: { host: "api.shop.svc.cluster.local" } }] }];
    await deploy(
      edge,
      istio("Gateway", { selector: { [GATEWAY_LABEL]: "edge" }, servers }),
      istio("VirtualService", { hosts: ["old.test"], gateways: ["old"], http }),
    );
    await untilServed("old.test:80", "old");
    await enforce([orders], keyPolicy("members", orders));
    expect(await statuses("/", { host: "old.test" })).toEqual(OPEN);
    await enforce([], keyPolicy("staff", edge));
    expect(await statuses("/", { host: "old.test" })).toEqual(DENIED);
    await rig.user.patch(edge, { metadata: { annotations: { "meshwright.io/virtual-services": "open" } } });
    await reconcile();
    expect([await statuses("/", { host: "old.test" }), await statuses("/orders")]).toEqual([OPEN, PROTECTED]);
  });

  test("a new route that takes the name of an open rule is denied, since its backend differs", async () => {
    await deploy(edge, ...rig.backend("shop", "vault"), ...rig.backend("shop", "canary"));
    const named = (route, ...backends) =>
      withRules(route, ([rule]) => [
        { ...rule, name: "main", backendRefs: backends.map((name) => ({ name, port: 80 })) },
      ]);
    const vault = named(httpRoute("vault", [HOST], prefix("/vault")), "vault");
    await enforce([named(httpRoute("site", [HOST], prefix("/")), "api", "canary")], keyPolicy("members", vault));
    for (let round = 0; round < 5; round++) expect(await statuses("/vault")).toEqual(OPEN);
    await rig.route(vault);
    await proxy.program.until("serve the vault", async () =>
      JSON.stringify(await proxy.virtualHosts()).includes("/vault"),
    );
    expect([await statuses("/vault"), await statuses("/")]).toEqual([DENIED, OPEN]);
  });

  test("a named rule whose backend is an ExternalName works", async () => {
    const alias = {
      apiVersion: "v1",
      kind: "Service",
      metadata: inShop("alias"),
      spec: { type: "ExternalName", externalName: "api.shop.svc.cluster.local" },
    };
    await deploy(edge, alias);
    const route = withRules(orders, ([rule]) => [
      { ...rule, name: "main", backendRefs: [{ name: "alias", port: 80 }] },
    ]);
    await enforce([route], keyPolicy("members", route));
    expect(await statuses("/orders")).toEqual(PROTECTED);
  });

  test("a second provider denies the policy's requests, and the status names it", async () => {
    const authorino = { service: "authorino.istio-system.svc.cluster.local", port: PORT.authorino };
    await rig.configureMesh({
      extensionProviders: [{ name: "kuadrant-authorization", envoyExtAuthzGrpc: authorino }, witnessProvider("sso")],
    });
    await deploy(edge);
    const spec = {
      action: "CUSTOM",
      provider: { name: "sso" },
      rules: [{ to: [{ operation: { hosts: ["b.test"] } }] }],
    };
    const policy = keyPolicy("members", orders);
    await enforce([orders], policy, {
      apiVersion: "security.istio.io/v1",
      kind: "AuthorizationPolicy",
      metadata: inShop("sso"),
      spec,
    });
    expect(await statuses("/orders")).toEqual(DENIED);
    expect(await conditionOf(policy, "Enforced")).toMatchObject({
      status: "False",
      message: expect.stringContaining("shop/sso"),
    });
  });

  test("a Gateway in Istio's root namespace is guarded, and leaves its namesake elsewhere alone", async () => {
    const root = gateway("istio-system", "edge");
    const inRoot = (object) => ({ ...object, metadata: { ...object.metadata, namespace: "istio-system" } });
    root.spec.listeners[0].allowedRoutes = { namespaces: { from: "All" } };
    const route = withSpec(orders, { parentRefs: [{ name: "edge" }, { name: "edge", namespace: "istio-system" }] });
    await deploy(root, edge, inRoot(apiKey("members", "members")));
    await enforce([route], inRoot(keyPolicy("members", root)));
    expect(await statuses("/orders")).toEqual(PROTECTED);
    await deploy(edge);
    expect(await statuses("/orders")).toEqual(OPEN);
    expect(JSON.stringify(await proxy.virtualHosts())).not.toContain("meshwright");
  });

  test("guarding a gateway, and ceasing to, refuses no request of an open route", async () => {
    await deploy(edge);
    await rig.route(orders, httpRoute("site", [HOST], prefix("/")));
    await untilServed(`${HOST}:80`, "shop.site.0");
    const answers = new Set();
    let isOver = false;
    const traffic = (async () => {
      while (!isOver) answers.add((await rig.callGateway("GET /", { host: HOST })).status);
    })();
    const policy = keyPolicy("members", orders);
    const waiting = { MESHWRIGHT_ISTIO_PUSH_SECONDS: undefined };
    await rig.apply(policy);
    await rig.reconcile(authPolicy, waiting);
    const whileGuarded = await statuses("/orders");
    await rig.user.delete(policy);
    await rig.reconcile(authPolicy, waiting);
    isOver = true;
    await traffic;
    expect([[...answers], whileGuarded, await statuses("/orders")]).toEqual([[200], PROTECTED, OPEN]);
    expect(await rig.user.list(EnvoyFilter, "shop")).toEqual([]);
  });
}
