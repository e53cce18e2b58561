/** What every part of the page is drawn from. Values in `html` templates are escaped, so users' text stays text. */
import { html } from "hono/html";
import type { Graph, Named } from "../../graph/graph.ts";
import { formatReference } from "../../graph/graph.ts";
import type { Narrowing } from "../../graph/narrow.ts";
import type { Survey } from "../../graph/survey.ts";
import type { Redact } from "../redact.ts";

export type Html = ReturnType<typeof html>;

export interface View {
  survey: Survey;
  redact: Redact;
  whole: Graph;
  narrowing: Narrowing;
  /** What the narrowing leaves of the whole. */
  part: Graph;
}

/** A longer list ends with a line that says how to see the rest. */
export const MAX_LISTED = 200;

export function linkTo(narrowing: Narrowing): string {
  const [name, value] = narrowing.focus ? ["focus", narrowing.focus] : ["namespace", narrowing.namespace];
  return value ? `/?${new URLSearchParams({ [name]: value }).toString().replaceAll("%2F", "/")}` : "/";
}

export function linkToEntry(entry: Named): string {
  return linkTo(entry.kind === "Namespace" ? { namespace: entry.name } : { focus: formatReference(entry) });
}

export function tag(tone: string, text = tone): Html {
  return html`<span class="tag ${tone}">${text}</span>`;
}

export function empty(text: string): Html {
  return html`<p class="empty">${text}</p>`;
}

export function rest(items: readonly unknown[]): Html | undefined {
  if (items.length <= MAX_LISTED) return undefined;
  return empty(`And ${items.length - MAX_LISTED} more. Choose a namespace or a card to see them.`);
}

/** The browser replaces a region when the server sends it changed. */
export function panel(id: string, heading: Html, body: Html): Html {
  return html`<section class="panel" id="${id}" data-region><div class="heading">${heading}</div>${body}</section>`;
}
