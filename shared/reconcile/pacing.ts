const QUICK_PASSES = 3;
/** A scope under constant change reads for one part in this many of the time. */
const TIME_PER_READ = 4;
const MAX_WAIT_MS = 5000;

/** Spaces out one scope's passes, so that a burst is taken in a few large ones and not in many small ones. */
export class Pacer {
  #paidUntil = 0;
  #lastCost = 0;

  record(startedAt: number, endedAt: number): void {
    this.#lastCost = (endedAt - startedAt) * TIME_PER_READ;
    this.#paidUntil = Math.max(this.#paidUntil, startedAt) + this.#lastCost;
  }

  /** Milliseconds to wait before the next read. */
  delay(now: number): number {
    const credit = (QUICK_PASSES - 1) * this.#lastCost;
    return Math.min(Math.max(this.#paidUntil - credit - now, 0), MAX_WAIT_MS);
  }
}
