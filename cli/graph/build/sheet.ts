/** A graph while it is being drawn. Asking twice for a card or a row gives the same one. */
import { compareText, type KubeObject } from "../../../shared/cluster/object.ts";
import { cached, groupBy, unique } from "../../../shared/runtime/collections.ts";
import {
  type Arrow,
  type Card,
  type Entry,
  findHome,
  type Graph,
  identifyNamed,
  type Named,
  type Row,
} from "../graph.ts";

export function namedAs({ kind, metadata: { namespace, name } }: KubeObject): Named {
  return { kind, namespace, name };
}

const CALLERS = "Callers";

export class Sheet {
  readonly #cards = new Map<string, Card>();
  readonly #rows = new Map<string, Row>();
  readonly #arrows = new Map<string, Arrow>();

  card(named: Named, role: Card["role"]): Card {
    return cached(this.#cards, identifyNamed(named), () => ({ ...blank(named), role, rows: [] }));
  }

  /** The card of a group of callers, such as `anyone`. */
  callers(name: string): Card {
    return this.card({ kind: CALLERS, name }, "outline");
  }

  namespace(name: string): Card {
    return this.card({ kind: "Namespace", name }, "namespace");
  }

  dropUnusedCallers(): void {
    const used = new Set([...this.#arrows.values()].map(({ from }) => from));
    for (const { id, kind } of this.#cards.values()) if (kind === CALLERS && !used.has(id)) this.#cards.delete(id);
  }

  findCard(named: Named): Card | undefined {
    return this.#cards.get(identifyNamed(named));
  }

  /** The card or row of this id. */
  find(id: string): Entry | undefined {
    return this.#cards.get(id) ?? this.#rows.get(id);
  }

  /** Appends the object to the card, unless it is there already. */
  row(card: Card, object: KubeObject, { generated = false, uses = [] }: Partial<Row> = {}): Row {
    const named = namedAs(object);
    const row = cached(this.#rows, identifyNamed(named), () => ({ ...blank(named), generated, uses }));
    if (!card.rows.includes(row)) card.rows.push(row);
    return row;
  }

  arrow(from: Card, to: Card): Arrow {
    return cached(this.#arrows, identifyArrow(from, to), () => ({ from: from.id, to: to.id, notes: [] }));
  }

  findArrow(from: Card, to: Card): Arrow | undefined {
    return this.#arrows.get(identifyArrow(from, to));
  }

  /** In an order that does not depend on that of the objects, and that keeps a namespace together. */
  finish(): Graph {
    for (const [key, { from, to, label, notes, broken }] of this.#arrows) {
      const card = this.#cards.get(from);
      if (!card || from !== to) continue;
      // A line of text is easier to read than a loop.
      card.detail = [card.detail, broken ? "may not call itself" : `may call itself: ${label}`]
        .filter(Boolean)
        .join("; ");
      card.notes.push(...unique(notes));
      this.#arrows.delete(key);
    }
    const cards = [...this.#cards.values()].sort(
      (a, b) => compareText(findHome(a) ?? "", findHome(b) ?? "") || compareText(a.id, b.id),
    );
    const homes = new Map(unique(cards.flatMap((card) => findHome(card) ?? [])).map((name, index) => [name, index]));
    for (const card of cards) card.home = homes.get(findHome(card) ?? "");
    for (const namesakes of groupBy(cards, ({ name }) => name).values()) qualify(namesakes);
    const arrows = [...this.#arrows.values()]
      .map((arrow) => ({ ...arrow, notes: unique(arrow.notes) }))
      .sort((a, b) => compareText(a.from, b.from) || compareText(a.to, b.to));
    return { cards, arrows };
  }
}

function qualify(namesakes: readonly Card[]): void {
  const differIn = (field: "kind" | "namespace") => unique(namesakes.map((card) => card[field])).length > 1;
  for (const card of namesakes.length > 1 ? namesakes : []) {
    const kind = card.role === "account" ? "account" : card.kind;
    card.qualifier = [differIn("kind") && kind, differIn("namespace") && card.namespace].filter(Boolean).join(" in ");
  }
}

function blank(named: Named): Entry {
  return { ...named, id: identifyNamed(named), marks: [], notes: [] };
}

function identifyArrow(from: Card, to: Card): string {
  return JSON.stringify([from.id, to.id]);
}
