/** The route that takes a function's CloudEvents. */
import { Hono } from "hono";
import type { Runtime } from "../cluster/runtime.ts";
import { BadEventError, type CloudEvent } from "../events/cloud-event.ts";
import { intake } from "../events/intake.ts";
import { PING, readObjectEvent } from "../events/knative.ts";
import { readEvents } from "../events/read.ts";
import { type Cause, Engine } from "../reconcile/engine.ts";
import { scopeKey } from "../reconcile/scope.ts";
import { withDeadline } from "../runtime/clock.ts";
import { messageOf } from "../runtime/logger.ts";
import type { MeshFunction } from "./function.ts";

/** An object is 3 MiB at most, and more once the API server has escaped it as JSON. */
export const MAX_EVENT_BYTES = 8 * 1024 * 1024;
/** Far below Knative's own timeout, which answers the sender but leaves the work running. */
export const EVENT_DEADLINE_MS = 30_000;
/** An error body past 768 bytes crashes the dispatcher of Knative's in-memory Broker. */
const MAX_ERROR_BYTES = 500;

type Outcome = "reconciled" | "swept" | "skipped";

/**
 * Success is an empty 204, because a Broker takes any other body for a failure. Whatever may pass is 503, the status
 * that sources and Brokers both retry; sources drop an event on 500.
 */
export function eventRoutes({ name, reconcilers = [] }: MeshFunction, runtime: Runtime): Hono {
  const engines = reconcilers.map((reconciler) => new Engine(reconciler, runtime));
  const log = runtime.log.with({ function: name });
  const count = (outcome: Outcome | "rejected" | "failed") => runtime.metrics.events.inc({ function: name, outcome });

  async function notice(causes: ReadonlyMap<Engine, Cause[]>, signal: AbortSignal): Promise<Outcome> {
    const results = await withDeadline(runtime.clock, EVENT_DEADLINE_MS, signal, (deadline) =>
      allEnded([...causes].map(([engine, own]) => engine.notice(own, deadline))),
    );
    const runs = results.flat();
    const failed = runs.find(({ error }) => error !== undefined);
    if (failed) throw new Error(`scope "${scopeKey(failed.scope)}": ${messageOf(failed.error)}`);
    return runs.length > 0 ? "reconciled" : "skipped";
  }

  /** A failing scope does not fail the ping, unless nothing at all could be done. */
  async function sweep(signal: AbortSignal): Promise<Outcome> {
    const budgetMs = runtime.settings.sweepBudgetMs;
    const sweeps = await allEnded(engines.map((engine) => engine.sweep({ signal, budgetMs })));
    const results = sweeps.flatMap((swept) => swept.results);
    if (results.length > 0 && results.every(({ error }) => error !== undefined)) throw results[0]?.error;
    const remaining = sweeps.reduce((sum, swept) => sum + swept.remaining, 0);
    if (results.length === 0 && remaining > 0) throw new Error(`the sweep finished none of its ${remaining} scopes`);
    return "swept";
  }

  async function handle(request: Request): Promise<void> {
    const { causes, isPing, hasObjectEvents } = extractCauses(await readEvents(request), engines);
    const work = [
      ...(isPing ? [sweep(request.signal)] : []),
      ...(hasObjectEvents || !isPing ? [notice(causes, request.signal)] : []),
    ];
    for (const outcome of await allEnded(work)) count(outcome);
  }

  const tooLarge = () => new BadEventError(`an event may be ${MAX_EVENT_BYTES} bytes at most`, 413);

  return new Hono()
    .post("/", intake(MAX_EVENT_BYTES, tooLarge), async (c) => {
      await handle(c.req.raw);
      return c.body(null, 204);
    })
    .onError((error, c) => {
      if (error instanceof BadEventError) {
        count("rejected");
        const problem = Buffer.from(error.message).toString("utf8", 0, MAX_ERROR_BYTES);
        log.warn("event rejected", { status: error.status, problem });
        return c.text(`${problem}\n`, error.status);
      }
      count("failed");
      log.error("event failed", { problem: error.message });
      // Any pod can send an event, and the cause may quote the cluster's objects.
      return c.text("not reconciled; send the event again. The function's log has the cause.\n", 503);
    });
}

/** Only this is held while a request waits, and not the events' bodies. */
function extractCauses(events: readonly CloudEvent[], engines: readonly Engine[]) {
  const objectEvents = events.flatMap((event) => readObjectEvent(event) ?? []);
  return {
    causes: new Map(engines.map((engine) => [engine, objectEvents.flatMap((event) => engine.listCauses(event))])),
    hasObjectEvents: objectEvents.length > 0,
    isPing: events.some(({ type }) => type === PING),
  };
}

/** Like `Promise.all`, but it rejects only when all have ended, so that no work outlasts the response. */
async function allEnded<T>(work: readonly Promise<T>[]): Promise<T[]> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
