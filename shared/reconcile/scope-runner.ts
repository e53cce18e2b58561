/**
 * Runs each scope once at a time, and lets every request that needs the scope share that run. It also remembers what the
 * runs have dealt with, so that an event about that can be answered at once. All of this memory is a cache.
 */
import type { Kind } from "../cluster/kind.ts";
import type { Runtime } from "../cluster/runtime.ts";
import type { Hint } from "../events/knative.ts";
import { boundedCache } from "../runtime/cache.ts";
import { Backlog } from "./backlog.ts";
import { FindingRecorder } from "./finding-recorder.ts";
import { Pacer } from "./pacing.ts";
import type { Finding } from "./plan.ts";
import type { Reconciler, Scope } from "./reconciler.ts";
import { WriteHistory } from "./retry-tracker.ts";
import { type Focus, runScope } from "./run.ts";
import { scopeKey } from "./scope.ts";
import { SharedTask } from "./shared-task.ts";
import { covers, formatVersionKey, type Watermark } from "./watermark.ts";
import type { AppliedChange } from "./writer.ts";

/** Events can name any scope, so what is remembered of them is bounded. */
const SCOPES_REMEMBERED = 5000;
const WRITES_REMEMBERED = 10_000;

/**
 * How many passes that find other people's changes a run makes. An event's sender delivers nothing else of its kind
 * until it is answered, whereas a command gets no later event with which to go on.
 */
const BUSY_PASSES = { event: 1, sweep: 3, command: 10 };

export interface ScopeResult {
  scope: Scope;
  findings: Finding[];
  changes: AppliedChange[];
  /** It is present when the run failed, or should be tried again soon. */
  error?: unknown;
}

export interface Demand {
  /** A command's run counts as a sweep for the plan. */
  trigger: keyof typeof BUSY_PASSES;
  /** The one unit that the caller's event is about, if narrow passes may do. */
  focus?: Focus;
  signal?: AbortSignal;
  /** Says whether the caller's events have been dealt with by now, so that it needs no run of its own. */
  isMet?(): boolean;
}

interface Run {
  task: SharedTask<ScopeResult>;
  sweep: boolean;
  /** The run's result answers every request up to this one, in the order of their arrival. */
  answers: { upTo: number };
}

interface ScopeMemory {
  pacer: Pacer;
  watermark?: Watermark;
  /** How many objects a wide pass reads, which is how its cost is judged. */
  size: number;
  needsWidePass: boolean;
}

export class ScopeRunner {
  readonly #reconciler: Reconciler;
  readonly #runtime: Runtime;
  readonly #history: WriteHistory;
  readonly #backlog = new Backlog();
  readonly #running = new Map<string, Run>();
  readonly #memory = boundedCache<ScopeMemory>(SCOPES_REMEMBERED);
  /** For each write of ours that a later pass has read again, the key of the scope that made it. */
  readonly #checkedWrites = boundedCache<string>(WRITES_REMEMBERED);
  readonly recorder: FindingRecorder;
  #arrivals = 0;
  #latestScope: string | undefined;

  constructor(reconciler: Reconciler, runtime: Runtime) {
    this.#reconciler = reconciler;
    this.#runtime = runtime;
    this.#history = new WriteHistory(() => runtime.clock.now());
    this.recorder = new FindingRecorder(reconciler.name, runtime);
  }

  /** Whether a run over the scope has already dealt with the change that an event reports, or has made it. */
  hasSeen(scope: Scope, kind: Kind, hint: Hint): boolean {
    const { settings, clock } = this.#runtime;
    if (!settings.skipSeenEvents) return false;
    const key = scopeKey(scope);
    if (this.#checkedWrites.get(formatVersionKey(hint)) === key) return true;
    const isCovered = covers(this.#memory.get(key)?.watermark, kind, hint.resourceVersion, clock.now());
    if (isCovered) this.#backlog.recordSkip(clock.now());
    return isCovered;
  }

  /** Tells the runner how large a scope is, when that was found without a run. */
  recordSize(scope: Scope, size: number): void {
    this.#remember(scope).size = size;
  }

  /** Never rejects. Without an `error`, a pass that began after this call has written and been checked, or the demand is met. */
  async reconcile(scope: Scope, demand: Demand): Promise<ScopeResult> {
    const { trigger, signal, isMet } = demand;
    const arrival = ++this.#arrivals;
    try {
      for (;;) {
        signal?.throwIfAborted();
        const running = this.#running.get(scopeKey(scope));
        if (!running) return await this.#start(scope, demand).task.join(signal);
        const result = await running.task.join(signal);
        if (running.answers.upTo >= arrival && (running.sweep || trigger === "event")) return result;
        if (isMet?.()) return { scope, findings: [], changes: [] };
      }
    } catch (error) {
      return { scope, findings: [], changes: [], error };
    }
  }

  #remember(scope: Scope): ScopeMemory {
    const memory = this.#memory.get(scopeKey(scope)) ?? { pacer: new Pacer(), size: 0, needsWidePass: false };
    this.#memory.set(scopeKey(scope), memory);
    return memory;
  }

  #start(scope: Scope, demand: Demand): Run {
    const key = scopeKey(scope);
    const answers = { upTo: 0 };
    const task = new SharedTask((signal) =>
      this.#run(scope, demand, answers, signal).finally(() => this.#running.delete(key)),
    );
    const run = { task, sweep: demand.trigger !== "event", answers };
    this.#running.set(key, run);
    return run;
  }

  async #run(scope: Scope, demand: Demand, answers: Run["answers"], signal: AbortSignal): Promise<ScopeResult> {
    const { clock, offline, dryRun } = this.#runtime;
    const key = scopeKey(scope);
    const memory = this.#remember(scope);
    const startedAt = clock.now();
    const needsWidePass = memory.needsWidePass || this.#backlog.favoursWidePass(key, memory.size, startedAt);
    // A pause holds up the events of every scope, so a scope is paced only while no other has events in between.
    const isPaced = this.#latestScope === key && !offline && !dryRun;
    this.#latestScope = key;

    const result: ScopeResult = { scope, findings: [], changes: [] };
    try {
      const { findings, coverage, checkedWrites, retry } = await runScope({
        reconciler: this.#reconciler,
        runtime: this.#runtime,
        history: this.#history,
        scope,
        sweep: demand.trigger !== "event",
        focus: needsWidePass ? undefined : demand.focus,
        busyPasses: BUSY_PASSES[demand.trigger],
        pacer: isPaced ? memory.pacer : undefined,
        signal,
        onWidePass: () => {
          answers.upTo = this.#arrivals;
          return this.#arrivals;
        },
        onChange: (change) => result.changes.push(change),
      });
      result.findings = findings;
      await this.recorder.record(findings, { scope: coverage && scope, signal });
      // Nothing is remembered of a run that asks for a retry, or the retry would be skipped.
      if (retry) throw retry;

      for (const write of checkedWrites) this.#checkedWrites.set(write, key);
      if (coverage) {
        answers.upTo = coverage.arrivals;
        memory.watermark = { versions: coverage.versions, setAt: clock.now() };
        memory.size = coverage.objectsRead;
        memory.needsWidePass = coverage.needsWidePass;
        this.#backlog.recordWideRun(key, clock.now());
      } else {
        this.#backlog.recordNarrowRun(key, startedAt, clock.now());
      }
    } catch (error) {
      result.error = error;
      // The retry of the event must not be narrow, or it would leave out whatever else the wide pass had still to write.
      memory.needsWidePass ||= answers.upTo > 0;
    }
    return result;
  }
}
