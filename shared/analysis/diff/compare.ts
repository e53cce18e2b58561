/**
 * Compares two configurations. The solver finds each kind of request whose effects differ, and `explain` then judges
 * one example of each kind on both sides. A table of checks adds the changes that no request can show.
 */
import { DENIED } from "../effects.ts";
import { decide } from "../explain.ts";
import { takeFingerprint } from "../fingerprint.ts";
import type { Model } from "../model.ts";
import { TooComplex } from "../solver/automaton.ts";
import { search } from "../solver/search.ts";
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
      givenUp.push({ direction: "unjudged", code: "search-given-up", fingerprint, summary, affects: [subject.name] });
      return [];
    }
  });

  const searched = withOtherPorts(writeLines(dropRepeats(findings, unmodelled)), before, after);
  const rank = ({ direction }: AccessChange) => DIRECTIONS.indexOf(direction);
  return {
    objects: [...objects.filter(({ source }) => !source), ...objects.filter(({ source }) => source)],
    access: [...searched, ...compareLimits(before, after), ...givenUp, ...unmodelled]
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

export function compareSubject(subject: Subject, before: Model, after: Model): Finding[] {
  const problem = {
    before: subject.before,
    after: subject.after,
    onlyHttp: !subject.destination,
    overridingLabel: DENIED,
  };
  const found = search(problem, (region) => {
    const request = subject.toQuery(region.values);
    const earlierRequest = subject.toEarlierQuery?.(region.values);
    const change = classifyChange(decide(before, earlierRequest ?? request), decide(after, request), region);
    // Nobody loses access to a workload that did not exist.
    if (change?.direction === "narrowed" && subject.destination?.isNew) return undefined;
    return change && { ...change, request, earlierRequest, kind: JSON.stringify(change) };
  });
  return found.map((each) => ({ ...each, subject }));
}
