/**
 * One connected part of a picture. Before each column of cards is a gutter, which arrows cross horizontally and where
 * their labels stand. They bend only between a column and the next gutter, so none runs through a card or a label.
 */
import { append, groupBy } from "../../../shared/runtime/collections.ts";
import type { Arrow, Card, Graph } from "../graph.ts";
import { arrange, type Place } from "./arrange.ts";
import { LABEL_HEIGHT, laneFor } from "./arrow.ts";
import { measureCard } from "./card.ts";
import type { Box, Point, Size } from "./geometry.ts";

export interface Course {
  /** From the tail to the head. */
  points: Point[];
  /** The point on a card's left side that the label stands before. */
  port: Point;
}

export interface Part extends Size {
  cards: [Card, Box][];
  arrows: [Arrow, Course][];
}

interface Column {
  gutter: number;
  left: number;
  right: number;
}

/** An arrow, at the one of its two cards that lies further right. */
interface Arrival {
  arrow: Arrow;
  card: string;
  /** From left to right, whichever way the arrow points. */
  track: Place[];
  backward: boolean;
}

export function layOutPart(
  graph: Graph,
  heights = new Map(graph.cards.map((card) => [card, measureCard(card).height])),
): Part {
  const { cards } = graph;
  const { places, tracks, height } = arrange(graph, (card) => heights.get(card) ?? 0);
  const arrivals = [...tracks].map(([arrow, track]): Arrival => {
    const backward = (track[0]?.column ?? 0) > (track[1]?.column ?? 0);
    return { arrow, backward, card: backward ? arrow.from : arrow.to, track: backward ? track.toReversed() : track };
  });

  // Only now is it known how many ports each card has, and a card may have to grow to hold them.
  const ports = placePorts(arrivals);
  const needs = new Map<string, number>();
  for (const [{ card }, offset] of ports) needs.set(card, Math.max(needs.get(card) ?? 0, 2 * offset + LABEL_HEIGHT));
  const grown = cards.map((card) => [card, Math.max(heights.get(card) ?? 0, needs.get(card.id) ?? 0)] as const);
  if (grown.some(([card, needed]) => needed !== heights.get(card))) return layOutPart(graph, new Map(grown));

  const columns = placeColumns(
    groupBy(cards, ({ id }) => places.get(id)?.column),
    arrivals,
  );
  const columnAt = (place?: Place) => columns[place?.column ?? 0] ?? { gutter: 0, left: 0, right: 0 };

  const planCourse = (arrival: Arrival): Course => {
    const points = arrival.track.flatMap((place, index): Point[] => {
      const { gutter, left, right } = columnAt(place);
      const level = (y: number, ...xs: number[]) => xs.map((x) => ({ x, y }));
      // A head must not hide among the tails that leave the middle of the card.
      if (index === 0) return level(place.y + (arrival.backward ? LABEL_HEIGHT : 0), right);
      if (index < arrival.track.length - 1) return level(place.y, gutter, right);
      return level(place.y + (ports.get(arrival) ?? 0), gutter, left);
    });
    return { points: arrival.backward ? points.toReversed() : points, port: points.at(-1) ?? { x: 0, y: 0 } };
  };
  const placeBox = (card: Card): Box => {
    const [place, height = 0] = [places.get(card.id), heights.get(card)];
    const { left, right } = columnAt(place);
    return { x: left, y: (place?.y ?? 0) - height / 2, width: right - left, height };
  };
  return {
    width: columns.at(-1)?.right ?? 0,
    height,
    cards: cards.map((card) => [card, placeBox(card)]),
    arrows: arrivals.map((arrival) => [arrival.arrow, planCourse(arrival)]),
  };
}

function placeColumns(members: ReadonlyMap<number | undefined, Card[]>, arrivals: readonly Arrival[]): Column[] {
  const climbs = new Map<number, number[]>();
  for (const { track } of arrivals) {
    for (const [index, { column, y }] of track.entries())
      append(climbs, column, Math.abs(y - (track[index - 1]?.y ?? y)));
  }
  const ending = groupBy(arrivals, ({ track }) => track.at(-1)?.column);
  const columns: Column[] = [];
  for (let index = 0; index < members.size; index++) {
    // The further arrows climb, the more room they get to do it in.
    const bend = Math.min(24 + Math.max(0, ...(climbs.get(index) ?? [])) / 4, 190);
    const gutter = index === 0 ? 0 : Math.round((columns.at(-1)?.right ?? 0) + bend);
    const left = gutter + Math.max(0, ...(ending.get(index) ?? []).map(({ arrow }) => laneFor(arrow)));
    columns.push({
      gutter,
      left,
      right: left + Math.max(...(members.get(index) ?? []).map((card) => measureCard(card).width)),
    });
  }
  return columns;
}

/** How far below the middle of its card each arrow meets it. Those that say the same thing meet it together. */
function placePorts(arrivals: readonly Arrival[]): Map<Arrival, number> {
  const comesFrom = (bundle: Arrival[]) =>
    bundle.reduce((sum, { track }) => sum + (track.at(-2)?.y ?? 0), 0) / bundle.length;
  const offsets = [...groupBy(arrivals, ({ card }) => card).values()].flatMap((atCard) => {
    const bundles = groupBy(atCard, ({ arrow, backward }) => JSON.stringify([arrow.label, arrow.broken, backward]));
    return [...bundles.values()]
      .sort((a, b) => comesFrom(a) - comesFrom(b))
      .flatMap((bundle, index) =>
        bundle.map((arrival) => [arrival, (index - (bundles.size - 1) / 2) * LABEL_HEIGHT] as const),
      );
  });
  return new Map(offsets);
}
