import { describe, expect, test } from "bun:test";
import { addFinalizer, apiServerEvent, ConfigMap, ensure, type NarrowPass, remove } from "../../shared/index.ts";
import { isWrite } from "../support/intercept.ts";
import { failing, Gadget, gadget, gadgetFor, Widget, widget, widgetMesh, widgets, writesOf } from "./widgets.ts";

const oneWidget: NarrowPass = {
  focus: ({ namespace, name }) => ({ namespace, name }),
  async observe(reader, name) {
    const output = await reader.get(Gadget, name);
    const input = await reader.get(Widget, name);
    return input && { outputs: output ? [output] : [], observed: [input] };
  },
  plan: widgets.plan,
};

const wasWide = (mesh) => mesh.calls.some(({ verb, kind }) => verb === "list" && kind === Widget);

/** Settled on the Widgets `w0` and so on, with nothing recorded. */
async function settledMesh({ count = 3, pass = {} } = {}) {
  const mesh = widgetMesh({ narrow: [{ ...oneWidget, ...pass }] });
  await mesh.apply(...Array.from({ length: count }, (_, index) => widget(`w${index}`)));
  await mesh.ping();
  mesh.pending = [];
  mesh.calls.length = 0;
  return mesh;
}

async function edit(mesh, name: string, size: number) {
  await mesh.apply(widget(name, { size }));
  await mesh.settle();
}

describe("a narrow pass", () => {
  test("reads its unit, writes, and reads it again. The event of that write costs nothing", async () => {
    const mesh = await settledMesh();
    await edit(mesh, "w1", 2);
    const calls = mesh.calls.map(({ verb, kind }) => `${verb} ${kind.kind}`);
    expect(calls).toEqual(["get Gadget", "get Widget", "update Gadget", "get Gadget", "get Widget"]);
  });

  test("vouches for no other event", async () => {
    const mesh = await settledMesh();
    await mesh.apply(widget("w0", { size: 2 }), widget("w1", { size: 2 }));
    mesh.pending.reverse();
    await mesh.settle();
    expect(writesOf(mesh)).toEqual(["update Gadget w1", "update Gadget w0"]);
  });

  test("records its findings without listing the scope's Events", async () => {
    const mesh = await settledMesh();
    await edit(mesh, "w1", -1);
    expect(await mesh.findings()).toMatchObject([{ reason: "Negative" }]);
    expect(mesh.calls.filter(({ verb }) => verb === "list")).toEqual([]);
  });

  test("mends a write that it made from a stale input", async () => {
    const mesh = await settledMesh();
    const [edited] = await mesh.apply(widget("w1", { size: 2 }));
    mesh.interceptor = async (call, proceed) => {
      if (isWrite(call)) await mesh.apply(widget("w1", { size: 3 }));
      return proceed();
    };
    await mesh.send(apiServerEvent("update", edited));
    expect([(await mesh.get(gadget("w1"))).spec, wasWide(mesh)]).toEqual([{ size: 3 }, false]);
  });

  test("tries again after a conflict", async () => {
    const mesh = await settledMesh();
    let conflicts = 1;
    failing(mesh, 409, (call) => isWrite(call) && conflicts-- > 0);
    await edit(mesh, "w1", 2);
    expect([(await mesh.get(gadget("w1"))).spec, wasWide(mesh)]).toEqual([{ size: 2 }, false]);
  });

  test("may not read an undeclared kind", async () => {
    const mesh = await settledMesh({ pass: { observe: (reader, name) => reader.get(ConfigMap, name) } });
    expect(await mesh.send(apiServerEvent("update", widget("w1"), "Reference"))).toBe(503);
  });
});

