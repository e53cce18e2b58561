/** Every object of one kind, kept current by a watch. */

import { setImmediate as nextTurn } from "node:timers/promises";
import { unlessAborted } from "../runtime/abort.ts";
import { withDeadline } from "../runtime/clock.ts";
import { messageOf } from "../runtime/logger.ts";
import type { Page, Selection, WatchEvent } from "./cluster.ts";
import { hasStatus } from "./errors.ts";
import { type Kind, resourceName } from "./kind.ts";
import { byName, type KubeObject, qualifiedName } from "./object.ts";
import type { Runtime } from "./runtime.ts";

/** A quiet watch cannot be told from a dead one, so after this long a read has the list checked in the background. */
export const RECHECK_AFTER_MS = 30_000;
/** Contents that the API server has not confirmed for this long are never returned. */
export const MAX_STALE_MS = 90_000;
/** How long a read waits for a list when it has contents that are within the bound. */
const RELIST_WAIT_MS = 1000;
const PAGE_TIMEOUT_MS = 30_000;
/** An object can be 1.5 MB, and a page of the largest must still fit in one answer. */
const PAGE_SIZE = 100;

export interface ListCacheOptions {
  /** Default: every object of the kind. */
  selection?: Selection;
  /** Applied to each object as it arrives, to drop what would only take memory. It must keep the name and the version. */
  trim?(object: KubeObject): KubeObject;
  /** Called when the watch has delivered a change. */
  onChange?(): void;
  /** Default: `RECHECK_AFTER_MS`. */
  recheckAfterMs?: number;
}

export interface ListCache {
  /**
   * By namespace and name. It is the same array until the contents change, and each object is the same until it
   * changes, so whatever is derived from them can be kept by identity. Never change them.
   *
   * Rejects with the list's own error when there is nothing confirmed within `MAX_STALE_MS` and the list fails.
   */
  read(signal?: AbortSignal): Promise<readonly KubeObject[]>;
  /** Ends the watch. Later reads reject. */
  close(): void;
}

/** A `trim` that drops the annotations, where kubectl keeps a second copy of an object, and the managed fields. */
export function withoutBulkyMetadata(object: KubeObject): KubeObject {
  const { name, namespace, uid, resourceVersion, generation, labels } = object.metadata;
  return { ...object, metadata: { name, namespace, uid, resourceVersion, generation, labels } };
}

type Dependencies = Pick<Runtime, "cluster" | "clock" | "log">;

/** Does nothing before the first read. Only reads start work, so an idle cache has no timer and retries nothing. */
export function createListCache(runtime: Dependencies, kind: Kind, options: ListCacheOptions = {}): ListCache {
  return new WatchedList(runtime, kind, options);
}

class WatchedList implements ListCache {
  readonly #runtime: Dependencies;
  readonly #kind: Kind;
  readonly #options: ListCacheOptions;
  readonly #closed = new AbortController();
  #objects = new Map<string, KubeObject>();
  #sorted: readonly KubeObject[] | undefined;
  #confirmedAt = Number.NEGATIVE_INFINITY;
  #loading: Promise<void> | undefined;
  #watch: AbortController | undefined;

  constructor(runtime: Dependencies, kind: Kind, options: ListCacheOptions) {
    this.#options = options;
    this.#runtime = runtime;
    this.#kind = kind;
  }

