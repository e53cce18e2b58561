/** No tenant waits for one that never stops editing, or whose writes hang. */
import { describe, expect, test } from "bun:test";
import { Lease } from "../../shared/cluster/core-kinds.ts";
import { ApiError, apiServerEvent, editStatus, ensure, pingEvent } from "../../shared/index.ts";
import { MAX_PAUSE_MS } from "../../shared/reconcile/pacing.ts";
import { settle } from "../../shared/reconcile/settle.ts";
import { sleep } from "../../shared/runtime/clock.ts";
import { isWrite } from "../support/intercept.ts";
import { failing, Gadget, gadget, gadgetFor, Widget, widget, widgetMesh } from "./widgets.ts";

const metricsOf = async (mesh) => (await mesh.app.request("/metrics")).text();
const passesOf = (mesh) => mesh.calls.filter(({ kind }) => kind === Widget).length;

/** The Widget `busy` is edited again after each write of its Gadget. `fails` picks the calls that get a status instead. */
async function withBusyTenant(changes = {}, fails = (_call) => undefined) {
  const mesh = widgetMesh({ scope: "cluster", ...changes });
  let size = 1;
  const [first] = await mesh.apply(widget("busy", { size }, "busy"));
  mesh.pending = [];
  mesh.interceptor = async (call, proceed) => {
    if (!isWrite(call) || call.kind !== Gadget) return proceed();
    if (fails(call)) throw new ApiError(fails(call), "Injected", "injected");
    const result = await proceed();
    if (call.name === "busy") await mesh.apply(widget("busy", { size: ++size }, "busy"));
    return result;
  };
  return { mesh, event: apiServerEvent("add", first) };
}

describe("beside a tenant that never stops editing", () => {
  test("an event is answered after one pass that writes and one that checks", async () => {
    const { mesh, event } = await withBusyTenant();
    expect([await mesh.send(event), passesOf(mesh)]).toEqual([204, 2]);
  });

  test("the checked pass's events are skipped, and the last pass's are not", async () => {
    const { mesh, event } = await withBusyTenant();
    await mesh.send(event);
    const [checkedWrite, laterEdit, uncheckedWrite] = mesh.pending;
    mesh.interceptor = (_, proceed) => proceed();
    for (const seen of [event, checkedWrite]) await mesh.send(seen);
    expect(passesOf(mesh)).toBe(2);

    expect([laterEdit.data.kind, uncheckedWrite.data.kind]).toEqual(["Widget", "Gadget"]);
    await mesh.send(uncheckedWrite);
    expect((await mesh.get(gadget("busy", {}, "busy"))).spec).toEqual({ size: 3 });
  });

  test("another's failing write is reported, and made by the first sweep after the outage", async () => {
    let status = 500;
    const { mesh, event } = await withBusyTenant({}, ({ name }) => name === "a" && status);
    await mesh.apply(widget("a"), widget("negative", { size: -1 }));
    for (let attempt = 0; attempt < 4; attempt++) await mesh.send(event);
    expect((await mesh.findings()).map(({ reason }) => reason).sort()).toEqual(["Negative", "WriteFailed"]);

    status = undefined;
    await mesh.ping();
    expect(await mesh.get(gadget("a"))).toBeDefined();
    expect(await metricsOf(mesh)).toContain('meshwright_sweep_stuck_scopes{reconciler="widgets"} 0\n');
  });

  test("another's plan still gets to its fallbacks after two refusals", async () => {
    const plan = (found, { refusalOf }) => ({
      writes: found.map((object) => {
        const forms = [gadgetFor(object), gadget("a", { closed: 1 }), gadget("a", { closed: 2 })];
        return forms.map((form) => ensure(form)).find((write) => !refusalOf(write));
      }),
    });
    const { mesh, event } = await withBusyTenant(
      { plan },
      ({ name, args }) => name === "a" && args[0].spec.closed !== 2 && 422,
    );
    await mesh.apply(widget("a"));
    expect(await mesh.send(event)).toBe(204);
    expect((await mesh.get(gadget("a"))).spec).toEqual({ closed: 2 });
  });

  test("a status that conflicts with each of its edits is no failure", async () => {
    const plan = (found) => ({ writes: found.map((object) => editStatus(object, { seen: true })) });
    const { mesh, event } = await withBusyTenant({ plan });
    let size = 1;
    mesh.interceptor = async (call, proceed) => {
      if (call.verb === "patch") await mesh.apply(widget("busy", { size: ++size }, "busy"));
      return proceed();
    };
    expect([await mesh.send(event), passesOf(mesh) - mesh.writes.length]).toEqual([204, 2]);
    await mesh.ping();
    expect(await mesh.findings()).toEqual([]);
  });

  test("a command's sweep ends too", async () => {
    const { mesh } = await withBusyTenant();
    expect((await settle(mesh.app.functions, mesh.app.runtime)).failures).toEqual([]);
  });
});

