/** Patterns for paths to skip, as a `.gitignore` has them, without its negations. */
import { relative, resolve, sep } from "node:path";
import { escapeRegex } from "../../runtime/regex.ts";

const WILDCARDS = new Map([
  ["**/", "(?:.*/)?"],
  ["**", ".*"],
  ["*", "[^/]*"],
  ["?", "[^/]"],
]);

/**
 * A pattern with a slash before its end starts at `root`, and any other matches a name at any depth. Whatever lies in a
 * matching folder matches too.
 */
export function matchPaths(patterns: readonly string[], root: string): (path: string) => boolean {
  const regexes = patterns.map((written) => {
    const pattern = written.replace(/\/+$/, "");
    const pieces = pattern.replace(/^\.?\//, "").split(/(\*\*\/|\*\*|\*|\?)/);
    const body = pieces.map((piece) => WILDCARDS.get(piece) ?? escapeRegex(piece)).join("");
    return new RegExp(`${pattern.includes("/") ? "^" : "(?:^|/)"}${body}(?:/|$)`);
  });
  return (path) => {
    const fromRoot = regexes.length > 0 ? relative(root, resolve(path)).replaceAll(sep, "/") : "";
    return regexes.some((regex) => regex.test(fromRoot));
  };
}
