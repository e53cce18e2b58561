/**
 * One run: passes of observe, plan and write over one scope, until what was written has been checked.
 *
 * Each pass checks the one before it. So a replica that wrote from stale inputs reads again, sees its mistake and mends
 * it. A run normally ends with a pass that has nothing to write. While a tenant keeps editing there is no such pass, so a
 * run also ends when a pass finds other people's changes and the pass before it went through:
 *
 *     pass 1   reads edits 1 to 4, and writes their outputs
 *     pass 2   finds those outputs right, reads edits 5 and 6, and writes theirs. The run ends.
 *
 * The run answers the events of edits 1 to 4. Edits 5 and 6 have events of their own, and so have the writes of pass 2.
 * Those start the next run, which checks them, and which gives every failed write another try.
 */
import { randomUUID } from "node:crypto";
import type { Kind } from "../cluster/kind.ts";
import { describeObject, type KubeObject, type ObjectName } from "../cluster/object.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { sleep } from "../runtime/clock.ts";
import { type Logger, messageOf } from "../runtime/logger.ts";
import { listLive, type Observation, observeScope, observeUnit, type WideObservation } from "./observation.ts";
import { MAX_PAUSE_MS, type Pacer } from "./pacing.ts";
import type { Finding, Plan } from "./plan.ts";
import type { CallResult, NarrowPass, PlanContext, Reconciler, Scope } from "./reconciler.ts";
import { RetryTracker, type WriteHistory } from "./retry-tracker.ts";
import { scopeKey } from "./scope.ts";
import { buildSteps, listDueSteps, type Step, type Steps } from "./steps.ts";
import { formatVersionKey, type ListVersions } from "./watermark.ts";
import { describeWriteFailure } from "./write-failures.ts";
import { type AppliedChange, type WriteReport, writeSteps } from "./writer.ts";

/** Each batch's answers are written before the next is asked for, so a deadline loses one batch at most. */
const CALLS_PER_PASS = 32;

/** A run goes on for this many more passes while its writes do not go through, so that a plan can fall back. */
const RECOVERY_PASSES = 3;

export interface Focus {
  pass: NarrowPass;
  unit: ObjectName;
}

export interface RunContext {
  reconciler: Reconciler;
  runtime: Runtime;
  scope: Scope;
  sweep: boolean;
  /** The unit to try with narrow passes first. */
  focus?: Focus;
  /** After this many passes that found other people's changes, the run ends as soon as it can. */
  busyPasses: number;
  history: WriteHistory;
  /** Without a pacer, passes follow each other at once. */
  pacer?: Pacer;
  signal: AbortSignal;
  /** The run calls this just before the first read of each wide pass, and hands its value back in `Coverage`. */
  onWidePass(): number;
  onChange(change: AppliedChange): void;
}

/** What a run of wide passes has dealt with for good. A narrow run vouches for its own unit only, and has none. */
export interface Coverage {
  /** The lists of the last pass that wrote nothing, or whose writes were checked. */
  versions: ListVersions;
  /** What `onWidePass` returned for that pass. */
  arrivals: number;
  objectsRead: number;
  /** The run's last pass did more than update objects, and may have left steps that only a wide pass would take. */
  needsWidePass: boolean;
}

export interface RunResult {
  findings: Finding[];
  coverage?: Coverage;
  /** The objects that this run wrote and then read again, each as `formatVersionKey` gives it. */
  checkedWrites: string[];
  /** A write failed in a way that trying again soon may cure. */
  retry?: Error;
}

/** Rejects when a read fails, before anything of that pass is written. */
export async function runScope(context: RunContext): Promise<RunResult> {
  const run = new Run(context);
  return (context.focus && (await run.narrowPasses(context.focus))) ?? run.widePasses();
}

class Run {
  readonly #context: RunContext;
  readonly #retries: RetryTracker;
  readonly #calls = new Map<string, CallResult<unknown>>();
  readonly #log: Logger;
  /** The whole run has one time, so that a refused write which holds it is recognized in the next pass. */
  readonly #now: number;
  readonly #checkedWrites = new Set<string>();
  #uncheckedWrites: string[] = [];
  #passes = 0;

  constructor(context: RunContext) {
    const { reconciler, runtime, scope, history, sweep } = context;
    this.#context = context;
    this.#retries = new RetryTracker(history, sweep);
    this.#log = runtime.log.with({ reconciler: reconciler.name, scope: scopeKey(scope), run: randomUUID() });
    this.#now = runtime.clock.now();
  }

