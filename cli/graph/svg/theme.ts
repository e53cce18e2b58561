/** The picture's colours, as literal values: many programs that show an SVG know no CSS variables. */
import type { Card, Mark } from "../graph.ts";

interface Theme {
  canvas: string;
  card: string;
  border: string;
  text: string;
  muted: string;
  arrow: string;
  /** Namespaces take these in turn. */
  tints: string[];
  marks: Record<Mark, string>;
}

export const LIGHT: Theme = {
  canvas: "#f6f8fb",
  card: "#ffffff",
  border: "#c9d2e0",
  text: "#172033",
  muted: "#5d6b82",
  arrow: "#8795ab",
  tints: ["#4f46e5", "#0a7d6c", "#0b72c4", "#4d7c0f", "#7c3aed", "#b0367a", "#86612f", "#52637d", "#15803d"],
  marks: {
    invalid: "#d12a3c",
    denied: "#d12a3c",
    conflict: "#a626b8",
    unprotected: "#b34c08",
    unknown: "#8f6c00",
    warning: "#8f6c00",
    overridden: "#5f6b7a",
  },
};

const DARK: Theme = {
  canvas: "#0f141d",
  card: "#1a2230",
  border: "#323e52",
  text: "#e7ecf4",
  muted: "#97a5bb",
  arrow: "#61708a",
  tints: ["#a5a2ff", "#45d0b8", "#62b6ff", "#a8d65c", "#c4a5ff", "#f59ac9", "#d9b88a", "#a9b7cd", "#66dc92"],
  marks: {
    invalid: "#ff7b87",
    denied: "#ff7b87",
    conflict: "#e08cf0",
    unprotected: "#ffa057",
    unknown: "#e3c25a",
    warning: "#e3c25a",
    overridden: "#aab4c0",
  },
};

/** The class that gives a card its namespace's colour. */
export function chooseTint({ home }: Card): string | undefined {
  return home === undefined ? undefined : `tint${home % LIGHT.tints.length}`;
}

function colours({ canvas, card, border, text, muted, arrow, tints, marks }: Theme): string[] {
  return [
    `.mesh text{fill:${text}}`,
    `.mesh .canvas,.mesh .label rect{fill:${canvas}}`,
    `.mesh .box{fill:${card};stroke:${border}}`,
    `.mesh .rule,.mesh .canvas{stroke:${border}}`,
    `.mesh .muted{fill:${muted}}`,
    `.mesh .line{stroke:${arrow}}`,
    `.mesh .head{fill:${arrow}}`,
    `.mesh .accent{fill:${muted}}`,
    ...tints.map((colour, index) => `.mesh .tint${index} .accent{fill:${colour}}`),
    ...Object.entries(marks).map(
      ([mark, colour]) => `.mesh .box.${mark}{stroke:${colour}}.mesh .badge.${mark} rect{fill:${colour}}`,
    ),
    `.mesh .broken .line{stroke:${marks.invalid}}.mesh .broken .head{fill:${marks.invalid}}`,
    `.mesh .badge text{fill:${card}}`,
    `.mesh .badge.warning rect{fill:${card};stroke:${marks.warning}}.mesh .badge.warning text{fill:${marks.warning}}`,
    `.mesh .outline .box:not(.marked){stroke:${arrow}}`,
  ];
}

export const GRAPH_STYLE = [
  ".mesh{font-family:Helvetica,Arial,sans-serif;text-rendering:geometricPrecision}",
  ".mesh .line{fill:none;stroke-width:1.3}",
  ".mesh .box.marked{stroke-width:1.8}",
  ".mesh .outline .box,.mesh .broken .line{stroke-dasharray:5 4}",
  ".mesh .band{fill-opacity:.11}",
  ".mesh .context{opacity:.7}",
  ...colours(LIGHT),
  `@media (prefers-color-scheme:dark){\n${colours(DARK).join("\n")}\n}`,
].join("\n");
