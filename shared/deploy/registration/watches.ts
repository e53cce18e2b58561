/** The caches of a process that sleeps until something that it follows has changed. */
import type { Selection } from "../../cluster/cluster.ts";
import type { Kind } from "../../cluster/kind.ts";
import { createListCache, type ListCache, type ListCacheOptions } from "../../cluster/list-cache.ts";
import type { Runtime } from "../../cluster/runtime.ts";
import { sleep } from "../../runtime/clock.ts";
import { messageOf } from "../../runtime/logger.ts";

const TICK_MS = 2000;
/** A burst of changes is taken in one pass. */
const PAUSE_MS = 20;
/** The API server sends a quiet watch a bookmark every minute, which spares it a new list. */
const RECHECK_AFTER_MS = 75_000;

export class Watches {
  readonly #runtime: Runtime;
  readonly #caches: ListCache[] = [];
  #changed = new AbortController();

  constructor(runtime: Runtime) {
    this.#runtime = runtime;
  }

  add(kind: Kind, selection?: Selection, trim?: ListCacheOptions["trim"]): ListCache {
    const options = { selection, trim, onChange: () => this.wake(), recheckAfterMs: RECHECK_AFTER_MS };
    const cache = createListCache(this.#runtime, kind, options);
    this.#caches.push(cache);
    return cache;
  }

  wake(): void {
    this.#changed.abort();
  }

  /** Runs `pass` after each change and every few seconds, until `stop` aborts. A failure is logged once, and retried. */
  async run(failure: string, stop: AbortSignal, pass: () => Promise<void>): Promise<void> {
    const { clock, log } = this.#runtime;
    const wake = () => this.wake();
    stop.addEventListener("abort", wake);
    let reported: string | undefined;
    while (!stop.aborted) {
      this.#changed = new AbortController();
      try {
        await pass();
        reported = undefined;
      } catch (error) {
        const problem = messageOf(error);
        if (problem !== reported && !stop.aborted) log.error(failure, { problem });
        reported = problem;
      }
      await sleep(clock, TICK_MS, this.#changed.signal).catch(() => sleep(clock, PAUSE_MS));
    }
    for (const cache of this.#caches) cache.close();
  }
}