describe("a wide pass takes over, before the narrow plan is written", () => {
  const wrong = ensure(gadget("w1", { from: "the narrow plan" }));

  test.each([
    ["when `observe` asks for it", { observe: async () => undefined }],
    ["when `plan` asks for it", { plan: () => undefined }],
    ["for a create", { plan: () => ({ writes: [wrong, ensure(gadget("new"))] }) }],
    ["for a delete", { plan: (_, { existing }) => ({ writes: [remove(existing[0])] }) }],
    ["for an output that the plan leaves out", { plan: () => ({ writes: [] }) }],
    ["for a finalizer", { plan: ([input]) => ({ writes: [wrong, addFinalizer(input, "test.example/hold")] }) }],
    ["for an outside call", { plan: () => ({ writes: [wrong], calls: new Map([["key", "request"]]) }) }],
  ])("%s", async (_, pass) => {
    const mesh = await settledMesh({ pass });
    await edit(mesh, "w1", 2);
    expect(mesh.writes.map(({ args }) => args[0].spec)).toEqual([{ size: 2 }]);
    expect(wasWide(mesh)).toBe(true);
  });
});

test("after a refusal the wide plan is told of it, and the write is not sent again", async () => {
  const plan = (found, { refusalOf }) => ({
    writes: found
      .map(gadgetFor)
      .map((wanted) => (refusalOf(ensure(wanted)) ? ensure({ ...wanted, spec: { closed: true } }) : ensure(wanted))),
  });
  const mesh = widgetMesh({ plan, narrow: [oneWidget] });
  await mesh.apply(widget("a"), gadget("a"));
  mesh.pending = [];
  failing(mesh, 422, ({ args }) => args[0].spec?.size === 2);
  const [edited] = await mesh.apply(widget("a", { size: 2 }));
  await mesh.send(apiServerEvent("update", edited));
  expect(mesh.writes.map(({ args }) => args[0].spec)).toEqual([{ size: 2 }, { closed: true }]);
});

test("the retry of a failed wide run is wide too", async () => {
  const mesh = await settledMesh();
  const [added] = await mesh.apply(widget("added"), widget("unlucky"));
  failing(mesh, 500, (call) => isWrite(call) && call.name === "unlucky");
  expect(await mesh.send(apiServerEvent("add", added))).toBe(503);
  failing(mesh, 500, () => false);
  expect(await mesh.send(apiServerEvent("add", added))).toBe(204);
  expect(await mesh.get(gadget("unlucky"))).toBeDefined();
});

describe("many edits", () => {
  test("that wait in a queue get narrow runs until those have cost a wide one, which takes the rest", async () => {
    const mesh = await settledMesh({ count: 300 });
    await mesh.apply(...Array.from({ length: 300 }, (_, index) => widget(`w${index}`, { size: 2 })));
    await mesh.settle();
    const reads = mesh.calls.filter(({ kind }) => kind === Widget).map(({ verb }) => verb);
    expect([mesh.writes.length, reads]).toEqual([300, [...Array(20).fill("get"), "list", "list"]]);
  });

  test("that come with pauses stay narrow", async () => {
    const mesh = await settledMesh();
    for (let size = 2; size < 30; size++) {
      await edit(mesh, "w1", size);
      await mesh.app.runtime.clock.advance(200);
    }
    expect(wasWide(mesh)).toBe(false);
  });
});

describe("a watch that ignores some events", () => {
  const ignoring = () => widgetMesh({ watches: [{ kind: Widget, ignores: ({ object }) => object?.spec.size === 0 }] });

  test("reads nothing for them", async () => {
    const mesh = ignoring();
    expect([await mesh.send(apiServerEvent("update", widget("a", { size: 0 }))), mesh.calls]).toEqual([204, []]);
  });

  test.each([{ labels: null }, { annotations: { a: 1 } }, { ownerReferences: [null] }])(
    "is not shown an object whose metadata is malformed: %j",
    async (malformed) => {
      const mesh = ignoring();
      const forged = widget("a", { size: 0 });
      expect(
        await mesh.send(apiServerEvent("update", { ...forged, metadata: { ...forged.metadata, ...malformed } })),
      ).toBe(204);
      expect(wasWide(mesh)).toBe(true);
    },
  );
});
