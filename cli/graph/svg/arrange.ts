/** Dagre's part: the column and height of each card, and the heights at which arrows pass the columns between. */
import { Graph as Dagre, type EdgeLabel, type GraphLabel, layout, type NodeLabel } from "@dagrejs/dagre";
import { unique } from "../../../shared/runtime/collections.ts";
import { type Arrow, type Card, findHome, type Graph } from "../graph.ts";

export interface Place {
  column: number;
  /** Of its middle. */
  y: number;
}

export interface Arrangement {
  places: Map<string, Place>;
  /** Each arrow's places, from its tail to its head. */
  tracks: Map<Arrow, Place[]>;
  height: number;
}

const MAX_ATTEMPTS = 12;
/** Cards and arrows, summed over the attempts. */
const EFFORT = 1000;

/** Dagre's result depends much on the order of its input, so it is given several, and the straightest result wins. */
export function arrange({ cards, arrows }: Graph, heightOf: (card: Card) => number): Arrangement {
  const allowed = Math.min(Math.floor(EFFORT / (cards.length + arrows.length)), MAX_ATTEMPTS, arrows.length);
  let best = attempt({ cards, arrows }, heightOf);
  for (let round = 1; round < allowed; round++) {
    const next = attempt({ cards: reordered(cards, round), arrows: reordered(arrows, round) }, heightOf);
    if (rateArrangement(next) < rateArrangement(best)) best = next;
  }
  return best;
}

function attempt({ cards, arrows }: Graph, heightOf: (card: Card) => number): Arrangement {
  const dagre = new Dagre<GraphLabel, NodeLabel, EdgeLabel>().setGraph({ rankdir: "LR", nodesep: 24, edgesep: 8 });
  const byId = new Map(cards.map((card) => [card.id, card]));
  for (const card of cards) dagre.setNode(card.id, { width: 100, height: heightOf(card) });
  for (const { from, to } of arrows) dagre.setEdge(from, to, { weight: pullBetween(byId.get(from), byId.get(to)) });
  layout(dagre);

  const centres = unique(cards.map(({ id }) => dagre.node(id).x)).sort((a = 0, b = 0) => a - b);
  // Dagre's own bounds leave out an arrow that passes above or below every card.
  const passing = arrows.flatMap(({ from, to }) => dagre.edge(from, to).points ?? []).map(({ y }) => y);
  const top = passing.reduce((a, b) => Math.min(a, b), 0);
  const bottom = passing.reduce((a, b) => Math.max(a, b), dagre.graph().height ?? 0);
  const toPlace = ({ x, y = 0 }: { x?: number; y?: number }): Place => ({ column: centres.indexOf(x), y: y - top });
  const findTrack = ({ from, to }: Arrow) =>
    [dagre.node(from), ...(dagre.edge(from, to).points ?? []).slice(1, -1), dagre.node(to)]
      .map(toPlace)
      .filter(({ column }) => column >= 0);
  return {
    places: new Map(cards.map(({ id }) => [id, toPlace(dagre.node(id))])),
    tracks: new Map(arrows.map((arrow) => [arrow, findTrack(arrow)])),
    height: bottom - top,
  };
}

/** A route stays by its gateway and its backends, and a namespace stays together. */
function pullBetween(from?: Card, to?: Card): number {
  if (from?.role === "route" || to?.role === "route") return 6;
  return from && to && findHome(from) === findHome(to) ? 2 : 1;
}

/** How far the arrows climb and fall, and how tall the picture is. */
function rateArrangement({ tracks, height }: Arrangement): number {
  const climbs = [...tracks.values()].flatMap((track) =>
    track.map(({ y }, index) => Math.abs(y - (track[index - 1]?.y ?? y))),
  );
  return climbs.reduce((sum, climb) => sum + climb, 3 * height);
}

/** A fixed shuffle for each round. */
function reordered<Item>(items: readonly Item[], round: number): Item[] {
  const rank = (index: number) => Math.imul((index + 1) ** 2 + round, Math.imul(round, 0x9e3779b1) | 1);
  return [...items.entries()].sort(([a], [b]) => rank(a) - rank(b)).map(([, item]) => item);
}
