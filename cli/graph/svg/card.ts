/** The size and the drawing of one card. */
import { type Card, chooseBorder, type Entry, type Mark, type Row } from "../graph.ts";
import type { Box, Size } from "./geometry.ts";
import { lines, type Markup, svg, tooltip } from "./markup.ts";
import { type Font, fit, measureText } from "./text.ts";
import { chooseTint } from "./theme.ts";

/** Where a click on an entry leads. */
export type LinkOf = (entry: Entry) => string;

const KIND: Font = { size: 10, bold: true };
const NAME: Font = { size: 15, bold: true };
const SMALL: Font = { size: 11 };
const BADGE: Font = { size: 9.5, bold: true };

const PADDING = 12;
const RADIUS = 9;
const INDENT = 13;
const GAP = 6;
const HEADER_HEIGHT = 48;
const DETAIL_HEIGHT = 15;
const ROW_HEIGHT = 17;
const MIN_WIDTH = 130;
const MAX_WIDTH = 310;
/** A card grows further for its own name, so that any name of a Service or an account is shown whole. */
const MAX_WIDTH_FOR_NAME = 620;
const MAX_ROWS = 8;
const FAR_SIZES = { least: 22, most: 34 };

export function measureCard(card: Card): Size {
  const { rows, hidden } = shownRows(card);
  const needs = [
    measureText(card.kind, KIND) + GAP + measureText(card.namespace ?? "", SMALL),
    measureText(card.detail ?? "", SMALL),
    badgesWidth(card.marks),
    ...rows.map((row) => rowOverhead(row) + measureText(row.name, SMALL)),
  ];
  const count = rows.length + Math.min(hidden.length, 1);
  const forName = Math.min(measureText(card.name, NAME) + 2 * PADDING, MAX_WIDTH_FOR_NAME);
  return {
    width: Math.ceil(Math.max(Math.min(Math.max(...needs) + 2 * PADDING, MAX_WIDTH), forName, MIN_WIDTH)),
    height: headerHeight(card) + (count > 0 ? count * ROW_HEIGHT + 11 : 0),
  };
}

export function drawCard(card: Card, { x, y, width, height }: Box, linkOf?: LinkOf): Markup {
  const link = (entry: Entry, content: Markup) => {
    const body = svg`${tooltip([entry.id, ...entry.notes])}${content}`;
    return linkOf ? svg`<a href="${linkOf(entry)}" data-id="${entry.id}">${body}</a>` : svg`<g>${body}</g>`;
  };
  const room = width - 2 * PADDING;
  const mark = chooseBorder(card);
  const kind = fit(card.kind, KIND, room);
  const header = [
    svg`<rect class="box${mark ? ` marked ${mark}` : ""}" width="${width}" height="${height}" rx="${RADIUS}"/>`,
    card.role === "outline"
      ? undefined
      : svg`<path class="accent band" d="${band(width, card.rows.length > 0 ? headerHeight(card) : height, card.rows.length === 0)}"/>`,
    svg`<text class="accent" x="${PADDING}" y="19" ${font(KIND)}>${kind}</text>`,
    svg`<text class="accent" x="${width - PADDING}" y="19" text-anchor="end"
      ${font(SMALL)}>${fit(card.namespace ?? "", SMALL, room - measureText(kind, KIND) - GAP)}</text>`,
    svg`<text x="${PADDING}" y="37" ${font(NAME)}>${fit(card.name, NAME, room)}</text>`,
    card.detail &&
      svg`<text class="muted" x="${PADDING}" y="53" ${font(SMALL)}>${fit(card.detail, SMALL, room)}</text>`,
    drawBadges(card.marks, width - PADDING + 2, -8),
    linkOf && drawFromAfar(card, { width, height }),
  ];

  const top = headerHeight(card);
  const baseline = (index: number) => top + (index + 1) * ROW_HEIGHT;
  const { rows, hidden } = shownRows(card);
  const body = rows.map((row, index) => link(row, drawRow(row, baseline(index), width)));
  if (rows.length > 0) body.unshift(svg`<path class="rule" d="M1 ${top}H${width - 1}"/>`);
  if (hidden.length > 0) {
    body.push(svg`<text class="muted" x="${PADDING}" y="${baseline(rows.length)}"
      ${font(SMALL)}>${tooltip(hidden.map(({ id }) => id))}and ${hidden.length} more</text>`);
  }
  const classes = ["card", card.role, card.context && "context", chooseTint(card)];
  return svg`<g class="${classes.filter(Boolean).join(" ")}" data-card="${card.id}"
    transform="translate(${x} ${y})">${lines([link(card, svg`${header}`), ...body])}</g>`;
}

