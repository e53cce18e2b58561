/** What passes between the server and an evaluator process. */
import type { JsonObject } from "../../../shared/patch/json.ts";

export interface Job {
  source: string;
  /** Absent for a check. */
  run?: {
    inputs: JsonObject;
    output: string;
    /** What the source's `processing.http` call was answered with. */
    answer?: JsonObject;
  };
}

export type Outcome =
  | { type: "fields"; fields: string[]; url?: string }
  | { type: "output"; value?: unknown }
  /** The source's `processing.http`: make this call, and send the job again with the answer. */
  | { type: "call"; http: unknown }
  | { type: "problem"; problem: string };

/** A process sends `"ready"` once, and then one reply for each job. A `spent` process must be replaced. */
export type Report = "ready" | { outcome: Outcome; spent: boolean };

/** How a process says that it passed its memory limit. It cannot reply from inside an evaluation. */
export const OUT_OF_MEMORY_EXIT_CODE = 86;
