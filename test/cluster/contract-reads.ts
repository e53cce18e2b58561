/** The part of the cluster contract on lists, watches, kinds that are not served, and aborts. */
import { describe, expect, test } from "bun:test";
import { ConfigMap, Namespace } from "../../shared/cluster/core-kinds.ts";
import { KindNotServedError } from "../../shared/cluster/errors.ts";
import { Filter, failureOf, names, objectOf, take, Widget } from "./fixtures.ts";

export function readContract(scope) {
  const { cluster, at, create } = scope;
  const list = (options = {}) => cluster.list(Filter, { namespace: scope.namespace, ...options });
  const watch = (options) => cluster.watch(Filter, { namespace: scope.namespace, ...options });
  const summary = (events) => events.map(({ type, object }) => `${type} ${object.metadata.name}`);
  const everyCall = (kind, signal) => [
    cluster.get(kind, at("a"), { signal }),
    cluster.list(kind, { signal }),
    cluster.create(kind, objectOf(kind, at("b")), { signal }),
    cluster.update(kind, objectOf(kind, at("a")), { signal }),
    cluster.patch(kind, at("a"), { spec: null }, { signal }),
    cluster.delete(kind, at("a"), { signal }),
    take(cluster.watch(kind, { resourceVersion: "1", signal })),
  ];

  describe("lists", () => {
    test("items of a built-in kind come in order and with their type", async () => {
      const b = await cluster.create(ConfigMap, objectOf(ConfigMap, at("b")));
      const a = await cluster.create(ConfigMap, objectOf(ConfigMap, at("a")));
      const page = await cluster.list(ConfigMap, { namespace: scope.namespace });
      expect(page).toEqual({ items: [a, b], resourceVersion: expect.stringMatching(/^\d+$/) });
      expect(Number(page.resourceVersion)).toBeGreaterThanOrEqual(Number(a.metadata.resourceVersion));
    });

    test("a namespace and a name each narrow the list", async () => {
      const other = await scope.newNamespace();
      const [there, here] = [await create("twin", { namespace: other }), await create("twin")];
      await create("twin-2");
      expect(names((await list()).items)).toEqual(["twin", "twin-2"]);
      expect((await list({ name: "twin" })).items).toEqual([here]);
      expect((await cluster.list(Filter, { name: "twin" })).items).toEqual([here, there]);
      expect((await list({ name: "" })).items).toEqual([]);
      expect(await failureOf(list({ namespace: "" }))).toMatchObject({ status: 400 });
    });

    test("a namespace that does not exist holds nothing", async () => {
      expect((await list({ namespace: "nowhere" })).items).toEqual([]);
      expect(await cluster.get(Filter, { namespace: "nowhere", name: "a" })).toBeUndefined();
    });

    test("a cluster-scoped kind ignores the namespace", async () => {
      const name = { namespace: "elsewhere", name: scope.namespace };
      expect((await cluster.get(Namespace, name)).metadata.name).toBe(scope.namespace);
      expect(names((await cluster.list(Namespace, name)).items)).toEqual([scope.namespace]);
    });

    test("label selectors pick the same objects", async () => {
      await create("web", { labels: { app: "web", "example.com/tier": "front" } });
      await create("db", { labels: { app: "db" } });
      await create("blank", { labels: { app: "" } });
      await create("none");
      const expected = {
        "": "blank db none web",
        "app=web": "web",
        " app == web ": "web",
        "app!=web": "blank db none",
        "app=": "blank",
        app: "blank db web",
        "!app": "none",
        "app in (web, db)": "db web",
        "app in(web,)": "blank web",
        "app notin (web,db)": "blank none",
        "app in (web,db),!example.com/tier": "db",
        "app=web,app=db": "",
        constructor: "",
      };
      const picked = {};
      for (const labelSelector of Object.keys(expected)) {
        picked[labelSelector] = names((await list({ labelSelector })).items).join(" ");
      }
      expect(picked).toEqual(expected);
    });

    test.each(["app=a b", "app in web", "app in (a", "=web", "app=web,", "!app=web", "a/b/c", "app=shop/api"])(
      "the selector %p is refused",
      async (labelSelector) => {
        expect(await failureOf(list({ labelSelector }))).toMatchObject({ status: 400 });
      },
    );

    test("the pages of a list are one snapshot, whatever is written between them", async () => {
      const stored = [];
      for (const name of ["a", "b", "c", "d", "e"]) stored.push(await create(name));
      const first = await list({ limit: 2 });
      await cluster.delete(Filter, at("a"));
      await cluster.delete(Filter, at("c"));
      await cluster.patch(Filter, at("d"), { spec: { size: 2 } });
      await create("bb");
      const second = await list({ limit: 2, continue: first.continue });
      const third = await list({ limit: 2, continue: second.continue });
      expect([first.items, second.items, third.items]).toEqual([
        stored.slice(0, 2),
        stored.slice(2, 4),
        stored.slice(4),
      ]);
      expect(third.continue).toBeUndefined();
      expect(third.resourceVersion).toBe(first.resourceVersion);
    });

    test("a limit counts the objects that are selected, and a made-up token is refused", async () => {
      await create("a");
      await create("b", { labels: { app: "web" } });
      expect(names((await list({ limit: 1, labelSelector: "app" })).items)).toEqual(["b"]);
      expect(await failureOf(list({ limit: 1, continue: "nonsense" }))).toMatchObject({ status: 400 });
    });
  });

  describe("watches", () => {
    test("every change after a list is reported in order, those before the watch began too", async () => {
      await create("old");
      const { resourceVersion } = await list();
      const created = await create("a");
      const watched = take(watch({ resourceVersion }), 3);
      await cluster.update(Filter, created);
      await create("a", { namespace: await scope.newNamespace() });
      const patched = await cluster.patch(Filter, at("a"), { spec: { size: 2 } });
      await cluster.delete(Filter, at("a"));

      const events = await watched;
      expect(summary(events)).toEqual(["ADDED a", "MODIFIED a", "DELETED a"]);
      expect([events[0].object, events[1].object]).toEqual([created, patched]);
      expect(Number(events[2].object.metadata.resourceVersion)).toBeGreaterThan(
        Number(patched.metadata.resourceVersion),
      );
    });

    test("an object that enters or leaves the selection is added or deleted", async () => {
      const { resourceVersion } = await list();
      await create("a");
      for (const app of ["web", "db"]) await cluster.patch(Filter, at("a"), { metadata: { labels: { app } } });
      const events = await take(watch({ resourceVersion, labelSelector: "app=web" }), 2);
      expect(summary(events)).toEqual(["ADDED a", "DELETED a"]);
    });

    test("removing the last finalizer is one deletion", async () => {
      await create("a", { finalizers: ["example.com/hold"] });
      const { resourceVersion } = await list();
      await cluster.delete(Filter, at("a"));
      await cluster.patch(Filter, at("a"), { metadata: { finalizers: null } });
      await create("b");
      expect(summary(await take(watch({ resourceVersion }), 3))).toEqual(["MODIFIED a", "DELETED a", "ADDED b"]);
    });

    test("an abort ends a waiting watch with its reason", async () => {
      const controller = new AbortController();
      const events = watch({ resourceVersion: (await list()).resourceVersion, signal: controller.signal });
      await create("a");
      expect((await events.next()).value.type).toBe("ADDED");
      const failure = failureOf(take(events));
      controller.abort(new Error("shutting down"));
      expect(await failure).toBe(controller.signal.reason);
    });
  });

  test("every call on a kind that is not served says so", async () => {
    const errors = await Promise.all(everyCall(Widget).map(failureOf));
    for (const error of errors) expect(error).toBeInstanceOf(KindNotServedError);
  });

  test("every aborted call rejects with the reason, and writes nothing", async () => {
    const stored = await create("a");
    const signal = AbortSignal.abort(new Error("too late"));
    for (const error of await Promise.all(everyCall(Filter, signal).map(failureOf))) expect(error).toBe(signal.reason);
    expect((await list()).items).toEqual([stored]);
  });
}
