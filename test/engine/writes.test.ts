import { describe, expect, test } from "bun:test";
import {
  addFinalizer,
  apiServerEvent,
  edit,
  editStatus,
  ensure,
  pingEvent,
  removeFinalizer,
  UnreachableError,
} from "../../shared/index.ts";
import { idle } from "../support/clock.ts";
import { isWrite } from "../support/intercept.ts";
import { failing, Gadget, gadget, gadgetFor, namesOf, Widget, widget, widgetMesh, writesOf } from "./widgets.ts";

const hint = () => apiServerEvent("update", widget("a"), "Reference");
const isGadgetWrite = (call) => isWrite(call) && call.kind === Gadget;
const reasonsOf = async (mesh) => (await mesh.findings()).map(({ object, reason }) => `${object}: ${reason}`);

describe("the order of writes", () => {
  const chain = () => {
    const first = ensure(gadget("first"));
    return { writes: [ensure(gadget("second"), { after: [first] }), first, ensure(gadget("free"))] };
  };

  test("a write waits for those that it names", async () => {
    const mesh = widgetMesh({ plan: chain });
    await mesh.send(hint());
    expect(writesOf(mesh)).toEqual(["create Gadget first", "create Gadget free", "create Gadget second"]);
  });

  test("a refused write holds back only those that wait for it", async () => {
    const mesh = widgetMesh({ plan: chain });
    failing(mesh, 422, ({ name }) => name === "first");
    expect(await mesh.send(hint())).toBe(204);
    expect(namesOf(await mesh.list(Gadget))).toEqual(["free"]);
  });

  test("an object stays while its replacement is refused, and other leftovers go", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"), gadget("old-a", {}, "shop", "a"), gadget("orphan"));
    failing(mesh, 422, ({ verb, name }) => verb === "create" && name === "a");
    await mesh.settle();
    expect(namesOf(await mesh.list(Gadget))).toEqual(["old-a"]);
  });

  test("eight are in flight at most", async () => {
    const mesh = widgetMesh();
    await mesh.apply(...Array.from({ length: 30 }, (_, index) => widget(`w${index}`)));
    let inFlight = 0;
    let most = 0;
    mesh.interceptor = async (call, proceed) => {
      if (!isGadgetWrite(call)) return proceed();
      most = Math.max(most, ++inFlight);
      await idle();
      inFlight--;
      return proceed();
    };
    await mesh.settle();
    expect(most).toBe(8);
  });

  test("several to one object follow each other's versions, without a conflict", async () => {
    const plan = ([found]) => ({
      writes: [
        addFinalizer(found, "test.example/hold"),
        edit(found, { metadata: { annotations: { seen: "yes" } } }),
        editStatus(found, { ready: true }),
      ],
    });
    const mesh = widgetMesh({ plan });
    await mesh.apply(widget("a"));
    await mesh.settle();
    expect(mesh.writes).toHaveLength(3);
    expect(await mesh.get(widget("a"))).toMatchObject({
      metadata: { finalizers: ["test.example/hold"], annotations: { seen: "yes" } },
      status: { ready: true },
    });
  });

  test("removing our finalizer leaves other people's", async () => {
    const mesh = widgetMesh({ plan: ([found]) => ({ writes: [removeFinalizer(found, "test.example/hold")] }) });
    const held = widget("a");
    held.metadata.finalizers = ["test.example/hold", "test.example/theirs"];
    await mesh.apply(held);
    await mesh.settle();
    expect((await mesh.get(held)).metadata.finalizers).toEqual(["test.example/theirs"]);
  });
});

describe("each pass checks the one before", () => {
  test("so a write made from stale input is mended, with no further event", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"));
    mesh.interceptor = async (call, proceed) => {
      if (call.verb === "create") await mesh.apply(widget("a", { size: 2 }));
      return proceed();
    };
    await mesh.send(hint());
    expect((await mesh.get(gadget("a"))).spec).toEqual({ size: 2 });
  });

  test("a deletion does not hit an object that has changed hands since it was read", async () => {
    const mesh = widgetMesh();
    await mesh.apply(gadget("a"));
    mesh.interceptor = async (call, proceed) => {
      if (call.verb === "delete") await mesh.patch(gadget("a"), { metadata: { labels: null } });
      return proceed();
    };
    expect(await mesh.send(hint())).toBe(204);
    expect(await mesh.list(Gadget)).toHaveLength(1);
  });

  test("a write that a webhook undoes is reported, and sent once", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"), gadget("a", { size: 9 }));
    mesh.interceptor = (call, proceed) => (call.verb === "update" ? mesh.get(gadget("a")) : proceed());
    expect(await mesh.send(hint())).toBe(204);
    expect(mesh.writes).toHaveLength(1);
    expect(await reasonsOf(mesh)).toEqual(["Widget a: WriteUndone"]);
  });

  test("a fight with another controller is given up, reported, and tried again by the sweep", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"));
    mesh.interceptor = async (call, proceed) => {
      const result = await proceed();
      if (isGadgetWrite(call)) await mesh.patch(gadget("a"), { spec: { size: 9 } });
      return result;
    };
    await mesh.settle();
    expect(mesh.writes.length).toBeLessThanOrEqual(10);
    expect(await reasonsOf(mesh)).toEqual(["Widget a: WriteContested"]);

    mesh.interceptor = (_, proceed) => proceed();
    await mesh.ping();
    expect((await mesh.get(gadget("a"))).spec).toEqual({ size: 1 });
  });
});

