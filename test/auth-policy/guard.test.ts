/** A guarded gateway denies what it has not been told about, and one tenant's objects leave the others' alone. */

import { expect, test } from "bun:test";
import { checkAuthorino, checkGuards, checkVirtualServices } from "../../functions/auth-policy/doctor.ts";
import { authSettings } from "../../functions/auth-policy/settings.ts";
import { createReader } from "../../shared/cluster/reader.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { pingEvent } from "../../shared/events/knative.ts";
import { checkIstioVersion } from "../../shared/mesh/istio/version.ts";
import { coreSettings } from "../../shared/runtime/settings.ts";
import { idle } from "../support/clock.ts";
import { dataPlane } from "./data-plane.ts";
import { API_KEY, exact, gateway, gatewayClass, policy, prefix, route, service } from "./objects.ts";
import { World, worldWith } from "./world.ts";

const catalog = route("catalog", ["a.com"], [prefix("/p")]);
const site = route("site", ["a.com"]);
const members = policy("members", catalog);
const fallback = policy("default", gateway());
const ANONYMOUS = { rules: { authentication: { guests: { anonymous: {} } } } };

const withRules = (object, edit) => ({ ...object, spec: { ...object.spec, rules: edit(object.spec.rules) } });
const named = (object, name: string, backend = object.metadata.name) =>
  withRules(object, ([first, ...rest]) => [{ ...first, name, backendRefs: [{ name: backend, port: 80 }] }, ...rest]);
const guardsOf = async (world) => (await world.names()).filter((name) => name.endsWith("-deny"));

test("a gateway is guarded if a policy names it, or if it admits routes from a namespace where a policy names a route", async () => {
  const admitting = (key: string, namespaces, protocol = "HTTP") =>
    gateway(key, { listeners: [{ protocol, allowedRoutes: { namespaces } }] });
  const byName = (name: string) => ({
    from: "Selector",
    selector: { matchLabels: { "kubernetes.io/metadata.name": name } },
  });
  const world = await worldWith(
    admitting("edge", { from: "Same" }),
    admitting("infra/all", { from: "All" }),
    admitting("infra/own", { from: "Same" }),
    admitting("infra/chosen", byName("films")),
    admitting("infra/other", byName("toys")),
    admitting("infra/raw", { from: "All" }, "TCP"),
    policy("films/early", route("films/later", [])),
    policy("infra/early", gateway("infra/later")),
  );
  expect(await guardsOf(world)).toEqual(["guard-all-deny", "guard-chosen-deny", "guard-later-deny"]);
});

test.each([
  ["route", route("admin", ["a.com"], [prefix("/new")]), "a.com/new"],
  ["rule", route("site", ["a.com"], [prefix("/"), prefix("/new")]), "a.com/new"],
  ["hostname", route("site", ["a.com", "b.org"]), "b.org/"],
  ["name for a rule", named(site, "main"), "a.com/"],
  ["path for a rule", route("catalog", ["a.com"], [prefix("/new")]), "a.com/new"],
])("a new %s is denied until it is reconciled", async (_, edited, request) => {
  const world = await worldWith(catalog, site, members);
  await world.apply(edited);
  expect(await world.outcome(request)).toBe("denied");
  await world.settle();
  expect(await world.outcome(request)).not.toBe("denied");
});

test("a protected rule that changes places with an open one is not served under its patch", async () => {
  const shop = route("shop", ["a.com"], [prefix("/admin"), prefix("/")]);
  const world = await worldWith(shop, policy("members", shop, { routeSelectors: [{ matches: [prefix("/admin")] }] }));
  await world.apply(withRules(shop, (rules) => rules.toReversed()));
  expect(await world.outcome("a.com/admin")).toBe("denied");
  await world.settle();
  expect(await world.outcomes("a.com/admin", "a.com/")).toEqual(["books/members", "open"]);
});

