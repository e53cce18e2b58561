/** Plays many histories, and tells the story of the first that fails. */
import { historyOf, shrink } from "./history.ts";
import { WINDOWS } from "./safety.ts";
import { type Check, play } from "./simulation.ts";
import type { World } from "./world.ts";

export interface Search {
  passed: number;
  writes: number;
  narrowEdits: number;
  /** In how many histories a request got through in each window. */
  windows: Record<string, number>;
  failure?: { seed: number; check: Check; story: string };
}

export async function search(world: World, firstSeed: number, histories: number): Promise<Search> {
  const result: Search = {
    passed: 0,
    writes: 0,
    narrowEdits: 0,
    windows: Object.fromEntries(WINDOWS.map((window) => [window, 0])),
  };
  for (let seed = firstSeed; seed < firstSeed + histories; seed++) {
    const { failure, windows, writes, narrowEdits } = await play(world, historyOf(world, seed));
    if (failure)
      return { ...result, failure: { seed, check: failure.check, story: await storyOf(world, seed, failure) } };
    result.passed++;
    result.writes += writes;
    result.narrowEdits += narrowEdits;
    for (const window of windows) result.windows[window]++;
  }
  return result;
}

async function storyOf(world: World, seed: number, { check }: { check: Check }): Promise<string> {
  const failsAlike = async (history) => (await play(world, history)).failure?.check === check;
  const { trace, failure } = await play(world, await shrink(historyOf(world, seed), failsAlike));
  const lines = trace.map((line) => `  ${line()}`);
  return [`Seed ${seed} fails the check "${check}". Shrunk:`, ...lines, `  => ${failure.problem}`].join("\n");
}
