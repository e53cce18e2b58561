/** Spells out a regex's choices, since Istio has lists of values where a regex has `|`. */
import type { Parsed } from "../../../shared/runtime/parse.ts";
import { CHARACTER_OR_DOT, shape } from "./literal.ts";

export const MAX_REGEX_LENGTH = 4096;
export const MAX_ALTERNATIVES = 256;

const CHOICE = shape(String.raw`\((?:\?:)?(${CHARACTER_OR_DOT}+(?:\|${CHARACTER_OR_DOT}+)*)\)`);
const QUANTIFIERS = new Set(["*", "+", "?", "{"]);
/** A character, an escape or a whole class: the parentheses of `[^(/)]` are no group. */
const TOKEN = /\[(?:\\.|[^\\\]])*\]?|\\?./gsu;

/**
 * `^/(a|b)$|/c` gives `/a$`, `/b$` and `/c`. Only groups of literals are expanded. Other groups, and whatever does not
 * parse, stay in the result, where they fit no shape that can be translated.
 */
export function expandAlternatives(regex: string): Parsed<string[]> {
  if (regex.length > MAX_REGEX_LENGTH) return { ok: false, problem: `is longer than ${MAX_REGEX_LENGTH} characters` };

  const branches = splitBranches(regex).map(listChoices);
  if (branches.length > 1 && branches.some((choices) => choices.length === 0)) {
    return { ok: false, problem: "has an empty alternative" };
  }
  const count = branches.reduce((sum, choices) => sum + combinationCount(choices), 0);
  if (count > MAX_ALTERNATIVES) return { ok: false, problem: `has more than ${MAX_ALTERNATIVES} alternatives` };
  return { ok: true, value: branches.flatMap(combinations).map(withoutNeedlessEscapes) };
}

/** The parts between top-level bars, each as a list of atoms: a token, or a whole group. */
function splitBranches(regex: string): string[][] {
  let atoms: string[] = [];
  const branches = [atoms];
  let depth = 0;
  for (const token of regex.match(TOKEN) ?? []) {
    if (depth > 0) {
      atoms[atoms.length - 1] += token;
    } else if (token === "|") {
      atoms = [];
      branches.push(atoms);
    } else {
      atoms.push(token);
    }
    if (token === "(") depth++;
    if (token === ")" && depth > 0) depth--;
  }
  return branches;
}

/** What may stand at each place of a branch, after its leading `^`. */
function listChoices(branch: string[]): string[][] {
  const atoms = branch[0] === "^" ? branch.slice(1) : branch;
  return atoms.map((atom, index) => {
    const options = CHOICE.exec(atom)?.[1];
    if (options === undefined || QUANTIFIERS.has(atoms[index + 1] ?? "")) return [atom];
    return splitBranches(options).map((tokens) => tokens.join(""));
  });
}

function combinationCount(choices: string[][]): number {
  return choices.reduce((product, options) => product * options.length, 1);
}

function combinations(choices: string[][]): string[] {
  return choices.reduce((heads, options) => heads.flatMap((head) => options.map((option) => head + option)), [""]);
}

/** So that `\/` and `/` need no separate shapes. */
function withoutNeedlessEscapes(regex: string): string {
  return regex.replace(/\\(.)/gs, (escaped, character: string) => ("/-_~".includes(character) ? character : escaped));
}
