/** The part of the cluster contract on versions, conflicts, status and validation. */
import { describe, expect, test } from "bun:test";
import { Namespace } from "../../shared/cluster/core-kinds.ts";
import { defineKind } from "../../shared/cluster/kind.ts";
import { Filter, failureOf, objectOf } from "./fixtures.ts";

const Role = defineKind({ group: "rbac.authorization.k8s.io", versions: ["v1"], kind: "Role", plural: "roles" });
const conflict = { name: "ApiError", status: 409, reason: "Conflict" };
const invalid = { name: "ApiError", status: 422, reason: "Invalid" };

export function writeContract({ cluster, at, create }) {
  describe("versions", () => {
    test("a created object gets its identity and reads back the same", async () => {
      const created = await create("a", { uid: "mine", generation: 7 });
      expect(created.metadata).toMatchObject({ ...at("a"), generation: 1 });
      expect(created.metadata.uid).toMatch(/^[-0-9a-f]{36}$/);
      expect(created.metadata.creationTimestamp).toMatch(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);
      expect(await cluster.get(Filter, at("a"))).toEqual(created);
    });

    test("a change of spec moves the version and the generation, and one of labels only the version", async () => {
      const created = await create("a");
      const resized = await cluster.update(Filter, { ...created, spec: { size: 2 } });
      const labelled = await cluster.patch(Filter, at("a"), { metadata: { labels: { app: "web" } } });
      const states = [created, resized, labelled].map(({ metadata }) => metadata);
      expect(states.map(({ generation }) => generation)).toEqual([1, 2, 2]);
      expect(Number(states[1].resourceVersion)).toBeGreaterThan(Number(states[0].resourceVersion));
      expect(Number(states[2].resourceVersion)).toBeGreaterThan(Number(states[1].resourceVersion));
    });

    test("a write that changes nothing keeps the version", async () => {
      const created = await create("a");
      expect(await cluster.update(Filter, created)).toEqual(created);
      expect(await cluster.patch(Filter, at("a"), { spec: { size: 1 } })).toEqual(created);
      expect(await cluster.patch(Filter, at("a"), {}, { subresource: "status" })).toEqual(created);
    });

    test("a patch merges maps, replaces lists and removes with null", async () => {
      await create("a", { labels: { app: "web" } }, { spec: { keep: 1, drop: 2, list: [1, 2] } });
      const patch = { metadata: { labels: { app: null } }, spec: { drop: null, list: [3] } };
      const patched = await cluster.patch(Filter, at("a"), patch);
      expect(patched.spec).toEqual({ keep: 1, list: [3] });
      expect(patched.metadata.labels).toBeUndefined();
    });

    test("a label that is undefined is not stored", async () => {
      expect((await create("a", { labels: { app: undefined } })).metadata.labels).toBeUndefined();
    });

    test("any text and any key survive", async () => {
      const text = '{"__proto__":{"x":1},"constructor":"naïve 🕸️ \\n"}';
      await create("a", {}, { spec: JSON.parse(text) });
      expect(JSON.stringify((await cluster.get(Filter, at("a"))).spec)).toBe(text);
    });
  });

  describe("conflicts", () => {
    test("a name can be taken once", async () => {
      await create("a");
      expect(await failureOf(create("a"))).toMatchObject({ status: 409, reason: "AlreadyExists" });
    });

    test("every write with a stale version is refused", async () => {
      const stale = await create("a");
      const current = await cluster.patch(Filter, at("a"), { spec: { size: 2 } });
      const metadata = { resourceVersion: stale.metadata.resourceVersion };
      const writes = [
        cluster.update(Filter, { ...stale, spec: { size: 3 } }),
        cluster.patch(Filter, at("a"), { metadata, spec: { size: 3 } }),
        cluster.patch(Filter, at("a"), { metadata, status: { ready: true } }, { subresource: "status" }),
        cluster.delete(Filter, at("a"), { preconditions: metadata }),
      ];
      for (const error of await Promise.all(writes.map(failureOf))) expect(error).toMatchObject(conflict);
      expect(await cluster.get(Filter, at("a"))).toEqual(current);
    });

    test("a write meant for an earlier object of the same name is refused", async () => {
      const { uid } = (await create("a")).metadata;
      await cluster.delete(Filter, at("a"));
      const current = await create("a");
      const confused = { ...current, metadata: { ...current.metadata, uid } };
      expect(await failureOf(cluster.update(Filter, confused))).toMatchObject(conflict);
      expect(await failureOf(cluster.delete(Filter, at("a"), { preconditions: { uid } }))).toMatchObject(conflict);
      expect(await failureOf(cluster.patch(Filter, at("a"), { metadata: { uid } }))).toMatchObject(invalid);
      expect(await cluster.get(Filter, at("a"))).toEqual(current);
    });

    test("a uid in a status patch guards nothing: only a version does", async () => {
      await create("a");
      const patch = { metadata: { uid: "another" }, status: { ready: true } };
      expect((await cluster.patch(Filter, at("a"), patch, { subresource: "status" })).status).toEqual(patch.status);
    });

    test("no write brings a deleted object back", async () => {
      const gone = await create("a");
      const { uid, resourceVersion } = gone.metadata;
      await cluster.delete(Filter, at("a"), { preconditions: { uid, resourceVersion } });
      const notFound = { status: 404, reason: "NotFound" };
      expect(await failureOf(cluster.update(Filter, gone))).toMatchObject(notFound);
      expect(await failureOf(cluster.patch(Filter, at("a"), { spec: {} }))).toMatchObject(notFound);
      expect(await failureOf(cluster.delete(Filter, at("a")))).toMatchObject(notFound);
      expect(await cluster.get(Filter, at("a"))).toBeUndefined();
    });

    test("of writers that race from one version, one wins", async () => {
      const created = await create("a");
      const writes = [2, 3, 4, 5].map((size) => cluster.update(Filter, { ...created, spec: { size } }));
      const outcomes = (await Promise.allSettled(writes)).map(({ reason }) => reason?.status ?? 200);
      expect(outcomes.sort()).toEqual([200, 409, 409, 409]);
    });
  });

  describe("status", () => {
    test("only the subresource writes it, and writes nothing else", async () => {
      expect((await create("a", {}, { spec: { size: 1 }, status: { by: "create" } })).status).toBeUndefined();
      const patch = { metadata: { labels: { app: "web" } }, spec: { size: 9 }, status: { by: "status" } };
      const reported = await cluster.patch(Filter, at("a"), patch, { subresource: "status" });
      expect(reported).toMatchObject({ metadata: { generation: 1 }, spec: { size: 1 }, status: { by: "status" } });
      expect(reported.metadata.labels).toBeUndefined();
      expect(await cluster.update(Filter, { ...reported, status: { by: "update" } })).toEqual(reported);
      expect(await cluster.patch(Filter, at("a"), { status: null })).toEqual(reported);
    });
  });

  describe("validation", () => {
    test.each(
      [
        ["no name", { name: "" }],
        ["capitals in the name", { name: "Api" }],
        ["a name of 254 characters", { name: "a".repeat(254) }],
        ["a label key with a space", { labels: { "a b": "c" } }],
        ["a label key with two slashes", { labels: { "a/b/c": "d" } }],
        ["a label value of 64 characters", { labels: { a: "b".repeat(64) } }],
        ["a label value with a slash", { labels: { a: "shop/api" } }],
        ["a label value that is a number", { labels: { a: 1 } }, 400],
        ["an annotation key with a space", { annotations: { "a b": "c" } }],
        ["annotations over 256 KiB", { annotations: { a: "b".repeat(256 * 1024) } }],
        ["an owner without a uid", { ownerReferences: [{ apiVersion: "v1", kind: "Pod", name: "a" }] }],
      ].map(([what, metadata, status = 422]) => [what, metadata, status]),
    )("%s is refused", async (_, metadata, status) => {
      expect(await failureOf(create("a", metadata))).toMatchObject({ name: "ApiError", status });
    });

    test("a patch cannot bring an invalid label in, or rename the object", async () => {
      await create("a".repeat(253), { labels: { "example.com/a": "b".repeat(63), empty: "" } });
      const patched = (metadata) => failureOf(cluster.patch(Filter, at("a".repeat(253)), { metadata }));
      expect(await patched({ labels: { a: "-" } })).toMatchObject(invalid);
      expect(await patched({ name: "b" })).toMatchObject({ status: 400 });
    });

    test("each kind has its own rule for names", async () => {
      const name = "System:Reader, a=b?#\\ é";
      const role = await cluster.create(Role, objectOf(Role, at(name)));
      expect(await cluster.get(Role, at(name))).toEqual(role);
      expect((await cluster.list(Role, at(name))).items).toEqual([role]);
      expect(await failureOf(cluster.create(Namespace, objectOf(Namespace, { name: "a.b" })))).toMatchObject(invalid);
    });

    test.each([undefined, "", ".", "..", "a/status", "../../a", "%2e%2e", "\ud800"])(
      "%p as a name or a namespace addresses nothing",
      async (bad) => {
        const bystander = await create("a");
        for (const name of [at(bad), { namespace: bad, name: "a" }]) {
          const calls = [
            cluster.get(Filter, name),
            cluster.update(Filter, objectOf(Filter, name)),
            cluster.patch(Filter, name, { spec: null }),
            cluster.delete(Filter, name),
          ];
          for (const error of await Promise.all(calls.map(failureOf))) expect(error).toMatchObject({ status: 400 });
        }
        expect(await cluster.get(Filter, at("a"))).toEqual(bystander);
      },
    );
  });
}
