/** Authorino's conditions. One that is false, or that fails, skips whatever it guards. */

export const OPERATORS = ["eq", "neq", "incl", "excl", "matches"] as const;

export interface Comparison {
  /** A GJSON path into the request and what has been learnt about it. */
  selector: string;
  operator: (typeof OPERATORS)[number];
  value: string;
}

export type Pattern = Comparison | { patternRef: string } | { all: readonly Pattern[] } | { any: readonly Pattern[] };

export function equals(selector: string, value: string): Comparison {
  return { selector, operator: "eq", value };
}

/**
 * The expression is not anchored: it may match any part of the value. Check it with `isRe2` first, because Authorino
 * compiles it only when a request needs it, and a failure then lets the request through.
 */
export function matches(selector: string, regex: string): Comparison {
  return { selector, operator: "matches", value: regex };
}

export function headerSelector(name: string): string {
  return `request.headers.${name.toLowerCase().replace(/[.*?#|!]/g, "\\$&")}`;
}

/** The part of a value that follows `position` separators. */
export function extract(separator: string, position?: number): string {
  return `@extract:${JSON.stringify({ sep: separator, pos: position })}`;
}
