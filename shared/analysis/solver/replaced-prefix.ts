/**
 * Turns a test of a rewritten path into a test of the path that the client sent. Say that a route replaces the prefix
 * `/shop/` with `/v1/`. The backend's rule for `/v1/orders*` then matches the requests for `/shop/orders*`, and its
 * rule for `/admin*` matches none.
 */
import type { Replacement } from "../../mesh/predicate/fields.ts";
import { exactPath, type Pattern, prefix } from "../../mesh/predicate/patterns.ts";
import { all, any, match, not, type Predicate } from "../../mesh/predicate/predicate.ts";
import { escapeRegex } from "../../runtime/regex.ts";

/** The first replacement whose prefix the path has is made. Returns `undefined` for a regex that a user wrote. */
export function undoReplacements(pattern: Pattern, replacements: readonly Replacement[]): Predicate | undefined {
  if (pattern.regex === "") return true;
  if (!pattern.literal || pattern.regex.startsWith("(?i)")) return undefined;
  const { form } = pattern;
  const alternatives = form?.type === "path prefix" ? [exactPath(form.text), prefix(`${form.text}/`)] : [pattern];
  return replacements.reduceRight((otherwise: Predicate, replacement) => {
    const isReplaced = replacement.prefix === "/" || match("path", prefix(replacement.prefix));
    const matches = any(alternatives.flatMap(({ regex }) => undoReplacement(regex, replacement)));
    return any([matches, all([not(isReplaced), otherwise])]);
  }, false);
}

/** The regexes that we build are a row of these: a character, or a class of characters that is repeated. */
const ATOM = /\[(?:\\.|[^\]])*\][*+]|\\.|./g;
const ANY_TEXT = ".*";

const isRepeated = (atom: string) => /^[[.].*\*$/.test(atom);

function splitIntoAtoms(regex: string): string[] {
  const atoms: string[] = regex.match(ATOM) ?? [];
  const start = atoms[0] === "^" ? atoms.slice(1) : [ANY_TEXT, ...atoms];
  const whole = start.at(-1) === "$" ? start.slice(0, -1) : [...start, ANY_TEXT];
  return whole.flatMap((atom) => (atom.endsWith("]+") ? [atom.slice(0, -1), `${atom.slice(0, -1)}*`] : atom));
}

/** Reads the replacement's text along the regex. Whatever is left of the regex must match the rest of the path. */
function undoReplacement(regex: string, { prefix: written, by }: Replacement): Predicate[] {
  const atoms = splitIntoAtoms(regex);
  const advance = (position: number, character: string): number[] => {
    const atom = atoms[position];
    if (atom === undefined) return [];
    const fits = new RegExp(`^${atom}$`).test(character);
    if (!isRepeated(atom)) return fits ? [position + 1] : [];
    return [...(fits ? [position] : []), ...advance(position + 1, character)];
  };
  let positions = [0];
  for (const character of by) positions = [...new Set(positions.flatMap((position) => advance(position, character)))];
  return positions.map((position) => match("path", buildPattern(written, atoms.slice(position))));
}

function buildPattern(start: string, rest: readonly string[]): Pattern {
  const isOpen = rest.at(-1) === ANY_TEXT;
  const fixed = isOpen ? rest.slice(0, -1) : rest;
  if (fixed.every((atom) => atom.length === 1 || atom.startsWith("\\"))) {
    const text = start + fixed.map((atom) => atom.at(-1)).join("");
    return isOpen ? prefix(text) : exactPath(text);
  }
  const spelled = rest.map((atom) => (isRepeated(atom) ? "*" : atom.startsWith("[") ? "" : atom.at(-1))).join("");
  return {
    regex: `^${escapeRegex(start)}${rest.join("")}$`,
    name: start + spelled,
    literal: { at: "start", text: start },
  };
}
