import type { MeshApp } from "../../shared/app/app.ts";
import type { Simulation } from "../../shared/offline/simulate.ts";
import type { Survey } from "../graph/survey.ts";
import type { Journal } from "./journal.ts";
import type { Redact } from "./redact.ts";

/** What the dev server serves. Read `app` and `simulation` for each request: a reload replaces them. */
export interface DevSession {
  /** Where the objects are, in a few words. */
  readonly source: string;
  readonly app: MeshApp;
  /** The last good state of the files. Absent on a live cluster. */
  readonly simulation?: Simulation;
  /** Every object that is shown goes through this first. */
  readonly redact: Redact;
  /** Why the files as they are now were not loaded. */
  readonly faults: readonly string[];
  readonly journal: Journal;
  /** What the home page shows. */
  survey(): Promise<Survey>;
  /** Keeps up with the files or the cluster, until the signal aborts. */
  follow(signal: AbortSignal): Promise<void>;
}
