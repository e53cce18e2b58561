/** v1alpha1 targets and the ServiceRole output. It runs in memory and on a real API server. */
import { describe, expect, test } from "bun:test";
import { ServiceRole, ServiceRoleBinding } from "../../functions/traffic-target/service-role/roles.ts";
import { fallbackName } from "../../shared/cluster/generated-names.ts";
import type { Env } from "../../shared/runtime/settings.ts";
import { account, httpRule, type Shop } from "./shop.ts";

const METRICS = { name: "metrics", pathRegex: "/metrics", methods: ["GET"] };

export const flatGroup = (shop: Shop, matches: object[] = [METRICS]) =>
  shop.object("specs.smi-spec.io/v1alpha1", "HTTPRouteGroup", "routes", { matches });

export const flatTarget = (shop: Shop, fields = {}) =>
  shop.object("access.smi-spec.io/v1alpha1", "TrafficTarget", "t", {
    destination: { ...account("service-a", shop.namespace), port: "8080" },
    specs: [httpRule(["metrics"])],
    sources: [account("prometheus", shop.namespace)],
    ...fields,
  });

export const SERVICE_ROLES = { MESHWRIGHT_SMI_OUTPUT: "service-role" };

export async function rbacOf(shop: Shop) {
  const [roles, bindings] = await Promise.all(
    [ServiceRole, ServiceRoleBinding].map((kind) => shop.list(kind, shop.namespace)),
  );
  return { roles, bindings };
}

export function legacy(newShop: (env?: Env) => Shop): void {
  async function example() {
    const shop = newShop(SERVICE_ROLES);
    return shop.given(shop.pod("service-a"), flatGroup(shop), flatTarget(shop));
  }

  test("a v1alpha1 target's path is exact and its port may be a string", async () => {
    const shop = newShop();
    await shop.given(flatGroup(shop), flatTarget(shop));
    expect(await shop.operations("smi-t")).toEqual([{ ports: ["8080"], methods: ["GET"], paths: ["/metrics"] }]);
    expect(await rbacOf(shop)).toEqual({ roles: [], bindings: [] });
    await shop.expectQuiet();
  });

  describe("the ServiceRole output", () => {
    test("is a role and a binding named after the target, with no policy and no Pod label", async () => {
      const shop = await example();
      const { roles, bindings } = await rbacOf(shop);
      const constraints = [
        { key: "destination.user", values: ["service-a"] },
        { key: "destination.namespace", values: [shop.namespace] },
        { key: "destination.port", values: ["8080"] },
      ];
      expect([...roles, ...bindings].map(({ spec }) => spec)).toEqual([
        { rules: [{ services: ["*"], methods: ["GET"], paths: ["/metrics"], constraints }] },
        {
          subjects: [{ user: `cluster.local/ns/${shop.namespace}/sa/prometheus` }],
          roleRef: { kind: "ServiceRole", name: "t" },
        },
      ]);
      for (const { metadata } of [...roles, ...bindings]) {
        expect(metadata).toMatchObject({ name: "t", ownerReferences: [{ name: "t", controller: true }] });
      }
      expect(await shop.policies()).toEqual([]);
      expect((await shop.get(shop.pod("service-a"))).metadata.labels).toBeUndefined();
      await shop.expectQuiet();
    });

    test("follows edits to the target and to its group", async () => {
      const shop = await example();
      await shop.given(flatTarget(shop, { sources: [account("grafana", "ops")] }));
      await shop.given(flatGroup(shop, [{ ...METRICS, pathRegex: "/stats/.*" }]));
      const { roles, bindings } = await rbacOf(shop);
      expect(roles[0].spec.rules.map(({ paths }) => paths)).toEqual([["/stats/*"]]);
      expect(bindings[0].spec.subjects).toEqual([{ user: "cluster.local/ns/ops/sa/grafana" }]);
    });

    test.each([
      ["target", flatTarget],
      ["group", flatGroup],
    ])("goes with its %s", async (_, input) => {
      const shop = await example();
      await shop.without(input(shop));
      expect(await rbacOf(shop)).toEqual({ roles: [], bindings: [] });
    });

    test("comes back after an edit by hand", async () => {
      const shop = await example();
      const { roles, bindings } = await rbacOf(shop);
      await shop.patch(roles[0], { spec: { rules: [{ services: ["*"] }] } });
      await shop.without(bindings[0]);
      const now = await rbacOf(shop);
      expect([now.roles[0].spec, now.bindings[0].spec]).toEqual([roles[0].spec, bindings[0].spec]);
    });

    test("neither overwrites nor binds a user's role of the same name", async () => {
      const shop = newShop(SERVICE_ROLES);
      const spec = { rules: [{ services: ["*"] }] };
      const [own] = await shop.apply(shop.object("rbac.istio.io/v1alpha1", "ServiceRole", "t", { spec }));
      await shop.given(flatGroup(shop), flatTarget(shop));
      expect(await shop.get(own)).toEqual(own);
      expect((await rbacOf(shop)).bindings.map(({ spec }) => spec.roleRef.name)).toEqual([fallbackName("t")]);
    });
  });
}
