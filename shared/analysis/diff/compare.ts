/**
 * Compares two configurations. The solver finds each kind of request whose effects differ, and `explain` then judges
 * one example of each kind on both sides. A table of checks adds the changes that no request can show.
 */

import { cached } from "../../runtime/collections.ts";
import { DENIED } from "../effects.ts";
import { type Answer, judgeCompleted } from "../example.ts";
import { takeFingerprint } from "../fingerprint.ts";
import type { Model } from "../model.ts";
import { TooComplex } from "../solver/automaton.ts";
import { type LabelledFormulas, type Region, search } from "../solver/search.ts";
import { differs } from "../solver/split.ts";
import { listUnmodelledChanges } from "../unmodelled/checks.ts";
import type { AccessChange, Direction, Finding } from "./change.ts";
import { listDestinationSubjects } from "./destinations.ts";
import { listIngressSubjects } from "./ingress.ts";
import { compareLimits } from "./limits.ts";
import { writeLines } from "./lines.ts";
import { createLocator } from "./locate.ts";
import { type ChangedObject, describeChange, identifyEdit, objectChanges } from "./objects.ts";
import { withOtherPorts } from "./other-ports.ts";
import { dropRepeats } from "./repeats.ts";
import type { Subject } from "./subject.ts";
import { classifyChange } from "./verdict-change.ts";

export interface Report {
  objects: ChangedObject[];
  /** Widenings come first, then what cannot be judged, and then narrowings. */
  access: AccessChange[];
}

const DIRECTIONS: readonly Direction[] = ["widened", "unjudged", "narrowed"];

export function compareModels(before: Model, after: Model): Report {
  const changes = objectChanges(before, after);
  const objects = changes.map((change) => describeChange(change, before, after));
  const unmodelled = listUnmodelledChanges(changes, before, after);

  const givenUp: AccessChange[] = [];
  const findings = listSubjects(before, after).flatMap((subject) => {
    try {
      return compareSubject(subject, before, after);
    } catch (error) {
      if (!(error instanceof TooComplex)) throw error;
      const summary = `requests to ${subject.name}: the search was given up, since ${error.message}`;
      // Nothing narrower is known of the change than all of its edits.
      const fingerprint = takeFingerprint("search-given-up", subject.name, changes.map(identifyEdit));
      givenUp.push({ direction: "unjudged", code: "not-searched", fingerprint, summary, affects: [subject.name] });
      return [];
    }
  });

  const doubts = unmodelled.map(({ doubt }) => doubt);
  const searched = withOtherPorts(writeLines(dropRepeats(findings, doubts)), before, after);
  const rank = ({ direction }: AccessChange) => DIRECTIONS.indexOf(direction);
  return {
    objects: [...objects.filter(({ source }) => !source), ...objects.filter(({ source }) => source)],
    access: [...searched, ...compareLimits(before, after), ...givenUp, ...unmodelled.map(({ line }) => line)]
      .map(createLocator(changes, before, after))
      .sort((a, b) => rank(a) - rank(b)),
  };
}

export function mayWiden({ access }: Pick<Report, "access">): boolean {
  return access.some(({ direction }) => direction !== "narrowed");
}

export function listSubjects(before: Model, after: Model): Subject[] {
  return [...listDestinationSubjects([before, after]), ...listIngressSubjects(before, after)];
}

/** Marks the labels of a subject's `usual` requests, which are searched beside its own. */
const USUAL = "usual ";

export function compareSubject(subject: Subject, before: Model, after: Model): Finding[] {
  const { usual } = subject;
  const withUsual = (side: "before" | "after"): LabelledFormulas =>
    usual
      ? new Map([...subject[side], ...[...usual[side]].map(([label, formula]) => [USUAL + label, formula] as const)])
      : subject[side];
  const problem = {
    before: withUsual("before"),
    after: withUsual("after"),
    onlyHttp: !subject.destination,
    overridingLabel: DENIED,
  };

  // Raw TCP has no HTTP fields, so all the regions that differ only in those have one example.
  const rawTcpAnswers = new Map<string, readonly [Answer, Answer]>();

  function judge({ toQuery, toEarlierQuery, destination, omitsNarrowings }: Subject, region: Region) {
    const query = toQuery(region.values);
    const earlierQuery = toEarlierQuery?.(region.values) ?? query;
    const ask = () =>
      judgeCompleted([
        { model: before, query: earlierQuery },
        { model: after, query },
      ]);
    const [earlier, later] = query.method ? ask() : cached(rawTcpAnswers, JSON.stringify([earlierQuery, query]), ask);
    const [request, earlierRequest] = [later.query, toEarlierQuery && earlier.query];
    const change = classifyChange(earlier.decision, later.decision, region);
    // Nobody loses access to a workload that did not exist.
    if (change?.direction === "narrowed" && (destination?.isNew || omitsNarrowings)) return undefined;
    return change && { ...change, request, earlierRequest, kind: JSON.stringify(change) };
  }

  /** Another way to a destination is news only where the usual way does not tell the same. */
  function judgeBeside(other: Subject, { values, remaining }: Region) {
    const own = remaining.filter(({ label }) => !label.startsWith(USUAL));
    const change = own.some(differs) ? judge(subject, { values, remaining: own }) : undefined;
    if (!change) return undefined;
    const ofOther = remaining.flatMap((pair) =>
      own.includes(pair) ? [] : { ...pair, label: pair.label.slice(USUAL.length) },
    );
    const told = ofOther.some(differs) ? judge(other, { values, remaining: ofOther }) : undefined;
    return told?.direction === change.direction && told.after === change.after ? undefined : change;
  }

  const found = search(problem, (region) => (usual ? judgeBeside(usual, region) : judge(subject, region)));
  return found.map((each) => ({ ...each, subject }));
}