test("of two rules with one name and different policies, the older works and the other is told to rename", async () => {
  const world = await worldWith(named(site, "main", "web"), named(catalog, "main", "web"), members);
  expect(await world.outcomes("a.com/", "a.com/p")).toEqual(["open", "denied"]);
  expect((await world.conditions(members)).Enforced).toMatch(/^False RuleNameConflict.*HTTPRoute books\/site/);
  expect(await world.findings()).toContainEqual(
    expect.objectContaining({ object: "HTTPRoute catalog", reason: "RuleNameConflict" }),
  );
  await world.add(named(catalog, "other"));
  expect(await world.outcomes("a.com/", "a.com/p")).toEqual(["open", "books/members"]);
});

test("rules with one name and one policy all work, and so do those on different hostnames", async () => {
  const blog = route("blog", ["b.org"]);
  const redirect = withRules(route("old", ["a.com"], [prefix("/old")]), ([rule]) => [{ ...rule, name: "main" }]);
  const world = await worldWith(
    ...[site, catalog, blog].map((each) => named(each, "main")),
    fallback,
    policy("writers", blog),
  );
  expect(await world.outcomes("a.com/", "a.com/p", "b.org/")).toEqual([
    "books/default",
    "books/default",
    "books/writers",
  ]);

  // A rule with no backend to check does not lift the check from its namesakes.
  await world.add(redirect);
  await world.apply(named(route("films/new", ["a.com"], [prefix("/new")]), "main"));
  expect(await world.outcomes("a.com/old", "a.com/p", "a.com/new")).toEqual([
    "books/default",
    "books/default",
    "denied",
  ]);
});

test("no rule can take the name that Istio has given to another, however old it is", async () => {
  const thief = named(route("films/thief", ["a.com"], [prefix("/x")]), "books.catalog.0");
  const world = await worldWith(thief, catalog, members);
  expect(await world.outcomes("a.com/p", "a.com/x")).toEqual(["books/members", "denied"]);
});

test("a new route that takes the name of an open rule is denied by its backend", async () => {
  const world = await worldWith(named(site, "main"), members);
  await world.apply(named(catalog, "main"));
  expect(await world.outcomes("a.com/", "a.com/p")).toEqual(["open", "denied"]);
});

const behindProxy = (key: string, listener) =>
  gateway(key, { addresses: [{ type: "Hostname", value: "proxy" }], listeners: [listener] });
const proxy = service("proxy", { app: "proxy" });
const readChecks = async (world, object) =>
  Object.fromEntries(
    (await world.filter(object)).spec.configPatches.map(({ match, patch }) => [
      match.routeConfiguration.vhost.name,
      patch.value.typed_per_filter_config["meshwright.route"].rbac,
    ]),
  );

test("a wildcard's HTTPS listener does not serve the Host of a narrower listener whose policy differs", async () => {
  const https = (hostname: string) => ({ protocol: "HTTPS", port: 443, hostname });
  const [edge, staff] = [behindProxy("edge", https("*.a.com")), behindProxy("staff", https("staff.a.com"))];
  const portal = route("portal", [], undefined, [{ gateway: "edge" }, { gateway: "staff" }]);
  const world = await worldWith(proxy, edge, staff, portal, policy("staff", staff));
  const [check] = Object.values((await readChecks(world, portal))["*.a.com:443"].rules.policies)[0].permissions;
  expect(JSON.stringify(check)).toMatch(/not_rule.*:authority.*staff/);
});

test("one rule under one hostname of two Gateways on the same pods gets the one policy that they have, or is closed", async () => {
  const [edge, staff] = [behindProxy("edge", {}), behindProxy("staff", { hostname: "a.com" })];
  const portal = route("portal", ["a.com"], undefined, [{ gateway: "edge" }, { gateway: "staff" }]);
  const world = await worldWith(proxy, edge, staff, portal, policy("staff", staff));
  expect(Object.keys((await readChecks(world, portal))["a.com:80"].shadow_rules.policies)).toEqual(["protected"]);
  await world.add(policy("guests", edge, ANONYMOUS));
  expect(await readChecks(world, portal)).toEqual({ "a.com:80": { rules: {} } });
});