test("a plan of many steps is carried to its end while nobody else writes", async () => {
  const plan = (_, { existing }) => ({
    writes: Array.from({ length: Math.min(existing.length + 1, 12) }, (_, index) => ensure(gadget(`step-${index}`))),
  });
  const mesh = widgetMesh({ plan });
  await mesh.send(apiServerEvent("add", widget("a")));
  expect(await mesh.list(Gadget)).toHaveLength(12);
});

describe("a scope whose reads are slow", () => {
  /** Gives the time that each event took beyond its reads. */
  async function pausesOf(namespaces: string[]) {
    const mesh = widgetMesh();
    const { clock } = mesh.app.runtime;
    mesh.interceptor = (call, proceed) => (call.kind === Widget ? sleep(clock, 1000).then(proceed) : proceed());
    const pauses = [];
    for (const namespace of namespaces) {
      const startedAt = clock.now();
      let isAnswered = false;
      mesh.send(apiServerEvent("update", widget("a", {}, namespace), "Reference")).then(() => {
        isAnswered = true;
      });
      while (!isAnswered) {
        await clock.advance(100);
        await clock.advance(0);
      }
      pauses.push(clock.now() - startedAt - 1000);
    }
    return pauses;
  }

  test("pauses for half a second at most in a run", async () => {
    expect(Math.max(...(await pausesOf(Array(8).fill("big"))))).toBe(MAX_PAUSE_MS);
  });

  test("does not pause while other scopes have events too", async () => {
    expect(Math.max(...(await pausesOf(Array(8).fill(["big", "small"]).flat())))).toBe(0);
  });
});

describe("a sweep", () => {
  /** The writes in these namespaces are answered only after so long. Resolves to the ping's status. */
  async function sweepWithSlowWrites(mesh, slowMs: number) {
    const { clock } = mesh.app.runtime;
    mesh.interceptor = async (call, proceed) => {
      if (isWrite(call) && call.namespace?.startsWith("slow-")) await sleep(clock, slowMs, call.args.at(-1).signal);
      return proceed();
    };
    const status = mesh.send(pingEvent());
    for (let second = 0; second < 46; second++) await clock.advance(1000);
    return status;
  }
  const slowWidgets = (count) => Array.from({ length: count }, (_, index) => widget("a", {}, `slow-${index}`));

  test("reaches the scopes behind five whose writes hang, and says that those are stuck", async () => {
    const mesh = widgetMesh();
    await mesh.apply(...slowWidgets(5), widget("a", {}, "tail"));
    expect(await sweepWithSlowWrites(mesh, 600_000)).toBe(204);
    expect(await mesh.list(Gadget)).toMatchObject([{ metadata: { namespace: "tail" } }]);
    expect(await metricsOf(mesh)).toContain('meshwright_sweep_stuck_scopes{reconciler="widgets"} 5\n');
    expect((await mesh.list(Lease))[0].metadata.annotations["meshwright.io/stuck-scopes"]).toBe("5");

    await sweepWithSlowWrites(mesh, 0);
    expect(await metricsOf(mesh)).toContain('meshwright_sweep_stuck_scopes{reconciler="widgets"} 0\n');
    expect((await mesh.list(Lease))[0].metadata.annotations).not.toHaveProperty(["meshwright.io/stuck-scopes"]);
  });

  test("gives the rest of its time to the scopes that need more than a slice", async () => {
    const mesh = widgetMesh();
    await mesh.apply(...slowWidgets(5));
    await sweepWithSlowWrites(mesh, 12_000);
    expect(await mesh.list(Gadget)).toHaveLength(5);
    expect(await metricsOf(mesh)).not.toContain('meshwright_last_sweep_timestamp_seconds{reconciler="widgets"} 0\n');
  });

  test("that finishes no scope gets 503", async () => {
    const mesh = widgetMesh();
    await mesh.apply(...slowWidgets(2));
    expect(await sweepWithSlowWrites(mesh, 600_000)).toBe(503);
    expect(await metricsOf(mesh)).toContain('meshwright_sweep_stuck_scopes{reconciler="widgets"} 2\n');
  });

  test("that cannot list its scopes counts as stuck", async () => {
    const mesh = widgetMesh();
    failing(mesh, 500, ({ kind }) => kind === Widget);
    expect(await mesh.send(pingEvent())).toBe(503);
    expect(await metricsOf(mesh)).toContain('meshwright_sweep_stuck_scopes{reconciler="widgets"} 1\n');
  });
});
