/**
 * A sweep, or resync, visits every scope. So it covers what events miss: older objects, lost events and used-up retries.
 *
 * Each scope is first planned from the sweep's own lists, which costs no request. Only one that has something to write
 * gets a run. That run has a slice of the sweep's time, and a scope that needs more goes on after all the others.
 */
import { setImmediate as nextTurn } from "node:timers/promises";
import pLimit from "p-limit";
import { type Kind, resourceName } from "../cluster/kind.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { withDeadline } from "../runtime/clock.ts";
import { type Logger, messageOf } from "../runtime/logger.ts";
import { isManaged } from "../runtime/settings.ts";
import { allScopes } from "./all-scopes.ts";
import { type List, observeScope } from "./observation.ts";
import type { Finding } from "./plan.ts";
import type { Reconciler, Scope } from "./reconciler.ts";
import { scopeKey } from "./scope.ts";
import type { ScopeResult, ScopeRunner } from "./scope-runner.ts";
import { buildSteps, listDueSteps } from "./steps.ts";
import { SweepLists } from "./sweep-lists.ts";
import { type SweepState, SweepStore } from "./sweep-state.ts";

const CONCURRENT_SCOPES = 4;
/** A scope's first turn is this part of the sweep's time, which is 5 seconds by default. */
const SLICES = 9;
/** The time for recording findings, which comes on top of the sweep's. */
const FINDINGS_MS = 10_000;
/** Planning from lists in memory waits for nothing, so the sweep lets events in this often. */
const YIELD_EVERY_MS = 10;

export interface SweepOptions {
  signal?: AbortSignal;
  /** When this is used up the sweep stops, and the next one goes on from there. A command's sweep has no limit. */
  budgetMs?: number;
  onProgress?(progress: { reconciler: string; done: number; total: number; result: ScopeResult }): void;
}

export interface SweepResult {
  /** The results of the scopes that ended within the budget, failed ones included. */
  results: ScopeResult[];
  /** How many scopes are left for the next sweep. */
  remaining: number;
  /** The cluster lacks this input kind, so there was nothing to sweep. */
  unserved?: Kind;
}

interface Visit {
  /** The scopes are in the order in which they were due. */
  scopes: Scope[];
  ended: Map<Scope, ScopeResult>;
  /** The scopes whose slice was not enough. Those that ended later are among them too. */
  overran: Set<Scope>;
  /** The findings of the scopes that needed no run. A run records its own. */
  findings: Finding[][];
  unserved?: Kind;
}

export class Sweeper {
  readonly #reconciler: Reconciler;
  readonly #runtime: Runtime;
  readonly #runner: ScopeRunner;
  readonly #store: SweepStore;
  readonly #log: Logger;
  #yieldedAt = 0;

  constructor(reconciler: Reconciler, runtime: Runtime, runner: ScopeRunner) {
    this.#reconciler = reconciler;
    this.#runtime = runtime;
    this.#runner = runner;
    this.#store = new SweepStore(reconciler.name, runtime);
    this.#log = runtime.log.with({ reconciler: reconciler.name });
  }

