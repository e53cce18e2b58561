import assert from "node:assert/strict";
import { test } from "node:test";
import { apiServerEvent, createApp, MemoryCluster, toHttp } from "meshwright";
import { quota } from "./quota.mjs";

test("a small namespace may run ten Pods", async () => {
  const shop = {
    apiVersion: "v1",
    kind: "Namespace",
    metadata: { name: "shop", labels: { "example.com/size": "small" } },
  };
  const cluster = new MemoryCluster();
  cluster.load([shop]);

  const answer = await createApp([quota], { cluster }).request("/", toHttp(apiServerEvent("add", shop)));

  assert.equal(answer.status, 204);
  assert.deepEqual(cluster.objects().find(({ kind }) => kind === "ResourceQuota")?.spec, { hard: { pods: "10" } });
});
