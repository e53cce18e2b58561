/**
 * A request passes through hops: a gateway's routing, a sidecar's policies, an authorizer. Each hop is a list of cases,
 * and the first case whose condition holds says what happens. `explain` follows one request through the hops. `diff`
 * and `graph` give the same conditions to the solver, so a new hop is understood by all three.
 *
 * @example
 * // A firewall that refuses port 22, and lets any other request go on to the next hop.
 * const firewall = firstMatch([{ when: match("port", exact("22")), next: deny("the firewall refuses port 22") }]);
 */
import type { KubeObject } from "../../cluster/object.ts";
import type { FactChanges, Facts } from "../../mesh/predicate/fields.ts";
import type { Predicate } from "../../mesh/predicate/predicate.ts";
import { FEW_ITEMS, indexPredicates, type PredicateIndex } from "../../mesh/predicate/prefixes.ts";
import { cached, once } from "../../runtime/collections.ts";
import type { Backend } from "../workloads.ts";

/** `external` means that the request passes if, and only if, an external authorizer agrees. */
export type Verdict = "allow" | "deny" | "external" | "unknown";

/** Words for a person. A function is called only when they are shown, since `diff` judges many requests and shows few. */
export type Words = string | ((facts: Facts) => string);

export interface Hop {
  /** A request that fits no case goes on to the next hop. */
  readonly cases: readonly Case[];
  /**
   * If this is set, the request takes any one of the cases that it fits, and nothing known here says which. It names what
   * decides, such as "the pod that gets it".
   */
  readonly dependsOn?: string;
  /** The hop adds steps to an explanation, and changes no verdict. */
  readonly onlyReports?: boolean;
}

export interface Case {
  readonly when: Predicate;
  /** An outcome, or further hops. The request then goes on to the next hop, unless it has been denied. */
  readonly next?: Outcome | readonly Hop[];
  /** What the later hops of the same list see in place of the request's own fields. `next` still sees those. */
  readonly changes?: FactChanges;
  /** Names the pods and the request that `next` judges, if a comparison of those pods alone covers all that it does. */
  readonly identifyArrival?: () => string;
  /** The objects and rules that are responsible, as `explain` shows them. */
  readonly steps?: (facts: Facts) => TraceStep[];
  readonly notes?: (facts: Facts) => string[];
  /** What the case takes for granted, as clauses that follow "Assumes that". */
  readonly assumes?: (facts: Facts) => string[];
  /** Says why it is not known whether `when` holds. The default is the evaluator's own reason. */
  readonly explainUnknown?: (facts: Facts, reason: string) => string[];
}

export type Outcome =
  | { readonly type: "deny"; readonly summary: Words }
  | Allow
  | { readonly type: "unknown"; readonly code: UnknownCode; readonly summary: string; readonly id: string }
  | { readonly type: "forward"; readonly route: KubeObject; readonly backends: readonly Backend[] };

export interface Allow {
  readonly type: "allow";
  /** Whether the caller must say who they are to an authorizer. */
  readonly credentials: "none" | "required";
  /** What an authorizer still has to decide. If there is anything, the verdict is `external`. */
  readonly checks: readonly Check[];
  readonly summary: Words;
  /** The request is allowed only because no policy has a say. */
  readonly byDefault?: boolean;
}

export interface Check {
  /** Two checks have the same id if they do the same. It names no object, so a rename changes no id. */
  readonly id: string;
  /** The requests that it is made on, if not all. */
  readonly when?: Predicate;
}

export type UnknownCode =
  | "unknown-condition"
  | "several-ways"
  | "client-check"
  | "foreign-gateway"
  | "missing-pods"
  | "missing-gateway"
  | "unmodelled-kind"
  | "unreadable-object";

export interface TraceStep {
  /** A word or two, such as `route` or `auth config`. */
  stage: string;
  object?: KubeObject;
  text: string;
  details?: string[];
}

export function deny(summary: Words): Outcome {
  return { type: "deny", summary };
}

export function allow(summary: Words, more: Partial<Allow> = {}): Outcome {
  return { type: "allow", credentials: "none", checks: [], summary, ...more };
}

/** Two outcomes have the same `id` only if the same is unknown about them. */
export function cannotTell(code: UnknownCode, summary: string, id: string = summary): Outcome {
  return { type: "unknown", code, summary, id };
}

/** Cases that are given as a function are built when a request first reaches the hop. */
export function firstMatch(cases: readonly Case[] | (() => readonly Case[])): Hop {
  if (typeof cases !== "function") return { cases };
  const build = once(cases);
  return {
    get cases() {
      return build();
    },
  };
}

export function anyOneOf(dependsOn: string, cases: readonly Case[]): Hop {
  return cases.length > 1 ? { cases, dependsOn } : { cases };
}

/** A hop that treats every request alike. */
export function always(only: Omit<Case, "when">): Hop {
  return { cases: [{ ...only, when: true }] };
}

/** A hop after which the rest of its list sees other values in some fields. */
export function changing(changes: FactChanges): Hop {
  return always({ changes });
}

export function isOutcome(next: NonNullable<Case["next"]>): next is Outcome {
  return "type" in next;
}

const indexes = new WeakMap<Hop, PredicateIndex<Case>>();

export function indexCases(hop: Hop): PredicateIndex<Case> {
  return cached(indexes, hop, () => indexPredicates(hop.cases, ({ when }) => when));
}

/** Returns, in their order, at least the cases that the request may take. Most hops are too short to need an index. */
export function findCases(hop: Hop, facts: Facts): readonly Case[] {
  const { cases } = hop;
  return cases.length <= FEW_ITEMS ? cases : indexCases(hop).forRequest(facts);
}
