import { afterEach, beforeEach, expect, test } from "bun:test";
import { EventEmitter, on } from "node:events";
import { webhookBuilder } from "../../shared/admission/builder.ts";
import { ConfigMap } from "../../shared/cluster/core-kinds.ts";
import { ApiError, UnreachableError } from "../../shared/cluster/errors.ts";
import { createListCache, MAX_STALE_MS, RECHECK_AFTER_MS } from "../../shared/cluster/list-cache.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { createLogger } from "../../shared/runtime/logger.ts";
import { idle, ManualClock } from "../support/clock.ts";
import { intercept } from "../support/intercept.ts";
import { configMap, post, reviewOf, serve } from "./support.ts";

let cluster, clock, cache, logs, lists, beforeList, watch, stream;

/** A watch that reports only what the test emits on `stream`. */
async function* scriptedWatch(_, { signal }) {
  for await (const [event] of on(stream, "event", { signal })) {
    if (event === "end") return;
    yield event;
  }
}

beforeEach(() => {
  [cluster, clock, stream, logs, lists] = [new MemoryCluster(), new ManualClock(), new EventEmitter(), [], 0];
  cluster.load([configMap({ name: "a" })]);
  beforeList = () => {};
  watch = (kind, options) => cluster.watch(kind, options);
  const counted = intercept(cluster, async (_, proceed) => {
    lists++;
    await beforeList();
    return proceed();
  });
  const log = createLogger("info", (entry) => logs.push(entry));
  cache = createListCache({ cluster: { ...counted, watch: (...args) => watch(...args) }, clock, log }, ConfigMap);
});
afterEach(() => cache.close());

const names = async () => (await cache.read()).map(({ metadata }) => metadata.name);
const add = (name) => cluster.create(ConfigMap, configMap({ name }));
const outage = () => Promise.reject(new UnreachableError("no answer"));

function holdLists() {
  const { promise, resolve } = Promise.withResolvers();
  beforeList = () => promise;
  return resolve;
}

function reviewThroughCache() {
  const webhook = webhookBuilder().validate(ConfigMap, (_, { signal }) => cache.read(signal));
  return post(serve(webhook.build(), { clock }).app, "/hook/validate?timeout=5s", reviewOf(configMap()));
}

test("it lists on the first read only, and then follows every change with no call", async () => {
  await idle();
  expect(lists).toBe(0);
  expect(await names()).toEqual(["a"]);

  await add("c");
  await add("b");
  await cluster.delete(ConfigMap, { namespace: "shop", name: "a" });
  await cluster.patch(ConfigMap, { namespace: "shop", name: "b" }, { data: { mode: "new" } });
  expect(await cache.read()).toMatchObject([{ data: { mode: "new" } }, { metadata: { name: "c" } }]);
  expect(lists).toBe(1);
});

test("unchanged contents keep their identity, across a new list too", async () => {
  const first = await cache.read();
  await clock.advance(MAX_STALE_MS + 1);
  expect(await cache.read()).toBe(first);
  expect(lists).toBe(2);
  await add("b");
  expect((await cache.read())[0]).toBe(first[0]);
});

test("reviews that arrive during the first load wait for that one load", async () => {
  const release = holdLists();
  const answers = [reviewThroughCache(), reviewThroughCache()];
  await clock.advance(3000);
  release();
  expect(await Promise.all(answers)).toMatchObject([{ status: 200 }, { status: 200 }]);
  expect(lists).toBe(1);
});

test("a review that runs out of time is 500, and the load goes on for the next", async () => {
  const release = holdLists();
  const answer = reviewThroughCache();
  await clock.advance(5000);
  expect((await answer).status).toBe(500);
  release();
  expect(await names()).toEqual(["a"]);
  expect(lists).toBe(1);
});

test("a failed first load is 500, never an empty list, and the next review loads again", async () => {
  beforeList = outage;
  expect((await reviewThroughCache()).status).toBe(500);
  beforeList = () => {};
  expect((await reviewThroughCache()).status).toBe(200);
});

test.each([
  ["ends", () => stream.emit("event", "end"), []],
  ["expires", () => stream.emit("error", new ApiError(410, "Expired", "too old")), []],
  ["breaks", () => stream.emit("error", new UnreachableError("reset")), ["cache lost its watch"]],
])("when the watch %s, the very next read has what it missed", async (_, end, logged) => {
  watch = scriptedWatch;
  await names();
  end();
  await add("b");
  await cluster.delete(ConfigMap, { namespace: "shop", name: "a" });
  expect(await names()).toEqual(["b"]);
  expect(logs.map(({ message }) => message)).toEqual(logged);
});

test("a watch that has gone silent is checked in the background", async () => {
  watch = scriptedWatch;
  await names();
  await add("b");
  await clock.advance(RECHECK_AFTER_MS + 1);
  expect(await names()).toEqual(["a"]);
  expect(await names()).toEqual(["a", "b"]);
});

test("bookmarks keep a quiet watch trusted", async () => {
  watch = scriptedWatch;
  await names();
  for (let round = 0; round < 5; round++) {
    await clock.advance(RECHECK_AFTER_MS);
    stream.emit("event", { type: "BOOKMARK", resourceVersion: "9" });
    await names();
  }
  expect(lists).toBe(1);
});

test.each([
  ["lost", () => stream.emit("event", "end")],
  ["silent", () => {}],
])("with a %s watch, an outage is ridden out up to the bound, and is 500 past it", async (_, cut) => {
  watch = scriptedWatch;
  await names();
  beforeList = outage;
  cut();
  await clock.advance(MAX_STALE_MS);
  expect(await names()).toEqual(["a"]);
  await clock.advance(1);
  expect((await reviewThroughCache()).status).toBe(500);

  beforeList = () => {};
  await add("b");
  expect(await names()).toEqual(["a", "b"]);
});

test("a list that hangs delays a read by a second at most while the contents are within the bound", async () => {
  watch = scriptedWatch;
  await names();
  holdLists();
  stream.emit("event", "end");
  const read = names();
  await clock.advance(1000);
  expect(await read).toEqual(["a"]);
});

test("closing ends the watch, and later reads reject", async () => {
  watch = scriptedWatch;
  await names();
  expect(stream.listenerCount("event")).toBe(1);
  cache.close();
  await expect(cache.read()).rejects.toThrow("closed");
  expect([stream.listenerCount("event"), logs]).toEqual([0, []]);
});
