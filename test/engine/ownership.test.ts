import { describe, expect, test } from "bun:test";
import { fallbackName } from "../../shared/cluster/generated-names.ts";
import { apiServerEvent, ConfigMap, edit, ensure, remove, typeMeta } from "../../shared/index.ts";
import { Gadget, gadget, gadgetFor, MARK, namesOf, ownedGadgetFor, widget, widgetMesh, writesOf } from "./widgets.ts";

const foreign = (name) => ({ ...typeMeta(Gadget), metadata: { namespace: "shop", name }, spec: { theirs: true } });

describe("what we generate", () => {
  test("follows its input through creation, change and deletion", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"));
    await mesh.settle();
    await mesh.apply(widget("a", { size: 2 }));
    await mesh.settle();
    expect((await mesh.get(gadget("a"))).spec).toEqual({ size: 2 });
    await mesh.delete(widget("a"));
    await mesh.settle();
    expect(writesOf(mesh)).toEqual(["create Gadget a", "update Gadget a", "delete Gadget a"]);
  });

  test("loses an added field and a reserved annotation, and keeps other people's metadata and status", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"));
    await mesh.settle();
    await mesh.patch(gadget("a"), { status: { ready: true } }, "status");
    await mesh.patch(gadget("a"), {
      spec: { extra: 1 },
      metadata: { labels: { team: "x" }, annotations: { off: "true", note: "hi" } },
    });
    await mesh.settle();
    const { spec, status, metadata } = await mesh.get(gadget("a"));
    expect({ spec, status, labels: metadata.labels, annotations: metadata.annotations }).toEqual({
      spec: { size: 1 },
      status: { ready: true },
      labels: { team: "x", [MARK]: "a" },
      annotations: { note: "hi" },
    });
    await mesh.expectQuiet();
  });

  test("points at its new owner when the input is created again under the same name", async () => {
    const mesh = widgetMesh({ plan: (found) => ({ writes: found.map((object) => ensure(ownedGadgetFor(object))) }) });
    await mesh.apply(widget("a"));
    await mesh.settle();
    await mesh.delete(widget("a"));
    const [again] = await mesh.apply(widget("a"));
    await mesh.settle();
    expect((await mesh.get(gadget("a"))).metadata.ownerReferences[0].uid).toBe(again.metadata.uid);
  });

  test("stays as it is when the plan keeps it", async () => {
    const mesh = widgetMesh({ plan: (_, { existing }) => ({ writes: [], keep: existing }) });
    await mesh.apply(gadget("a"));
    await mesh.expectQuiet();
  });
});

describe("a name that someone else holds", () => {
  test("is left alone, and ours takes the fallback name", async () => {
    const mesh = widgetMesh();
    const [theirs] = await mesh.apply(foreign("a"), widget("a"));
    await mesh.settle();
    expect(await mesh.get(theirs)).toEqual(theirs);
    expect(namesOf(await mesh.list(Gadget))).toEqual(["a", "a-ca978112"]);
    expect(await mesh.findings()).toMatchObject([{ object: "Widget a", reason: "NameConflict" }]);
  });

  test("is taken once it is free, before the fallback goes", async () => {
    const mesh = widgetMesh();
    await mesh.apply(foreign("a"), widget("a"));
    await mesh.settle();
    await mesh.delete(foreign("a"));
    await mesh.settle();
    expect(writesOf(mesh).slice(1)).toEqual(["create Gadget a", `delete Gadget ${fallbackName("a")}`]);
  });

  test("with the fallback held too, is reported, and nothing is written", async () => {
    const mesh = widgetMesh();
    await mesh.apply(foreign("a"), foreign(fallbackName("a")), widget("a"));
    await mesh.settle();
    expect(mesh.writes).toEqual([]);
    expect((await mesh.findings())[0].message).toContain("Nothing is written");
  });

  test("stays with its holder when another input of ours wants it too", async () => {
    const plan = (found) => ({
      writes: found.map(({ metadata, spec }) => ensure(gadget("shared", spec, "shop", metadata.name))),
    });
    const mesh = widgetMesh({ plan });
    await mesh.apply(widget("z", { size: 26 }));
    await mesh.settle();
    await mesh.apply(widget("a"));
    await mesh.settle();
    expect((await mesh.list(Gadget)).map(({ spec }) => spec.size)).toEqual([26, 1]);
    await mesh.expectQuiet();
  });
});

describe("a plan that oversteps its declaration writes nothing", () => {
  const configMap = { ...typeMeta(ConfigMap), metadata: { namespace: "shop", name: "c" } };
  const cycle = () => {
    const first = ensure(gadget("x"));
    const second = ensure(gadget("y"), { after: [first] });
    first.after = [second];
    return [first, second];
  };
  test.each([
    ["does not own that kind", () => [ensure(configMap)]],
    ["outside its scope", () => [ensure(gadget("x", {}, "other"))]],
    ["lacks the mark", () => [ensure(foreign("x"))]],
    ["is not ours to remove", () => [remove(foreign("theirs"))]],
    ["which it does not declare", () => [edit(configMap, { data: {} })]],
    ["not in the plan", () => [ensure(gadget("x"), { after: [ensure(gadget("y"))] })]],
    ["waits for itself", cycle],
  ])("%s", async (problem, extra) => {
    const mesh = widgetMesh({ plan: (found) => ({ writes: [ensure(gadgetFor(found[0])), ...extra()] }) });
    const [created] = await mesh.apply(widget("a"), foreign("theirs"));
    expect(await mesh.send(apiServerEvent("add", created))).toBe(503);
    expect(mesh.writes).toEqual([]);
    expect(mesh.logs.at(-1).problem).toContain(problem);
  });

  test("nor may it read a kind that it does not declare", async () => {
    const mesh = widgetMesh({ observe: (reader) => reader.list(ConfigMap) });
    expect(await mesh.send(apiServerEvent("add", widget("a")))).toBe(503);
    expect(mesh.logs.at(-1).problem).toContain("neither watches, reads nor owns");
  });
});
