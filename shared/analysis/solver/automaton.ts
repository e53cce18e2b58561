/**
 * A regex as a deterministic automaton, which reads a text one character at a time. For `^/a+$`, the start state goes on
 * only for `/`, the next only for `a`, and the one after that accepts and stays where it is for each further `a`.
 *
 * The states are made from RE2's compiled program when they are first reached, so a regex costs only as much as the
 * search walks of it. That program is not a public API of re2js, which is why its version is pinned. Its opcodes are
 * those of https://github.com/google/re2j/blob/master/java/com/google/re2j/Inst.java
 */

import { compileRe2 } from "../../mesh/re2.ts";
import { boundedCache } from "../../runtime/cache.ts";
import { cached } from "../../runtime/collections.ts";
import { ALL_ALIKE, ALPHABET, type Partition, partitionBy, refine } from "./alphabet.ts";

/** The search was given up. What it was about is reported as not judged. */
export class TooComplex extends Error {
  override readonly name = "TooComplex";
}

interface Instruction {
  op: number;
  out: number;
  arg: number;
  runes: ArrayLike<number>;
  matchRune(code: number): boolean;
}

const OP = { alt: 1, altMatch: 2, emptyWidth: 4, fail: 5, match: 6, firstRune: 8, lastRune: 11 };
const AT = { start: 1 | 4, end: 2 | 8 };

export interface State {
  readonly id: number;
  /** The text so far matches. */
  readonly accepts: boolean;
  /** Whether every longer text matches, or none does, if one of those is so. */
  readonly final?: boolean;
  /** The characters of one class lead to the same state. */
  readonly classes: Partition;
  next(place: number): State;
}

function settled(id: number, final: boolean): State {
  const state: State = { id, accepts: final, final, classes: ALL_ALIKE, next: () => state };
  return state;
}

const [NEVER, ALWAYS] = [settled(0, false), settled(1, true)];
const automata = boundedCache<State>(20_000);

export function buildAutomaton(regex: string): State {
  return cached(automata, regex, () => buildFromPlainText(regex) ?? determinize(regex));
}

