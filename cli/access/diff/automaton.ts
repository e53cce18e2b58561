/** A regular expression as a deterministic automaton, built from RE2's program as far as it is walked. */
import { boundedCache } from "../../../shared/runtime/cache.ts";
import { re2 } from "../chain/request.ts";

/** Printable ASCII, with the characters that read best first. */
export const ALPHABET = [
  ..."xabcdefghijklmnopqrstuvwyz1234567890/-._XABCDEFGHIJKLMNOPQRSTUVWYZ:~!$&'()+,;=@*[]%?#\"<>\\^`{|} ",
];

/** A set of characters, by their places in the alphabet. */
export type Characters = bigint;
export const ALL_CHARACTERS: Characters = (1n << BigInt(ALPHABET.length)) - 1n;
export const BITS = ALPHABET.map((_, place) => 1n << BigInt(place));

/** A search that was given up. What it was about is reported as not judged. */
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
  /** The state treats two characters alike unless one of these sets holds only one of them. */
  readonly distinctions: readonly Characters[];
  next(place: number): State;
}

function settled(id: number, final: boolean): State {
  const state: State = { id, accepts: final, final, distinctions: [], next: () => state };
  return state;
}

const [NEVER, ALWAYS] = [settled(0, false), settled(1, true)];
const automata = boundedCache<State>(20_000);
const characterSets = new Map<string, Characters>();

export function automatonOf(regex: string): State {
  const start = automata.get(regex) ?? determinize(regex);
  automata.set(regex, start);
  return start;
}

/** Nothing for a text with a character outside the alphabet. */
export function placesOf(text: string): number[] | undefined {
  const places = [...text].map((character) => ALPHABET.indexOf(character));
  return places.includes(-1) ? undefined : places;
}

function charactersOf(instruction: Instruction): Characters {
  const key = `${instruction.arg} ${Array.from(instruction.runes)}`;
  const matched = (set: Characters, bit: Characters, place: number) =>
    instruction.matchRune(ALPHABET[place]?.charCodeAt(0) ?? 0) ? set | bit : set;
  const characters = characterSets.get(key) ?? BITS.reduce(matched, 0n);
  characterSets.set(key, characters);
  if (characters === 0n) throw new TooComplex("a pattern has a character outside printable ASCII");
  return characters;
}

function determinize(regex: string): State {
  const program = re2(regex)?.re2().prog;
  if (!program) throw new TooComplex("a pattern is not valid RE2");
  const instructions: readonly Instruction[] = program.inst;
  const states = new Map<string, State>();

  /** Where the threads wait for a character or for the text's end; `true` once one has matched. */
  function closure(threads: readonly number[], position: number): number[] | true {
    const reached = new Set(threads);
    const waiting: number[] = [];
    for (const at of reached) {
      const { op = OP.fail, out = 0, arg = 0 } = instructions[at] ?? {};
      if (op === OP.match) return true;
      if (op > OP.lastRune || (op === OP.emptyWidth && arg & ~(AT.start | AT.end))) {
        throw new TooComplex("a pattern tests a word boundary");
      }
      if (op >= OP.firstRune) waiting.push(at);
      else if (op === OP.alt || op === OP.altMatch) reached.add(out).add(arg);
      else if (op === OP.emptyWidth && arg & ~position) waiting.push(...(arg & AT.start & ~position ? [] : [at]));
      else if (op !== OP.fail) reached.add(out);
    }
    return waiting.sort((a, b) => a - b);
  }

  function stateOf(threads: readonly number[], position: number): State {
    // A match may begin anywhere, so every step starts a new thread.
    const waiting = closure([...threads, program?.start ?? 0], position);
    if (waiting === true) return ALWAYS;
    if (waiting.length === 0) return NEVER;
    const key = `${position} ${waiting}`;
    const known = states.get(key);
    if (known) return known;

    const moves = waiting.flatMap((at) => {
      const instruction = instructions[at];
      return instruction && instruction.op >= OP.firstRune
        ? { on: charactersOf(instruction), to: instruction.out }
        : [];
    });
    const targets = (place: number) => moves.flatMap(({ on, to }) => (on & (BITS[place] ?? 0n) ? to : []));
    const successors: State[] = [];
    const state: State = {
      id: states.size + 2,
      accepts: closure(waiting, position | AT.end) === true,
      distinctions: moves.map(({ on }) => on),
      next: (place) => (successors[place] ??= stateOf(targets(place), 0)),
    };
    states.set(key, state);
    return state;
  }

  return stateOf([], AT.start);
}
