/** A picture's connected parts, each laid out alone and then set in rows. */
import { Graph as Dagre, graphlib } from "@dagrejs/dagre";
import { groupBy } from "../../../shared/runtime/collections.ts";
import type { Graph } from "../graph.ts";
import type { Point, Size } from "./geometry.ts";
import { layOutPart, type Part } from "./part.ts";

const MARGIN = 28;
const GAP = 32;
const MIN_ROW_WIDTH = 760;
/** Of a screen. */
const ASPECT = 1.6;

export function layOut(graph: Graph): Size & { parts: (Part & Point)[] } {
  const loose = connectedParts(graph).map((part) => layOutPart(part));
  const area = loose.reduce((sum, { width, height }) => sum + (width + GAP) * (height + GAP), 0);
  const limit = Math.max(
    MIN_ROW_WIDTH,
    Math.min(Math.sqrt(area * ASPECT), 2 * MIN_ROW_WIDTH),
    ...loose.map(({ width }) => width),
  );

  let next = { x: MARGIN, y: MARGIN };
  const end = { ...next };
  const parts = loose.map((part) => {
    const corner = next.x - MARGIN + part.width > limit ? { x: MARGIN, y: end.y + GAP } : next;
    end.x = Math.max(end.x, corner.x + part.width);
    end.y = Math.max(end.y, corner.y + part.height);
    next = { x: corner.x + part.width + GAP, y: corner.y };
    return { ...part, ...corner };
  });
  return { parts, width: Math.ceil(end.x + MARGIN), height: Math.ceil(end.y + MARGIN) };
}

/** Largest first. */
function connectedParts({ cards, arrows }: Graph): Graph[] {
  const whole = new Dagre();
  for (const { id } of cards) whole.setNode(id);
  for (const { from, to } of arrows) whole.setEdge(from, to);
  const partByCard = new Map(graphlib.alg.components(whole).flatMap((ids, index) => ids.map((id) => [id, index])));
  const arrowsByPart = groupBy(arrows, ({ from }) => partByCard.get(from));
  return [...groupBy(cards, ({ id }) => partByCard.get(id))]
    .map(([index, members]) => ({ cards: members, arrows: arrowsByPart.get(index) ?? [] }))
    .sort((a, b) => b.cards.length - a.cards.length);
}
