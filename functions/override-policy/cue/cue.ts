/** CUE, as the rest of the function sees it. Which evaluator runs it, and where, stays behind this interface. */
import type { JsonObject } from "../../../shared/patch/json.ts";
import type { Caller } from "../outbound/outbound.ts";

export interface CueCheck {
  /** What is wrong with the source whatever its inputs. */
  problem?: string;
  /** Its top-level fields, conditional ones included; none when there is a problem. */
  fields: string[];
  /** The fields of its `validate`, as far as they do not depend on the inputs. */
  verdictFields?: string[];
  /** That of `processing.http`, when it does not depend on the inputs. */
  url?: string;
}

/**
 * Calls reject with a `CueError` or an `OutboundError` when the rule is at fault. Anything else, such as a full queue
 * or the reason of the caller's signal, is our own failure.
 */
export interface Cue {
  /**
   * Unifies each input with the top-level field of its name and returns the field `output`, which must be concrete;
   * `undefined` when the source yields no such field. A `processing.http` call is made first.
   */
  evaluate(source: string, inputs: JsonObject, output: string, caller: Caller): Promise<unknown>;
  /** For a policy's admission. It makes no HTTP call, and reports the source's faults instead of rejecting. */
  check(source: string, caller: Caller): Promise<CueCheck>;
  /** Starts the evaluators ahead of the first call. It returns at once and may be called any number of times. */
  warmUp(): void;
  /** Resolves once the evaluators that have been started can take jobs. */
  untilWarm(): Promise<void>;
  close(): Promise<void>;
}

/** The source is wrong, fails on these inputs or is past a limit. The message quotes nothing from the inputs. */
export class CueError extends Error {
  override readonly name = "CueError";
}
