/** A graph as SVG. The same graph always gives the same bytes. */
import { plural } from "../../terminal.ts";
import { countMarks, type Graph, listEntries } from "../graph.ts";
import { drawArrow, drawLabel } from "./arrow.ts";
import { drawCard, type LinkOf } from "./card.ts";
import { layOut } from "./layout.ts";
import { lines, Markup, svg } from "./markup.ts";
import { GRAPH_STYLE } from "./theme.ts";

/** Past these nobody can read the picture, and the time to lay it out grows faster than it does. */
const MAX_CARDS = 300;
const MAX_ARROWS = 500;

/** Why the graph cannot be drawn, if it cannot. */
export function explainExcess({ cards, arrows }: Graph): string | undefined {
  if (cards.length <= MAX_CARDS && arrows.length <= MAX_ARROWS) return undefined;
  const size = `${plural(cards.length, "card")} and ${plural(arrows.length, "arrow")}`;
  return `${size} are too many for one picture, which holds ${MAX_CARDS} and ${MAX_ARROWS}`;
}

/** A file of its own, which paints its background and follows the reader's colour scheme. */
export function toSvg(graph: Graph): string {
  const backdrop = svg`<style>${new Markup(GRAPH_STYLE)}</style><rect class="canvas" width="100%" height="100%" rx="12"/>`;
  return `${draw(graph, backdrop).source}\n`;
}

/** For a page that has `GRAPH_STYLE` in its stylesheet. */
export function toInlineSvg(graph: Graph, linkOf: LinkOf): string {
  return draw(graph, undefined, linkOf).source;
}

function draw(graph: Graph, backdrop?: Markup, linkOf?: LinkOf): Markup {
  const { parts, width, height } = layOut(graph);
  const drawn = parts.map(({ x, y, cards, arrows }) => {
    const content = [
      ...arrows.map(([arrow, { points }]) => drawArrow(arrow, points)),
      ...arrows.flatMap(([arrow, { port }]) => (arrow.label ? drawLabel(arrow, port) : [])),
      ...cards.map(([card, box]) => drawCard(card, box, linkOf)),
    ];
    return svg`<g transform="translate(${x} ${y})">${lines(content)}</g>`;
  });
  return svg`<svg xmlns="http://www.w3.org/2000/svg" class="mesh" width="${width}" height="${height}"
    viewBox="0 0 ${width} ${height}" aria-label="${describe(graph)}">${backdrop}${lines(drawn)}</svg>`;
}

function describe({ cards }: Graph): string {
  const marks = countMarks(listEntries(cards)).map(([mark, count]) => `; ${mark}: ${count}`);
  return `Who may reach what, on ${plural(cards.length, "card")}${marks.join("")}`;
}
