/** What a comparison finds, before and after it is put into words. */
import type { Verdict } from "../hops/hop.ts";
import type { Query } from "../query.ts";
import type { Found } from "../solver/search.ts";
import type { Subject } from "./subject.ts";

export type Direction = "widened" | "unjudged" | "narrowed";

/**
 * The codes of the lines that cannot be judged, each with the checks and unknown outcomes that have its cause. Only the
 * codes reach a report. docs/explain.md lists them, and users may depend on them.
 */
export const UNJUDGED_CODES = {
  "authentication-changed": [
    "other-authorizer-rules",
    "credentials-dropped",
    "credentials-secret",
    "own-auth-config",
    "response-to-backend",
    "token-keys",
    "client-check",
  ],
  "other-backend": ["other-backend", "service-target", "request-mirror"],
  "network-exposure": ["network-exposure", "new-ingress"],
  "workload-identity": ["workload-identity", "new-caller", "namespace-labels", "unmodelled-workload"],
  "missing-object": [
    "missing-gateway",
    "missing-service",
    "missing-target",
    "missing-pods",
    "reference-grant",
    "route-without-host",
    "gateway-without-routes",
    "unknown-gateway-class",
    "unrendered-source",
  ],
  "not-modelled": [
    "unmodelled-kind",
    "mesh-config",
    "listener-not-http",
    "foreign-gateway",
    "istio-revision",
    "unreadable-object",
  ],
  "unknown-condition": ["unknown-condition", "several-ways"],
  "not-searched": ["not-searched", "search-given-up"],
} as const;

/** What keeps a change from being judged. */
export type Doubt = (typeof UNJUDGED_CODES)[keyof typeof UNJUDGED_CODES][number];

export function findUnjudgedCode(doubt: Doubt): string {
  const found = Object.entries(UNJUDGED_CODES).find(([, doubts]) => doubts.some((each) => each === doubt));
  return found?.[0] ?? doubt;
}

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

/** How one request fares before and after. */
export interface VerdictChange {
  direction: Direction;
  before: Verdict;
  after: Verdict;
  /** Names the side on which an authorizer decides without asking for credentials, if only one side has an authorizer. */
  anonymous?: "before" | "after";
  /** Why the verdict on one side is `unknown`, or why the change cannot be judged. */
  doubt?: Doubt;
  reason?: string;
  /** For a change that cannot be judged, the labels of the effects that differ. They tell one such edit from another. */
  effects?: string[];
  /** Only requests that the search cannot make up are affected, so its example shows no change. */
  lacksExample?: boolean;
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