/** The header's tint, which has round corners below only when it is the whole card. */
function band(width: number, height: number, whole: boolean): Markup {
  const corner = (dx: number, dy: number) => svg`a${RADIUS} ${RADIUS} 0 0 1 ${dx * RADIUS} ${dy * RADIUS}`;
  const bottom = whole ? svg`V${height - RADIUS}${corner(-1, 1)}H${RADIUS}${corner(-1, -1)}` : svg`V${height}H0`;
  return svg`M0 ${RADIUS}${corner(1, -1)}H${width - RADIUS}${corner(1, 1)}${bottom}z`;
}

/** A page shows this in place of the small print when it is zoomed out. */
function drawFromAfar(card: Card, { width, height }: Size): Markup {
  const name = card.role === "namespace" ? `${card.name}/*` : card.name;
  const room = width - PADDING;
  const isLong = measureText(name, { ...NAME, size: FAR_SIZES.least }) > room;
  const texts = [...(isLong ? splitInTwo(name) : [name]), ...(card.qualifier ? [card.qualifier] : [])];
  const lineHeight = Math.min((height - 4) / texts.length, FAR_SIZES.most);
  const drawn = texts.map((text, index) => {
    const isQualifier = index === texts.length - 1 && card.qualifier !== undefined;
    const fitting = Math.min((NAME.size * room) / measureText(text, NAME), lineHeight * (isQualifier ? 0.8 : 1));
    const large = { size: Math.max(Math.floor(fitting), SMALL.size), bold: !isQualifier };
    const y = height / 2 + (index - (texts.length - 1) / 2) * lineHeight + large.size / 3;
    return svg`<text class="far" x="${width / 2}" y="${y}" text-anchor="middle" ${font(large)}>${fit(text, large, room)}</text>`;
  });
  return svg`<path class="far accent wash" d="${band(width, height, true)}"/>${drawn}`;
}

/** Breaks a name after the hyphen or dot that is nearest to its middle. */
function splitInTwo(name: string): string[] {
  const breaks = [...name.matchAll(/[-./ ]/g)].map(({ index }) => index + 1);
  const [middle] = breaks.sort((a, b) => Math.abs(2 * a - name.length) - Math.abs(2 * b - name.length));
  return middle ? [name.slice(0, middle), name.slice(middle)] : [name];
}

function drawRow(row: Row, y: number, width: number): Markup {
  const x = PADDING + (row.generated ? INDENT : 0);
  const name = fit(row.name, SMALL, width - 2 * PADDING - rowOverhead(row));
  return svg`${[
    row.generated ? svg`<path class="line" d="M${PADDING + 2} ${y - 10}v3q0 3 3 3h4"/>` : undefined,
    svg`<text x="${x}" y="${y}" ${font(SMALL)}><tspan class="muted">${labelKind(row)}</tspan> ${name}</text>`,
    drawBadges(row.marks.slice(0, 1), width - PADDING + 4, y - 11.5),
  ]}`;
}

/** In words as well as colour. They end at `right`. */
function drawBadges(marks: readonly Mark[], right: number, y: number): Markup[] {
  return marks.map((mark, index) => {
    const x = right - badgesWidth(marks.slice(index)) + GAP;
    const width = badgesWidth([mark]) - GAP;
    return svg`<g class="badge ${mark}"><rect x="${x}" y="${y}" width="${width}" height="15" rx="7.5"/><text
      x="${x + width / 2}" y="${y + 10.8}" text-anchor="middle" ${font(BADGE)}>${mark}</text></g>`;
  });
}

/** When there are too many, those with a mark are the last to go. */
function shownRows({ rows }: Card): { rows: Row[]; hidden: Row[] } {
  if (rows.length <= MAX_ROWS) return { rows, hidden: [] };
  const markedFirst = rows.toSorted((a, b) => Math.sign(b.marks.length) - Math.sign(a.marks.length));
  const kept = new Set(markedFirst.slice(0, MAX_ROWS - 1));
  return { rows: rows.filter((row) => kept.has(row)), hidden: rows.filter((row) => !kept.has(row)) };
}

function rowOverhead(row: Row): number {
  return (row.generated ? INDENT : 0) + measureText(`${labelKind(row)} `, SMALL) + badgesWidth(row.marks.slice(0, 1));
}

function labelKind({ kind }: Row): string {
  return fit(kind, SMALL, MAX_WIDTH / 2);
}

function badgesWidth(marks: readonly Mark[]): number {
  return marks.reduce((sum, mark) => sum + measureText(mark, BADGE) + 12 + GAP, 0);
}

function headerHeight({ detail }: Card): number {
  return HEADER_HEIGHT + (detail ? DETAIL_HEIGHT : 0);
}

function font({ size, bold }: Font): Markup {
  return svg`font-size="${size}"${bold ? svg` font-weight="bold"` : undefined}`;
}