/** This matches flags, plain text at the start, and an end that no quantifier or alternative ties to that text. */
const TEXT_FIRST = /^(\(\?i\))?\^((?:[\w/~%:-]|\\[!-/:-@[-^])+)(\$?|(?:\\\.\?)?\(\?:[\w/:|$]+\))$/;

/** Most patterns are a name or a path with one of a few ends, and then only the end needs compiling, once. */
function buildFromPlainText(regex: string): State | undefined {
  const [, flags = "", text, end] = TEXT_FIRST.exec(regex) ?? [];
  if (text === undefined) return undefined;
  return [...text.replace(/\\(.)/g, "$1")].reduceRight(
    (rest: State, character, at): State => {
      const { has, classes } = oneOf(flags ? character.toLowerCase() + character.toUpperCase() : character);
      return { id: -1 - at, accepts: false, classes, next: (place) => (has[place] ? rest : NEVER) };
    },
    buildAutomaton(`${flags}^${end}`),
  );
}

interface Characters {
  /** By place in the alphabet. */
  has: readonly boolean[];
  classes: Partition;
}

const characterSets = new Map<string | number, Characters>();

function readCharacters(instruction: Instruction): Characters {
  const { arg, runes } = instruction;
  const key = runes.length === 1 ? (runes[0] ?? 0) * 2 + (arg & 1) : Array.from(runes).join();
  return charactersWhere(key, (character) => instruction.matchRune(character.charCodeAt(0)));
}

function oneOf(characters: string): Characters {
  return charactersWhere(`of ${characters}`, (character) => characters.includes(character));
}

function charactersWhere(key: string | number, fits: (character: string) => boolean): Characters {
  return cached(characterSets, key, () => {
    const has = ALPHABET.map(fits);
    if (!has.includes(true)) throw new TooComplex("a pattern has a character outside printable ASCII");
    return { has, classes: partitionBy((place) => has[place]) };
  });
}

function determinize(regex: string): State {
  const program = compileRe2(regex)?.re2().prog;
  if (!program) throw new TooComplex("a pattern is not valid RE2");
  const instructions: readonly Instruction[] = program.inst;
  const start: number = program.start;
  const states = new Map<string, State>();
  const visited = instructions.map(() => 0);
  let visits = 0;

  /** Returns where the threads wait for a character or for the text's end, or `true` once one has matched. */
  function closure(threads: number[], position: number): number[] | true {
    const waiting: number[] = [];
    const visit = ++visits;
    for (let at = threads.pop(); at !== undefined; at = threads.pop()) {
      const instruction = instructions[at];
      if (!instruction || visited[at] === visit) continue;
      visited[at] = visit;
      const { op, out, arg } = instruction;
      if (op === OP.match) return true;
      if (op > OP.lastRune || (op === OP.emptyWidth && arg & ~(AT.start | AT.end))) {
        throw new TooComplex("a pattern tests a word boundary");
      }
      const unmet = op === OP.emptyWidth ? arg & ~position : 0;
      if (op === OP.fail || unmet & AT.start) continue;
      if (op >= OP.firstRune || unmet) waiting.push(at);
      else if (op === OP.alt || op === OP.altMatch) threads.push(out, arg);
      else threads.push(out);
    }
    return waiting.sort((a, b) => a - b);
  }

  function findState(threads: number[], position: number): State {
    // A match may begin anywhere, so every step starts a new thread.
    threads.push(start);
    const waiting = closure(threads, position);
    if (waiting === true) return ALWAYS;
    if (waiting.length === 0) return NEVER;
    return cached(states, `${position} ${waiting.join()}`, () => waitingAt(waiting, position));
  }

  function waitingAt(waiting: readonly number[], position: number): State {
    const moves: { on: Characters; to: number }[] = [];
    for (const at of waiting) {
      const instruction = instructions[at];
      if (instruction && instruction.op >= OP.firstRune)
        moves.push({ on: readCharacters(instruction), to: instruction.out });
    }
    const classes = moves.reduce((partition, { on }) => refine(partition, on.classes), ALL_ALIKE);
    const targets = (place: number) => moves.filter(({ on }) => on.has[place]).map(({ to }) => to);
    const successors: State[] = [];
    return {
      id: states.size + 2,
      accepts: moves.length < waiting.length && closure([...waiting], position | AT.end) === true,
      classes,
      next: (place) => (successors[classes.classByPlace[place] ?? 0] ??= findState(targets(place), 0)),
    };
  }

  return findState([], AT.start);
}

const MAX_PAIRS = 20_000;
const EVERY_PLACE = ALPHABET.map((_, place) => place);

/**
 * Walks two automata in step, and returns the shortest text for which `isWanted` holds of their states. The second reads
 * each character as `translate` gives it. Returns `undefined` if there is no such text.
 */
function findText(
  start: readonly [State, State],
  isWanted: (a: State, b: State) => boolean,
  { places = EVERY_PLACE, translate = (place: number) => place } = {},
): string | undefined {
  const seen = new Map<State, Set<State>>([[start[0], new Set([start[1]])]]);
  // An array's iterator also visits what is added meanwhile, so this is a breadth-first search.
  const queue = [{ a: start[0], b: start[1], text: "" }];
  for (const { a, b, text } of queue) {
    if (isWanted(a, b)) return text;
    if (queue.length > MAX_PAIRS) throw new TooComplex("a pattern has too many states");
    for (const place of places) {
      const [nextA, nextB] = [a.next(place), b.next(translate(place))];
      const partners = cached(seen, nextA, () => new Set<State>());
      if (!partners.has(nextB)) queue.push({ a: nextA, b: nextB, text: text + ALPHABET[place] });
      partners.add(nextB);
    }
  }
  return undefined;
}

const disagree = (a: State, b: State) => a.accepts !== b.accepts;

export function findShortestMatch(regex: string): string | undefined {
  return findText([buildAutomaton(regex), NEVER], disagree);
}

export function isSameLanguage(a: string, b: string): boolean {
  return a === b || findText([buildAutomaton(a), buildAutomaton(b)], disagree) === undefined;
}

/** Whether a text matches exactly when its part before the first `separator` does. */
export function ignoresTextAfter(regex: string, separator: string): boolean {
  const separatorPlace = ALPHABET.indexOf(separator);
  const restMatters = (state: State) =>
    findText([state.next(separatorPlace), state.accepts ? ALWAYS : NEVER], disagree) !== undefined;
  const places = EVERY_PLACE.filter((place) => place !== separatorPlace);
  return findText([buildAutomaton(regex), NEVER], restMatters, { places }) === undefined;
}

/** Whether the regex treats each of these characters as it treats `!`, which stands for any that it does not name. */
export function ignoresCharacters(regex: string, characters: string): boolean {
  const translate = (place: number) => (characters.includes(ALPHABET[place] ?? "") ? ALPHABET.indexOf("!") : place);
  const start = buildAutomaton(regex);
  return findText([start, start], disagree, { translate }) === undefined;
}

/** Whether a match can begin after the first character, as that of `/admin` can and that of `^/admin` cannot. */
export function isUnanchored(regex: string): boolean {
  return buildAutomaton(regex).next(ALPHABET.indexOf("!")).final !== false;
}