test("a tenant's Gateway that names someone else's Service guards none of its pods", async () => {
  const addresses = ["own", "proxy.books.svc"].map((value) => ({ type: "Hostname", value }));
  const listeners = [{ allowedRoutes: { namespaces: { from: "Same" } } }];
  const [edge, tenant] = [behindProxy("edge", listeners[0]), gateway("films/mine", { addresses, listeners })];
  const world = await worldWith(
    proxy,
    service("films/own", { app: "proxy" }),
    edge,
    tenant,
    site,
    policy("films/mine", tenant),
  );
  expect((await world.generated()).map(({ metadata }) => metadata.namespace)).not.toContain("books");
});

test("the guard of pods whose Service has gone stays until no policy needs it", async () => {
  const world = await worldWith(proxy, behindProxy("edge", {}), catalog, members);
  const before = await world.names();
  await world.delete(proxy);
  await world.ping();
  expect(await world.names()).toEqual(before);
  await world.remove(members);
  expect(await world.names()).toEqual([]);
});

test("a route's patches are split among EnvoyFilters of a size that etcd takes", async () => {
  const hosts = Array.from({ length: 16 }, (_, at) => `h${at}.com`);
  const paths = Array.from({ length: 64 }, (_, at) => exact(`/${at}/${"x".repeat(1000)}`));
  const large = route("large", hosts, [paths]);
  const world = await worldWith(large, fallback);
  const sizes = (await world.list(EnvoyFilter)).map(({ spec }) => JSON.stringify(spec).length);
  expect([sizes.length, Math.max(...sizes) < 513 * 1024]).toEqual([4, true]);
  const outcomes = await world.outcomes(...hosts.map((host) => host + paths[63].path.value));
  expect(new Set(outcomes)).toEqual(new Set(["books/default"]));
});

test("a tenant's routes and policies change no other tenant's objects, and no object grows with them", async () => {
  const regexRule = route("search", ["a.com"], [{ path: { type: "RegularExpression", value: "/s.+" } }]);
  const world = await worldWith(catalog, regexRule, route("wild", ["*.a.com"]), members, fallback);
  const before = await world.generated();
  const hostnames = [[], ["a.com"], ["*.a.com"], ["x.a.com"], ["*.com"]];
  for (const [at, names] of hostnames.entries()) {
    const theirs = route(`films/r${at}`, names, [prefix("/"), prefix("/p/q")]);
    await world.add(theirs, policy(`films/p${at}`, theirs, at % 2 ? { rules: {} } : {}));
    expect(await world.generated()).toEqual(expect.arrayContaining(before));
  }
});

test("a guard is built up with its DENY policy last, and taken down with it first", async () => {
  const world = await worldWith(catalog, site);
  const up = await world.recordStates(() => world.add(members));
  const down = await world.recordStates(() => world.remove(members));
  expect([up.at(-1).write, down[0].write]).toEqual(
    ["create", "delete"].map((verb) => `${verb} AuthorizationPolicy guard-edge-deny`),
  );
  for (const { objects } of [...up, ...down])
    expect(dataPlane(objects).outcome({ host: "a.com", path: "/" })).toBe("open");
  expect(await world.names()).toEqual([]);
});

test("the DENY policy waits for istiod to bring the patches to the gateway", async () => {
  const world = new World({ env: { MESHWRIGHT_ISTIO_PUSH_SECONDS: undefined } });
  await world.apply(gatewayClass(), gateway(), catalog, members);
  const sweep = world.send(pingEvent());
  while (!(await world.filter(catalog))) await idle();
  await world.app.runtime.clock.advance(1999);
  expect(await guardsOf(world)).toEqual([]);
  await world.app.runtime.clock.advance(1);
  expect([await sweep, await guardsOf(world)]).toEqual([204, ["guard-edge-deny"]]);
});

/** The policy's name, and whether the request is judged by an anonymous rule. */
function judge(objects, request) {
  const outcome = dataPlane(objects).outcome(request);
  const config = objects.find(({ metadata }) => metadata.name === `ap-${outcome.replace("/", "-")}`);
  return config?.spec.authentication.guests ? "anonymous" : outcome;
}

