/**
 * A value's key is a spelling of it that related values begin alike, and a pattern's stem is what the keys of all its
 * matches begin with. So two patterns can share a value only if one's stem begins the other's.
 */
import { withoutPort } from "../../mesh/authorino/host-lookup.ts";
import { groupBy } from "../../runtime/collections.ts";
import type { Field } from "./formula.ts";

/** Text that every match has, in some case. For a path, a `start` may take in a slash after the path's end. */
export interface Literal {
  is: "whole" | "start" | "end";
  text: string;
}

export function keyOf(field: Field, value: string): string {
  return field === "host" ? `${backwards(value)}\n` : `${value.toLowerCase()}/\n`;
}

export function stemOf(field: Field, literal: Literal | undefined): string {
  if (!literal) return "";
  const { is, text } = literal;
  if (is === "whole") return keyOf(field, text);
  if (field !== "host") return is === "start" ? text.toLowerCase() : "";
  if (is === "start") return text.includes(":") ? keyOf(field, text) : "";
  // Digits alone may be the end of a port.
  return /\D/.test(text) ? backwards(text) : "";
}

/** The name alone, and from its end, where a wildcard has what its names share. */
function backwards(host: string): string {
  return [...withoutPort(host).replace(/\.$/, "").toLowerCase()].reverse().join("");
}

export function mayOverlap(a: string, b: string): boolean {
  return a.startsWith(b) || b.startsWith(a);
}

/** Groups that share no value, each under the shortest of its stems. */
export function clustersOf<Item extends { stem: string }>(items: Iterable<Item>): Map<string, Item[]> {
  const all = [...items];
  const roots = new Map<string, string>();
  let root: string | undefined;
  for (const stem of all.map((item) => item.stem).sort()) {
    if (root === undefined || !stem.startsWith(root)) root = stem;
    roots.set(stem, root);
  }
  return groupBy(all, ({ stem }) => roots.get(stem) ?? stem);
}