  async read(signal?: AbortSignal): Promise<readonly KubeObject[]> {
    // Lets the watch take in what has been delivered already: on a cluster in memory, that is every earlier write.
    await nextTurn();
    this.#closed.signal.throwIfAborted();
    if (this.#age() > MAX_STALE_MS) await unlessAborted(this.#load(), signal);
    else if (!this.#watch) await this.#tryToLoad(signal);
    else if (this.#age() > (this.#options.recheckAfterMs ?? RECHECK_AFTER_MS)) void this.#load();
    this.#sorted ??= [...this.#objects.values()].sort(byName);
    return this.#sorted;
  }

  close(): void {
    this.#closed.abort(new Error(`the cache of ${resourceName(this.#kind)} is closed`));
    this.#watch?.abort();
  }

  #age(): number {
    return this.#runtime.clock.now() - this.#confirmedAt;
  }

  /** A short outage of the API server is ridden out on the last contents. */
  async #tryToLoad(signal: AbortSignal | undefined): Promise<void> {
    try {
      await withDeadline(this.#runtime.clock, RELIST_WAIT_MS, signal, (deadline) =>
        unlessAborted(this.#load(), deadline),
      );
    } catch (error) {
      if (signal?.aborted || this.#age() > MAX_STALE_MS) throw error;
    }
  }

  /** Readers share one list, and none of them can cancel it for the others. */
  #load(): Promise<void> {
    if (this.#loading) return this.#loading;
    this.#loading = this.#listAndWatch().finally(() => {
      this.#loading = undefined;
    });
    this.#loading.catch((error) => this.#report("cache could not list", error));
    return this.#loading;
  }

  async #listAndWatch(): Promise<void> {
    const startedAt = this.#runtime.clock.now();
    const { items, resourceVersion } = await this.#listPages();
    this.#closed.signal.throwIfAborted();
    this.#replace(items);
    this.#confirmedAt = startedAt;
    this.#watch?.abort();
    this.#watch = new AbortController();
    void this.#follow(resourceVersion, this.#watch.signal);
  }

  /** Each page is trimmed before the next is read, so a new list does not double the memory that the cache takes. */
  async #listPages(): Promise<Page> {
    const { cluster, clock } = this.#runtime;
    const items: KubeObject[] = [];
    let page: Page | undefined;
    do {
      const options = { ...this.#options.selection, limit: PAGE_SIZE, continue: page?.continue };
      page = await withDeadline(clock, PAGE_TIMEOUT_MS, this.#closed.signal, (signal) =>
        cluster.list(this.#kind, { ...options, signal }),
      );
      for (const item of page.items) items.push(this.#toCache(item));
    } while (page.continue);
    return { items, resourceVersion: page.resourceVersion };
  }

  /** The cached object itself when it has not changed. */
  #toCache(object: KubeObject): KubeObject {
    const known = this.#objects.get(qualifiedName(object.metadata));
    if (known && known.metadata.resourceVersion === object.metadata.resourceVersion) return known;
    return this.#options.trim?.(object) ?? object;
  }

  #replace(items: readonly KubeObject[]): void {
    const known = this.#objects;
    this.#objects = new Map(items.map((item) => [qualifiedName(item.metadata), item]));
    const isSame =
      known.size === this.#objects.size && [...this.#objects].every(([key, item]) => known.get(key) === item);
    if (!isSame) this.#sorted = undefined;
  }

  /** However the watch ends, a 410 included, the next read lists again. */
  async #follow(resourceVersion: string, signal: AbortSignal): Promise<void> {
    try {
      for await (const event of this.#runtime.cluster.watch(this.#kind, {
        ...this.#options.selection,
        resourceVersion,
        signal,
      })) {
        if (signal.aborted) return;
        this.#apply(event);
      }
    } catch (error) {
      if (!signal.aborted && !hasStatus(error, 410)) this.#report("cache lost its watch", error);
    }
    if (!signal.aborted) this.#watch = undefined;
  }

  #apply(event: WatchEvent): void {
    this.#confirmedAt = this.#runtime.clock.now();
    if (event.type === "BOOKMARK") return;
    const key = qualifiedName(event.object.metadata);
    if (event.type === "DELETED") this.#objects.delete(key);
    else this.#objects.set(key, this.#toCache(event.object));
    this.#sorted = undefined;
    this.#options.onChange?.();
  }

  #report(message: string, error: unknown): void {
    if (this.#closed.signal.aborted) return;
    this.#runtime.log.warn(message, { kind: this.#kind.kind, error: messageOf(error) });
  }
}
