/** The access that changes between two models. */
import { compareText } from "../../../shared/cluster/object.ts";
import { unique } from "../../../shared/desired/collections.ts";
import { groupBy } from "../../../shared/desired/group.ts";
import type { Verdict } from "../../../shared/istio/index.ts";
import { follow } from "../explain.ts";
import type { Model } from "../model.ts";
import type { Question } from "../question.ts";
import { TooComplex } from "./automaton.ts";
import { destinationsOf } from "./destinations.ts";
import { entrancesOf } from "./entrances.ts";
import { type Found, search } from "./search.ts";
import { type Direction, type Shift, shiftOf } from "./shift.ts";
import type { Subject } from "./subject.ts";
import { byUrl, inMesh, list } from "./wording.ts";

export interface AccessChange {
  direction: Direction;
  summary: string;
  /** Every destination or host that the summary stands for, of which it names the first few. */
  affects: string[];
  /** `explain` gives these verdicts for it. Absent where no one request shows what is in doubt. */
  example?: { request: Question; before: Verdict; after: Verdict };
}

interface Finding extends Found<Shift & { request: Question }> {
  subject: Subject;
}

const DIRECTIONS: readonly Direction[] = ["widened", "unjudged", "narrowed"];

/** Workloads that lost their last ALLOW policy come first, then other widenings, what cannot be judged, and narrowings. */
export function accessChanges(before: Model, after: Model): AccessChange[] {
  const findings: Finding[] = [];
  const abandoned: AccessChange[] = [];
  for (const subject of [...destinationsOf([before, after]), ...entrancesOf(before, after)]) {
    try {
      for (const found of compare(subject, before, after)) findings.push({ ...found, subject });
    } catch (error) {
      if (!(error instanceof TooComplex)) throw error;
      const summary = `requests to ${subject.name}: the search was given up, since ${error.message}`;
      abandoned.push({ direction: "unjudged", summary, affects: [subject.name] });
    }
  }

  const ofGate = groupBy(findings, (finding) => (isFromGate(finding) ? finding.subject.gate : undefined));
  const rest = groupBy(ofGate.get(undefined) ?? [], ({ subject }) => subject.isMesh);
  const changes = [...meshChanges(rest.get(true) ?? []), ...urlChanges(rest.get(false) ?? []), ...abandoned];
  changes.sort((a, b) => compareText(a.affects.join(), b.affects.join()) || compareText(a.summary, b.summary));
  return inOrder([...gateChange(ofGate.get("opened") ?? []), ...gateChange(ofGate.get("closed") ?? []), ...changes]);
}

export function inOrder(changes: readonly AccessChange[]): AccessChange[] {
  return changes.toSorted((a, b) => DIRECTIONS.indexOf(a.direction) - DIRECTIONS.indexOf(b.direction));
}

function compare(subject: Subject, before: Model, after: Model) {
  return search(subject, (region) => {
    const request = subject.questionOf(region.values);
    const shift = shiftOf(follow(before, request), follow(after, request), region);
    return shift && { ...shift, request, kind: JSON.stringify(shift) };
  });
}

function changeOf([first]: readonly Finding[], affects: string[], summary: (first: Finding) => string): AccessChange[] {
  if (!first) return [];
  const { direction, request, before, after } = first.result;
  return [{ direction, summary: summary(first), affects, example: { request, before, after } }];
}

/** All that a gate opens or closes is one piece of news. */
function isFromGate({ subject: { gate }, result: { direction, before, after } }: Finding): boolean {
  return gate === "opened" ? direction === "widened" && before === "deny" : gate === "closed" && after === "deny";
}

function gateChange(findings: readonly Finding[]): AccessChange[] {
  const affects = unique(findings.map(({ subject }) => subject.name));
  // The best example is the one that needs the least of its caller.
  const plainest = findings.toSorted((a, b) => namesIn(a) - namesIn(b));
  const [is, it] = affects.length > 1 ? ["are", "them"] : ["is", "it"];
  return changeOf(plainest, affects, ({ subject }) =>
    subject.gate === "opened"
      ? `${list(affects)} ${is} now open to everyone: no ALLOW policy protects ${it} any longer`
      : `${list(affects)} ${is} now closed, except to what ALLOW policies grant`,
  );
}

function namesIn({ extents }: Finding): number {
  return [...extents.values()].filter(({ only }) => only).length;
}

function meshChanges(findings: readonly Finding[]): AccessChange[] {
  return [...groupBy(findings, ({ key }) => key).values()].flatMap((alike) => {
    const affects = alike.map(({ subject }) => subject.name);
    return changeOf(alike, affects, ({ result, extents }) => inMesh(result, extents, affects));
  });
}

/** The same news on several ports is one line. A gateway is named only where following the URL does not show it. */
function urlChanges(findings: readonly Finding[]): AccessChange[] {
  const hostsOf = ({ extents }: Finding) => extents.get("host")?.only ?? ["any host"];
  const viaOf = ({ result: { request } }: Finding) => ("url" in request ? request.via : undefined);
  const newsOf = (finding: Finding) => byUrl(finding.result, finding.extents, ["HOST"], "");
  const told = new Set(
    findings.flatMap((each) => (viaOf(each) ? [] : hostsOf(each).map((host) => host + newsOf(each)))),
  );
  const fresh = findings.filter(
    (each) => !viaOf(each) || !hostsOf(each).every((host) => told.has(host + newsOf(each))),
  );

  return [...groupBy(fresh, (each) => `${viaOf(each)} ${newsOf(each)}`).values()].flatMap((alike) => {
    const affects = unique(alike.flatMap(hostsOf)).sort();
    return changeOf(alike, affects, (first) =>
      byUrl(first.result, first.extents, affects, viaOf(first) ? ` at Gateway ${viaOf(first)}` : ""),
    );
  });
}
