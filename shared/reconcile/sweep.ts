/** A sweep visits every scope, and so covers what events miss: older objects, lost events and used-up retries. */
import pLimit from "p-limit";
import { type Kind, resourceName } from "../cluster/kind.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { withDeadline } from "../runtime/clock.ts";
import { messageOf } from "../runtime/logger.ts";
import { isManaged } from "../runtime/settings.ts";
import { allScopes } from "./all-scopes.ts";
import type { Reconciler, Scope } from "./reconciler.ts";
import { scopeKey } from "./scope.ts";
import type { ScopeResult, ScopeRunner } from "./scope-runner.ts";
import { SweepStore } from "./sweep-state.ts";

const CONCURRENT_SCOPES = 4;

export interface SweepOptions {
  signal?: AbortSignal;
  /** When this is used up the sweep stops, and the next one goes on from there. Default: no limit. */
  budgetMs?: number;
  onProgress?(progress: { reconciler: string; done: number; total: number; result: ScopeResult }): void;
}

export interface SweepResult {
  /** Of the scopes that ended within the budget, failed ones included. */
  results: ScopeResult[];
  /** How many scopes are left for the next sweep. */
  remaining: number;
  /** The cluster lacks this input kind, so there was nothing to sweep. */
  unserved?: Kind;
}

export class Sweeper {
  readonly #reconciler: Reconciler;
  readonly #runtime: Runtime;
  readonly #runner: ScopeRunner;
  readonly #store: SweepStore;

  constructor(reconciler: Reconciler, runtime: Runtime, runner: ScopeRunner) {
    this.#reconciler = reconciler;
    this.#runtime = runtime;
    this.#runner = runner;
    this.#store = new SweepStore(reconciler.name, runtime);
  }

  /** Rejects when the scopes cannot be listed. A scope that fails is only recorded. */
  async sweep(options: SweepOptions): Promise<SweepResult> {
    const { clock, metrics } = this.#runtime;
    const reconciler = this.#reconciler.name;
    const log = this.#runtime.log.with({ reconciler });
    const state = await this.#store.load(options.signal);

    const visit = (signal?: AbortSignal) => this.#visit(state.resumeAt, { ...options, signal });
    const { scopes, ended, unserved } = await (options.budgetMs === undefined
      ? visit(options.signal)
      : withDeadline(clock, options.budgetMs, options.signal, visit));
    if (unserved) {
      log.warn("nothing to sweep: the cluster does not serve the input kind", { resource: resourceName(unserved) });
      return { results: [], remaining: 0, unserved };
    }

    const results = [...ended.values()];
    const failed = results.filter(({ error }) => error !== undefined);
    for (const { scope, error } of failed)
      log.error("scope failed", { scope: scopeKey(scope), problem: messageOf(error) });

    const { resumeAt, passedEnd } = nextStart(scopes, ended);
    const completedAt = passedEnd && failed.length === 0 ? clock.now() : state.completedAt;
    await this.#store.save({ resumeAt, completedAt }, options.signal);
    if (completedAt !== undefined) metrics.lastSweep.set({ reconciler }, completedAt / 1000);

    const remaining = scopes.length - results.length;
    log.info("sweep ended", { scopes: results.length, failed: failed.length, remaining });
    return { results, remaining };
  }

  async #visit(resumeAt: string | undefined, { signal, onProgress }: SweepOptions) {
    const { cluster, settings } = this.#runtime;
    const { scopes: inOrder, unserved } = await allScopes(this.#reconciler, cluster, signal);
    const scopes = startingAt(inOrder, resumeAt).filter(({ namespace }) => isManaged(settings, namespace));
    const ended = new Map<Scope, ScopeResult>();
    const limit = pLimit(CONCURRENT_SCOPES);
    const visitOne = async (scope: Scope) => {
      const result = await this.#runner.reconcile(scope, { sweep: true, signal });
      if (signal?.aborted && result.error !== undefined) return;
      ended.set(scope, result);
      onProgress?.({ reconciler: this.#reconciler.name, done: ended.size, total: scopes.length, result });
    };
    await Promise.all(scopes.map((scope) => limit(visitOne, scope)));
    return { scopes, ended, unserved };
  }
}

/** The scopes from `key` on, and then those before it. */
function startingAt(scopes: readonly Scope[], key = ""): Scope[] {
  return [...scopes.filter((scope) => scopeKey(scope) >= key), ...scopes.filter((scope) => scopeKey(scope) < key)];
}

/** Where the next sweep begins, and whether this one got past the last key, which completes a round. */
function nextStart(scopes: readonly Scope[], ended: ReadonlyMap<Scope, unknown>) {
  if (ended.size === scopes.length) return { resumeAt: undefined, passedEnd: true };
  // The first scope had the whole budget. If that was not enough it goes to the back, or the rest would never be reached.
  const [first = "", ...rest] = scopes.map(scopeKey);
  const resumeAt = rest[scopes.slice(1).findIndex((scope) => !ended.has(scope))] ?? rest[0];
  return { resumeAt, passedEnd: resumeAt !== undefined && resumeAt < first && ended.has(scopes[0] as Scope) };
}
