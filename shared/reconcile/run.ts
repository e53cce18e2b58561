/** One run: passes over a scope until one has nothing to write. */
import { randomUUID } from "node:crypto";
import { describeObject } from "../cluster/object.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { sleep } from "../runtime/clock.ts";
import { type Logger, messageOf } from "../runtime/logger.ts";
import { observeScope } from "./observation.ts";
import type { Pacer } from "./pacing.ts";
import type { Finding, Plan } from "./plan.ts";
import type { CallResult, Reconciler, Scope } from "./reconciler.ts";
import { RetryTracker, type WriteHistory } from "./retry-tracker.ts";
import { scopeKey } from "./scope.ts";
import { buildSteps, type Steps } from "./steps.ts";
import type { ListVersions } from "./watermark.ts";
import { describeWriteFailure } from "./write-failures.ts";
import { type AppliedChange, type WriteReport, writeSteps } from "./writer.ts";

/** Each batch's answers are written before the next is asked for, so a deadline loses one batch at most. */
const CALLS_PER_PASS = 32;

export interface RunContext {
  reconciler: Reconciler;
  runtime: Runtime;
  scope: Scope;
  sweep: boolean;
  history: WriteHistory;
  pacer: Pacer;
  signal: AbortSignal;
  /** Called just before each pass's first read. */
  onPass(): void;
  onChange(change: AppliedChange): void;
}

export interface Settled {
  findings: Finding[];
  /** What the last pass read. */
  versions: ListVersions;
  /** A write failed in a way that trying again soon may cure. */
  retry?: Error;
}

/**
 * A replica that wrote from stale inputs always reads again, sees its mistake and mends it. That is why only a pass that
 * sent nothing may end a run. A failed read rejects, before anything of that pass is written.
 */
export async function runScope(context: RunContext): Promise<Settled> {
  const { reconciler, runtime, scope, sweep, pacer, signal } = context;
  const { clock, offline } = runtime;
  const runLog = runtime.log.with({ reconciler: reconciler.name, scope: scopeKey(scope), run: randomUUID() });
  const retries = new RetryTracker(context.history, sweep);
  const calls = new Map<string, CallResult<unknown>>();
  // One time for the whole run, so that a refused write that holds it is known again in the next pass.
  const now = clock.now();

  for (let pass = 1; ; pass++) {
    const delay = offline || runtime.dryRun ? 0 : pacer.delay(clock.now());
    if (delay > 0) await sleep(clock, delay, signal);
    signal.throwIfAborted();
    context.onPass();
    runtime.metrics.passes.inc({ reconciler: reconciler.name });

    const startedAt = clock.now();
    const { observed, existing, stored, versions } = await observeScope(reconciler, runtime, scope, signal);
    pacer.record(startedAt, clock.now());

    const refusalOf = retries.refusalOf.bind(retries);
    const plan = reconciler.plan(observed, { scope, existing, now, sweep, offline, refusalOf, calls });
    const steps = buildSteps(reconciler, scope, plan, stored);
    const log = runLog.with({ pass });
    logPlan(log, reconciler, plan, steps);

    const report = await writeSteps(steps, { ...context, retries, log });
    const called = runtime.dryRun ? 0 : await makeCalls(reconciler, plan, calls, signal);
    if (report.sent + called > 0) continue;

    const failures = [...report.setAside].map(([step, writeFailure]) => describeWriteFailure(step, writeFailure));
    const findings = [...(plan.findings ?? []), ...steps.findings, ...failures];
    return { findings, versions, retry: failureToRetry(report, context.history) };
  }
}

async function makeCalls(
  reconciler: Reconciler,
  plan: Plan<unknown>,
  results: Map<string, CallResult<unknown>>,
  signal: AbortSignal,
): Promise<number> {
  const due = [...(plan.calls ?? [])].filter(([key]) => !results.has(key)).slice(0, CALLS_PER_PASS);
  await Promise.all(
    due.map(async ([key, request]) => {
      if (!reconciler.call) throw new TypeError(`${reconciler.name} plans an outside call, but has no call()`);
      try {
        results.set(key, { ok: true, answer: await reconciler.call(request, signal) });
      } catch (error) {
        results.set(key, { ok: false, problem: messageOf(error) });
      }
    }),
  );
  return due.length;
}

function failureToRetry({ setAside }: WriteReport, history: WriteHistory): Error | undefined {
  let failure: Error | undefined;
  for (const [step, writeFailure] of setAside) {
    if (writeFailure.type === "failed" && history.recordFailedRun(step.write) === "retry") {
      failure ??= new Error(`could not write ${describeObject(step.target)}: ${writeFailure.problem}`);
    }
  }
  return failure;
}

function logPlan(log: Logger, { sensitive }: Reconciler, plan: Plan<unknown>, steps: Steps): void {
  if (!log.enabled("debug")) return;
  const writes = [...steps.planned, ...steps.prunes].map((step) => {
    const change = step.change(step.current);
    return {
      type: step.write.type,
      object: describeObject(step.target),
      after: step.after.map(({ target }) => describeObject(target)),
      change: sensitive ? change?.verb : change,
    };
  });
  const findings = plan.findings?.map(({ object, ...finding }) => ({ object: describeObject(object), ...finding }));
  log.debug("plan", { writes, findings, calls: plan.calls?.size });
}
