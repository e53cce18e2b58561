import type { MeshApp } from "../../shared/app/app.ts";
import type { Simulation } from "../../shared/offline/simulate.ts";

/** What the dev server serves. Read `app` and `simulation` for each request: a reload replaces them. */
export interface DevSession {
  /** Where the objects are, in a few words. */
  readonly source: string;
  readonly app: MeshApp;
  /** The last good state of the files. Absent on a live cluster. */
  readonly simulation?: Simulation;
  /** Keeps up with the files or the cluster, until the signal aborts. */
  follow(signal: AbortSignal): Promise<void>;
}
