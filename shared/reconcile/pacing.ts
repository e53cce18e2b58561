const QUICK_PASSES = 3;
/** A scope under constant change reads for one part in this many of the time. */
const TIME_PER_READ = 4;

/** The most that one run pauses in all. Every other tenant's event of the same kind waits for as long. */
export const MAX_PAUSE_MS = 500;

/** Spaces out one scope's wide passes, so that a burst is taken in a few large ones and not in many small ones. */
export class Pacer {
  #paidUntil = 0;
  #lastCost = 0;

  record(startedAt: number, endedAt: number): void {
    this.#lastCost = (endedAt - startedAt) * TIME_PER_READ;
    // A pause that was cut short is not made up later, when the burst may be over.
    const carriedOver = Math.min(Math.max(this.#paidUntil - startedAt, 0), (QUICK_PASSES - 1) * this.#lastCost);
    this.#paidUntil = startedAt + carriedOver + this.#lastCost;
  }

  /** Returns the milliseconds to wait before the next read. */
  delay(now: number): number {
    const credit = (QUICK_PASSES - 1) * this.#lastCost;
    return Math.max(this.#paidUntil - credit - now, 0);
  }
}
