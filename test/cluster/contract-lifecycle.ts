/** The part of the cluster contract on finalizers and owner references. */
import { describe, expect, test } from "bun:test";
import { Filter, failureOf, ownedBy, until } from "./fixtures.ts";

export function lifecycleContract({ cluster, at, create }) {
  const get = (name) => cluster.get(Filter, at(name));
  const untilGone = (name) => until(async () => (await get(name)) === undefined);
  const setFinalizers = (name, finalizers) => cluster.patch(Filter, at(name), { metadata: { finalizers } });

  describe("finalizers", () => {
    test("an object stays, terminating, until the last one is removed", async () => {
      await create("a", { finalizers: ["example.com/one", "example.com/two"] });
      await cluster.delete(Filter, at("a"));
      const terminating = await get("a");
      expect(terminating.metadata).toMatchObject({ deletionTimestamp: expect.any(String), generation: 2 });

      await cluster.delete(Filter, at("a"));
      expect(await get("a")).toEqual(terminating);
      await setFinalizers("a", ["example.com/two"]);
      expect(await get("a")).toBeDefined();
      await setFinalizers("a", null);
      expect(await get("a")).toBeUndefined();
    });

    test("a terminating object takes no new finalizer, and keeps its name taken", async () => {
      await create("a", { finalizers: ["example.com/one"] });
      await cluster.delete(Filter, at("a"));
      expect(await failureOf(setFinalizers("a", ["example.com/two"]))).toMatchObject({ status: 422 });
      expect(await failureOf(create("a"))).toMatchObject({ status: 409 });
    });
  });

  describe("owner references", () => {
    test("children and grandchildren go with their owner", async () => {
      const child = await create("child", { ownerReferences: ownedBy(await create("owner")) });
      await create("grandchild", { ownerReferences: ownedBy(child) });
      await create("bystander");
      await cluster.delete(Filter, at("owner"));
      await untilGone("grandchild");
      expect(await get("child")).toBeUndefined();
      expect(await get("bystander")).toBeDefined();
    });

    test("a child of two owners goes with the second", async () => {
      const [first, second] = [await create("first"), await create("second")];
      await create("child", { ownerReferences: ownedBy(first, second) });
      await cluster.delete(Filter, at("first"));
      await until(async () => (await get("child")).metadata.ownerReferences.length === 1);
      expect((await get("child")).metadata.ownerReferences).toEqual(ownedBy(second));
      await cluster.delete(Filter, at("second"));
      await untilGone("child");
    });

    test("a child that is created for a dead owner goes, even when the owner's name is in use again", async () => {
      const dead = await create("owner");
      await cluster.delete(Filter, at("owner"));
      await create("heir", { ownerReferences: ownedBy(await create("owner")) });
      await create("late", { ownerReferences: ownedBy(dead) });
      await untilGone("late");
      expect(await get("heir")).toBeDefined();
    });

    test("children outlast a terminating owner, and their own finalizers are honoured", async () => {
      const finalizers = ["example.com/hold"];
      await create("child", { finalizers, ownerReferences: ownedBy(await create("owner", { finalizers })) });
      await cluster.delete(Filter, at("owner"));
      expect((await get("child")).metadata.deletionTimestamp).toBeUndefined();
      await setFinalizers("owner", []);
      await until(async () => (await get("child")).metadata.deletionTimestamp);
    });
  });
}
