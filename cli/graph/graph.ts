/**
 * A mesh as a picture. Arrows are traffic and nothing else: a policy is a row on the card of what it protects, with
 * its generated objects beneath it, so the picture grows with the services and not with the objects.
 */
import { qualifiedName } from "../../shared/cluster/object.ts";
import type { Diagnostic } from "../../shared/offline/diagnostic.ts";

/** Gravest first. */
export const MARKS = ["invalid", "denied", "conflict", "unprotected", "unknown", "warning", "overridden"] as const;
export type Mark = (typeof MARKS)[number];

export interface Named {
  kind: string;
  namespace?: string;
  name: string;
}

/** A card or a row. */
export interface Entry extends Named {
  /** As messages name an object: `TrafficTarget shop/api`. */
  id: string;
  marks: Mark[];
  /** Why it is marked, and whatever else is too long to draw. */
  notes: string[];
  /** Those of its marks that no diagnostic reports. */
  unreported?: ({ mark: Mark; note: string } & Pick<Diagnostic, "origin">)[];
}

export interface Row extends Entry {
  generated: boolean;
  /** The ids of the objects that it refers to, and that are not drawn. */
  uses: string[];
}

export interface Card extends Entry {
  /** `outline` stands for something with no object here: a group of callers, or a backend with no known workload. */
  role: "gateway" | "route" | "account" | "policy" | "namespace" | "outline";
  /** One line: hostnames and paths, or the kinds that a policy selects. */
  detail?: string;
  /** What tells it from the other cards of its name: its namespace, its kind, or both. */
  qualifier?: string;
  rows: Row[];
  /** The number of its namespace in the whole graph, so that the namespace keeps its colour in any part. */
  home?: number;
  /** Drawn only as a neighbour of what was asked for. */
  context?: boolean;
}

export interface Arrow {
  from: string;
  to: string;
  label?: string;
  notes: string[];
  /** Asked for and not in effect, as when a gateway does not accept a route. */
  broken?: boolean;
}

export interface Graph {
  cards: Card[];
  arrows: Arrow[];
}

export function identifyNamed(named: Named): string {
  return `${named.kind} ${qualifiedName(named)}`;
}

/** How `--focus` names it: `TrafficTarget/shop/api`. */
export function formatReference(named: Named): string {
  return `${named.kind}/${qualifiedName(named)}`;
}

/** Each once, although a policy may be on several cards. */
export function listEntries(cards: readonly Card[]): Entry[] {
  return [...new Map(cards.flatMap((card) => [card, ...card.rows]).map((entry) => [entry.id, entry])).values()];
}

/** The namespace that an entry is in, or is. */
export function findHome({ kind, namespace, name }: Named): string | undefined {
  return kind === "Namespace" ? name : namespace;
}

/** The gravest mark on the card or its rows. Warnings are common, and would drown the rest. */
export function chooseBorder(card: Card): Mark | undefined {
  return MARKS.find(
    (mark) =>
      mark !== "warning" && mark !== "overridden" && [card, ...card.rows].some(({ marks }) => marks.includes(mark)),
  );
}

export function countMarks(entries: readonly Entry[]): [Mark, number][] {
  return MARKS.flatMap((mark) => {
    const count = entries.filter(({ marks }) => marks.includes(mark)).length;
    return count > 0 ? [[mark, count]] : [];
  });
}

/** Without what XML cannot hold, and what would drive a terminal or reorder the text around it. */
export function printable(text: string): string {
  return text.replace(/[\t\n\r]+/g, " ").replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}\u2028\u2029\ufffe\uffff]/gu, "\ufffd");
}
