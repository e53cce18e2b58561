import { append, firstIndex } from "./collections.ts";

/** Up to this many items, a look at each is cheaper than an index. */
const FEW = 8;

/**
 * Finds, in their order, at least the items with a prefix that begins the text, or that the text begins.
 * An item with the empty prefix is always found.
 */
export function indexByPrefix<Item>(
  items: readonly Item[],
  prefixesOf: (item: Item) => readonly string[],
): (text: string) => readonly Item[] {
  if (items.length <= FEW) return () => items;
  const places = new Map<string, number[]>();
  for (const [place, item] of items.entries()) for (const prefix of prefixesOf(item)) append(places, prefix, place);
  const prefixes = [...places.keys()].sort();
  const lengths = new Set(prefixes.map(({ length }) => length));

  return (text) => {
    const found = new Set<number>();
    const take = (prefix = "") => {
      for (const place of places.get(prefix) ?? []) found.add(place);
    };
    for (const length of lengths) if (length < text.length) take(text.slice(0, length));
    const first = firstIndex(prefixes, (prefix) => prefix >= text);
    for (let at = first; prefixes[at]?.startsWith(text); at++) take(prefixes[at]);
    return [...found]
      .sort((a, b) => a - b)
      .map((place) => items[place])
      .filter((item) => item !== undefined);
  };
}