describe("when the API server fails", () => {
  test.each([403, 429, 500])("a read that gets %d is answered 503, and deletes nothing", async (status) => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"), gadget("a"), gadget("orphan"));
    failing(mesh, status, ({ kind }) => kind === Widget);
    expect(await mesh.send(hint())).toBe(503);
    expect(await mesh.send(pingEvent())).toBe(503);
    expect(mesh.writes).toEqual([]);
  });

  test("a write whose answer is lost gets 503, and the retry finds it done", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"));
    mesh.interceptor = async (call, proceed) => {
      const result = await proceed();
      if (isGadgetWrite(call)) throw new UnreachableError("connection reset");
      return result;
    };
    expect([await mesh.send(hint()), await mesh.send(hint())]).toEqual([503, 204]);
    expect(mesh.writes).toHaveLength(1);
  });

  test("a write that keeps failing holds up no other, and is left to the sweep after three retries", async () => {
    const mesh = widgetMesh();
    const [created] = await mesh.apply(widget("a"), widget("b"));
    failing(mesh, 500, (call) => isGadgetWrite(call) && call.name === "a");
    const statuses = [];
    for (let attempt = 0; attempt < 4; attempt++) statuses.push(await mesh.send(apiServerEvent("add", created)));
    expect(statuses).toEqual([503, 503, 503, 204]);
    expect(namesOf(await mesh.list(Gadget))).toEqual(["b"]);
    expect(await reasonsOf(mesh)).toEqual(["Widget a: WriteFailed"]);
  });

  test("a refusal is told to the next plan, which can write something else", async () => {
    const plan = ([found], { refusalOf }) => {
      const wanted = ensure(gadgetFor(found));
      const refusal = refusalOf(wanted);
      return { writes: [refusal ? ensure(gadget("a", { closed: refusal.message })) : wanted] };
    };
    const mesh = widgetMesh({ plan });
    await mesh.apply(widget("a"));
    failing(mesh, 422, ({ args }) => args[0].spec?.size === 1);
    await mesh.send(hint());
    expect((await mesh.get(gadget("a"))).spec).toEqual({ closed: "injected 422" });
  });

  test("the refusal of a sensitive write is not quoted, nor is its content logged", async () => {
    const mesh = widgetMesh({ sensitive: true }, { env: { MESHWRIGHT_LOG_LEVEL: "debug" } });
    await mesh.apply(widget("a", { password: "injected secret" }));
    failing(mesh, 422, isGadgetWrite);
    await mesh.settle();
    expect(await reasonsOf(mesh)).toEqual(["Widget a: WriteRefused"]);
    expect(JSON.stringify([mesh.logs, await mesh.findings()])).not.toContain("injected");
  });

  test("an integer that would be rounded is never written", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a", { size: 2 ** 60 }));
    await mesh.settle();
    expect(mesh.writes).toEqual([]);
    expect((await mesh.findings())[0].message).toContain("2^53");
  });
});

describe("outside calls", () => {
  function calling(options = {}) {
    const made = [];
    const call = async (request) => {
      made.push(request);
      if (request === "bad") throw new Error("no luck");
      return `${request}!`;
    };
    const plan = (_, { calls }) => ({
      calls: new Map(["good", "bad"].map((key) => [key, key])),
      writes: calls.size > 0 ? [ensure(gadget("a", Object.fromEntries(calls)))] : [],
    });
    return { made, mesh: widgetMesh({ plan, call }, options) };
  }

  test("are made once in a run, and their results reach the next plan", async () => {
    const { made, mesh } = calling();
    await mesh.send(hint());
    expect(made).toEqual(["good", "bad"]);
    expect((await mesh.get(gadget("a"))).spec).toEqual({
      good: { ok: true, answer: "good!" },
      bad: { ok: false, problem: "no luck" },
    });
  });

  test("are never made in a dry run", async () => {
    const { made, mesh } = calling({ dryRun: true });
    expect(await mesh.send(hint())).toBe(204);
    expect(made).toEqual([]);
  });
});
