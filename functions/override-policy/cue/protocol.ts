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
  | { type: "fields"; fields: string[]; verdictFields: string[]; url?: string }
  | { type: "output"; value?: unknown }
  /** The source's `processing.http`: make this call, and send the job again with the answer. */
  | { type: "call"; http: unknown }
  /** `endedEvaluator`: the program alone passed a limit, at the cost of a process. */
  | { type: "problem"; problem: string; endedEvaluator?: boolean };

/** A job as it is sent, with the CPU time that it may take. */
export interface Assignment {
  job: Job;
  limitMs: number;
}

/** A process sends `"ready"` once, and then one reply for each job. A `spent` process must be replaced. */
export type Report = "ready" | { outcome: Outcome; spent: boolean; cpuMs: number };

/** How a process says that it passed a limit. It cannot reply from inside an evaluation. */
export const OUT_OF_TIME_EXIT_CODE = 87;
export const OUT_OF_MEMORY_EXIT_CODE = 86;
