type Equality = (a: unknown, b: unknown) => boolean;

export function distinct<Item>(items: readonly Item[], equal: Equality): Item[] {
  return items.filter((item, index) => items.findIndex((other) => equal(item, other)) === index);
}

/** An empty list takes the entries as they are listed. In any other, each new entry goes to the front in turn. */
export function withInFront(listed: readonly unknown[], list: readonly unknown[], equal: Equality): readonly unknown[] {
  if (list.length === 0) return listed;
  return [...listed.filter((entry) => !list.some((present) => equal(entry, present))).reverse(), ...list];
}
