/** One run at a time for each scope, shared by every request that needs it. */

import type { Kind } from "../cluster/kind.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { boundedCache } from "../runtime/cache.ts";
import { FindingRecorder } from "./finding-recorder.ts";
import { Pacer } from "./pacing.ts";
import type { Finding } from "./plan.ts";
import type { Reconciler, Scope } from "./reconciler.ts";
import { WriteHistory } from "./retry-tracker.ts";
import { runScope } from "./run.ts";
import { scopeKey } from "./scope.ts";
import { SharedTask } from "./shared-task.ts";
import { covers, type Watermark } from "./watermark.ts";
import type { AppliedChange } from "./writer.ts";

/** Events can name any scope, so what is remembered of them is bounded. */
const SCOPES_REMEMBERED = 5000;

export interface ScopeResult {
  scope: Scope;
  findings: Finding[];
  changes: AppliedChange[];
  /** Present when the scope is not known to be settled. */
  error?: unknown;
}

export interface Demand {
  sweep?: boolean;
  signal?: AbortSignal;
  /** Whether the caller's events have been seen by now, so that no run of its own is needed. */
  isMet?(): boolean;
}

interface Run {
  task: SharedTask<ScopeResult>;
  sweep: boolean;
  /** The number of the latest request that had arrived when the last pass began. */
  reads: { after: number };
}

export class ScopeRunner {
  readonly #reconciler: Reconciler;
  readonly #runtime: Runtime;
  readonly #history: WriteHistory;
  readonly #recorder: FindingRecorder;
  readonly #running = new Map<string, Run>();
  readonly #memory = boundedCache<{ pacer: Pacer; watermark?: Watermark }>(SCOPES_REMEMBERED);
  #arrivals = 0;

  constructor(reconciler: Reconciler, runtime: Runtime) {
    this.#reconciler = reconciler;
    this.#runtime = runtime;
    this.#history = new WriteHistory(() => runtime.clock.now());
    this.#recorder = new FindingRecorder(reconciler.name, runtime);
  }

  /** Whether a settled pass over the scope has already read this version of the kind. */
  hasSeen(scope: Scope, kind: Kind, resourceVersion: string | undefined): boolean {
    const { settings, clock } = this.#runtime;
    return (
      settings.skipSeenEvents &&
      covers(this.#memory.get(scopeKey(scope))?.watermark, kind, resourceVersion, clock.now())
    );
  }

  /** Never rejects. Without an `error`, a pass that began after this call, or one that meets the demand, has settled. */
  async reconcile(scope: Scope, { sweep = false, signal, isMet }: Demand): Promise<ScopeResult> {
    const arrival = ++this.#arrivals;
    try {
      for (;;) {
        signal?.throwIfAborted();
        const run = this.#running.get(scopeKey(scope)) ?? this.#start(scope, sweep);
        const result = await run.task.join(signal);
        const answersThisCall = run.reads.after >= arrival && (run.sweep || !sweep);
        if (answersThisCall) return result;
        if (isMet?.()) return { scope, findings: [], changes: [] };
      }
    } catch (error) {
      return { scope, findings: [], changes: [], error };
    }
  }

  #start(scope: Scope, sweep: boolean): Run {
    const key = scopeKey(scope);
    const reads = { after: 0 };
    const onPass = () => {
      reads.after = this.#arrivals;
    };
    const task = new SharedTask((signal) =>
      this.#run(scope, sweep, signal, onPass).finally(() => this.#running.delete(key)),
    );
    const run = { task, sweep, reads };
    this.#running.set(key, run);
    return run;
  }

  async #run(scope: Scope, sweep: boolean, signal: AbortSignal, onPass: () => void): Promise<ScopeResult> {
    const memory = this.#memory.get(scopeKey(scope)) ?? { pacer: new Pacer() };
    this.#memory.set(scopeKey(scope), memory);
    const result: ScopeResult = { scope, findings: [], changes: [] };
    try {
      const { findings, versions, retry } = await runScope({
        reconciler: this.#reconciler,
        runtime: this.#runtime,
        history: this.#history,
        pacer: memory.pacer,
        scope,
        sweep,
        signal,
        onPass,
        onChange: (change) => result.changes.push(change),
      });
      result.findings = findings;
      await this.#recorder.record(scope, findings, signal);
      // With a watermark, the retry that a failure asks for would be skipped.
      if (retry) throw retry;
      memory.watermark = { versions, setAt: this.#runtime.clock.now() };
    } catch (error) {
      result.error = error;
    }
    return result;
  }
}
