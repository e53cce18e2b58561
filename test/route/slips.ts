/** Slips that would open a Route or lose its limits. It runs in memory and on a real API server. */
import { describe, expect, test } from "bun:test";
import { controllerReference } from "../../shared/cluster/ownership.ts";
import type { Harness } from "../support/harness.ts";
import {
  aLimit,
  aLimitador,
  aPolicy,
  aRoute,
  aService,
  change,
  filtersOf,
  fixed,
  limitNamesOf,
  limitsOf,
  MANAGED,
  outputNamesOf,
  POLICY,
  PROVIDER,
  policiesOf,
  preauth,
  reasonsOf,
  remove,
  SHARED,
} from "./objects.ts";

const FORWARDED = "haproxy.router.openshift.io/set-forwarded-headers";
const HOLD = "example.com/hold";
const PROTECTED = ["app", SHARED, "route-app"];

export function slips(newMesh: () => Harness): void {
  let opened = 0;

  /** A namespace of its own, in which the Route `app` has authorization and a limit by address. */
  async function protectedShop() {
    const [mesh, namespace] = [newMesh(), `slip-${++opened}`];
    const route = (options = {}, name = "app") => aRoute(name, { namespace, policy: "basic", ...options });
    const policy = aPolicy("basic", { namespace, limits: [aLimit({ variables: ["remote_address"] })] });
    await change(mesh, aLimitador(), aService("web", { namespace }), policy, route());
    return {
      mesh,
      route,
      policy,
      namespace,
      filters: () => filtersOf(mesh, namespace),
      outputs: () => outputNamesOf(mesh, namespace),
      reasons: () => reasonsOf(mesh, namespace),
      action: async (name = "app") => (await policiesOf(mesh, namespace))[name]?.spec.action,
      async edit(metadata: object) {
        await mesh.patch(route(), { metadata });
        await mesh.settle();
      },
    };
  }

  describe("a Route's label and annotations", () => {
    test.each(["True", "yes", "1"])("the label %p means true", async (value) => {
      const shop = await protectedShop();
      await shop.edit({ labels: { [MANAGED]: value } });
      expect([await shop.action(), await shop.outputs(), await shop.reasons()]).toEqual(["CUSTOM", PROTECTED, []]);
    });

    test.each([
      ["InvalidLabel", { labels: { [MANAGED]: "ture" } }],
      ["InvalidLabel", { labels: { [MANAGED]: null, "kuadrant.io/manged": "true" } }],
      ["InvalidLabel", { labels: { [MANAGED]: null }, annotations: { [MANAGED]: "true" } }],
      ["InvalidAnnotation", { annotations: { [PROVIDER]: null, "kuadrant.io/authprovider": "authorino" } }],
      ["InvalidAnnotation", { annotations: { [PROVIDER]: null, "kaudrant.io/auth-providor": "authorino" } }],
      ["InvalidAnnotation", { annotations: { [PROVIDER]: null }, labels: { [PROVIDER]: "authorino" } }],
      ...[
        "auth-provider",
        "kuadrant.io.auth-provider",
        "kuadrant.io/authorization-provider",
        "kuadrant.io/provider",
      ].map((key) => ["InvalidAnnotation", { annotations: { [PROVIDER]: null, [key]: "authorino" } }]),
      ["InvalidAnnotation", { annotations: { [POLICY]: null, "kuadrant.io/ratelimit": "basic" } }],
      ["InvalidAnnotation", { annotations: { [POLICY]: null, "apim.kuadrant.io/rate-limit-policy": "basic" } }],
    ])("%s closes the Route and keeps its limits: %j", async (reason, metadata) => {
      const shop = await protectedShop();
      const filters = await shop.filters();
      await shop.edit(metadata);
      expect([await shop.action(), await shop.reasons()]).toEqual(["DENY", [`Route app: ${reason}`]]);
      expect(await shop.filters()).toEqual(filters);

      await change(shop.mesh, shop.route());
      expect(await shop.action()).toBe("CUSTOM");
    });

    test("other projects' keys are no near miss", async () => {
      const shop = await protectedShop();
      const annotations = {
        "kuadrant.io/authpolicy": "a/b",
        "example.com/auth-provider": "sso",
        managed: "true",
        "auth-provider": "sso",
      };
      await change(shop.mesh, shop.route({ managed: null, provider: null, policy: null, annotations }, "other"));
      expect([await shop.outputs(), await shop.reasons()]).toEqual([PROTECTED, []]);
    });

    test("a managed Route that asks for nothing is reported, and others' keys do not close it", async () => {
      const shop = await protectedShop();
      const annotations = { "kuadrant.io/authpolicy": "a/b", "example.com/auth-provider": "sso", provider: "aws" };
      await change(shop.mesh, shop.route({ provider: null, policy: null, annotations }));
      expect([await shop.outputs(), await shop.reasons()]).toEqual([[], ["Route app: NothingRequested"]]);
    });

    test.each([{ policy: null }, { provider: null }])(
      "a Route that lost its label follows a new Service (%j)",
      async (options) => {
        const shop = await protectedShop();
        await change(shop.mesh, shop.route({ ...options, managed: null, to: "next" }));
        await change(shop.mesh, aService("next", { namespace: shop.namespace }));
        const policy = (await policiesOf(shop.mesh, shop.namespace)).app;
        const filter = (await shop.filters())["route-app"];
        expect(policy?.spec.selector.matchLabels ?? filter.spec.workloadSelector.labels).toEqual({ app: "next" });
      },
    );

    test("a Route that loses its label stays protected until the label says false", async () => {
      const shop = await protectedShop();
      await shop.edit({ labels: null, finalizers: null });
      expect([await shop.action(), await shop.reasons()]).toEqual(["CUSTOM", ["Route app: LabelMissing"]]);
      await shop.edit({ labels: { [MANAGED]: "false" } });
      expect(await shop.outputs()).toEqual([]);
    });

    test("annotations on a Route that never had the label are reported", async () => {
      const shop = await protectedShop();
      await change(shop.mesh, shop.route({ managed: null }, "other"));
      expect([await shop.outputs(), await shop.reasons()]).toEqual([PROTECTED, ["Route other: LabelMissing"]]);
    });
  });

  describe("a Route keeps its filters and its entries in the Limitador", () => {
    test.each([
      ["its policy's name is mistyped", { mistyped: true }],
      ["its policy is deleted", { deleted: true }],
      ["both happen", { mistyped: true, deleted: true }],
    ])("when %s, until it asks for no limits", async (_, { mistyped, deleted }) => {
      const shop = await protectedShop();
      const { mesh } = shop;
      const [filters, limits] = [await shop.filters(), await limitNamesOf(mesh)];
      expect(limits).toHaveLength(1);
      if (mistyped) await shop.edit({ annotations: { [POLICY]: "basci" } });
      if (deleted) await remove(mesh, shop.policy);
      await mesh.expectQuiet();
      expect([await shop.filters(), await limitNamesOf(mesh)]).toEqual([filters, limits]);
      expect(await shop.reasons()).toEqual(["Route app: PolicyNotFound"]);

      await shop.edit({ annotations: { [POLICY]: null } });
      await mesh.ping();
      expect([await shop.outputs(), await limitNamesOf(mesh)]).toEqual([["app"], deleted ? [] : limits]);
    });
  });

  describe("a working limit outlasts a slip", () => {
    test("in the policy's name, on the Route's new host and backends", async () => {
      const shop = await protectedShop();
      const moved = { host: "new.example.com", alternates: ["next"] };
      const specs = async () => Object.entries(await shop.filters()).map(([name, { spec }]) => [name, spec]);
      await change(
        shop.mesh,
        aService("next", { namespace: shop.namespace }),
        shop.route({ ...moved, policy: "basci" }),
      );
      await shop.mesh.expectQuiet();
      const duringSlip = await specs();
      await change(shop.mesh, shop.route(moved));
      expect(duringSlip).toHaveLength(3);
      expect(duringSlip).toEqual(await specs());
    });

    test.each([
      ["a variable", { limits: [aLimit({ variables: ["remote_adress"] })] }, "RateLimitPolicy basic: InvalidLimit"],
      ["a condition", { limits: [aLimit({ conditions: ["plan == a"] })] }, "RateLimitPolicy basic: InvalidLimit"],
      ["a stage", { limits: [aLimit({ namespace: "postauth" })] }, "RateLimitPolicy basic: InvalidLimit"],
      ["the field limits", { limits: undefined }, "RateLimitPolicy basic: NoLimits"],
      ["an action", { rateLimits: preauth(fixed("plan", "a")) }, "Route app: ActionMissing"],
      ...[
        ["a variable", [aLimit({ variables: ["remote_adress"] })]],
        ["a condition's syntax", [aLimit({ conditions: ["plan"] })]],
        ["the field limits", undefined],
      ].map(([what, limits]) => [
        `both an action and ${what}`,
        { rateLimits: preauth(fixed("plan", "a")), limits },
        "Route app: ActionMissing",
      ]),
      [
        "both a variable and the only action",
        { rateLimits: [], limits: [aLimit({ variables: ["remote_adress"] })] },
        "RateLimitPolicy basic: InvalidLimit",
      ],
    ])("in %s, until the list of limits is emptied", async (_, spec, reason) => {
      const shop = await protectedShop();
      const { mesh, policy } = shop;
      const before = [await shop.filters(), await limitsOf(mesh)];
      await change(mesh, { ...policy, spec: { ...policy.spec, ...spec } });
      await mesh.expectQuiet();
      expect([await shop.filters(), await limitsOf(mesh)]).toEqual(before);
      expect(await shop.reasons()).toContain(reason);

      await change(mesh, { ...policy, spec: { ...policy.spec, limits: [] } });
      expect(await limitsOf(mesh)).toEqual([]);
    });

    test("in an action, while a limit that the same edit adds gets its own action", async () => {
      const shop = await protectedShop();
      const { mesh, policy } = shop;
      const limits = [...policy.spec.limits, aLimit({ variables: ["plan"] })];
      await change(mesh, { ...policy, spec: { rateLimits: preauth(fixed("plan", "a")), limits } });
      await mesh.expectQuiet();
      expect(JSON.stringify(await shop.filters())).toMatch(/"descriptor_key":"plan".*"remote_address"/);
      expect(await shop.reasons()).toContain("Route app: ActionMissing");
    });
  });

  describe("while another finalizer holds a deleted Route", () => {
    async function heldShop(options = {}) {
      const shop = await protectedShop();
      await change(shop.mesh, shop.route({ ...options, finalizers: [HOLD] }));
      await remove(shop.mesh, shop.route());
      return shop;
    }

    test.each([{}, { provider: null }])("it is denied, and its objects go with it (%j)", async (options) => {
      const shop = await heldShop(options);
      expect([await shop.action(), await shop.reasons()]).toEqual(["DENY", ["Route app: DeletionHeld"]]);
      expect((await shop.mesh.get(shop.route())).metadata.finalizers).toEqual([HOLD]);
      await shop.mesh.expectQuiet();

      await shop.edit({ finalizers: null });
      await shop.mesh.ping();
      expect(await shop.outputs()).toEqual([]);
    });

    test("a replacement on its host is not denied with it", async () => {
      const shop = await heldShop();
      await change(shop.mesh, shop.route({ host: "app.example.com" }, "next"));
      expect([await shop.action(), await shop.action("next")]).toEqual(["CUSTOM", "CUSTOM"]);
    });
  });

  test.each([
    ["if-none", ["Route app: ClientPicksAddress"]],
    ["never", ["Route app: ClientPicksAddress"]],
    ["append", []],
    ["replace", []],
  ])("set-forwarded-headers: %s beside a counter by address gives %j", async (mode, reasons) => {
    const shop = await protectedShop();
    const annotations = { [FORWARDED]: mode };
    const uncounted = shop.route({ policy: "flat", annotations }, "other");
    await change(shop.mesh, aPolicy("flat", { namespace: shop.namespace }), uncounted, shop.route({ annotations }));
    expect(await shop.reasons()).toEqual(reasons);
  });

  test("the objects that version 0.1.0 stored lose their owner, and nothing else", async () => {
    const shop = await protectedShop();
    const { mesh, namespace } = shop;
    const ownerReferences = [controllerReference(await mesh.get(shop.route()))];
    const objects = [(await policiesOf(mesh, namespace)).app, (await shop.filters())["route-app"]];
    for (const object of objects) await mesh.patch(object, { metadata: { ownerReferences } });
    await mesh.ping();
    for (const { metadata, spec, ...type } of objects) {
      const now = await mesh.get({ ...type, metadata });
      expect([now.metadata.uid, now.metadata.ownerReferences, now.spec]).toEqual([metadata.uid, undefined, spec]);
    }
  });
}
