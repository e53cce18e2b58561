import { afterEach, describe, expect, test } from "bun:test";
import { ServiceRole, ServiceRoleBinding } from "../../functions/traffic-target/service-role/roles.ts";
import { HTTPRouteGroup, TCPRoute, TrafficTarget } from "../../functions/traffic-target/smi/kinds.ts";
import { Namespace, Pod } from "../../shared/cluster/core-kinds.ts";
import { createReader, ifServed } from "../../shared/cluster/reader.ts";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { eventually } from "../support/cli.ts";
import { type Live, liveSuite } from "../support/live.ts";
import { serveWebhooks } from "../support/webhooks.ts";
import { CASES, expectVerdicts, isFlat } from "./cases.ts";
import { cost } from "./cost.ts";
import { legacy } from "./legacy.ts";
import { lifecycle } from "./lifecycle.ts";
import { LABEL, Shop } from "./shop.ts";
import { slips } from "./slips.ts";

const KINDS = [TrafficTarget, HTTPRouteGroup, TCPRoute, Pod, AuthorizationPolicy, ServiceRole, ServiceRoleBinding];

/** Gives each shop a namespace of its own. A sweep sees them all, so each test leaves the cluster empty. */
function shopsOn({ cluster }: Live) {
  const reader = createReader(cluster);
  afterEach(async () => {
    for (const { metadata } of await reader.list(Namespace)) {
      const isMarked = metadata.annotations || Object.keys(metadata.labels).length > 1;
      if (isMarked) await cluster.patch(Namespace, metadata, { metadata: { labels: null, annotations: null } });
    }
    const clear = async (kind) => {
      for (const { metadata } of (await ifServed(reader.list(kind))) ?? []) {
        if (metadata.finalizers) await cluster.patch(kind, metadata, { metadata: { finalizers: null } });
        if (!metadata.deletionTimestamp) await cluster.delete(kind, metadata);
      }
    };
    await Promise.all(KINDS.map(clear));
  });
  let opened = 0;
  return (env = {}) => new Shop({ cluster, env, namespace: `shop-${++opened}` });
}

liveSuite("on a real API server", { crds: ["istio", "smi"] }, (live) => {
  const newShop = shopsOn(live);
  for (const testCase of CASES.filter((testCase) => !isFlat(testCase))) {
    test(`the case ${testCase.name} holds`, () => expectVerdicts(newShop(), testCase));
  }
  lifecycle(newShop);

  // No CRD bears on the rest, so one run is enough.
  if (live.upstream) return;
  slips(newShop);
  cost(newShop);

  describe("the Pod label webhook, over TLS", () => {
    test("labels a new Pod and restores the label; while it fails, only default deny refuses Pods", async () => {
      const [closed, open] = [newShop(), newShop()];
      await closed.apply(closed.defaultDeny(), open.defaultDeny(false));
      let failing = false;
      const fetch = (request) => (failing ? new Response(null, { status: 500 }) : closed.app.fetch(request));
      const served = await serveWebhooks(live, { functions: closed.app.functions, fetch });
      try {
        for (const shop of [closed, open]) {
          const [pod] = await shop.apply(shop.pod("api", { labels: { [LABEL]: "admin" } }));
          expect(pod.metadata.labels).toEqual({ [LABEL]: "api" });
          for (const value of ["admin", null]) {
            const { metadata } = await shop.patch(pod, { metadata: { labels: { [LABEL]: value, app: `${value}` } } });
            expect(metadata.labels).toEqual({ [LABEL]: "api", app: `${value}` });
          }
        }
        expect(closed.calls).toEqual([]);

        failing = true;
        await expect(closed.apply(closed.pod("late"))).rejects.toThrow("default-deny.traffic-target.meshwright.io");
        const [admitted] = await open.apply(open.pod("late"));
        expect(admitted.metadata.labels).toBeUndefined();
      } finally {
        await served.close();
      }
    });
  });
});

liveSuite("on a real API server that serves v1alpha1", { crds: ["istio", "istio-rbac", "smi/v1alpha1"] }, (live) => {
  const newShop = shopsOn(live);
  for (const testCase of CASES.filter(isFlat)) {
    test(`the case ${testCase.name} holds`, () => expectVerdicts(newShop(), testCase));
  }
  legacy(newShop);
});

liveSuite(
  "beside a garbage collector",
  { crds: ["istio", "smi"], controllerManager: true, only: "project" },
  (live) => {
    test("a target that is deleted while the function is down grants nothing, and its account stays closed", async () => {
      const shop = new Shop({ cluster: live.cluster });
      await shop.given(shop.serviceAccount(), shop.pod(), shop.group(), shop.target());
      await shop.delete(shop.target());
      await eventually(async () => expect(await shop.policies()).toEqual([]));
      expect(await shop.reaches()).toBe(false);

      await shop.ping();
      const { message } = (await shop.findings()).find(({ reason }) => reason === "AccountClosed");
      await live.kubectl(message.split("kubectl ")[1].split(" "));
      await shop.expectQuiet();
      expect(await shop.reaches({ source: "elsewhere/stranger" })).toBe(true);
    });
  },
);
