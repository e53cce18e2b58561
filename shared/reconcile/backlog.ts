/**
 * Decides when a queue of edits is better served by one wide pass than by a narrow pass for each.
 *
 * The queue is at the sender, where we cannot see its length. We only see that each event arrives as soon as the last is
 * answered. So narrow runs go on until, in one such streak, they have cost a scope as much as a wide run would. Then one
 * wide run takes the rest. Whatever the queue's length, that costs about twice the better choice at most.
 *
 * A scope of 2,000 objects that gets 1,000 edits at once has 33 narrow runs and then a wide one. With five edits a
 * second the streak ends after each, and every run stays narrow.
 */
import { boundedCache } from "../runtime/cache.ts";

/** A narrow run takes about as long as a wide run takes for this many objects. */
const OBJECTS_PER_NARROW_RUN = 60;
const MIN_NARROW_RUNS = 3;

/** A pause of more than this share of the last narrow run shows that the sender had no event waiting. */
const LONGEST_PAUSE = 1 / 3;

export class Backlog {
  /** The narrow runs of the present streak, by scope. */
  readonly #narrowRuns = boundedCache<number>(1000);
  #longestPauseMs = 0;
  #endsAt = Number.NEGATIVE_INFINITY;

  favoursWidePass(scope: string, size: number, now: number): boolean {
    if (now > this.#endsAt) this.#narrowRuns.clear();
    return (this.#narrowRuns.get(scope) ?? 0) >= Math.max(MIN_NARROW_RUNS, size / OBJECTS_PER_NARROW_RUN);
  }

  recordNarrowRun(scope: string, startedAt: number, now: number): void {
    this.#narrowRuns.set(scope, (this.#narrowRuns.get(scope) ?? 0) + 1);
    this.#longestPauseMs = (now - startedAt) * LONGEST_PAUSE;
    this.#endsAt = now + this.#longestPauseMs;
  }

  recordWideRun(scope: string, now: number): void {
    this.#narrowRuns.delete(scope);
    this.#endsAt = now + this.#longestPauseMs;
  }

  /** The events that a wide run has made needless keep the streak alive for the other scopes. */
  recordSkip(now: number): void {
    if (now <= this.#endsAt) this.#endsAt = now + this.#longestPauseMs;
  }
}
