/** `Cue`, on a pool of child processes. None starts before the first call or `warmUp`. */
import type { Clock } from "../../../shared/runtime/clock.ts";
import { type Caller, NotAllowedError, type Outbound } from "../outbound/outbound.ts";
import { isDeeperThan } from "../values/size.ts";
import { ChildEvaluator } from "./child.ts";
import { type Cue, CueError } from "./cue.ts";
import { MAX_INPUT_DEPTH, MAX_SOURCE_BYTES } from "./limits.ts";
import { Pool } from "./pool.ts";
import { parseHttpRequest } from "./processing.ts";
import type { Job, Outcome } from "./protocol.ts";

export function createCue(outbound: Outbound, clock: Clock): Cue {
  const pool = new Pool(() => new ChildEvaluator(clock), clock);

  async function submit(job: Job, caller: Caller): Promise<Outcome> {
    const problem = findExceededLimit(job);
    return problem ? { type: "problem", problem } : pool.run(job, caller);
  }

  return {
    async evaluate(source, given, output, caller) {
      // Most of an evaluation's time goes into reading its inputs, and a source must declare those that it uses.
      const inputs = Object.fromEntries(Object.entries(given).filter(([name]) => source.includes(name)));
      let outcome = await submit({ source, run: { inputs, output } }, caller);
      if (outcome.type === "call") {
        const request = parseHttpRequest(outcome.http);
        // A refusal quotes the URL's origin, which the source may have taken from a Secret.
        if (outbound.findRefusal(request.url, caller.namespace) && !sourceNamesHost(request.url, source)) {
          throw new NotAllowedError("processing.http: the URL that was computed may not be called");
        }
        const { body: answer } = await outbound.call(request, caller);
        outcome = await submit({ source, run: { inputs, output, answer } }, caller);
      }
      if (outcome.type === "problem") throw new CueError(outcome.problem);
      return outcome.type === "output" ? outcome.value : undefined;
    },
    async check(source, caller) {
      const outcome = await submit({ source }, caller);
      if (outcome.type === "problem") return { problem: outcome.problem, fields: [] };
      if (outcome.type !== "fields") return { fields: [] };
      const { fields, verdictFields, url } = outcome;
      return { fields, url, ...(verdictFields.length > 0 && { verdictFields }) };
    },
    warmUp: () => pool.warmUp(),
    untilWarm: () => pool.untilWarm(),
    close: () => pool.close(),
  };
}

function sourceNamesHost(url: string, source: string): boolean {
  return URL.canParse(url) && source.toLowerCase().includes(new URL(url).host);
}

function findExceededLimit({ source, run }: Job): string | undefined {
  if (Buffer.byteLength(source) > MAX_SOURCE_BYTES) return `the source is over ${MAX_SOURCE_BYTES / 1024} KiB`;
  const inputs = [...Object.values(run?.inputs ?? {}), run?.answer];
  const tooDeep = inputs.some((input) => isDeeperThan(MAX_INPUT_DEPTH, input));
  return tooDeep ? `an input is nested more than ${MAX_INPUT_DEPTH} levels deep` : undefined;
}
