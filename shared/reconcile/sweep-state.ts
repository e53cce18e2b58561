/** Where a sweep stopped and when one last got through, kept on a Lease. A sweep works without it. */
import { Lease } from "../cluster/core-kinds.ts";
import { typeMeta } from "../cluster/kind.ts";
import type { KubeObject } from "../cluster/object.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { timestamp, withDeadline } from "../runtime/clock.ts";
import { messageOf } from "../runtime/logger.ts";

// Clusters store these keys, so they must never change.
const RESUME_AT = "meshwright.io/resume-at";
const COMPLETED_AT = "meshwright.io/completed-at";
const STUCK_SCOPES = "meshwright.io/stuck-scopes";

/** Sweeps in quick succession on a settled cluster write nothing at all. */
const STAMP_INTERVAL_MS = 30_000;
const CALL_TIMEOUT_MS = 5000;

export interface SweepState {
  /** The key of the scope to begin with. */
  resumeAt?: string;
  completedAt?: number;
  /** How many scopes failed in the last sweep, or had their turn and did not finish. */
  stuckScopes?: number;
}

export function sweepLeaseName(reconciler: string): string {
  return `meshwright-sweep-${reconciler}`;
}

export function readSweepState(lease: KubeObject | undefined): SweepState {
  const annotations = lease?.metadata.annotations ?? {};
  return {
    resumeAt: annotations[RESUME_AT],
    completedAt: Date.parse(annotations[COMPLETED_AT] ?? "") || undefined,
    stuckScopes: Number(annotations[STUCK_SCOPES]) || 0,
  };
}

export class SweepStore {
  readonly #runtime: Runtime;
  readonly #name: { namespace: string; name: string };
  #lease: KubeObject | undefined;
  /** This stands in for the Lease where that cannot be had. */
  #remembered: SweepState = {};

  constructor(reconciler: string, runtime: Runtime) {
    this.#runtime = runtime;
    this.#name = { namespace: runtime.settings.namespace, name: sweepLeaseName(reconciler) };
  }

  async load(signal?: AbortSignal): Promise<SweepState> {
    this.#lease = await this.#call(signal, (signal) => this.#runtime.cluster.get(Lease, this.#name, { signal }));
    if (this.#lease) this.#remembered = readSweepState(this.#lease);
    return this.#remembered;
  }

  async save(state: SweepState, signal?: AbortSignal): Promise<void> {
    const earlier = this.#remembered;
    const isNewer = (state.completedAt ?? 0) - (earlier.completedAt ?? 0) >= STAMP_INTERVAL_MS;
    const isSame = state.resumeAt === earlier.resumeAt && state.stuckScopes === (earlier.stuckScopes ?? 0);
    if (isSame && !isNewer) return;
    this.#remembered = state;

    const { cluster } = this.#runtime;
    const annotations = {
      ...(state.resumeAt === undefined ? {} : { [RESUME_AT]: state.resumeAt }),
      ...(state.completedAt === undefined ? {} : { [COMPLETED_AT]: timestamp(state.completedAt) }),
      ...(state.stuckScopes ? { [STUCK_SCOPES]: String(state.stuckScopes) } : {}),
    };
    const lease = { ...typeMeta(Lease), metadata: { ...(this.#lease?.metadata ?? this.#name), annotations } };
    await this.#call(signal, (signal) =>
      this.#lease ? cluster.update(Lease, lease, { signal }) : cluster.create(Lease, lease, { signal }),
    );
  }

  async #call(parent: AbortSignal | undefined, call: (signal: AbortSignal) => Promise<KubeObject | undefined>) {
    const { clock, log, offline, dryRun } = this.#runtime;
    if (offline || dryRun) return undefined;
    try {
      return await withDeadline(clock, CALL_TIMEOUT_MS, parent, call);
    } catch (error) {
      log.info("sweep state is kept in memory only", { lease: this.#name.name, problem: messageOf(error) });
      return undefined;
    }
  }
}
