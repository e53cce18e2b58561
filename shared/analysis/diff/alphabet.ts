/** The characters that the search tries, each known by its place, and the ways to sort them into classes. */
import { cached } from "../../runtime/collections.ts";

/** Printable ASCII, with the characters that read best first. */
export const ALPHABET = [
  ..."xabcdefghijklmnopqrstuvwyz1234567890/-._XABCDEFGHIJKLMNOPQRSTUVWYZ:~!$&'()+,;=@*[]%?#\"<>\\^`{|} ",
];

const PLACES = new Map(ALPHABET.map((character, place) => [character, place]));

/** Nothing for a text with a character outside the alphabet. */
export function placesOf(text: string): number[] | undefined {
  const places = [...text].map((character) => PLACES.get(character) ?? -1);
  return places.includes(-1) ? undefined : places;
}

/** Equal partitions are one object. */
export interface Partition {
  /** By place. */
  readonly classOf: readonly number[];
  /** The first place of each class. */
  readonly leaders: readonly number[];
  readonly refinements: Map<Partition, Partition>;
}

const partitions = new Map<string, Partition>();

export function partitionBy(traitOf: (place: number) => unknown): Partition {
  const classes = new Map<unknown, number>();
  const classOf = ALPHABET.map((_, place) => cached(classes, traitOf(place), () => classes.size));
  return cached(partitions, classOf.join(), () => ({
    classOf,
    leaders: [...classes.values()].map((each) => classOf.indexOf(each)),
    refinements: new Map(),
  }));
}

export const ALL_ALIKE = partitionBy(() => true);

/** Tells two characters apart if either does. */
export function refine(a: Partition, b: Partition): Partition {
  return cached(a.refinements, b, () => partitionBy((place) => `${a.classOf[place]} ${b.classOf[place]}`));
}