test.each([
  ["a policy that moves and is rewritten at once", [members], [policy("members", site, ANONYMOUS), fallback]],
  [
    "a gateway policy that is relaxed as a route gets its own",
    [fallback],
    [members, policy("default", gateway(), ANONYMOUS)],
  ],
  [
    "a gateway policy that is tightened as a route loses its own",
    [members, policy("default", gateway(), ANONYMOUS)],
    [policy("members", site), fallback],
  ],
])("%s never judges the route by the anonymous rules", async (_, before, after) => {
  const world = await worldWith(catalog, site, ...before);
  await world.apply(...after);
  for (const { write, objects } of await world.recordStates(() => world.ping())) {
    expect(["anonymous", "open"], write).not.toContain(judge(objects, { host: "a.com", path: "/p" }));
  }
});

test("an edit of a policy's rules writes its AuthConfig, and nothing that istiod has to push", async () => {
  const world = await worldWith(catalog, site, members);
  const edited = policy("members", catalog, { rules: { authentication: { staff: API_KEY } } });
  expect((await world.recordStates(() => world.add(edited))).map(({ write }) => write)).toEqual([
    "update AuthConfig ap-books-members",
  ]);
});

const foreignConfig = (...hosts) => ({
  apiVersion: "authorino.kuadrant.io/v1beta3",
  kind: "AuthConfig",
  metadata: { namespace: "films", name: "theirs" },
  spec: { hosts },
});

test("a policy that is made anew has a new key, and a key that someone else lists is not handed out", async () => {
  const world = await worldWith(catalog, members);
  const readKey = async () => (await world.config(members)).spec.hosts[0];
  const first = await readKey();
  await world.remove(members);
  await world.add(members);
  expect(await readKey()).not.toBe(first);

  await world.add(foreignConfig(await readKey()));
  expect(await world.outcome("a.com/p")).toBe("denied");
  expect((await world.conditions(members)).Enforced).toContain(
    "AuthConfig films/theirs lists this policy's lookup key",
  );
});

test("beside someone else's AuthConfig for any host, a route is closed until Authorino has its key", async () => {
  const world = await worldWith(catalog, foreignConfig("*", "a.com"), members);
  expect(await world.outcome("a.com/p")).toBe("denied");
  await world.report(members);
  expect(await world.outcome("a.com/p")).toBe("books/members");
});

const sso = (namespace: string, provider = "oauth2-proxy") => ({
  apiVersion: "security.istio.io/v1",
  kind: "AuthorizationPolicy",
  metadata: { namespace, name: "sso" },
  spec: { action: "CUSTOM", provider: { name: provider }, rules: [{ to: [{ operation: { hosts: ["b.org"] } }] }] },
});
const settings = authSettings({}, coreSettings({}));
const listReasons = (faults) => faults.map(({ severity, reason }) => `${severity} ${reason}`);

test("another provider on the gateway is named in the status and by doctor", async () => {
  const world = await worldWith(catalog, members, sso("films"), sso("istio-system", "kuadrant-authorization"));
  const reader = createReader(world.cluster);
  await world.report(members);
  expect([(await world.conditions(members)).Enforced, await checkGuards(reader, settings)]).toEqual([
    expect.stringMatching(/^True/),
    [],
  ]);

  await world.add(sso("books"));
  expect((await world.conditions(members)).Enforced).toMatch(
    /^False ProviderConflict.*AuthorizationPolicy books\/sso.*oauth2-proxy/,
  );
  expect(await checkGuards(reader, settings)).toMatchObject([
    { reason: "ProviderConflict", problem: expect.stringContaining("books/sso") },
  ]);
});

