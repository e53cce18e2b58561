/**
 * Work that several requests wait for. It outlives its first caller and never its last: when the last one gives up, the
 * work is aborted, and that caller returns only once it has stopped.
 */
export class SharedTask<T> {
  readonly #controller = new AbortController();
  readonly #result: Promise<T>;
  #waiters = 0;

  constructor(work: (signal: AbortSignal) => Promise<T>) {
    this.#result = work(this.#controller.signal);
  }

  /** The work's result, or the reason of `signal` if that aborts first. */
  join(signal?: AbortSignal): Promise<T> {
    return new Promise((resolve, reject) => {
      const leave = () => {
        if (--this.#waiters > 0) reject(signal?.reason);
        else this.#controller.abort(signal?.reason);
      };
      this.#waiters++;
      this.#result.then(resolve, reject).finally(() => signal?.removeEventListener("abort", leave));
      if (signal?.aborted) leave();
      else signal?.addEventListener("abort", leave, { once: true });
    });
  }
}
