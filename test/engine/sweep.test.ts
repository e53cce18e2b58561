import { describe, expect, test } from "bun:test";
import { Event, Lease } from "../../shared/cluster/core-kinds.ts";
import { apiServerEvent, MemoryCluster, pingEvent } from "../../shared/index.ts";
import { defineReconciler } from "../../shared/reconcile/reconciler.ts";
import { ManualClock } from "../support/clock.ts";
import { Harness } from "../support/harness.ts";
import { failing, Gadget, gadget, namesOf, Widget, widget, widgetMesh } from "./widgets.ts";

const namespacesOf = (objects) => objects.map(({ metadata }) => metadata.namespace);
const metricsOf = async (mesh) => (await mesh.app.request("/metrics")).text();

describe("one ping", () => {
  test("reconciles what no event announced, and finds orphans in namespaces with no input", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"), gadget("orphan", {}, "deserted"));
    await mesh.ping();
    expect(namesOf(await mesh.list(Gadget))).toEqual(["a"]);
    expect(await metricsOf(mesh)).toContain('meshwright_last_sweep_timestamp_seconds{reconciler="widgets"} 1893456000');
  });

  test("goes past a scope that fails, and does not count as a complete sweep", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a", {}, "bad"), widget("a", {}, "good"));
    failing(mesh, 500, ({ namespace }) => namespace === "bad");
    expect(await mesh.send(pingEvent())).toBe(204);
    expect(namespacesOf(await mesh.list(Gadget))).toEqual(["good"]);
    expect(await metricsOf(mesh)).toContain('meshwright_last_sweep_timestamp_seconds{reconciler="widgets"} 0\n');
  });

  test("deletes nothing on a cluster that does not serve the input kind", async () => {
    const mesh = widgetMesh({}, { cluster: new MemoryCluster({ unserved: [Widget] }) });
    await mesh.apply(gadget("a"));
    await mesh.expectQuiet();
    expect(mesh.logs.at(-1)).toMatchObject({ level: "warn", resource: "widgets.test.example" });
  });

  test.each([
    ["the input, another kind's event has nothing to do", [Widget], gadget("a"), 204],
    ["the input and the output, likewise", [Widget, Gadget], gadget("a"), 204],
    ["the input, its own event is retried", [Widget], widget("a"), 503],
    ["the output, an event is retried", [Gadget], gadget("a"), 503],
  ])("agrees with events: without the CRD of %s", async (_, unserved, object, status) => {
    const mesh = widgetMesh({}, { cluster: new MemoryCluster({ unserved }) });
    expect(await mesh.send(apiServerEvent("update", object))).toBe(status);
    expect(mesh.writes).toEqual([]);
  });

  test("goes on without the CRD of an optional owned kind, and tells `observe` so", async () => {
    const seen = [];
    const reconciler = defineReconciler({
      name: "optional",
      scope: "namespace",
      watches: [{ kind: Widget, seeds: true }],
      owns: [{ kind: Gadget, sourceOf: () => undefined, optional: true }],
      observe: async (_, { unserved }) => seen.push(unserved),
      plan: () => ({ writes: [] }),
    });
    const cluster = new MemoryCluster({ unserved: [Gadget] });
    const mesh = new Harness([() => ({ name: "optional", reconcilers: [reconciler] })], { cluster });
    await mesh.apply(widget("a"));
    await mesh.ping();
    expect(seen).toEqual([[Gadget]]);
  });

  test("works without the right to its Lease", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"));
    failing(mesh, 403, ({ kind }) => kind === Lease);
    await mesh.ping();
    expect(await mesh.list(Gadget)).toHaveLength(1);
  });

  test("is shared with those that overlap it", async () => {
    const mesh = widgetMesh();
    await Promise.all([mesh.ping(), mesh.ping(), mesh.ping()]);
    expect(mesh.calls.filter(({ kind }) => kind === Widget)).toHaveLength(1);
  });
});

test("a sweep that runs out of time is resumed by another process, so the tail is reached", async () => {
  const clock = new ManualClock();
  const cluster = new MemoryCluster({ clock });
  const inputs = Array.from({ length: 20 }, (_, index) => widget("a", {}, `team-${index + 10}`));
  cluster.load(inputs);

  const progress = [];
  while ((await cluster.list(Gadget)).items.length < inputs.length && progress.length < 10) {
    const mesh = widgetMesh({}, { cluster, clock });
    let reads = 0;
    mesh.interceptor = async ({ kind }, proceed) => {
      if (kind === Widget && ++reads === 18) await clock.advance(45_000);
      return proceed();
    };
    await mesh.ping();
    progress.push((await cluster.list(Gadget)).items.length);
  }
  expect(progress[0]).toBeLessThan(inputs.length);
  expect(progress.at(-1)).toBe(inputs.length);
});

test("a trial on some namespaces leaves the others alone, in events and in sweeps", async () => {
  const mesh = widgetMesh({}, { env: { MESHWRIGHT_ONLY_NAMESPACES: "trial" } });
  await mesh.apply(widget("a", {}, "trial"), widget("a"), gadget("earlier"));
  await mesh.settle();
  await mesh.ping();
  expect(mesh.writes).toMatchObject([{ verb: "create", namespace: "trial" }]);
});

describe("a finding", () => {
  test("is one Event, however many passes and replicas see it", async () => {
    const cluster = new MemoryCluster();
    const replicas = [widgetMesh({}, { cluster }), widgetMesh({}, { cluster }), widgetMesh({}, { cluster })];
    await replicas[0].apply(widget("a", { size: -1 }));
    await Promise.all(replicas.slice(0, 2).map((mesh) => mesh.ping()));
    for (const mesh of replicas) await mesh.ping();
    expect(await replicas[0].findings()).toEqual([
      { object: "Widget a", type: "Warning", reason: "Negative", message: "size is negative" },
    ]);
    expect(replicas[2].calls.filter(({ verb, kind }) => verb === "create" && kind === Event)).toEqual([]);
  });

  test("comes back after its Event has expired", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a", { size: -1 }));
    await mesh.ping();
    await mesh.delete(...(await mesh.list(Event)));
    await mesh.app.runtime.clock.advance(3_600_000);
    await mesh.ping();
    expect(await mesh.findings()).toHaveLength(1);
  });

  test("that cannot be recorded is logged, and fails nothing", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a", { size: -1 }));
    failing(mesh, 403, ({ kind }) => kind === Event);
    await mesh.settle();
    expect(mesh.logs.at(-1)).toMatchObject({ message: "finding not recorded", detail: "size is negative" });
  });
});

test.each([
  ["info", 0],
  ["debug", 2],
])("at the level %s, %d plans are logged", async (level, count) => {
  const mesh = widgetMesh({}, { env: { MESHWRIGHT_LOG_LEVEL: level } });
  const [created] = await mesh.apply(widget("a"));
  await mesh.send(apiServerEvent("add", created));
  expect(mesh.logs.filter(({ message }) => message === "plan")).toHaveLength(count);
});
