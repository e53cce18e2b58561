import { afterAll, beforeAll, expect, test } from "bun:test";
import { overridePolicy } from "../../../functions/override-policy/function.ts";
import { Event, Pod, Secret } from "../../../shared/cluster/core-kinds.ts";
import { apiServerEvent } from "../../../shared/events/knative.ts";
import { systemClock } from "../../../shared/runtime/clock.ts";
import { Harness } from "../../support/harness.ts";
import { liveSuite } from "../../support/live.ts";
import { serveWebhooks } from "../../support/webhooks.ts";
import { MARKER, mockServers } from "../outbound/mock-server.ts";
import { condition, copy, cvp, namespace, OPT_IN, op, pod } from "../support.ts";
import { startIssuer, tokenNumber } from "./issuer.ts";

const serve = mockServers();

liveSuite("tokens", { crds: ["kinitiras"], only: "project" }, (live) => {
  const opened = [];
  beforeAll(() => live.kubectl(["create", "namespace", "meshwright"]));
  afterAll(() => Promise.all(opened.map((close) => close())));

  test("a namespaced policy gets its token and uses it; mirrored, it causes no further write", async () => {
    const issuer = await startIssuer(serve, systemClock);
    issuer.fault = () => ({
      token: tokenNumber(issuer.logins.length),
      expireAt: Date.parse("2999-01-01T00:00:00.999Z"),
    });
    const env = {
      MESHWRIGHT_HTTP_ALLOW: issuer.origin,
      MESHWRIGHT_HTTP_ALLOW_NAMESPACES: "shop",
      MESHWRIGHT_LOG_LEVEL: "debug",
    };
    const mirrored = (count) => ({ token: tokenNumber(count), expireAt: "2999-01-01T00:00:00Z" });
    // The second that a call may take is too short for a busy test machine.
    const clock = { now: Date.now, after: (ms, action) => systemClock.after(ms === 1000 ? 30_000 : ms, action) };
    const start = () => {
      const options = { cluster: live.cluster, clock, env: { ...env, MESHWRIGHT_MIRROR_TOKENS: "true" } };
      const harness = new Harness([overridePolicy], options);
      opened.push(() => harness.app.close());
      return harness;
    };

    const mesh = start();
    await mesh.apply(namespace("shop"));
    const [tenant] = await mesh.apply(op("zone", [copy(issuer.reference())]));
    const served = await serveWebhooks(live, mesh.app);
    opened.push(served.stop);
    await mesh.settle();

    const created = await live.cluster.create(Pod, pod({}, { labels: OPT_IN }));
    expect(created.metadata.annotations.copied).toBe("1");
    expect(issuer.logins).toHaveLength(1);
    const { overriders } = (await mesh.get(tenant)).spec.overrideRules[0];
    expect(overriders.template.valueRef.http.auth).toMatchObject(mirrored(1));

    const sides = {
      dataRef: issuer.reference({ password: "left" }),
      valueRef: issuer.reference({ password: "right" }),
    };
    const [guard] = await mesh.apply(cvp("guard", [condition({ cond: "Equal", ...sides })]));
    await mesh.settle();
    const stored = await mesh.get(guard);
    const { dataRef, valueRef } = stored.spec.validateRules[0].template.condition;
    expect(dataRef.http.auth).toMatchObject(mirrored(issuer.logins.indexOf("ann:left") + 1));
    expect(valueRef.http.auth).toMatchObject(mirrored(issuer.logins.indexOf("ann:right") + 1));
    expect(mesh.writes.map(({ verb, kind }) => `${verb} ${kind.kind}`)).toEqual([
      "create Secret",
      "patch OverridePolicy",
      "create Secret",
      "patch ClusterValidatePolicy",
    ]);

    // A new process has no memory of the event's version, and so has to look.
    const restarted = start();
    expect(await restarted.send(apiServerEvent("update", stored))).toBe(204);
    await restarted.expectQuiet();
    expect([restarted.writes, issuer.logins.length]).toEqual([[], 3]);

    await mesh.delete(tenant, guard);
    await mesh.settle();
    expect(await mesh.list(Secret, "meshwright")).toEqual([]);
    expect(JSON.stringify([mesh.logs, restarted.logs, await mesh.list(Event)])).not.toContain(MARKER);
  });
});
