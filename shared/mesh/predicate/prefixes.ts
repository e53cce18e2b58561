/**
 * A prefix index for patterns and predicates. A gateway can have thousands of rules, of which a request meets a few.
 *
 * Each value has an index key, in which paths are in lower case and hostnames are reversed. Each pattern then has a
 * literal prefix, with which the keys of all its matches begin: `/api/*` has `/api/`, and `*.a.com` has `moc.a.`.
 * Two patterns can share a value only if one's prefix begins with the other's. The empty prefix says nothing.
 */
import { cached } from "../../runtime/collections.ts";
import { indexByPrefix } from "../../runtime/prefix-index.ts";
import type { Fact, Facts, Field } from "./fields.ts";
import type { Pattern } from "./patterns.ts";
import type { Predicate } from "./predicate.ts";

const isHost = (field: Field) => field === "host" || field === "server name";

/** The key ends in a line break, so that no longer prefix is taken to continue it. */
export function indexKey(field: Field, value: string): string {
  return isHost(field) ? `${reverseHost(value)}\n` : `${value.toLowerCase()}/\n`;
}

export function literalPrefix(field: Field, { literal }: Pattern): string {
  if (!literal || !isPrintableAscii(literal.text)) return "";
  const { at, text } = literal;
  if (at === "whole") return indexKey(field, text);
  if (!isHost(field)) return at === "start" ? text.toLowerCase() : "";
  if (at === "start") return text.includes(":") ? indexKey(field, text) : "";
  // Digits alone may be the end of a port.
  return /\D/.test(text) ? reverseHost(text) : "";
}

/** The port and a final dot are left out. */
function reverseHost(host: string): string {
  const name = host.replace(/:.*/, "").replace(/\.$/, "");
  return name.toLowerCase().split("").reverse().join("");
}

const isPrintableAscii = (text: string) => /^[ -~]*$/.test(text);

export function mayOverlap(a: string, b: string): boolean {
  return a.startsWith(b) || b.startsWith(a);
}

const NO_PREFIX: readonly string[] = [""];

/** Wherever the predicate holds, the key of the field's value begins with one of these. */
export function listPrefixes(predicate: Predicate, field: Field): readonly string[] {
  if (typeof predicate === "boolean") return predicate ? NO_PREFIX : [];
  switch (predicate.type) {
    case "match": {
      const prefix = predicate.field === field && literalPrefix(field, predicate.pattern);
      return prefix ? [prefix] : NO_PREFIX;
    }
    case "any": {
      const prefixes: string[] = [];
      for (const part of predicate.parts) {
        const own = listPrefixes(part, field);
        if (own === NO_PREFIX) return own;
        for (const prefix of own) prefixes.push(prefix);
      }
      return prefixes;
    }
    case "all":
      for (const part of predicate.parts) {
        const own = listPrefixes(part, field);
        if (own !== NO_PREFIX) return own;
      }
      return NO_PREFIX;
    default:
      return NO_PREFIX;
  }
}

export interface PredicateIndex<Item> {
  /** Returns, in their order, at least the items whose predicate holds or may hold for the request. */
  forRequest(facts: Facts): readonly Item[];
  /** Returns, in their order, at least the items whose predicate can hold together with this one. */
  overlapping(predicate: Predicate): readonly Item[];
}

const INDEXED_FIELDS: readonly Field[] = ["host", "path", "sent path", "source"];

/** The prefixes that the item at a position has in one field. */
interface Filing {
  position: number;
  field: Field;
  prefixes: readonly string[];
}

/** Up to this many items, a look at each is cheaper than an index. */
export const FEW_ITEMS = 8;

export function indexPredicates<Item>(
  items: readonly Item[],
  predicateOf: (item: Item) => Predicate,
): PredicateIndex<Item> {
  if (items.length <= FEW_ITEMS) {
    return {
      forRequest: () => items,
      overlapping: (other) => items.filter((item) => canOverlap(predicateOf(item), other)),
    };
  }

  const options = items.map((item, position) =>
    INDEXED_FIELDS.map((field) => ({ position, field, prefixes: listPrefixes(predicateOf(item), field) })),
  );
  const filings = chooseFields(options);
  const lookups = INDEXED_FIELDS.flatMap((field) => {
    const filed = filings.filter((filing) => filing.field === field);
    return filed.length > 0 ? { field, filed, near: indexByPrefix(filed, ({ prefixes }) => prefixes) } : [];
  });
  const find = (prefixesFor: (field: Field) => readonly string[], fits = (_filing: Filing) => true) => {
    const positions = new Set<number>();
    for (const { field, filed, near } of lookups) {
      const prefixes = prefixesFor(field);
      for (const found of prefixes.includes("") ? [filed] : prefixes.map(near))
        for (const filing of found) if (fits(filing)) positions.add(filing.position);
    }
    return [...positions].sort((a, b) => a - b).map((position) => items[position] as Item);
  };
  return {
    forRequest(facts) {
      const keys = new Map<Field, string>();
      const readKey = (field: Field) => cached(keys, field, () => requestKey(field, facts(field)));
      const fitsField = ({ field, prefixes }: Filing) =>
        prefixes === NO_PREFIX || prefixes.some((prefix) => mayOverlap(prefix, readKey(field)));
      // Many items may share a caller and differ only in their paths, so the other fields are compared too.
      return find(
        (field) => [readKey(field)],
        ({ position }) => options[position]?.every(fitsField) ?? true,
      );
    },
    overlapping: (predicate) => find((field) => listPrefixes(predicate, field)),
  };
}

function canOverlap(a: Predicate, b: Predicate): boolean {
  return INDEXED_FIELDS.every((field) => {
    const others = listPrefixes(b, field);
    return listPrefixes(a, field).some((prefix) => others.some((other) => mayOverlap(prefix, other)));
  });
}

/** A value that is not known, or whose key could mislead, gets the empty key, which finds every item. */
function requestKey(field: Field, fact: Fact): string {
  if (typeof fact !== "string" || !isPrintableAscii(fact)) return "";
  const hasOddPort = isHost(field) && /:.*\D/.test(fact);
  return hasOddPort ? "" : indexKey(field, fact);
}

/** Each predicate is filed under the field in which it shares its prefixes with the fewest others. */
function chooseFields(options: readonly Filing[][]): Filing[] {
  const uses = new Map<string, { count: number }>();
  for (const prefix of options.flat().flatMap(({ prefixes }) => prefixes))
    cached(uses, prefix, () => ({ count: 0 })).count++;
  const crowding = ({ prefixes }: { prefixes: readonly string[] }) =>
    prefixes.includes("")
      ? Number.POSITIVE_INFINITY
      : prefixes.reduce((sum, prefix) => sum + (uses.get(prefix)?.count ?? 0), 0);
  return options.map((fields) => fields.reduce((best, each) => (crowding(each) < crowding(best) ? each : best)));
}
