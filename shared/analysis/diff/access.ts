/** The access that changes between two models. */
import type { Verdict } from "../../mesh/istio/index.ts";
import { follow } from "../explain.ts";
import type { Model } from "../model.ts";
import type { Question } from "../question.ts";
import { TooComplex } from "./automaton.ts";
import { destinationsOf } from "./destinations.ts";
import { entrancesOf } from "./entrances.ts";
import { type Finding, linesOf, withoutEchoes } from "./lines.ts";
import { search } from "./search.ts";
import { type Direction, shiftOf } from "./shift.ts";
import type { Subject } from "./subject.ts";

export interface AccessChange {
  direction: Direction;
  summary: string;
  /** Every destination or host that the summary stands for, of which it names the first few. */
  affects: string[];
  /** `explain` gives these verdicts for it. Absent where no one request shows what is in doubt. */
  example?: { request: Question; before: Verdict; after: Verdict };
}

const DIRECTIONS: readonly Direction[] = ["widened", "unjudged", "narrowed"];

/** Workloads that lost their last ALLOW policy come first, then other widenings, what cannot be judged, and narrowings. */
export function accessChanges(before: Model, after: Model): AccessChange[] {
  const findings: Finding[] = [];
  const abandoned: AccessChange[] = [];
  for (const subject of [...destinationsOf([before, after]), ...entrancesOf(before, after)]) {
    try {
      for (const found of compare(subject, before, after)) findings.push(found);
    } catch (error) {
      if (!(error instanceof TooComplex)) throw error;
      const summary = `requests to ${subject.name}: the search was given up, since ${error.message}`;
      abandoned.push({ direction: "unjudged", summary, affects: [subject.name] });
    }
  }

  return inOrder([...linesOf(findings), ...abandoned]);
}

export function inOrder(changes: readonly AccessChange[]): AccessChange[] {
  return changes.toSorted((a, b) => DIRECTIONS.indexOf(a.direction) - DIRECTIONS.indexOf(b.direction));
}

export function compare(subject: Subject, before: Model, after: Model): Finding[] {
  const found = search(subject, (region) => {
    const request = subject.questionOf(region.values);
    const shift = shiftOf(follow(before, request), follow(after, request), region);
    return shift && { ...shift, request, kind: JSON.stringify(shift) };
  });
  return withoutEchoes(found.map((each) => ({ ...each, subject })));
}
