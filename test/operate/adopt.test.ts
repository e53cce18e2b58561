import { beforeAll, describe, expect, test } from "bun:test";
import pLimit from "p-limit";
import { adopt, obstaclesTo } from "../../cli/operate/adopt.ts";
import { locateFunctions } from "../../cli/operate/installation.ts";
import { authPolicy } from "../../functions/auth-policy/function.ts";
import { route } from "../../functions/route/function.ts";
import { trafficTarget } from "../../functions/traffic-target/function.ts";
import { ServiceRole, ServiceRoleBinding } from "../../functions/traffic-target/service-role/roles.ts";
import { ApiError, UnreachableError } from "../../shared/cluster/errors.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { Limitador, RateLimitPolicy } from "../../shared/mesh/limitador/kinds.ts";
import { Route } from "../../shared/mesh/routing/openshift-route.ts";
import { dataPlane } from "../auth-policy/data-plane.ts";
import * as gateways from "../auth-policy/objects.ts";
import { createAuthorizer } from "../istio/authorizer.ts";
import { aLimitador, aRoute, aService, limitNamesOf, othersLimit, outputNamesOf, SHARED } from "../route/objects.ts";
import { standInCrd } from "../support/api-server/stand-ins.ts";
import { Harness } from "../support/harness.ts";
import { intercept, isWrite } from "../support/intercept.ts";
import { liveSuite } from "../support/live.ts";
import { Shop } from "../traffic-target/shop.ts";
import * as old from "./legacy.ts";
import { command, MESH_CRDS, namesOf, operator } from "./support.ts";

/** Adopts with one write at a time, and calls `check` after each. It gives the reasons of the findings. */
async function adoptWith(mesh: Harness, { env = {}, check = async () => {}, before = (_call) => {} } = {}) {
  const oneAtATime = pLimit(1);
  const problems: unknown[] = [];
  const cluster = intercept(mesh.cluster, (call, proceed) => {
    if (!isWrite(call) || ["Event", "Lease"].includes(call.kind.kind)) return proceed();
    return oneAtATime(async () => {
      before(call);
      const result = await proceed();
      await check().catch((error) => problems.push(`after ${call.verb} ${call.name}: ${error.message}`));
      return result;
    });
  });
  const [deployed] = await locateFunctions(mesh.app.factories, { cluster, env });
  const { findings, failures, changes } = await adopt(deployed);
  expect(problems).toEqual([]);
  const reasons = [...new Set(findings.map(({ object, reason }) => `${object.metadata.name}: ${reason}`))].sort();
  return { reasons, failures, changes };
}

/** Two Routes, one of them with an alternate backend and limits, as kuadrant-controller left them. */
async function oldShop(mesh: Harness, namespace: string) {
  const store = old.heldRoute("store", { namespace, policy: "basic", alternates: ["canary"] });
  const admin = old.heldRoute("admin", { namespace, to: "back" });
  await mesh.apply(
    ...["web", "canary", "back"].map((name) => aService(name, { namespace })),
    ...[store, admin, old.heldPolicy("basic", { namespace })],
    ...[old.oldPolicy(store), old.oldPolicy(admin), old.oldDescriptors(store), old.oldSharedFilter(namespace)],
    ...[1, 2].map((position) => old.oldLimit(`rlp-${namespace}-basic-${position}`)),
  );
  return { store, admin };
}

const ADOPTED = ["admin", SHARED, "route-store", "route-store--canary", "store", "store--canary"];

/** Each backend asks the authorizer, and the store's requests are described to a Limitador that has their limit. */
async function expectProtected(mesh: Harness, namespace: string) {
  const istio = createAuthorizer(await mesh.list(AuthorizationPolicy, namespace));
  for (const [app, name] of Object.entries({ web: "store", canary: "store", back: "admin" })) {
    const http = { method: "GET", path: "/", host: `${name}.example.com`, claims: null };
    const { verdict } = istio.at({ namespace, labels: { app } }).judge({ principal: null, port: 8080, http });
    expect(`${app}: ${verdict}`).toBe(`${app}: external`);
  }

  const filters = await mesh.list(EnvoyFilter, namespace);
  const [shared] = filters.filter(({ metadata }) => metadata.name === SHARED);
  for (const app of ["web", "canary"]) {
    const selecting = filters.filter(
      (each) => each !== shared && (each.spec.workloadSelector?.labels.app ?? app) === app,
    );
    expect(selecting.length, `descriptors for ${app}`).toBeGreaterThan(0);
  }
  if (shared.spec.configPatches[0].match.cluster?.service === old.OLD_ADDRESS) {
    expect(namesOf(await mesh.list(old.RATE_LIMIT))).toContain(`rlp-${namespace}-basic-1`);
  } else {
    expect(await limitNamesOf(mesh)).toContain(`rlp/${namespace}/basic/1`);
  }
}

