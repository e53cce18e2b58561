/** The findings, and the recent events. */
import { html } from "hono/html";
import type { Diagnostic } from "../../../shared/offline/diagnostic.ts";
import { describeOrigin } from "../../../shared/offline/input-error.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { type Graph, listEntries } from "../../graph/graph.ts";
import { findingsOn, idsOn } from "../../graph/narrow.ts";
import type { JournalEntry } from "../journal.ts";
import { empty, type Html, linkTo, MAX_LISTED, panel, rest, tag, type View } from "./view.ts";

type Finding = Pick<Diagnostic, "subject" | "origin" | "message"> & { severity: string; reason?: string };

const GRAVEST_FIRST = ["error", "invalid", "unprotected", "unknown", "warning", "note"];
const MAX_SUBJECTS = 6;

export function findingsPanel({ survey, part, whole }: View): Html {
  const findings: Finding[] = [...findingsOn(part, whole, survey.diagnostics), ...listMarkedNotes(part)].sort(
    (a, b) => GRAVEST_FIRST.indexOf(a.severity) - GRAVEST_FIRST.indexOf(b.severity),
  );
  const drawn = idsOn(whole);
  const about = ({ subject = "", origin }: Finding) =>
    html`<p class="line-up">
      ${drawn.has(subject) ? html`<a href="${linkTo({ focus: subject.replace(" ", "/") })}">${subject}</a>` : subject}
      ${origin && html`<code class="muted">${describeOrigin(origin)}</code>`}
    </p>`;
  const item = (group: readonly Finding[]) => {
    const [[first], more] = [group, group.slice(MAX_SUBJECTS)];
    return html`<li>
      ${first && html`<p>${tag(first.severity)} <b>${first.reason}</b></p><p>${first.message}</p>`}
      ${group.slice(0, MAX_SUBJECTS).map(about)}
      ${more.length > 0 && html`<details><summary>and ${more.length} more</summary>${more.map(about)}</details>`}
    </li>`;
  };

  // The same words about many objects are said once.
  const alike = [...groupBy(findings, ({ severity, reason, message }) => `${severity} ${reason} ${message}`).values()];
  const items = alike.slice(0, MAX_LISTED).map(item);
  return panel(
    "findings",
    html`<h2>Findings</h2>${tag("note", `${findings.length}`)}`,
    items.length > 0 ? html`<ul class="list findings">${items}</ul>${rest(alike)}` : empty("Nothing to report."),
  );
}

function listMarkedNotes(part: Graph): Finding[] {
  return listEntries(part.cards.filter(({ context }) => !context)).flatMap(({ id, unreported = [] }) =>
    unreported.map(({ mark, note, origin }) => ({ severity: mark, message: note, subject: id, origin })),
  );
}

export function eventsPanel(entries: readonly JournalEntry[]): Html {
  const items = entries.map(
    ({ time, text, trouble }) => html`<li>
      <time datetime="${time.toISOString()}">${time.toTimeString().slice(0, 8)}</time>
      <span class="${trouble ? "error" : ""}">${text}</span>
    </li>`,
  );
  const body = items.length > 0 ? html`<ol class="list events">${items}</ol>` : empty("Nothing has happened yet.");
  return panel("events", html`<h2>Recent events</h2>`, body);
}