  /** Returns `undefined` as soon as the unit needs more than updates in place, or one of those does not go through. */
  async narrowPasses(focus: Focus): Promise<RunResult | undefined> {
    const { reconciler, runtime, scope, signal } = this.#context;
    let previous: WriteReport | undefined;
    for (let pass = 1; ; pass++) {
      this.#beginPass("narrow");
      const observation = await observeUnit(reconciler, focus, { ...runtime, signal });
      const plan = observation && focus.pass.plan(observation.observed, this.#planContext(observation));
      if (!observation || !plan || plan.calls?.size) return undefined;
      const steps = buildSteps(reconciler, scope, plan, observation.stored);
      if (steps.findings.length > 0 || !listDueSteps(steps).every(isUpdateInPlace)) return undefined;

      const report = await this.#write(plan, steps);
      if (report.setAside.size > 0 || report.failures > 0) return undefined;
      if (report.sent === 0 || previous?.conflicts === 0 || pass > RECOVERY_PASSES)
        return this.#end(plan, steps, report);
      previous = report;
    }
  }

  async widePasses(): Promise<RunResult> {
    const { reconciler, runtime, scope, pacer, signal, busyPasses } = this.#context;
    const { clock, cluster, offline } = runtime;
    const reads = { list: listLive(reconciler, cluster, signal), offline, signal };
    let previous: { coverage: Coverage; needsFollowUp: boolean } | undefined;
    let busy = 0;
    let pauseLeft = MAX_PAUSE_MS;

    for (;;) {
      const pause = Math.min(pacer?.delay(clock.now()) ?? 0, pauseLeft);
      pauseLeft -= pause;
      if (pause > 0) await sleep(clock, pause, signal);

      this.#beginPass("wide");
      const arrivals = this.#context.onWidePass();
      const startedAt = clock.now();
      const observation = await observeScope(reconciler, scope, reads);
      pacer?.record(startedAt, clock.now());
      const objectsRead = observation.lists.reduce((sum, { items }) => sum + items.length, 0);
      const coverage = { versions: observation.versions, arrivals, objectsRead, needsWidePass: false };

      const plan = reconciler.plan(observation.observed, this.#planContext(observation));
      const steps = buildSteps(reconciler, scope, plan, observation.stored);
      const report = await this.#write(plan, steps);
      const calls = this.#listDueCalls(plan);
      if (report.sent + calls.length === 0) return { ...this.#end(plan, steps, report), coverage };

      // A conflict needs no follow-up in this run, because the change that caused it has an event of its own.
      const needsFollowUp = report.failures + calls.length > 0;
      if (previous && this.#foundOthersChanges(observation, previous.coverage.versions)) {
        const limit = needsFollowUp || previous.needsFollowUp ? busyPasses + RECOVERY_PASSES : busyPasses;
        if (++busy >= limit) {
          const needsWidePass = needsFollowUp || !listDueSteps(steps).every(isUpdateInPlace);
          return { ...this.#end(plan, steps, report), coverage: { ...previous.coverage, needsWidePass } };
        }
      }
      await this.#makeCalls(calls);
      previous = { coverage, needsFollowUp };
    }
  }

  #beginPass(extent: "narrow" | "wide"): void {
    const { reconciler, runtime, signal } = this.#context;
    signal.throwIfAborted();
    this.#passes++;
    runtime.metrics.passes.inc({ reconciler: reconciler.name, extent });
  }

  #planContext({ existing }: Observation): PlanContext<unknown> {
    const { scope, sweep, runtime } = this.#context;
    const { offline, dryRun } = runtime;
    const refusalOf = this.#retries.refusalOf.bind(this.#retries);
    const keepsFailing = this.#retries.keepsFailing.bind(this.#retries);
    return { scope, existing, now: this.#now, sweep, offline, dryRun, refusalOf, keepsFailing, calls: this.#calls };
  }

  /** The plan was made from reads that followed the earlier writes, so those count as checked from here on. */
  #write(plan: Plan<unknown>, steps: Steps): Promise<WriteReport> {
    for (const key of this.#uncheckedWrites) this.#checkedWrites.add(key);
    this.#uncheckedWrites = [];
    const log = this.#log.with({ pass: this.#passes });
    logPlan(log, this.#context.reconciler, plan, steps);
    const onChange = (change: AppliedChange) => {
      // An object that is deleted, or that loses its last finalizer, gets no new version that we could know.
      const hasNewVersion = change.object.metadata.resourceVersion !== change.before?.metadata.resourceVersion;
      if (change.verb !== "delete" && hasNewVersion) this.#uncheckedWrites.push(formatObjectVersion(change.object));
      this.#context.onChange(change);
    };
    return writeSteps(steps, { ...this.#context, retries: this.#retries, log, onChange });
  }

  /** Whether this pass read an object that someone else has written since the lists of the pass before. */
  #foundOthersChanges({ lists }: WideObservation, earlier: ListVersions): boolean {
    const isNew = (kind: Kind, object: KubeObject) =>
      !earlier.include(kind, object.metadata.resourceVersion) && !this.#checkedWrites.has(formatObjectVersion(object));
    return lists.some(({ kind, items }) => earlier.has(kind) && items.some((object) => isNew(kind, object)));
  }

  #listDueCalls({ calls = new Map() }: Plan<unknown>): [string, unknown][] {
    if (this.#context.runtime.dryRun) return [];
    return [...calls].filter(([key]) => !this.#calls.has(key)).slice(0, CALLS_PER_PASS);
  }

  async #makeCalls(calls: readonly [string, unknown][]): Promise<void> {
    const { reconciler, signal } = this.#context;
    await Promise.all(
      calls.map(async ([key, request]) => {
        if (!reconciler.call) throw new TypeError(`${reconciler.name} plans an outside call, but has no call()`);
        try {
          this.#calls.set(key, { ok: true, answer: await reconciler.call(request, signal) });
        } catch (error) {
          this.#calls.set(key, { ok: false, problem: messageOf(error) });
        }
      }),
    );
  }

  #end(plan: Plan<unknown>, steps: Steps, { setAside }: WriteReport): RunResult {
    const findings = [...(plan.findings ?? []), ...steps.findings];
    let retry: Error | undefined;
    for (const [step, failure] of setAside) {
      findings.push(describeWriteFailure(step, failure));
      if (failure.type === "failed" && this.#context.history.recordFailedRun(step.write) === "retry") {
        retry ??= new Error(`could not write ${describeObject(step.target)}: ${failure.problem}`);
      }
    }
    return { findings, retry, checkedWrites: [...this.#checkedWrites] };
  }
}

function isUpdateInPlace({ write, current }: Step): boolean {
  return write.type === "edit" || (write.type === "ensure" && current !== undefined);
}

function formatObjectVersion({ apiVersion, kind, metadata }: KubeObject): string {
  return formatVersionKey({ apiVersion, kind, ...metadata });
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
