import { expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { trafficTarget } from "../../../functions/traffic-target/function.ts";
import { Pod } from "../../../shared/cluster/core-kinds.ts";
import { typeMeta } from "../../../shared/cluster/kind.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { podsOf, requestOf, tableOf } from "../../istio/tables.ts";
import { casesOf } from "../../support/cases.ts";
import { objectsIn } from "../../support/harness.ts";
import type { Rig } from "../rig/rig.ts";
import { portable, render } from "./render.ts";

const GRANT = objectsIn(`
apiVersion: specs.smi-spec.io/v1alpha4
kind: HTTPRouteGroup
metadata: {namespace: shop, name: routes}
spec: {matches: [{name: orders, pathRegex: /orders/.*, methods: [GET], headers: [{host: 'api\\.shop'}]}]}
---
apiVersion: access.smi-spec.io/v1alpha3
kind: TrafficTarget
metadata: {namespace: shop, name: web}
spec:
  destination: {kind: ServiceAccount, name: api}
  rules: [{kind: HTTPRouteGroup, name: routes}]
  sources: [{kind: ServiceAccount, name: web}]
`);

export function trafficTargetScenarios(rig: Rig): void {
  const withTables = casesOf("traffic-target").filter(({ path }) => existsSync(`${path}.requests.yaml`));

  test.each(withTables)("every request in the table of $name gets its answer, over mTLS", async (sample) => {
    const mesh = await render(trafficTarget, sample);
    await rig.apply(...(await mesh.list(AuthorizationPolicy)).map(portable));
    const pods = await mesh.list(Pod);
    for (const [destination, rows] of Map.groupBy(tableOf(sample.path), (row) => row.destination)) {
      for (const pod of podsOf(destination, pods)) {
        await rig.sidecar({ ...pod, name: "destination", account: destination.split("/")[1] });
        for (const row of rows) {
          const { port, http } = requestOf(row);
          const { reached, status } = await rig.callPod({ from: row.source, port, http });
          const wanted = { reached: row.allowed, status: http && (row.allowed ? 200 : 403) };
          expect({ reached, status }, JSON.stringify(row)).toEqual(wanted);
        }
      }
    }
  });

  test("a running pod closes with its first TrafficTarget, stays closed after the last, and opens on purpose", async () => {
    const call = async (from, path = "/orders/7", host = "api.shop") =>
      (await rig.callPod({ from, port: 8080, http: { method: "GET", path, host } })).status;
    await rig.sidecar({ namespace: "shop", name: "api", account: "api" });
    expect(await call("shop/stranger")).toBe(200);

    await rig.apply(...GRANT);
    await rig.reconcile(trafficTarget);
    expect([await call("shop/web"), await call("shop/stranger"), await call(undefined)]).toEqual([200, 403, 403]);
    expect(await call("shop/web", "/orders/7", "other.shop")).toBe(403);
    for (const path of ["/orders/../admin", "/orders/%2e%2e/admin", "/orders/..\\admin"]) {
      expect(await call("shop/web", path), path).toBe(403);
    }

    await rig.user.delete(GRANT[1]);
    await rig.reconcile(trafficTarget);
    expect([await call("shop/web"), await call("shop/stranger")]).toEqual([403, 403]);

    await rig.user.delete({
      ...typeMeta(AuthorizationPolicy),
      metadata: { namespace: "shop", name: "smi.closed-api" },
    });
    await rig.reconcile(trafficTarget);
    expect(await call("shop/stranger")).toBe(200);

    const labels = { "access.smi-spec.io/default-deny": "true" };
    await rig.apply({ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels } });
    await rig.reconcile(trafficTarget);
    expect(await call("shop/web")).toBe(403);
  });
}
