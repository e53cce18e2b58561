import assert from "node:assert/strict";
import { test } from "node:test";
import { createApp, MemoryCluster, sendReview } from "meshwright";
import { team } from "./team.mjs";

const pod = { apiVersion: "v1", kind: "Pod", metadata: { namespace: "shop", name: "web" }, spec: { containers: [] } };

test("a Pod without a team is refused", async () => {
  const app = createApp([team], { cluster: new MemoryCluster() });
  const { message } = await sendReview(app, pod);
  assert.equal(message, "label the Pod or its namespace with a team");
});

test("a Pod gets its namespace's team", async () => {
  const cluster = new MemoryCluster();
  cluster.load([{ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop", labels: { team: "retail" } } }]);
  const { object } = await sendReview(createApp([team], { cluster }), pod);
  assert.deepEqual(object.metadata.labels, { team: "retail" });
});