describe("adopting kuadrant-controller's objects", () => {
  async function shop(...more) {
    const mesh = new Harness([route]);
    await mesh.apply(aLimitador());
    const routes = await oldShop(mesh, "shop");
    await mesh.apply(...more);
    return { mesh, ...routes };
  }

  test("after a crash at any write, traffic is protected and a second run finishes", async () => {
    const writes = (await adoptWith((await shop()).mesh)).changes.length;
    expect(writes).toBeGreaterThan(10);
    for (let allowed = 0; allowed < writes; allowed++) {
      const { mesh } = await shop();
      const check = () => expectProtected(mesh, "shop");
      let made = 0;
      const before = () => {
        if (made++ >= allowed) throw new UnreachableError("the test ends here");
      };
      expect((await adoptWith(mesh, { check, before })).failures).not.toEqual([]);
      await adoptWith(mesh, { check });
      expect(await outputNamesOf(mesh)).toEqual(ADOPTED);
      expect(await mesh.list(old.RATE_LIMIT)).toEqual([]);
    }
  });

  test("a policy stays while a backend that it covers has no selector", async () => {
    const { mesh, store } = await shop(aService("canary", { selector: null }));
    const check = () => expectProtected(mesh, "shop");
    expect((await adoptWith(mesh, { check })).reasons).toEqual(
      ["route-store: NotAdopted", "store: NoWorkload", "store: NameConflict", "store: NotAdopted"].sort(),
    );
    expect((await mesh.get(old.oldPolicy(store))).spec).toEqual(old.oldPolicy(store).spec);
  });

  test.each([
    ["another Service", { to: "back" }, true],
    ["another port", { port: { targetPort: 9090 } }, true],
    ["the same Service, which the new policy covers", {}, false],
  ])("an open Route on the same host, to %s, holds the old policy back: %j, %p", async (_, options, held) => {
    const { mesh } = await shop(aRoute("open", { managed: null, host: "store.example.com", path: "/x", ...options }));
    expect((await adoptWith(mesh)).reasons.includes("store: NotAdopted")).toBe(held);
  });

  test("nothing is claimed while the Limitador refuses the limits", async () => {
    const { mesh } = await shop();
    const before = () => {
      throw new ApiError(422, "Invalid", "unknown field spec.limits");
    };
    expect(await adoptWith(mesh, { before })).toEqual({
      reasons: ["limitador: WriteRefused"],
      failures: [],
      changes: [],
    });
  });

  test("a missing Limitador is an obstacle", async () => {
    const { mesh } = await shop();
    await mesh.delete(aLimitador());
    const [deployed] = await locateFunctions([route], { cluster: mesh.cluster, env: {} });
    expect(await obstaclesTo(deployed)).toMatchObject([{ reason: "LimitadorNotFound" }]);
  });

  test("old limits stay while VirtualServices use them, or the Limitador has none of their policy", async () => {
    const onGateway = { ...old.heldPolicy("mesh"), status: { virtualservices: [{ name: "shop" }] } };
    const untranslatable = old.heldPolicy("odd", { limits: [{ ...othersLimit, name: undefined }] });
    const kept = ["rlp-shop-mesh-1", "rlp-shop-odd-1"];
    const { mesh } = await shop(onGateway, untranslatable, ...kept.map(old.oldLimit));
    expect((await adoptWith(mesh)).reasons).toEqual(expect.arrayContaining(kept.map((name) => `${name}: NotAdopted`)));
    expect(namesOf(await mesh.list(old.RATE_LIMIT))).toEqual(kept);
  });
});

