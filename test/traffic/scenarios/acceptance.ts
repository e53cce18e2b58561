/** Every object that the cases generate, put before the program that it is meant for. */
import { expect, test } from "bun:test";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { policy, to } from "../../istio/support.ts";
import { askLimitador } from "../rig/kuadrant.ts";
import type { Rig } from "../rig/rig.ts";
import { gateway } from "./builders.ts";
import { everyCase, portable, render, workloadsOf } from "./render.ts";

const ENVOY_FILTER = { apiVersion: "networking.istio.io/v1alpha3", kind: "EnvoyFilter" };
const AUTH_CONFIG = { apiVersion: "authorino.kuadrant.io/v1beta3", kind: "AuthConfig" };
const LIMITADOR = { apiVersion: "limitador.kuadrant.io/v1alpha1", kind: "Limitador" };

/** istiod says this of every EnvoyFilter, and of every DENY rule that names no port. */
const ROUTINE_WARNING = /exposes internal implementation details|will deny all traffic to TCP ports/;

export function acceptanceScenarios(rig: Rig): void {
  test.each(everyCase())("istiod, Envoy, Authorino and Limitador accept the objects of $title", async (each) => {
    const mesh = await render(each.factory, each.sample);
    const generated = async (kind) => (await mesh.list(kind)).map(portable);
    const forIstio = [...(await generated(AuthorizationPolicy)), ...(await generated(mesh.kindOf(ENVOY_FILTER)))];
    for (const object of forIstio) {
      const { allowed, status, warnings = [] } = await rig.review(object);
      expect(allowed, status?.message).toBe(true);
      expect(warnings.filter((warning) => !ROUTINE_WARNING.test(warning))).toEqual([]);
    }

    await rig.apply(...forIstio);
    for (const workload of workloadsOf(forIstio)) {
      const proxy = workload.gateway
        ? await rig.gateway(...(await rig.apply(gateway(workload.namespace, workload.gateway))))
        : await rig.sidecar({ ...workload, name: "destination" });
      expect(await proxy.rejections()).toEqual([]);
    }

    for (const config of await rig.apply(...(await generated(mesh.kindOf(AUTH_CONFIG))))) {
      const isReady = async () => (await rig.user.get(config)).status.summary.ready;
      await rig.authorino.until(`serve ${config.metadata.name}`, isReady);
    }

    const limits = (await generated(mesh.kindOf(LIMITADOR))).flatMap(({ spec }) => spec.limits ?? []);
    if (limits.length === 0) return;
    await rig.limit(limits);
    const domains = [...new Set(limits.map(({ namespace }) => namespace))];
    expect((await Promise.all(domains.map((domain) => askLimitador(`/limits/${domain}`)))).flat()).toHaveLength(
      limits.length,
    );
  });

  test("the rig would notice: istiod refuses an empty operation, and Envoy a limit with no action", async () => {
    const empty = policy("empty", { rules: [to({})] });
    expect((await rig.review(empty)).allowed).toBe(false);
    await expect(rig.apply(empty)).rejects.toThrow("must not be empty");

    const patch = { operation: "MERGE", value: { rate_limits: [{ stage: 0 }] } };
    const configPatches = [{ applyTo: "VIRTUAL_HOST", match: { context: "SIDECAR_INBOUND" }, patch }];
    // istiod can serve a deleted filter for a moment longer, so this one must not select the next test's pod.
    const labels = { app: "broken" };
    const spec = { workloadSelector: { labels }, configPatches };
    await rig.sidecar({ namespace: "shop", name: "api", account: "api", labels });
    await rig.apply({ ...ENVOY_FILTER, metadata: { namespace: "shop", name: "broken" }, spec });
    await rig.synced();
    await expect(rig.reset()).rejects.toThrow("Envoy rejected an update");
  });
}
