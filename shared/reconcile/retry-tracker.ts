/**
 * Decides which writes are not worth sending again in a run. One write that can never succeed would otherwise keep every
 * pass from being the last. The next wide run has a tracker of its own, so there each such write comes due again.
 */

import { sha256 } from "../cluster/generated-names.ts";
import { objectKey } from "../cluster/object.ts";
import { boundedCache } from "../runtime/cache.ts";
import type { Write } from "./plan.ts";
import type { Refusal } from "./reconciler.ts";

export type Outcome =
  | { type: "written" }
  /** The API server accepted the write, yet the object stayed as it was. */
  | { type: "undone" }
  /** The object changed, appeared or went since we read it. */
  | { type: "conflict" }
  | { type: "refused"; refusal: Refusal }
  | { type: "failed"; problem: string };

export type WriteFailure =
  | Extract<Outcome, { type: "undone" | "refused" | "failed" }>
  /** The object was written again and again, and something changed it back each time. */
  | { type: "contested" };

const WRITES_PER_RUN = 5;
const CONFLICTS_PER_RUN = 5;
const FAILURES_PER_RUN = 2;
const WRITES_PER_MINUTE = 10;
/** The sender retries a 503 at once. After this many, a write that still fails is left to the sweep. */
const FAILED_RUNS = 3;
const MINUTE_MS = 60_000;

/** Counts what came of each write in one run. */
export class RetryTracker {
  readonly #history: WriteHistory;
  readonly #sweep: boolean;
  readonly #counts = new Map<string, number>();
  readonly #failures = new Map<string, WriteFailure>();

  constructor(history: WriteHistory, sweep: boolean) {
    this.#history = history;
    this.#sweep = sweep;
  }

  /** Says why this write is set aside for the rest of the run, if it is. */
  findFailure(write: Write): WriteFailure | undefined {
    const failure = this.#failures.size > 0 ? this.#failures.get(fingerprint(write)) : undefined;
    return failure ?? (!this.#sweep && this.#history.isContested(write) ? { type: "contested" } : undefined);
  }

  refusalOf(write: Write): Refusal | undefined {
    const failure = this.#failures.size > 0 ? this.findFailure(write) : undefined;
    return failure?.type === "refused" ? failure.refusal : undefined;
  }

  keepsFailing(write: Write): boolean {
    return this.#failures.size > 0 && this.findFailure(write)?.type === "failed";
  }

  /** `version` is that of the object which the write was conditional on. */
  record(write: Write, outcome: Outcome, version: string | undefined): void {
    const id = fingerprint(write);
    // Conflicts with ever newer versions only mean that the object is busy, and each version has an event of its own.
    const attempt = `${outcome.type} ${id} ${outcome.type === "conflict" ? version : ""}`;
    const count = (this.#counts.get(attempt) ?? 0) + 1;
    this.#counts.set(attempt, count);
    if (outcome.type === "written") this.#history.recordWrite(write);
    const failure = failureAfter(outcome, count);
    if (failure) this.#failures.set(id, failure);
  }
}

function failureAfter(outcome: Outcome, count: number): WriteFailure | undefined {
  switch (outcome.type) {
    case "written":
      return count < WRITES_PER_RUN ? undefined : { type: "contested" };
    case "conflict":
      return count < CONFLICTS_PER_RUN ? undefined : { type: "failed", problem: "it conflicted on every attempt" };
    case "failed":
      return count < FAILURES_PER_RUN ? undefined : outcome;
    case "undone":
    case "refused":
      return outcome;
  }
}

/** Counts writes across runs. It is only a cache, and forgetting it costs a few more attempts. */
export class WriteHistory {
  readonly #now: () => number;
  readonly #repeats = boundedCache<{ fingerprint: string; count: number; since: number }>(20_000);
  readonly #failedRuns = boundedCache<number>(1000);

  constructor(now: () => number) {
    this.#now = now;
  }

  recordWrite(write: Write): void {
    this.#failedRuns.delete(slot(write));
    const repeat = this.#recentRepeat(write) ?? { fingerprint: fingerprint(write), count: 0, since: this.#now() };
    this.#repeats.set(slot(write), { ...repeat, count: repeat.count + 1 });
  }

  /** Two revisions that disagree each write once in a run, and each write starts a run of the other's. */
  isContested(write: Write): boolean {
    return (this.#recentRepeat(write)?.count ?? 0) >= WRITES_PER_MINUTE;
  }

  /** Counts a run that ended with this write failing, and says whether its sender should try again. */
  recordFailedRun(write: Write): "retry" | "chronic" {
    const runs = (this.#failedRuns.get(slot(write)) ?? 0) + 1;
    this.#failedRuns.set(slot(write), runs);
    return runs <= FAILED_RUNS ? "retry" : "chronic";
  }

  #recentRepeat(write: Write) {
    const repeat = this.#repeats.get(slot(write));
    const isRecent = repeat !== undefined && this.#now() - repeat.since < MINUTE_MS;
    return isRecent && repeat.fingerprint === fingerprint(write) ? repeat : undefined;
  }
}

/** The part of an object that a write is about. A write with other content takes its predecessor's place there. */
function slot(write: Write): string {
  const part = write.type === "edit" ? write.subresource : write.type === "finalizer" && write.finalizer;
  return `${objectKey(write.object)} ${part || ""}`;
}

/** Two writes that want the same thing have the same fingerprint. */
function fingerprint(write: Write): string {
  return sha256(JSON.stringify([slot(write), write.type, intent(write)]));
}

function intent(write: Write): unknown {
  switch (write.type) {
    case "ensure":
      return write.object;
    case "edit":
      return [write.object.metadata.uid, write.patch];
    case "finalizer":
      return [write.object.metadata.uid, write.present];
    case "remove":
      return null;
  }
}
