/**
 * The characters that the search tries, each known by its place in `ALPHABET`. A partition sorts them into classes that an
 * automaton treats alike, so that a walk tries one character of each class: for `[0-9]+`, one digit and one other.
 */
import { cached } from "../../runtime/collections.ts";

/** Printable ASCII, with the characters that read best first. */
export const ALPHABET = [
  ..."xabcdefghijklmnopqrstuvwyz1234567890/-._XABCDEFGHIJKLMNOPQRSTUVWYZ:~!$&'()+,;=@*[]%?#\"<>\\^`{|} ",
];

const PLACES = new Map(ALPHABET.map((character, place) => [character, place]));

/** Returns `undefined` for a text with a character outside the alphabet. */
export function toPlaces(text: string): number[] | undefined {
  const places = [...text].map((character) => PLACES.get(character) ?? -1);
  return places.includes(-1) ? undefined : places;
}

/** Equal partitions are one object. */
export interface Partition {
  /** The class of each place. */
  readonly classByPlace: readonly number[];
  /** The first place of each class. */
  readonly leaders: readonly number[];
  readonly refinements: Map<Partition, Partition>;
}

const partitions = new Map<string, Partition>();

export function partitionBy(trait: (place: number) => unknown): Partition {
  const classes = new Map<unknown, number>();
  const classByPlace = ALPHABET.map((_, place) => cached(classes, trait(place), () => classes.size));
  return cached(partitions, classByPlace.join(), () => ({
    classByPlace,
    leaders: [...classes.values()].map((each) => classByPlace.indexOf(each)),
    refinements: new Map(),
  }));
}

export const ALL_ALIKE = partitionBy(() => true);

/** Returns the partition that tells two characters apart if either of these does. */
export function refine(a: Partition, b: Partition): Partition {
  return cached(a.refinements, b, () => partitionBy((place) => `${a.classByPlace[place]} ${b.classByPlace[place]}`));
}
