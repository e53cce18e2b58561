/** Sends events for 100,000 namespaces, and prints the live heap after the first 20,000 and at the end. */
import { heapSize } from "bun:jsc";
import { apiServerEvent, createApp, MemoryCluster, toHttp } from "../../shared/index.ts";
import { widget, widgets } from "../engine/widgets.ts";

const app = createApp([() => ({ name: "widgets", reconcilers: [widgets] })], { cluster: new MemoryCluster(), env: {} });
const heap = [];
for (let sent = 1; sent <= 100_000; sent++) {
  const { status } = await app.request("/", toHttp(apiServerEvent("add", widget("a", {}, `team-${sent}`))));
  if (status !== 204) throw new Error(`an event got ${status}`);
  if (sent !== 20_000 && sent !== 100_000) continue;
  await Bun.sleep(0);
  Bun.gc(true);
  heap.push(heapSize());
}
console.log(JSON.stringify(heap));
