/**
 * A condition on a request, as data. What a route match, an Istio rule or an Authorino condition means is written once,
 * as a predicate. `explain` evaluates it for one request, `diff` gives it to the solver, and the functions turn it into
 * Envoy's configuration.
 *
 * @example
 * // The HTTPRoute match { path: { value: "/orders" }, method: "GET" } is:
 * const getOrders = all([match("path", pathPrefix("/orders")), match("method", exact("GET"))]);
 */
import type { Field } from "./fields.ts";
import { ANY_VALUE, type Pattern } from "./patterns.ts";
import type { Truth } from "./truth.ts";

export type Predicate = boolean | All | Any | Not | FieldMatch | FieldCheck | UnknownCondition;

export interface All {
  readonly type: "all";
  readonly parts: readonly Predicate[];
}

export interface Any {
  readonly type: "any";
  readonly parts: readonly Predicate[];
}

export interface Not {
  readonly type: "not";
  readonly part: Predicate;
}

/** The request has the field, and its value matches the pattern. */
export interface FieldMatch {
  readonly type: "match";
  readonly field: Field;
  readonly pattern: Pattern;
}

/** The request has the field, and its value passes a check that no regex expresses, such as lying in an address block. */
export interface FieldCheck {
  readonly type: "check";
  readonly field: Field;
  /** Two checks of one field have the same id only if they mean the same. */
  readonly id: string;
  passes(value: string): Truth;
  /**
   * The solver uses this in the check's place, and so never tries a request on which the two differ. Give one only if
   * every such request is treated like some other request that the solver does try.
   */
  readonly usually?: Predicate;
}

/** A condition that cannot be decided from the request. */
export interface UnknownCondition {
  readonly type: "unknown";
  readonly reason: string;
  /** Two conditions have the same id only if they mean the same. It names no object, so a rename changes no id. */
  readonly id: string;
}

export function match(field: Field, pattern: Pattern): FieldMatch {
  return { type: "match", field, pattern };
}

export function present(field: Field): FieldMatch {
  return match(field, ANY_VALUE);
}

export function unknownCondition(reason: string, id = reason): UnknownCondition {
  return { type: "unknown", reason, id };
}

export function not(part: Predicate): Predicate {
  if (typeof part === "boolean") return !part;
  return part.type === "not" ? part.part : { type: "not", part };
}

/** The parts keep their order, so that what is emitted from a predicate is always the same. */
export function all(parts: readonly Predicate[]): Predicate {
  return join("all", parts);
}

export function any(parts: readonly Predicate[]): Predicate {
  return join("any", parts);
}

function join(type: "all" | "any", given: readonly Predicate[]): Predicate {
  const deciding = type === "any";
  if (given.includes(deciding)) return deciding;
  const parts = given.filter((part) => typeof part !== "boolean");
  return parts.length > 1 ? { type, parts } : (parts[0] ?? !deciding);
}

/** Replaces each unknown condition, so that the result holds wherever the predicate may hold. */
export function possibly(predicate: Predicate): Predicate {
  return replaceUnknown(predicate, true);
}

/** Replaces each unknown condition, so that the result holds only where the predicate certainly does. */
export function certainly(predicate: Predicate): Predicate {
  return replaceUnknown(predicate, false);
}

function replaceUnknown(predicate: Predicate, value: boolean): Predicate {
  if (typeof predicate === "boolean") return predicate;
  switch (predicate.type) {
    case "unknown":
      return value;
    case "not":
      return not(replaceUnknown(predicate.part, !value));
    case "all":
    case "any":
      return join(
        predicate.type,
        predicate.parts.map((part) => replaceUnknown(part, value)),
      );
    default:
      return predicate;
  }
}