liveSuite("sync --adopt", { crds: [...MESH_CRDS, "istio-rbac"] }, (live) => {
  const only = (namespace: string) => ({ MESHWRIGHT_ONLY_NAMESPACES: namespace });
  const meshOf = (factory, namespaces: string) =>
    new Harness([factory], { cluster: live.cluster, env: only(namespaces) });

  beforeAll(async () => {
    await live.installCrds([standInCrd(old.RATE_LIMIT)]);
    await meshOf(route, "none").apply(aLimitador({ limits: [othersLimit] }));
  });

  test.each([
    ["fresh", false],
    ["swept", true],
  ])("Routes keep their protection through every write, and no duplicate is left: %s", async (namespace, swept) => {
    const mesh = meshOf(route, namespace);
    const { store, admin } = await oldShop(mesh, namespace);
    const check = () => expectProtected(mesh, namespace);
    await check();
    if (swept) {
      await mesh.ping();
      expect(await outputNamesOf(mesh, namespace)).toHaveLength(ADOPTED.length + 3);
    }

    expect(await adoptWith(mesh, { env: only(namespace), check })).toMatchObject({ reasons: [], failures: [] });
    expect(await outputNamesOf(mesh, namespace)).toEqual(ADOPTED);
    expect((await mesh.get(old.oldPolicy(store))).spec.selector).toEqual({ matchLabels: { app: "web" } });
    expect(await mesh.list(old.RATE_LIMIT)).toEqual([]);
    expect((await adoptWith(mesh, { env: only(namespace) })).changes).toEqual([]);
    await mesh.expectQuiet();

    await mesh.delete(store, admin, old.heldPolicy("basic", { namespace }));
    await mesh.settle();
    expect([...(await mesh.list(Route, namespace)), ...(await mesh.list(RateLimitPolicy, namespace))]).toEqual([]);
    expect(await outputNamesOf(mesh, namespace)).toEqual([]);
  });

  test("only the operator's own objects are taken, and only in the namespaces of a trial", async () => {
    const namespace = "mixed";
    const mesh = meshOf(route, namespace);
    const [scoped, moved, owned] = ["scoped", "moved", "owned"].map((name) =>
      old.heldRoute(name, { namespace, policy: "basic" }),
    );
    const unmanaged = aRoute("unmanaged", { namespace, managed: "false", policy: "basic" });
    const outside = old.heldRoute("outside", { namespace: "outside" });
    const [service] = await mesh.apply(aService("web", { namespace }), scoped, moved, owned, unmanaged, outside);
    const withOwner = old.oldPolicy(owned);
    const others = await mesh.apply(
      old.oldPolicy(scoped, { selector: { matchLabels: { app: "web" } } }),
      old.oldPolicy({ ...moved, spec: { host: "elsewhere.example.com" } }),
      { ...withOwner, metadata: { ...withOwner.metadata, ownerReferences: old.ownedBy(service) } },
      old.oldPolicy(unmanaged),
      old.oldPolicy(aRoute("gone", { namespace })),
      old.oldDescriptors(unmanaged),
      old.oldDescriptors(scoped, "inbound|http|8080"),
      old.oldPolicy(outside),
      old.heldPolicy("basic", { namespace: "outside" }),
      ...["rlp-outside-basic-1", "rlp-of-nobody-1", "billing"].map(old.oldLimit),
    );
    const policy = old.heldPolicy("basic", { namespace });
    policy.metadata.finalizers.push("example.com/keep");
    await mesh.apply(policy);

    const { reasons } = await adoptWith(mesh, { env: only(namespace) });
    expect(reasons.filter((reason) => !reason.endsWith("NameConflict"))).toEqual(
      ["gone", "moved", "route-unmanaged", "unmanaged"].map((name) => `${name}: NotRecognized`),
    );
    for (const object of others) expect((await mesh.get(object)).metadata).toEqual(object.metadata);
    expect((await mesh.get(policy)).metadata.finalizers).toEqual(["example.com/keep"]);
    expect((await mesh.list(Limitador))[0].spec.limits[0]).toEqual(othersLimit);
    await mesh.delete(...others.slice(-3));
  });

  test("a Route and a policy that were deleted after the operator stopped go, with all that was theirs", async () => {
    const namespace = "stuck";
    const mesh = meshOf(route, namespace);
    const { store } = await oldShop(mesh, namespace);
    await mesh.delete(store, old.heldPolicy("basic", { namespace }));
    await adoptWith(mesh, { env: only(namespace) });
    expect(namesOf([...(await mesh.list(Route, namespace)), ...(await mesh.list(RateLimitPolicy, namespace))])).toEqual(
      ["admin"],
    );
    expect(await outputNamesOf(mesh, namespace)).toEqual(["admin"]);
    expect(await mesh.list(old.RATE_LIMIT)).toEqual([]);
    expect(await limitNamesOf(mesh)).not.toContain("rlp/stuck/basic/1");
  });

  test("AuthPolicies keep their protection through every write, while a guard takes the place of their policies", async () => {
    const mesh = meshOf(authPolicy, "infra,books");
    const edge = gateways.gateway("infra/edge");
    const [catalog, news] = ["books/catalog", "infra/news"].map((key) =>
      gateways.route(key, [`${key.split("/")[1]}.example.com`], undefined, [{ gateway: "infra/edge" }]),
    );
    await mesh.apply(gateways.gatewayClass(), edge, catalog, news);
    const held = (policy) => ({
      ...policy,
      metadata: { ...policy.metadata, finalizers: ["authpolicy.kuadrant.io/finalizer"] },
    });
    const policies = await mesh.apply(
      held(gateways.policy("books/members", catalog)),
      held(gateways.policy("infra/staff", edge)),
    );
    await mesh.apply(
      ...old.oldAuthObjects(policies[0], "on-edge-using-catalog", "catalog.example.com"),
      ...old.oldAuthObjects(policies[1], "on-edge", "*"),
    );
    const generated = async () => [
      ...(await mesh.list(AuthorizationPolicy, "infra")),
      ...(await mesh.list(EnvoyFilter, "infra")),
      ...(await mesh.list(AuthConfig)),
    ];
    async function check() {
      // Authorino takes up each AuthConfig at once.
      for (const config of await mesh.list(AuthConfig)) {
        await mesh.patch(config, { status: gateways.authorinoStatus(config) }, "status");
      }
      const { outcome } = dataPlane([...(await generated()), edge, catalog, news]);
      const outcomes = ["catalog", "news"].map((name) =>
        outcome({ gateway: "infra/edge", host: `${name}.example.com`, path: "/a" }),
      );
      expect(outcomes).toEqual(["books/members", "infra/staff"]);
    }
    await check();

    expect((await adoptWith(mesh, { env: only("infra,books"), check })).failures).toEqual([]);
    expect(namesOf(await generated())).toEqual([
      "ap-books-members",
      "ap-infra-staff",
      "guard-edge",
      "guard-edge",
      expect.stringMatching(/^guard-edge-catalog-/),
      "guard-edge-deny",
      expect.stringMatching(/^guard-edge-news-/),
    ]);
    await mesh.delete(...policies);
    await mesh.settle();
    expect([...(await generated()), ...(await mesh.list(mesh.kindOf(policies[0])))]).toEqual([]);
  });

  test("the SMI adapter's roles go only after their target has a policy, or are kept as the output", async () => {
    const mesh = new Shop({ cluster: live.cluster, namespace: "smi" });
    const foreign = { destination: { kind: "Group", name: "api" } };
    const [api, broken] = await mesh.apply(mesh.target(), mesh.target("broken", foreign), mesh.group());
    await mesh.apply(...old.oldRoles(api), ...old.oldRoles(broken), ...old.oldRoles(api, "by-hand"));
    const roles = async () => namesOf([...(await mesh.list(ServiceRole)), ...(await mesh.list(ServiceRoleBinding))]);
    async function check() {
      if ((await roles()).filter((name) => name === "api").length < 2)
        expect(await mesh.policyNames()).toEqual(["smi-api"]);
    }
    expect((await adoptWith(mesh, { env: only("smi"), check })).reasons).toContain("broken: NotAdopted");
    expect(await roles()).toEqual(["broken", "broken", "by-hand", "by-hand"]);

    const legacy = new Shop({ cluster: live.cluster, namespace: "legacy" });
    const [target] = await legacy.apply(legacy.target(), legacy.group());
    const [role] = await legacy.apply(...old.oldRoles(target));
    await adoptWith(meshOf(trafficTarget, "legacy"), {
      env: { ...only("legacy"), MESHWRIGHT_SMI_OUTPUT: "service-role" },
    });
    expect(await legacy.list(ServiceRole, "legacy")).toMatchObject([
      { metadata: { uid: role.metadata.uid, annotations: { "access.smi-spec.io/traffic-target": "api" } } },
    ]);
  });

  test.skipIf(live.upstream)("the command writes nothing beside a running operator or in a dry run", async () => {
    const namespace = "command";
    const mesh = meshOf(route, namespace);
    const { store } = await oldShop(mesh, namespace);
    const running = operator("routes", "registry.example:5000/mirror/kuadrant-controller:v0.3.0");
    await mesh.apply(running);
    const untouched = await mesh.get(old.oldPolicy(store));

    const refused = await command(live, ["sync", "--adopt"], only(namespace));
    expect(refused).toMatchObject({ code: 1, stdout: "" });
    expect(refused.stderr).toContain("kubectl scale deployment routes --namespace default --replicas 0");
    const preview = await command(live, ["sync", "--adopt", "--dry-run"], only(namespace));
    expect(preview.stderr).toContain("warning: kuadrant-controller still runs");
    expect(preview.stdout).toContain("RateLimit kuadrant-system/rlp-command-basic-1 would be deleted");
    expect(await mesh.get(untouched)).toEqual(untouched);

    await mesh.patch(running, { spec: { replicas: 0 } });
    const done = await command(live, ["sync", "--adopt"], only(namespace));
    expect(done.code, done.stderr).toBe(0);
    const [objects] = preview.stdout.split(/(?<=\n)\n/);
    expect(done.stdout).toBe(objects.replaceAll("would be ", "").replace(/: \{.*/g, ""));
    expect(await outputNamesOf(mesh, namespace)).toEqual(ADOPTED);
  });
});
