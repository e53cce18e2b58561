/** The parts of a regex that stand for plain text, as patterns over the regex's own source. */

/**
 * Anything but an operator, or escaped punctuation. `*`, `{` and `}` never count, since Istio would read them as its
 * own wildcards, and neither does `?`, which no path holds.
 */
export const CHARACTER = String.raw`(?:[^\\.+*?()|\[\]{}^$\p{Cc}\p{Cs}]|\\[ -)+-/:->@\[-\x60|~])`;

/** A bare dot matches any character, but is nearly always meant as a dot. */
export const CHARACTER_OR_DOT = String.raw`(?:${CHARACTER}|\.)`;

/** A pattern that a regex's source must match from end to end. */
export function shape(pattern: string): RegExp {
  return new RegExp(`^${pattern}$`, "u");
}

/** Splits a regex into characters, keeping each escape with its backslash. */
export function tokenize(regex: string): string[] {
  return regex.match(/\\?./gsu) ?? [];
}

/** The text that a run of literal characters stands for. */
export function unescapeLiteral(literal: string): string {
  return literal.replace(/\\(.)/g, "$1");
}

export function endsInAnchor(regex: string): boolean {
  return tokenize(regex).at(-1) === "$";
}
