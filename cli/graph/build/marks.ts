/** Marks what is unprotected, and what has a finding. */
import { describeObject } from "../../../shared/cluster/object.ts";
import { DENIED } from "../../../shared/offline/admit-all.ts";
import type { Diagnostic } from "../../../shared/offline/diagnostic.ts";
import { unprotectedAccounts, unprotectedRoutes } from "../../access/exposure.ts";
import { type Entry, idOf, MARKS, type Mark } from "../graph.ts";
import type { Survey } from "../survey.ts";
import { ACCOUNT, namedBy } from "./places.ts";
import { namedAs, type Sheet } from "./sheet.ts";

const CONFLICT = /Conflict|^HostExcluded$/;

function markOf({ severity, reason }: Diagnostic): Mark | undefined {
  if (severity === "note") return undefined;
  if (reason === DENIED) return "denied";
  if (CONFLICT.test(reason)) return "conflict";
  return severity === "error" ? "invalid" : "warning";
}

export function drawMarks({ model, diagnostics, refused }: Survey, sheet: Sheet): void {
  for (const account of unprotectedAccounts(model)) {
    const note = "No ALLOW policy selects it, so any caller may reach it.";
    mark(sheet.find(idOf(namedBy(ACCOUNT, account))), "unprotected", note);
  }
  for (const route of unprotectedRoutes(model)) {
    mark(sheet.find(describeObject(route)), "unprotected", "Requests get through it with no authorizer asked.");
  }

  // An object that is not drawn otherwise gets a card, so that no fault is left out of the picture.
  const objects = new Map([...model.objects, ...refused].map((object) => [describeObject(object), object]));
  const entryOf = (id: string) => {
    const object = objects.get(id);
    return (
      sheet.find(id) ?? (object && sheet.card(namedAs(object), object.kind === "Namespace" ? "namespace" : "policy"))
    );
  };
  for (const diagnostic of diagnostics) {
    const which = markOf(diagnostic);
    if (which) mark(entryOf(diagnostic.subject ?? ""), which, diagnostic.message);
  }
  for (const [, { object, problem }] of model.topology.unreadable) {
    const entry = entryOf(describeObject(object));
    if (!entry?.marks.includes("invalid")) mark(entry, "invalid", `It cannot be read: ${problem}`);
  }
  for (const { object, doubt } of model.authorizer.policies) {
    if (doubt) mark(entryOf(describeObject(object)), "warning", `What it does is not known: ${doubt}.`);
  }
}

function mark(entry: Entry | undefined, which: Mark, note: string): void {
  if (!entry) return;
  entry.marks = MARKS.filter((each) => each === which || entry.marks.includes(each));
  if (!entry.notes.includes(note)) entry.notes.push(note);
}
