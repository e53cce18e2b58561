/** Marks what is unprotected, and what has a finding. */

import { findOpenServices } from "../../../shared/analysis/check/open.ts";
import { findExposedRoutes, findWorkloadExposure } from "../../../shared/analysis/exposure.ts";
import { WORKLOAD_KINDS } from "../../../shared/analysis/kinds.ts";
import { describeQuery } from "../../../shared/analysis/query.ts";
import { formatAccount, readWorkload } from "../../../shared/analysis/workloads.ts";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { DENIED } from "../../../shared/offline/admit-all.ts";
import type { Diagnostic } from "../../../shared/offline/diagnostic.ts";
import { type Entry, MARKS, type Mark } from "../graph.ts";
import type { Survey } from "../survey.ts";
import { ACCOUNT, namedBy } from "./places.ts";
import { namedAs, type Sheet } from "./sheet.ts";

const CONFLICT = /Conflict/;

function chooseMark({ severity, reason }: Diagnostic): Mark | undefined {
  if (reason === "Overridden") return "overridden";
  if (severity === "note") return undefined;
  if (reason === DENIED) return "denied";
  if (CONFLICT.test(reason)) return "conflict";
  return severity === "error" ? "invalid" : "warning";
}

export function drawMarks({ model, diagnostics, refused }: Survey, sheet: Sheet): void {
  // An object that is not drawn otherwise gets a card, so that no fault is left out of the picture.
  const objects = new Map([...model.objects, ...refused].map((object) => [describeObject(object), object]));
  const findEntry = (id: string) => {
    const object = objects.get(id);
    return (
      sheet.find(id) ?? (object && sheet.card(namedAs(object), object.kind === "Namespace" ? "namespace" : "policy"))
    );
  };
  const expose = (
    object: KubeObject,
    { status, note }: { status: Mark; note: string },
    entry = findEntry(describeObject(object)),
  ) => {
    if (!entry || entry.notes.includes(note)) return;
    entry.unreported = [...(entry.unreported ?? []), { mark: status, note, origin: model.originOf(object) }];
    mark(entry, status, note);
  };

  for (const workload of model.workloads.all) {
    // A gateway's own account has no card.
    const card = sheet.findCard(namedBy(ACCOUNT, formatAccount(workload)));
    const exposure = findWorkloadExposure(model, workload);
    if (card && exposure && workload.object) expose(workload.object, exposure, card);
  }
  for (const [route, exposure] of findExposedRoutes(model)) expose(route, exposure);
  for (const [service, { isCertain, example }] of findOpenServices(model)) {
    const note = `${example ? describeQuery(example) : "A request"} ${isCertain ? "gets" : "may get"} through with no credentials asked.`;
    expose(service, { status: isCertain ? "unprotected" : "unknown", note });
  }
  for (const object of WORKLOAD_KINDS.flatMap(model.ofKind)) {
    const read = readWorkload(object);
    if (typeof read !== "string") continue;
    expose(object, { status: "unknown", note: `It is left out, since ${read}` });
  }

  for (const diagnostic of diagnostics) {
    const which = chooseMark(diagnostic);
    if (which) mark(findEntry(diagnostic.subject ?? ""), which, diagnostic.message);
  }
  for (const [, { object, problem }] of model.topology.unreadable) {
    const entry = findEntry(describeObject(object));
    if (!entry?.marks.includes("invalid")) expose(object, { status: "invalid", note: `It cannot be read: ${problem}` });
  }
  for (const { object, unknownBecause } of model.policies.all) {
    if (unknownBecause && !sheet.find(describeObject(object))?.marks.includes("invalid")) {
      expose(object, { status: "warning", note: `What it does is not known: ${unknownBecause}.` });
    }
  }
}

function mark(entry: Entry | undefined, which: Mark, note: string): void {
  if (!entry) return;
  entry.marks = MARKS.filter((each) => each === which || entry.marks.includes(each));
  if (!entry.notes.includes(note)) entry.notes.push(note);
}