  /** Rejects when the scopes cannot be listed. A scope that fails is only recorded. */
  async sweep(options: SweepOptions): Promise<SweepResult> {
    const { signal, budgetMs } = options;
    const state = await this.#store.load(signal);
    const visit = await this.#within(budgetMs, signal, (deadline) => this.#visit(state, options, deadline)).catch(
      async (error) => {
        // A caller that gives up says nothing about the cluster.
        if (!signal?.aborted) await this.#save({ ...state, stuckScopes: state.stuckScopes || 1 }, signal);
        throw error;
      },
    );
    const { scopes, ended, overran, unserved } = visit;
    if (unserved) {
      this.#log.warn("nothing to sweep: the cluster does not serve the input kind", {
        resource: resourceName(unserved),
      });
      return { results: [], remaining: 0, unserved };
    }

    const results = [...ended.values()];
    const failed = results.filter(({ error }) => error !== undefined);
    const unfinished = ended.size === 0 ? scopes : [...overran].filter((scope) => !ended.has(scope));
    for (const { scope, error } of failed) {
      this.#log.error("scope failed", { scope: scopeKey(scope), problem: messageOf(error) });
    }
    for (const scope of unfinished) this.#log.warn("scope not finished in time", { scope: scopeKey(scope) });

    const { resumeAt, passedEnd } = findNextStart(visit);
    const stuckScopes = failed.length + unfinished.length;
    const completedAt = passedEnd && stuckScopes === 0 ? this.#runtime.clock.now() : state.completedAt;
    await this.#save({ resumeAt, completedAt, stuckScopes }, signal);
    await this.#recordFindings(visit.findings.flat(), options);

    const remaining = scopes.length - results.length;
    this.#log.info("sweep ended", { scopes: results.length, failed: failed.length, remaining });
    return { results, remaining };
  }

  async #visit({ resumeAt }: SweepState, options: SweepOptions, signal: AbortSignal): Promise<Visit> {
    const { cluster, settings, offline, dryRun } = this.#runtime;
    const reconciler = this.#reconciler;
    // Shared lists save nothing for a single scope, or on a cluster in memory.
    const sharesLists = reconciler.scope !== "cluster" && !offline && !dryRun;
    const lists = sharesLists ? new SweepLists(reconciler, cluster, signal) : undefined;
    const { scopes: inOrder, unserved } = await allScopes(reconciler, cluster, signal, lists?.scan);
    const scopes = startAt(inOrder, resumeAt).filter(({ namespace }) => isManaged(settings, namespace));
    const list = lists?.forScopes(scopes);
    const visit: Visit = { scopes, ended: new Map(), overran: new Set(), findings: [], unserved };

    const end = (result: ScopeResult, scope: Scope) => {
      visit.ended.set(scope, result);
      options.onProgress?.({ reconciler: reconciler.name, done: visit.ended.size, total: scopes.length, result });
    };
    const trigger = options.budgetMs === undefined ? "command" : "sweep";
    const run = (scope: Scope, sliceMs?: number) =>
      this.#within(sliceMs, signal, async (slice) => {
        const result = await this.#runner.reconcile(scope, { trigger, signal: slice });
        if (result.error === undefined || !slice.aborted) end(result, scope);
        else if (!signal.aborted) visit.overran.add(scope);
      });
    const sliceMs = options.budgetMs && scopes.length > CONCURRENT_SCOPES ? options.budgetMs / SLICES : undefined;
    const takeFirstTurn = async (scope: Scope) => {
      if (signal.aborted) return;
      const findings = list && (await this.#checkIfSettled(scope, list, signal));
      if (!findings) return run(scope, sliceMs);
      visit.findings.push(findings);
      end({ scope, findings, changes: [] }, scope);
    };

    const limit = pLimit(CONCURRENT_SCOPES);
    await Promise.all(scopes.map((scope) => limit(takeFirstTurn, scope)));
    await Promise.all(scopes.filter((scope) => visit.overran.has(scope)).map((scope) => limit(() => run(scope))));
    return visit;
  }

  /** Returns the scope's findings if its plan has nothing to write or to call, and otherwise `undefined`. */
  async #checkIfSettled(scope: Scope, list: List, signal: AbortSignal): Promise<Finding[] | undefined> {
    const { clock, metrics, offline, dryRun } = this.#runtime;
    const reconciler = this.#reconciler;
    metrics.passes.inc({ reconciler: reconciler.name, extent: "wide" });
    try {
      const { observed, existing, stored, lists } = await observeScope(reconciler, scope, { list, offline, signal });
      if (clock.now() - this.#yieldedAt > YIELD_EVERY_MS) {
        await nextTurn();
        this.#yieldedAt = clock.now();
      }
      const context = { scope, existing, now: clock.now(), sweep: true, offline, dryRun };
      const plan = reconciler.plan(observed, {
        ...context,
        refusalOf: () => undefined,
        keepsFailing: () => false,
        calls: new Map(),
      });
      const steps = buildSteps(reconciler, scope, plan, stored);
      if (plan.calls?.size || listDueSteps(steps).length > 0) return undefined;
      this.#runner.recordSize(
        scope,
        lists.reduce((sum, { items }) => sum + items.length, 0),
      );
      return [...(plan.findings ?? []), ...steps.findings];
    } catch {
      // The scope's own run meets the same fault if it lasts, and reports it.
      return undefined;
    }
  }

  /** What does not fit into the time is recorded by the next sweep. */
  async #recordFindings(findings: readonly Finding[], { budgetMs, signal }: SweepOptions): Promise<void> {
    await this.#within(budgetMs && FINDINGS_MS, signal, (deadline) =>
      this.#runner.recorder.record(findings, { scope: {}, signal: deadline }),
    ).catch((error) => this.#log.warn("findings not recorded", { problem: messageOf(error) }));
  }

  async #save(state: SweepState, signal?: AbortSignal): Promise<void> {
    const { lastSweep, stuckScopes } = this.#runtime.metrics;
    const labels = { reconciler: this.#reconciler.name };
    stuckScopes.set(labels, state.stuckScopes ?? 0);
    if (state.completedAt !== undefined) lastSweep.set(labels, state.completedAt / 1000);
    await this.#store.save(state, signal);
  }

  #within<T>(ms: number | undefined, signal: AbortSignal | undefined, work: (signal: AbortSignal) => Promise<T>) {
    if (ms === undefined) return work(signal ?? new AbortController().signal);
    return withDeadline(this.#runtime.clock, ms, signal, work);
  }
}

/** Returns the scopes from `key` on, and then those before it. */
function startAt(scopes: readonly Scope[], key = ""): Scope[] {
  return [...scopes.filter((scope) => scopeKey(scope) >= key), ...scopes.filter((scope) => scopeKey(scope) < key)];
}

/** Says where the next sweep begins, and whether this one got past the last key, which completes a round. */
function findNextStart({ scopes, ended, overran }: Visit): { resumeAt?: string; passedEnd: boolean } {
  const [first, ...rest] = scopes;
  if (!first || ended.size === scopes.length) return { passedEnd: true };
  // The first scope has had the most time. If that was not enough it goes to the back, or the rest would never be reached.
  const unfinished = rest.filter((scope) => !ended.has(scope));
  const next = unfinished.find((scope) => !overran.has(scope)) ?? unfinished[0] ?? rest[0];
  const resumeAt = next && scopeKey(next);
  return { resumeAt, passedEnd: resumeAt !== undefined && resumeAt < scopeKey(first) && ended.has(first) };
}
