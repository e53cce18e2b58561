/** What a row of the benchmark is given. */
import type { Figure } from "./figures.ts";
import type { findPeers } from "./peers.ts";
import type { Product } from "./product.ts";

export interface Bench {
  product: Product;
  peers: Awaited<ReturnType<typeof findPeers>>;
  /** The policies in a burst, and at the small end of a growth row. */
  size: number;
  /** In place of each row's own effort. */
  rounds?: number;
  /** How long a webhook is kept under load in one round. */
  loadMs: number;
}

export type Row = (bench: Bench) => Promise<Figure[]>;

export interface Effort {
  rounds: number;
  /** After the first, no round begins that would end later than this. It keeps a full run to a quarter of an hour. */
  seconds: number;
}

/** Each round measures every side in turn. A side that is `undefined` is not installed, and stays `undefined`. */
export async function inRounds<Side, Sample>(
  bench: Bench,
  usual: Effort,
  sides: (Side | undefined)[],
  measure: (side: Side) => Promise<Sample>,
): Promise<(Sample[] | undefined)[]> {
  const { rounds, seconds } = bench.rounds ? { rounds: bench.rounds, seconds: Infinity } : usual;
  const samples = sides.map((side) => (side === undefined ? undefined : []));
  const startedAt = performance.now();
  for (let done = 1; done <= rounds; done++) {
    for (const [index, side] of sides.entries()) samples[index]?.push(await measure(side));
    const secondsPerRound = (performance.now() - startedAt) / 1000 / done;
    if (secondsPerRound * (done + 1) > seconds) break;
  }
  return samples;
}

export const valuesOf = (samples: object[] | undefined, field: string): number[] | undefined =>
  samples?.map((sample) => sample[field]);