test("doctor names the VirtualServices and Ingresses that a gateway's policy denies, unless the Gateway leaves them open", async () => {
  const object = (apiVersion: string, kind: string, name: string, spec) => ({
    apiVersion,
    kind,
    metadata: { namespace: "films", name },
    spec,
  });
  const istio = (kind: string, name: string, spec) => object("networking.istio.io/v1", kind, name, spec);
  const pod = {
    apiVersion: "v1",
    kind: "Pod",
    metadata: { namespace: "books", name: "proxy", labels: { app: "proxy", istio: "ingressgateway" } },
  };
  const world = await worldWith(proxy, pod, behindProxy("edge", {}), catalog, members);
  world.cluster.load([
    istio("Gateway", "old", { selector: { istio: "ingressgateway" } }),
    istio("Gateway", "elsewhere", { selector: { istio: "egressgateway" } }),
    istio("VirtualService", "shared", { gateways: ["old"] }),
    istio("VirtualService", "apart", { gateways: ["films/elsewhere", "mesh"] }),
    object("networking.k8s.io/v1", "Ingress", "web", { ingressClassName: "istio" }),
    object("networking.k8s.io/v1", "Ingress", "other", { ingressClassName: "nginx" }),
  ]);
  const check = () => checkVirtualServices(createReader(world.cluster));
  expect(await check()).toEqual([]);
  await world.add(fallback);
  expect(await check()).toMatchObject([
    { problem: expect.stringContaining(": VirtualService films/shared, Ingress films/web.") },
  ]);
  await world.patch(gateway(), { metadata: { annotations: { "meshwright.io/virtual-services": "open" } } });
  await world.settle();
  expect(await check()).toEqual([]);
});

test("doctor reports a guard that has lost its filter", async () => {
  const world = await worldWith(catalog, members);
  await world.delete((await world.list(EnvoyFilter)).find(({ metadata }) => metadata.name === "guard-edge"));
  expect(listReasons(await checkGuards(createReader(world.cluster), settings))).toEqual(["error MissingFilter"]);
});

test.each([
  [{ image: "docker.io/istio/pilot:1.24.6-distroless" }, ["error OldIstio"]],
  [{ image: "docker.io/istio/pilot:1.25.0" }, []],
  [{ image: "quay.io/kuadrant/authorino:v0.27.0", args: ["--timeout=500"] }, ["warning AuthorinoTimeout"]],
  [{ image: "quay.io/kuadrant/authorino", args: ["--timeout", "500"] }, ["warning AuthorinoTimeout"]],
  [{ image: "authorino@sha256:00", env: [{ name: "TIMEOUT", value: "500" }] }, ["warning AuthorinoTimeout"]],
  [{ image: "quay.io/kuadrant/authorino:v0.27.0", args: ["--timeout=0"] }, []],
  [{ image: "quay.io/kuadrant/authorino-operator:v0.1.0", args: ["--timeout=500"] }, []],
])("doctor judges the container %j", async (container, reasons) => {
  const world = new World();
  const spec = { template: { spec: { containers: [container] } } };
  await world.apply({
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { namespace: "infra", name: "program" },
    spec,
  });
  const reader = createReader(world.cluster);
  expect(listReasons([...(await checkIstioVersion(reader)), ...(await checkAuthorino(reader))])).toEqual(reasons);
});

test("a damaged guard is mended only after the rules behind it", async () => {
  const world = await worldWith(gateway(), catalog, members);
  const filter = (await world.list(EnvoyFilter)).find(({ metadata }) => metadata.name === "guard-edge");
  await world.patch(filter, { spec: { configPatches: [] } });
  await world.patch(await world.config(members), { spec: { authentication: null } });
  const states = await world.recordStates(() => world.ping());
  expect(states.map(({ write }) => write)).toEqual([
    "update AuthConfig ap-books-members",
    "update EnvoyFilter guard-edge",
  ]);
});

test("a route's patch goes only once the DENY policy is whole", async () => {
  const world = await worldWith(gateway(), catalog, site, members);
  const deny = (await world.generated()).find(({ metadata }) => metadata.name === "guard-edge-deny");
  await world.delete(deny, site);
  const states = await world.recordStates(() => world.ping());
  expect(states.map(({ write }) => write)).toEqual([
    "create AuthorizationPolicy guard-edge-deny",
    expect.stringMatching(/^delete EnvoyFilter guard-edge-site-/),
  ]);
});
