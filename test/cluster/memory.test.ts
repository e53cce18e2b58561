import { describe, expect, test } from "bun:test";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { listAll } from "../../shared/cluster/reader.ts";
import { clusterContract } from "./contract.ts";
import { Filter, failureOf, names, objectOf, ownedBy, take, Widget } from "./fixtures.ts";

clusterContract(new MemoryCluster({ unserved: [Widget] }));

const at = (name) => ({ namespace: "shop", name });
const filter = (name, metadata = {}, rest = {}) => objectOf(Filter, { ...at(name), ...metadata }, rest);

function holding(...objects) {
  const cluster = new MemoryCluster({ clock: { now: () => 0 } });
  cluster.load(objects);
  return cluster;
}

describe("loading files", () => {
  test("keeps what a cluster would assign, status included", () => {
    const times = { creationTimestamp: "2020-01-01T00:00:00Z", deletionTimestamp: "2021-01-01T00:00:00Z" };
    const saved = filter("a", { uid: "u", generation: 4, finalizers: ["x/y"], ...times }, { status: { ready: true } });
    const metadata = { ...saved.metadata, resourceVersion: expect.any(String) };
    expect(holding(saved).objects()).toEqual([{ ...saved, metadata }]);
  });

  test("gives a bare object of any kind an identity, and no age", () => {
    const [loaded] = holding({ apiVersion: "odd.io/v9", kind: "Odd", metadata: { name: "A b" } }).objects();
    const assigned = { uid: expect.any(String), resourceVersion: expect.any(String), generation: 1 };
    expect(loaded.metadata).toEqual({ name: "A b", ...assigned });
  });

  test("replaces an object in any version, as an edit of it", async () => {
    const cluster = holding(objectOf(Widget, at("a"), { spec: 1 }));
    const [before] = cluster.objects();
    cluster.load([objectOf(Widget, at("a"), { spec: 1 })]);
    expect(cluster.objects()[0]).toBe(before);
    cluster.load([objectOf(Widget, at("a"), { apiVersion: "example.com/v1", spec: 2 })]);
    const edited = { apiVersion: "example.com/v1", spec: 2, metadata: { uid: before.metadata.uid, generation: 2 } };
    expect((await cluster.list(Widget)).items).toMatchObject([edited]);
  });

  test("an owner that was never loaded keeps its children alive", async () => {
    const [loaded, absent] = [filter("loaded", { uid: "1" }), filter("absent", { uid: "2" })];
    const cluster = holding(loaded, filter("child", { ownerReferences: ownedBy(loaded, absent) }));
    await cluster.delete(Filter, at("loaded"));
    expect(cluster.objects()).toMatchObject([filter("child", { ownerReferences: ownedBy(absent) })]);
  });

  test("an owner that is deleted and loaded again may have children again", async () => {
    const owner = filter("owner", { uid: "1" });
    const cluster = holding(owner);
    await cluster.delete(Filter, at("owner"));
    cluster.load([owner]);
    await cluster.create(Filter, filter("child", { ownerReferences: ownedBy(owner) }));
    expect(names(cluster.objects())).toEqual(["child", "owner"]);
  });

  test("objects that own each other go together", async () => {
    const [a, b] = [filter("a", { uid: "1" }), filter("b", { uid: "2" })];
    const cluster = holding(
      filter("a", { uid: "1", ownerReferences: ownedBy(b) }),
      filter("b", { uid: "2", ownerReferences: ownedBy(a) }),
    );
    await cluster.delete(Filter, at("a"));
    expect(cluster.objects()).toEqual([]);
  });

  test("a terminating object without finalizers, such as a saved Pod, survives a patch", async () => {
    const cluster = holding(filter("a", { deletionTimestamp: "2021-01-01T00:00:00Z" }));
    await cluster.patch(Filter, at("a"), { metadata: { labels: { app: "web" } } });
    expect(names(cluster.objects())).toEqual(["a"]);
  });
});

test("the same writes give the same uids and versions", async () => {
  const run = () => holding(filter("a")).create(Filter, filter("b"));
  expect(await run()).toEqual(await run());
});

test("stored objects are shared and frozen, and the caller's own stay its own", async () => {
  const [cluster, mine] = [holding(), filter("a", {}, { spec: { list: [1] } })];
  const created = await cluster.create(Filter, mine);
  mine.spec.list.push(2);
  expect(await cluster.get(Filter, at("a"))).toBe(created);
  expect(created.spec.list).toEqual([1]);
  expect(() => created.spec.list.push(3)).toThrow(TypeError);
});

test("pages return each of many objects once, in order", async () => {
  const sorted = Array.from({ length: 2500 }, (_, index) => `n${index}`).sort();
  const cluster = holding(...sorted.toReversed().map((name) => filter(name)));
  expect(names((await listAll(cluster, Filter)).items)).toEqual(sorted);
});

test("a watch or a page from before the remembered changes is 410", async () => {
  const cluster = holding(filter("a"), filter("b"));
  const page = await cluster.list(Filter, { limit: 1 });
  for (let spec = 0; spec < 40_000; spec++) cluster.load([filter("a", {}, { spec })]);
  expect(await failureOf(take(cluster.watch(Filter, page)))).toMatchObject({ status: 410 });
  expect(await failureOf(cluster.list(Filter, { continue: page.continue }))).toMatchObject({ status: 410 });
}, 60_000);
