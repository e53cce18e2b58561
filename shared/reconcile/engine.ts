/** Runs one reconciler: turns hints into scopes, and pings into sweeps. */
import pLimit from "p-limit";
import { KindNotServedError } from "../cluster/errors.ts";
import { isKind } from "../cluster/kind.ts";
import { createReader, ifServed } from "../cluster/reader.ts";
import type { Runtime } from "../cluster/runtime.ts";
import type { Hint } from "../events/knative.ts";
import { isManaged } from "../runtime/settings.ts";
import { allScopes } from "./all-scopes.ts";
import { listWatches, type Reconciler, type Scope, type Watch } from "./reconciler.ts";
import { scopeKey, scopesTouched } from "./scope.ts";
import { type ScopeResult, ScopeRunner } from "./scope-runner.ts";
import { SharedTask } from "./shared-task.ts";
import { Sweeper, type SweepOptions, type SweepResult } from "./sweep.ts";

const CONCURRENT_SCOPES = 8;

/** One reason to look at a scope. */
interface Cause {
  watch: Watch;
  resourceVersion?: string;
}

export class Engine {
  readonly #reconciler: Reconciler;
  readonly #runtime: Runtime;
  readonly #watches: readonly Watch[];
  readonly #runner: ScopeRunner;
  readonly #sweeper: Sweeper;
  #sweep: SharedTask<SweepResult> | undefined;

  constructor(reconciler: Reconciler, runtime: Runtime) {
    this.#reconciler = reconciler;
    this.#runtime = runtime;
    this.#watches = listWatches(reconciler);
    this.#runner = new ScopeRunner(reconciler, runtime);
    this.#sweeper = new Sweeper(reconciler, runtime, this.#runner);
  }

  /** Brings every scope that the hints touch up to date. It has a result for each scope that needed a run. */
  async notice(hints: readonly Hint[], signal?: AbortSignal): Promise<ScopeResult[]> {
    const limit = pLimit(CONCURRENT_SCOPES);
    const touched = await this.#touched(hints, signal);
    const results = await Promise.all(
      touched.map(({ scope, causes }) => limit(() => this.#update(scope, causes, signal))),
    );
    const runs = results.filter((result) => result !== undefined);
    const lacksKind = runs.some(({ error }) => error instanceof KindNotServedError);
    return lacksKind && (await this.#isUnused(hints, signal)) ? [] : runs;
  }

  /** A call during a sweep waits for that one, since pings overlap when a sweep is slow. */
  sweep({ signal, ...options }: SweepOptions = {}): Promise<SweepResult> {
    this.#sweep ??= new SharedTask((shared) =>
      this.#sweeper.sweep({ ...options, signal: shared }).finally(() => {
        this.#sweep = undefined;
      }),
    );
    return this.#sweep.join(signal);
  }

  /**
   * Without its input's CRD a reconciler has nothing to do, though Pods and other functions' objects still send events.
   * An event about the input itself is retried: another API server may have learnt of the CRD before ours.
   */
  async #isUnused(hints: readonly Hint[], signal?: AbortSignal): Promise<boolean> {
    const reader = createReader(this.#runtime.cluster, signal);
    for (const { kind, seeds, optional } of this.#watches) {
      if (!seeds || optional || hints.some((hint) => isKind(hint, kind))) continue;
      if ((await ifServed(reader.exists(kind))) === undefined) return true;
    }
    return false;
  }

  async #touched(hints: readonly Hint[], signal?: AbortSignal) {
    const touched = new Map<string, { scope: Scope; causes: Cause[] }>();
    let everyScope: readonly Scope[] | undefined;
    for (const hint of hints) {
      for (const watch of this.#watches.filter(({ kind }) => isKind(hint, kind))) {
        let scopes = scopesTouched(this.#reconciler, watch, hint);
        if (scopes === "all") {
          everyScope ??= (await allScopes(this.#reconciler, this.#runtime.cluster, signal)).scopes;
          scopes = everyScope;
        }
        for (const scope of scopes) {
          const entry = touched.get(scopeKey(scope)) ?? { scope, causes: [] };
          entry.causes.push({ watch, resourceVersion: hint.resourceVersion });
          touched.set(scopeKey(scope), entry);
        }
      }
    }
    return [...touched.values()].filter(({ scope }) => isManaged(this.#runtime.settings, scope.namespace));
  }

  async #update(scope: Scope, causes: readonly Cause[], signal?: AbortSignal): Promise<ScopeResult | undefined> {
    const unseen = () =>
      causes.filter(({ watch, resourceVersion }) => !this.#runner.hasSeen(scope, watch.kind, resourceVersion));
    try {
      if (!(await this.#anyMatters(scope, unseen(), signal))) return undefined;
    } catch (error) {
      return { scope, findings: [], changes: [], error };
    }
    return this.#runner.reconcile(scope, { signal, isMet: () => unseen().length === 0 });
  }

  async #anyMatters(scope: Scope, causes: readonly Cause[], signal?: AbortSignal): Promise<boolean> {
    const watches = [...new Set(causes.map(({ watch }) => watch))];
    if (watches.some(({ matters }) => !matters)) return true;
    for (const watch of watches) {
      if (await watch.matters?.(createReader(this.#runtime.cluster, signal), scope)) return true;
    }
    return false;
  }
}
