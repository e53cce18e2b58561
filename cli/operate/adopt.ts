/** Taking over from a Go operator: a sweep, between the steps that a function declares. */

import type { Fault } from "../../shared/app/fault.ts";
import { createReader } from "../../shared/cluster/reader.ts";
import { merged, type SweepReport, sweepAll } from "../../shared/reconcile/settle.ts";
import type { SweepOptions } from "../../shared/reconcile/sweep.ts";
import { type Deployed, hasInputs } from "./installation.ts";
import { runningPredecessors } from "./predecessor.ts";
import { isComplete, runOnce } from "./run-once.ts";

/** What would make an adoption lose protection, or be undone. It only reads. */
export async function obstaclesTo(deployed: Deployed): Promise<Fault[]> {
  const reader = createReader(deployed.runtime.cluster);
  if (!(await hasInputs(reader, deployed))) return [];
  const own = await deployed.operations.adoption?.obstacles?.(reader);
  return [...(await runningPredecessors(reader, deployed, { isAdopting: true })), ...(own ?? [])];
}

/** Every step leaves a state from which a sweep, or another adoption, can go on. */
export async function adopt(
  { meshFunction, operations, runtime }: Deployed,
  { force = false, ...options }: Pick<SweepOptions, "onProgress"> & { force?: boolean } = {},
): Promise<SweepReport> {
  const { before = [], after = [], afterForced = after } = operations.adoption ?? {};
  const sweep = () => sweepAll([meshFunction], runtime, options);

  const claimed = await runOnce(before, runtime);
  if (!isComplete(claimed)) return claimed;
  const swept = await sweep();
  // What the operator left may be all that still protects something.
  if (!isComplete(swept)) return merged([claimed, swept]);
  const cleared = await runOnce(force ? afterForced : after, runtime);
  // A released finalizer may have let a policy go, whose outputs are now stale.
  return merged([claimed, swept, cleared, ...(cleared.changes.length > 0 ? [await sweep()] : [])]);
}
