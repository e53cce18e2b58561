/** Less of a graph: one namespace, one object, or one card for each namespace. */
import { qualifiedName } from "../../shared/cluster/object.ts";
import type { Diagnostic } from "../../shared/offline/diagnostic.ts";
import { groupBy } from "../../shared/runtime/collections.ts";
import { plural } from "../terminal.ts";
import { type Arrow, type Card, countMarks, findHome, type Graph, identifyNamed, listEntries } from "./graph.ts";

export interface Narrowing {
  namespace?: string;
  /** `KIND/NAMESPACE/NAME`, `KIND/NAME` or `NAMESPACE/NAME`. */
  focus?: string;
}

/** The chosen cards, and their neighbours as context. It is empty when nothing matches. */
export function narrow(graph: Graph, { namespace, focus }: Narrowing): Graph {
  if (!namespace && !focus) return graph;
  const chosen = new Set(graph.cards.filter((card) => (focus ? holds(card, focus) : findHome(card) === namespace)));
  const homes = new Set([...chosen].map(findHome));
  // What applies to a whole namespace applies to the object too.
  const isChosen = (card: Card) => chosen.has(card) || (card.role === "namespace" && homes.has(card.name));

  const ids = new Set([...chosen].map(({ id }) => id));
  const routes = new Set(graph.cards.filter(({ role }) => role === "route").map(({ id }) => id));
  // A route is only a way through, so the gateway before it or the backends after it come along.
  const reach = (near: "from" | "to", far: "from" | "to") => {
    const first = graph.arrows.filter((arrow) => ids.has(arrow[near]));
    const passed = new Set(first.map((arrow) => arrow[far]).filter((id) => routes.has(id)));
    return [...first, ...graph.arrows.filter((arrow) => passed.has(arrow[near]))];
  };
  const kept = new Set([...reach("from", "to"), ...reach("to", "from")]);
  const ends = new Set([...kept].flatMap(({ from, to }) => [from, to]));
  return {
    cards: graph.cards.flatMap((card) => {
      if (isChosen(card)) return card;
      return ends.has(card.id) ? { ...card, rows: [], context: true } : [];
    }),
    arrows: graph.arrows.filter((arrow) => kept.has(arrow)),
  };
}

function holds(card: Card, focus: string): boolean {
  const wanted = focus.toLowerCase();
  const entries = [card, ...card.rows];
  const ids = [...entries.map(({ id }) => id), ...card.rows.flatMap(({ uses }) => uses)];
  return [...ids.map((id) => id.replace(" ", "/")), ...entries.map(qualifiedName)].some(
    (reference) => reference.toLowerCase() === wanted,
  );
}

/** The ids of what was asked for, without its neighbours. */
export function idsOn({ cards }: Graph): Set<string> {
  const own = cards.filter(({ context }) => !context);
  return new Set(own.flatMap(({ id, rows }) => [id, ...rows.flatMap((row) => [row.id, ...row.uses])]));
}

/** Leaves out only the findings about the rest of the graph. One about no card, such as a failed read, stays. */
export function findingsOn(part: Graph, whole: Graph, diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const [here, anywhere] = [idsOn(part), idsOn(whole)];
  return diagnostics.filter(({ subject = "" }) => here.has(subject) || !anywhere.has(subject));
}

/** One card for each namespace of the part, with all that is wrong in it. Cards outside any namespace stay as they are. */
export function overview({ cards, arrows }: Graph, whole: Graph): Graph {
  const homes = groupBy(whole.cards, findHome);
  const places = new Map<string, string>();
  const summaries = [...groupBy(cards, findHome)].flatMap(([name, members]) => {
    if (name === undefined) return members;
    const summary = { ...summarize(name, homes.get(name) ?? []), context: members.every(({ context }) => context) };
    for (const { id } of members) places.set(id, summary.id);
    return summary;
  });
  const crossing = arrows
    .map((arrow) => ({ ...arrow, from: places.get(arrow.from) ?? arrow.from, to: places.get(arrow.to) ?? arrow.to }))
    .filter(({ from, to, broken }) => from !== to && !broken);
  const bundles = groupBy(crossing, ({ from, to }) => JSON.stringify([from, to])).values();
  return {
    cards: summaries,
    arrows: [...bundles].flatMap(([first, ...more]): Arrow[] =>
      first ? [{ from: first.from, to: first.to, notes: [plural(more.length + 1, "arrow")] }] : [],
    ),
  };
}

function summarize(name: string, members: readonly Card[]): Card {
  const counts = countMarks(listEntries(members));
  const contents = ["gateway", "route", "account"].flatMap((role) => {
    const count = members.filter((card) => card.role === role).length;
    return count > 0 ? plural(count, role) : [];
  });
  const named = { kind: "Namespace", name };
  return {
    ...named,
    id: identifyNamed(named),
    role: "namespace",
    home: members[0]?.home,
    detail: contents.join(", ") || undefined,
    marks: counts.map(([mark]) => mark),
    notes: counts.map(([mark, count]) => `${mark}: ${count}`),
    rows: [],
  };
}
