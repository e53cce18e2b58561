/** The limit on all the CUE of one review. The evaluator limits each evaluation. */
import type { Clock } from "../../../shared/runtime/clock.ts";
import { CueError } from "../cue/cue.ts";
import { MAX_EVALUATION_MS } from "../cue/limits.ts";
import type { Services } from "../rules/scene.ts";

const MAX_REVIEW_MS = 2500;
const SPENT = `the CUE of one request may run for ${MAX_REVIEW_MS / 1000} s in all`;

export function withBudget(cue: Services["cue"], clock: Clock): Services["cue"] {
  let spent = 0;

  async function timed<Result>(work: () => Promise<Result>): Promise<Result> {
    const startedAt = clock.now();
    const result = await work();
    // What a call takes beyond one evaluation's limit is a wait for an evaluator, and not the policy's doing.
    spent += Math.min(clock.now() - startedAt, MAX_EVALUATION_MS);
    return result;
  }

  return {
    async evaluate(...args) {
      const result = await timed(() => cue.evaluate(...args));
      if (spent > MAX_REVIEW_MS) throw new CueError(SPENT);
      return result;
    },
    check: async (...args) =>
      spent > MAX_REVIEW_MS ? { problem: SPENT, fields: [] } : timed(() => cue.check(...args)),
  };
}
