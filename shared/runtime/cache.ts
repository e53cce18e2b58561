import { LRUCache } from "lru-cache";

/** Forgets what was used least recently. It grows as it fills, whereas the library's `max` allocates it all at start-up. */
export function boundedCache<Value extends NonNullable<unknown>>(entries: number): LRUCache<string, Value> {
  return new LRUCache({ maxSize: entries, sizeCalculation: () => 1 });
}
