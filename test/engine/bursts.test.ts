import { describe, expect, test } from "bun:test";
import { EVENT_DEADLINE_MS } from "../../shared/app/event-routes.ts";
import { MAX_REQUESTS_AT_ONCE } from "../../shared/events/intake.ts";
import { apiServerEvent, toHttp } from "../../shared/index.ts";
import { Pacer } from "../../shared/reconcile/pacing.ts";
import { idle } from "../support/clock.ts";
import { Gadget, gadget, namesOf, Widget, widget, widgetMesh } from "./widgets.ts";

const hint = (namespace = "shop") => apiServerEvent("update", widget("a", {}, namespace), "Reference");
const passesOf = (mesh) => mesh.calls.filter(({ kind }) => kind === Widget).length;
const withVersion = (object, resourceVersion) => ({ ...object, metadata: { ...object.metadata, resourceVersion } });

/** Holds back the answers to reads of Widgets, as a slow API server would, until `release` is called. */
function holdReads(mesh) {
  const gate = Promise.withResolvers();
  const signals = [];
  mesh.interceptor = async ({ kind, args: [{ signal }] }, proceed) => {
    const result = await proceed();
    if (kind !== Widget) return result;
    signals.push(signal);
    await Promise.race([gate.promise, new Promise((resolve) => signal.addEventListener("abort", resolve))]);
    signal.throwIfAborted();
    return result;
  };
  return { release: gate.resolve, signals };
}

describe("an event is only a hint", () => {
  test("nothing in a forged one is written", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"));
    await mesh.send(apiServerEvent("add", widget("forged")));
    await mesh.send(apiServerEvent("delete", widget("a")));
    expect(namesOf(await mesh.list(Gadget))).toEqual(["a"]);
  });

  test("one without its namespace does not come to mean the whole cluster", async () => {
    const mesh = widgetMesh();
    expect(await mesh.send(apiServerEvent("add", widget("a", {}, "")))).toBe(204);
    expect(mesh.calls).toEqual([]);
  });

  test("a watch can say that it does not matter, for the price of one small read", async () => {
    const matters = (reader, scope) => reader.exists(Widget, scope);
    const mesh = widgetMesh({ watches: [{ kind: Widget, matters }] });
    await mesh.send(hint());
    expect(mesh.calls).toMatchObject([{ verb: "list", args: [{ limit: 1 }] }]);
  });
});

describe("events that a settled pass has seen", () => {
  async function settled(env = {}) {
    const mesh = widgetMesh({}, { env });
    const [created] = await mesh.apply(widget("a"));
    await mesh.send(hint());
    const costs = async (event) => {
      const before = passesOf(mesh);
      expect(await mesh.send(event)).toBe(204);
      return passesOf(mesh) - before;
    };
    return { mesh, created, costs };
  }

  test("cost nothing, so a backlog takes two passes", async () => {
    const mesh = widgetMesh();
    await mesh.apply(...Array.from({ length: 200 }, (_, index) => widget(`w${index}`)));
    await mesh.settle();
    expect(await mesh.list(Gadget)).toHaveLength(200);
    expect(passesOf(mesh)).toBe(2);
  });

  test.each(["99999", "", "0x1", "-1"])("do not include one at version %p", async (version) => {
    const { created, costs } = await settled();
    expect(await costs(apiServerEvent("update", withVersion(created, version)))).toBe(1);
  });

  test("do not grow with a forged version", async () => {
    const { mesh, created, costs } = await settled();
    await costs(apiServerEvent("update", withVersion(created, "99999")));
    const [edited] = await mesh.apply(widget("a", { size: 2 }));
    expect(await costs(apiServerEvent("update", edited))).toBe(2);
  });

  test("are forgotten after ten seconds, in case versions have gone backwards", async () => {
    const { mesh, created, costs } = await settled();
    expect(await costs(apiServerEvent("add", created))).toBe(0);
    await mesh.app.runtime.clock.advance(10_000);
    expect(await costs(apiServerEvent("add", created))).toBe(1);
  });

  test("are not skipped when the setting is off", async () => {
    const { created, costs } = await settled({ MESHWRIGHT_SKIP_SEEN_EVENTS: "false" });
    expect(await costs(apiServerEvent("add", created))).toBe(1);
  });
});

describe("requests for one scope", () => {
  test("share a run, and one that arrives after its last read gets another", async () => {
    const mesh = widgetMesh();
    const { release } = holdReads(mesh);
    const first = mesh.send(hint());
    await idle();
    await mesh.apply(widget("late"));
    const later = Array.from({ length: 20 }, () => mesh.send(hint()));
    await idle();
    release();
    expect(new Set(await Promise.all([first, ...later]))).toEqual(new Set([204]));
    expect(await mesh.get(gadget("late"))).toBeDefined();
    expect(passesOf(mesh)).toBe(3);
  });

  test("keep the run going when the first gives up, and stop it when the last does", async () => {
    const mesh = widgetMesh();
    const { signals } = holdReads(mesh);
    const senders = [new AbortController(), new AbortController()];
    const answers = senders.map(({ signal }) => mesh.app.request("/", { ...toHttp(hint()), signal }));
    await idle();
    senders[0].abort();
    await answers[0];
    expect(signals.map(({ aborted }) => aborted)).toEqual([false]);
    senders[1].abort();
    await answers[1];
    expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
  });

  test("get 503 at the deadline, with their work stopped", async () => {
    const mesh = widgetMesh();
    await mesh.apply(widget("a"));
    const { release } = holdReads(mesh);
    const answer = mesh.send(hint());
    await mesh.app.runtime.clock.advance(EVENT_DEADLINE_MS);
    expect(await answer).toBe(503);
    release();
    await idle();
    expect(mesh.writes).toEqual([]);
  });

  test("get 503 at once when too many are waiting, and the server recovers", async () => {
    const mesh = widgetMesh();
    const { release } = holdReads(mesh);
    const waiting = Array.from({ length: MAX_REQUESTS_AT_ONCE }, () => mesh.send(hint()));
    await idle();
    expect(await mesh.send(hint())).toBe(503);
    release();
    expect(new Set(await Promise.all(waiting))).toEqual(new Set([204]));
    expect(await mesh.send(hint())).toBe(204);
  });
});

test("after three quick passes a scope reads for a quarter of the time", () => {
  const delaysAt = (readMs) => {
    const pacer = new Pacer();
    let now = 0;
    return Array.from({ length: 8 }, () => {
      const delay = pacer.delay(now);
      pacer.record(now + delay, now + delay + readMs);
      now += delay + readMs;
      return delay;
    });
  };
  expect(delaysAt(100)).toEqual([0, 0, 0, 100, 300, 300, 300, 300]);
});
