/** Bundled and run under Node by the live tests. It must end by itself, with its connection still open. */
import { subscribe } from "node:diagnostics_channel";
import { ConfigMap } from "../../shared/cluster/core-kinds.ts";
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import { failureOf, objectOf, Widget } from "./fixtures.ts";

const sockets = new Set();
subscribe("http.client.response.finish", ({ request }) => sockets.add(request.socket));

const cluster = connectCluster();
const name = { namespace: "default", name: "from-node" };
const { resourceVersion } = await cluster.list(ConfigMap, name);
await cluster.create(ConfigMap, objectOf(ConfigMap, name));
const { data } = await cluster.patch(ConfigMap, name, { data: { text: "naïve" } });
await cluster.delete(ConfigMap, name);
const absent = (await cluster.get(ConfigMap, name)) === undefined;
const unserved = (await failureOf(cluster.list(Widget))).name;
const connections = sockets.size;

const controller = new AbortController();
const events = [];
const watching = async () => {
  for await (const { type } of cluster.watch(ConfigMap, { ...name, resourceVersion, signal: controller.signal })) {
    if (type !== "BOOKMARK") events.push(type);
    if (type === "DELETED") setImmediate(() => controller.abort("enough"));
  }
};
const aborted = await failureOf(watching());
await cluster.get(ConfigMap, name);

console.log(JSON.stringify({ bun: "Bun" in globalThis, data, absent, unserved, connections, events, aborted }));
