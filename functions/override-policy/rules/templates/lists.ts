/** Lists whose entries are told apart by a key, so that long ones cost no more than their length. */

type KeyOf = (item: unknown) => string;

export function distinct<Item>(items: readonly Item[], keyOf: KeyOf): Item[] {
  const seen = new Set<string>();
  return items.filter((item) => !seen.has(keyOf(item)) && seen.add(keyOf(item)));
}

/** An empty list takes the entries as they are listed. In any other, each new entry goes to the front in turn. */
export function withInFront(listed: readonly unknown[], list: readonly unknown[], keyOf: KeyOf): readonly unknown[] {
  if (list.length === 0) return listed;
  const present = new Set(list.map(keyOf));
  return [...listed.filter((entry) => !present.has(keyOf(entry))).reverse(), ...list];
}
