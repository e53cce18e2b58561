/** SVG from templates in which every value is text, unless it is markup itself. */
import { html } from "hono/html";
import { printable } from "../graph.ts";

export class Markup {
  readonly source: string;

  constructor(source: string) {
    this.source = source;
  }
}

type Value = string | number | Markup | undefined | readonly Value[];

export function svg(parts: TemplateStringsArray, ...values: Value[]): Markup {
  // A line break in a template only keeps the code narrow.
  return new Markup(parts.map((part, index) => part.replace(/\n */g, " ") + write(values[index])).join(""));
}

/** Each on a line of its own, so that a committed picture has a readable diff. */
export function lines(items: readonly Markup[]): Markup {
  return new Markup(items.map(({ source }) => `\n${source}`).join(""));
}

function write(value: Value): string {
  if (value === undefined) return "";
  if (typeof value === "number") return `${Math.round(value * 10) / 10}`;
  if (typeof value === "string") return String(html`${printable(value)}`);
  return value instanceof Markup ? value.source : value.map(write).join("");
}

export function tooltip(notes: readonly string[]): Markup {
  return notes.length > 0 ? svg`<title>${lines(notes.map((note) => svg`${note}`))}</title>` : svg``;
}
