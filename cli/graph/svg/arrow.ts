/** The drawing of an arrow and of its label. */
import type { Arrow } from "../graph.ts";
import type { Point } from "./geometry.ts";
import { type Markup, svg, tooltip } from "./markup.ts";
import { type Font, fit, measureText } from "./text.ts";

export const LABEL_HEIGHT = 16;
const LABEL: Font = { size: 10.5 };
const MAX_LABEL_WIDTH = 120;
const HEAD_LENGTH = 8;
/** Between a label and its card. */
const LABEL_GAP = HEAD_LENGTH + 6;

/** The room that it needs before a card. */
export function laneFor(arrow: Arrow): number {
  return Math.ceil(LABEL_GAP + (arrow.label ? labelWidth(arrow) + 6 : 0));
}

export function drawArrow(arrow: Arrow, points: readonly Point[]): Markup {
  const [before = { x: 0, y: 0 }, tip = before] = points.slice(-2);
  const back = tip.x > before.x ? -HEAD_LENGTH : HEAD_LENGTH;
  const stops = [...points.slice(0, -1), { x: tip.x + back, y: tip.y }];
  const line = stops.map(({ x, y }, index) => {
    const previous = stops[index - 1];
    if (!previous) return svg`M${x} ${y}`;
    const middle = (previous.x + x) / 2;
    return previous.y === y ? svg`H${x}` : svg`C${middle} ${previous.y} ${middle} ${y} ${x} ${y}`;
  });
  const head = svg`M${tip.x} ${tip.y}l${back} -4v8z`;
  return group("arrow", arrow, svg`<path class="line" d="${line}"/><path class="head" d="${head}"/>`);
}

/** Apart from the arrow, so that no other arrow is drawn over it. */
export function drawLabel(arrow: Arrow, { x, y }: Point): Markup {
  const width = labelWidth(arrow);
  const left = x - LABEL_GAP - width;
  const content = svg`<rect x="${left}" y="${y - 7}" width="${width}" height="14" rx="4"/><text class="muted"
    x="${left + width / 2}" y="${y + 3.6}" text-anchor="middle" font-size="${LABEL.size}">${shown(arrow)}</text>`;
  return group("label", arrow, content);
}

function group(name: string, { from, to, notes, broken }: Arrow, content: Markup): Markup {
  return svg`<g class="${name}${broken ? " broken" : ""}" data-from="${from}"
    data-to="${to}">${tooltip([`${from} → ${to}`, ...notes])}${content}</g>`;
}

function labelWidth(arrow: Arrow): number {
  return measureText(shown(arrow), LABEL) + 6;
}

function shown({ label = "" }: Arrow): string {
  return fit(label, LABEL, MAX_LABEL_WIDTH);
}
