/** What a row of the benchmark is given. */
import type { Figure } from "./figures.ts";
import type { findPeers } from "./peers.ts";
import type { Product } from "./product.ts";

export interface Bench {
  product: Product;
  peers: Awaited<ReturnType<typeof findPeers>>;
  /** The policies in a burst, and at the small end of a growth row. */
  size: number;
  rounds: number;
  /** How long a webhook is kept under load in one round. */
  loadMs: number;
}

export type Row = (bench: Bench) => Promise<Figure[]>;

/** Each round measures every side in turn. A side that is `undefined` is not installed, and stays `undefined`. */
export async function inRounds<Side, Sample>(
  rounds: number,
  sides: (Side | undefined)[],
  measure: (side: Side) => Promise<Sample>,
): Promise<(Sample[] | undefined)[]> {
  const samples = sides.map((side) => (side === undefined ? undefined : []));
  for (let round = 0; round < rounds; round++) {
    for (const [index, side] of sides.entries()) samples[index]?.push(await measure(side));
  }
  return samples;
}

export const valuesOf = (samples: object[] | undefined, field: string): number[] | undefined =>
  samples?.map((sample) => sample[field]);
