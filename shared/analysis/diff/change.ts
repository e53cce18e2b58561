/** What a comparison finds, before and after it is put into words. */
import type { UnknownCode, Verdict } from "../hops/hop.ts";
import type { Query } from "../query.ts";
import type { Found } from "../solver/search.ts";
import type { Subject } from "./subject.ts";

export type Direction = "widened" | "unjudged" | "narrowed";

/** docs/explain.md lists these, and users may depend on them. */
export const SEARCH_CODES = [
  "other-backend",
  "other-authorizer-rules",
  "credentials-dropped",
  "not-searched",
  "search-given-up",
] as const;

export type UnjudgedCode = UnknownCode | (typeof SEARCH_CODES)[number];

/** How one request fares before and after. */
export interface VerdictChange {
  direction: Direction;
  before: Verdict;
  after: Verdict;
  /** Names the side on which an authorizer decides without asking for credentials, if only one side has an authorizer. */
  anonymous?: "before" | "after";
  /** Why the verdict on one side is `unknown`, or why the change cannot be judged. */
  code?: UnjudgedCode;
  reason?: string;
}

/** One kind of request whose treatment changes, with an example. */
export interface Finding extends Found<VerdictChange & { request: Query }> {
  subject: Subject;
}

/** One line of a report. */
export interface AccessChange {
  direction: Direction;
  /** Says why the change cannot be judged, in a form that does not change between releases. Other lines have none. */
  code?: string;
  summary: string;
  /** Every destination or host that the summary stands for, of which it names the first few. */
  affects: string[];
  /** `explain` gives these verdicts for this request. There is none where no one request shows the change. */
  example?: { request: Query; before: Verdict; after: Verdict };
}
