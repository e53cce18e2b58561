/**
 * Runs one reconciler. A ping starts a sweep. An event about an object goes through these steps, from the cheapest to the
 * dearest, and is answered by the first that can:
 *
 * 1. The watch `ignores` what the event says. Nothing is read.
 * 2. A run has seen or made the change already. Nothing is read.
 * 3. A small read shows that the event does not matter in its scope.
 * 4. Narrow passes bring the event's unit up to date.
 * 5. Wide passes bring its whole scope up to date.
 */
import pLimit from "p-limit";
import { KindNotServedError } from "../cluster/errors.ts";
import { isKind } from "../cluster/kind.ts";
import type { ObjectMeta } from "../cluster/object.ts";
import { createReader, ifServed } from "../cluster/reader.ts";
import type { Runtime } from "../cluster/runtime.ts";
import type { Hint, ObjectEvent } from "../events/knative.ts";
import { isManaged } from "../runtime/settings.ts";
import { allScopes } from "./all-scopes.ts";
import { listWatches, type Reconciler, type Scope, type Watch } from "./reconciler.ts";
import type { Focus } from "./run.ts";
import { scopeKey, scopesTouched } from "./scope.ts";
import { type ScopeResult, ScopeRunner } from "./scope-runner.ts";
import { SharedTask } from "./shared-task.ts";
import { Sweeper, type SweepOptions, type SweepResult } from "./sweep.ts";

const CONCURRENT_SCOPES = 8;

/** A batch with more events than this for one scope gets a pass, which is cheaper than asking whether each matters. */
const MAX_EVENTS_TO_CHECK = 8;

/** One reason to look at a scope. It is all that is kept of an event while its request waits. */
export interface Cause {
  watch: Watch;
  hint: Hint;
  /** What the watch's `matters` is given. */
  metadata: ObjectMeta;
  focus?: Focus;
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

  /** Takes from an event all that depends on its content, so that the content need not be held. It reads nothing. */
  listCauses(event: ObjectEvent): Cause[] {
    const { action: _, object, ...hint } = event;
    const { namespace, name } = hint;
    const { labels, annotations } = object?.metadata ?? {};
    return this.#watches
      .filter(({ kind, ignores }) => isKind(event, kind) && !ignores?.(event))
      .map((watch) => {
        const metadata = watch.matters ? { namespace, name, labels, annotations } : { namespace, name };
        return { watch, hint, metadata, focus: this.#findFocus(event) };
      });
  }

  /** Brings every scope that the causes touch up to date. Returns a result for each scope that needed a run. */
  async notice(causes: readonly Cause[], signal?: AbortSignal): Promise<ScopeResult[]> {
    const limit = pLimit(CONCURRENT_SCOPES);
    const touched = await this.#groupByScope(causes, signal);
    const results = await Promise.all(
      touched.map((each) => limit(() => this.#update(each.scope, each.causes, signal))),
    );
    const runs = results.filter((result) => result !== undefined);
    const lacksKind = runs.some(({ error }) => error instanceof KindNotServedError);
    return lacksKind && (await this.#isUnused(causes, signal)) ? [] : runs;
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

  #findFocus(event: ObjectEvent): Focus | undefined {
    for (const pass of this.#reconciler.narrow ?? []) {
      const unit = pass.focus(event);
      if (unit) return { pass, unit };
    }
    return undefined;
  }

  /**
   * Without its input's CRD a reconciler has nothing to do, though Pods and other functions' objects still send events.
   * An event about the input itself is retried, because another API server may have learnt of the CRD before ours.
   */
  async #isUnused(causes: readonly Cause[], signal?: AbortSignal): Promise<boolean> {
    const reader = createReader(this.#runtime.cluster, signal);
    for (const { kind, seeds, optional } of this.#watches) {
      if (!seeds || optional || causes.some(({ hint }) => isKind(hint, kind))) continue;
      if ((await ifServed(reader.exists(kind))) === undefined) return true;
    }
    return false;
  }

  async #groupByScope(causes: readonly Cause[], signal?: AbortSignal) {
    const touched = new Map<string, { scope: Scope; causes: Cause[] }>();
    let everyScope: readonly Scope[] | undefined;
    for (const cause of causes) {
      let scopes = scopesTouched(this.#reconciler, cause.watch, cause.hint);
      if (scopes === "all") {
        everyScope ??= (await allScopes(this.#reconciler, this.#runtime.cluster, signal)).scopes;
        scopes = everyScope;
      }
      for (const scope of scopes) {
        const entry = touched.get(scopeKey(scope)) ?? { scope, causes: [] };
        entry.causes.push(cause);
        touched.set(scopeKey(scope), entry);
      }
    }
    return [...touched.values()].filter(({ scope }) => isManaged(this.#runtime.settings, scope.namespace));
  }

  async #update(scope: Scope, causes: readonly Cause[], signal?: AbortSignal): Promise<ScopeResult | undefined> {
    const isSeen = ({ watch, hint }: Cause) => this.#runner.hasSeen(scope, watch.kind, hint);
    const unseen = causes.filter((cause) => !isSeen(cause));
    try {
      if (!(await this.#anyMatters(scope, unseen, signal))) return undefined;
    } catch (error) {
      return { scope, findings: [], changes: [], error };
    }
    const focus = unseen.length === 1 ? unseen[0]?.focus : undefined;
    return this.#runner.reconcile(scope, { trigger: "event", focus, signal, isMet: () => unseen.every(isSeen) });
  }

  async #anyMatters(scope: Scope, causes: readonly Cause[], signal?: AbortSignal): Promise<boolean> {
    if (causes.length > MAX_EVENTS_TO_CHECK || causes.some(({ watch }) => !watch.matters)) return true;
    const reader = createReader(this.#runtime.cluster, signal);
    for (const { watch, metadata } of causes) {
      if (await watch.matters?.(reader, scope, metadata)) return true;
    }
    return false;
  }
}
