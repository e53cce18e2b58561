/** The items in their order, without repeats. */
export function unique<Item>(items: Iterable<Item>): Item[] {
  return [...new Set(items)];
}

/** The value that the map holds for the key, which is computed the first time. */
export function cached<Key, Value>(cache: Map<Key, Value>, key: Key, compute: () => Value): Value {
  const value = cache.get(key) ?? compute();
  cache.set(key, value);
  return value;
}
