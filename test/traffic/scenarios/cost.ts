/** What patched routes cost istiod and Envoy. It only measures, so it runs only with `MESHWRIGHT_TEST_MESH_COST` set. */
import { expect, test } from "bun:test";
import { authPolicy } from "../../../functions/auth-policy/function.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import type { Rig } from "../rig/rig.ts";
import { apiKey, gateway, httpRoute, keyPolicy, prefix, withRules } from "./builders.ts";

const PUSHES = 10;

const LAYOUTS = {
  "a hostname each": (at: number) => httpRoute(`r${at}`, [`h${at}.shop.test`], prefix(`/r${at}`)),
  "one hostname": (at: number) => httpRoute(`r${at}`, ["h0.shop.test"], prefix(`/r${at}`)),
  "a hostname each, and named rules": (at: number) =>
    withRules(LAYOUTS["a hostname each"](at), ([rule]) => [{ ...rule, name: "main" }]),
};

export function costScenarios(rig: Rig): void {
  const sizes = process.env.MESHWRIGHT_TEST_MESH_COST?.split(",").map(Number) ?? [];
  for (const size of sizes) {
    test.each(Object.keys(LAYOUTS))(`${size} routes, with %s`, async (layout) => {
      const edge = gateway("shop", "edge");
      const routes = Array.from({ length: size }, (_, at) => LAYOUTS[layout](at));
      await rig.apply(edge, ...rig.backend("shop", "api"), apiKey("members", "members"));
      await rig.route(...routes);
      const proxy = await rig.gateway(edge);

      /** Each push rebuilds every route. The proxy is asked only for a counter, which costs it next to nothing. */
      async function measurePush() {
        const readStat = async (name: string) => Number(/: (\d+)/.exec(await proxy.admin(`/stats?filter=${name}$`))[1]);
        const countUpdates = () => readStat("rds.http.80.config_reload");
        await Bun.sleep(3000);
        const [istiod, envoy] = [rig.istiod.cpuSeconds, proxy.program.cpuSeconds];
        for (let push = 0; push < PUSHES; push++) {
          const before = await countUpdates();
          const patch = { operation: "MERGE", value: { response_headers_to_remove: [`x-${before}`] } };
          const spec = { configPatches: [{ applyTo: "ROUTE_CONFIGURATION", patch }] };
          await rig.apply({
            apiVersion: "networking.istio.io/v1alpha3",
            kind: "EnvoyFilter",
            metadata: { namespace: "shop", name: "push" },
            spec,
          });
          do await Bun.sleep(500);
          while ((await countUpdates()) === before);
        }
        const perPush = (seconds: number) => Math.round((seconds * 1000) / PUSHES);
        return {
          "istiod ms": perPush(rig.istiod.cpuSeconds - istiod),
          "Envoy and agent ms": perPush(proxy.program.cpuSeconds - envoy),
          "Envoy MiB": Math.round(JSON.parse(await proxy.admin("/memory")).allocated / 2 ** 20),
        };
      }

      const unguarded = await measurePush();
      await rig.apply(keyPolicy("members", edge));
      await rig.reconcile(authPolicy);
      const guarded = await measurePush();
      const filters = await rig.user.list(EnvoyFilter, "shop");
      const bytes = filters.reduce((sum, { spec }) => sum + JSON.stringify(spec).length, 0);
      console.log(JSON.stringify({ size, layout, unguarded, guarded, "filter KB": Math.round(bytes / 1000) }));
      expect((await rig.callGateway("GET /r0", { host: "h0.shop.test" })).status).toBe(401);
    });
  }
}
