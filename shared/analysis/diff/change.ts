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

/** The codes of the lines whose direction is known. docs/review.md lists them. */
export const VERDICT_CODES = [
  "workload-opened",
  "access-granted",
  "authentication-removed",
  "workload-closed",
  "access-revoked",
  "authentication-added",
  "may-be-refused",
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
  /** For a change that cannot be judged, the labels of the effects that differ. They tell one such edit from another. */
  effects?: string[];
}

/** One kind of request whose treatment changes, with an example. */
export interface Finding extends Found<VerdictChange & Example> {
  subject: Subject;
}

/** One line of a report. */
export interface AccessChange {
  direction: Direction;
  /** Says what kind of line it is, in a form that does not change between releases. */
  code: string;
  /** Identifies this very change. It stays the same when files move, and differs when the change is any larger. */
  fingerprint: string;
  summary: string;
  /** Every destination or host that the summary stands for, of which it names the first few. */
  affects: string[];
  /** `explain` gives these verdicts for this request. There is none where no one request shows the change. */
  example?: Example;
  /** The place of the edit that causes it, as far as that is known. */
  file?: string;
  line?: number;
}

export interface Example {
  request: Query;
  /** The request that `before` is the verdict on, if its destination had another name then. */
  earlierRequest?: Query;
  before: Verdict;
  after: Verdict;
}
