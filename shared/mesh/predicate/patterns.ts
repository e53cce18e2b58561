/** The forms in which routes and policies name values. Each is an RE2 regex, with what is known about its matches. */
import { escapeRegex } from "../../runtime/regex.ts";

export interface Pattern {
  /** It may match any part of the value, unless it is anchored. */
  readonly regex: string;
  /** What a report calls these values. A pattern that no user wrote has no name. */
  readonly name?: string;
  /** A value that matches, for examples. */
  readonly sample?: string;
  /** The pattern in the terms of Envoy's string matchers, if it has such a form. */
  readonly form?: { readonly type: "exact" | "prefix" | "path prefix" | "regex"; readonly text: string };
  /**
   * Text that every match has, apart from its case, which lets an index pass over the pattern. For a path, `start` may
   * include a slash after the path's end. Only the regexes that we build have one, and JavaScript reads those as RE2 does.
   */
  readonly literal?: { readonly at: "whole" | "start" | "end"; readonly text: string };
}

export const ANY_VALUE: Pattern = { regex: "" };

export function exact(text: string): Pattern {
  const regex = `^${escapeRegex(text)}$`;
  return { regex, name: text, sample: text, form: { type: "exact", text }, literal: { at: "whole", text } };
}

/** In a report about URLs, a path by itself stands for what is below it too, so this one has to say that it does not. */
export function exactPath(path: string): Pattern {
  return { ...exact(path), name: `${path} (exactly)` };
}

export function prefix(text: string): Pattern {
  return {
    regex: `^${escapeRegex(text)}`,
    name: `${text}*`,
    sample: /[/:.]$/.test(text) ? `${text}1` : text,
    form: { type: "prefix", text },
    literal: { at: "start", text },
  };
}

/** `sampleStart` is put before the suffix to make a whole value of it. */
export function suffix(text: string, sampleStart = "x"): Pattern {
  return { regex: `${escapeRegex(text)}$`, name: `*${text}`, sample: sampleStart + text, literal: { at: "end", text } };
}

/** A path and everything below it: `/api` matches `/api/v1`, and does not match `/apis`. */
export function pathPrefix(path: string): Pattern {
  if (path === "" || path === "/") return ANY_VALUE;
  const endsInSlash = path.endsWith("/");
  return {
    regex: `^${escapeRegex(path)}${endsInSlash ? "" : "(?:/|$)"}`,
    name: path,
    sample: path,
    form: { type: endsInSlash ? "prefix" : "path prefix", text: path },
    literal: { at: "start", text: endsInSlash ? path : `${path}/` },
  };
}

/** The whole numbers from one to another, both included. */
export function numberRange(first: number, last: number): Pattern {
  const alternatives: string[] = [];
  for (let start = first; start <= last; ) {
    // Each alternative is the longest run that fits and differs only in its last digits, such as `81\d\d`.
    let digits = 0;
    while (start > 0 && start % 10 ** (digits + 1) === 0 && start + 10 ** (digits + 1) - 1 <= last) digits++;
    alternatives.push(`${start / 10 ** digits}${"\\d".repeat(digits)}`);
    start += 10 ** digits;
  }
  return { regex: `^(?:${alternatives.join("|")})$`, name: `${first}-${last}`, sample: String(first) };
}

/** A regex that must match the whole value, as Envoy's do. */
export function wholeRegex(regex: string): Pattern {
  return { regex: `^(?:${regex})$`, name: `~${regex}`, form: { type: "regex", text: regex } };
}

/** A Gateway API hostname, in any case and on any port. A wildcard spans one label or more. */
export function hostname(name: string): Pattern {
  return hostPattern(name, ".+", "");
}

/** A hostname as OpenShift's router reads it: a wildcard spans one label, and a final dot is ignored. */
export function routerHostname(name: string): Pattern {
  return hostPattern(name, "[^.]*", "\\.?");
}

function hostPattern(name: string, wildcardRegex: string, endRegex: string): Pattern {
  const isWildcard = name.startsWith("*");
  const text = isWildcard ? name.slice(1) : name;
  return {
    regex: `(?i)^${isWildcard ? wildcardRegex : ""}${escapeRegex(text)}${endRegex}(?::|$)`,
    name,
    sample: name.replace("*", "any"),
    literal: { at: isWildcard ? "end" : "whole", text },
  };
}

export function ignoringCase(pattern: Pattern): Pattern {
  return pattern.regex === "" ? pattern : { ...pattern, regex: `(?i)${pattern.regex}`, form: undefined };
}

/**
 * The regex for a whole path and query in which the parameter's first value is this one. Returns `undefined` for a name
 * or a value that it cannot express.
 */
export function firstParameterRegex(name: string, value: string): string | undefined {
  if (!/^[\w.~-]{1,64}$/.test(name) || value.includes("&")) return undefined;
  // RE2 has no negation. Another name stops short of this one, departs from it, or goes on after it.
  const otherParameter = [...name]
    .map(escapeRegex)
    .reduceRight((rest, next) => `(?:[^&${next}][^&]*|${next}${rest})?`, "[^&=][^&]*");
  return `[^?]*\\?(?:${otherParameter}&)*${escapeRegex(`${name}=${value}`)}(?:&.*)?`;
}
