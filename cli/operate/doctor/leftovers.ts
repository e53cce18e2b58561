/** What a Go operator has left behind, found by adopting a copy of the cluster. */

import { type Fault, risky } from "../../../shared/app/fault.ts";
import { describeObject } from "../../../shared/cluster/object.ts";
import { Snapshot } from "../../../shared/offline/snapshot.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { summarize } from "../../../shared/runtime/parse.ts";
import { runOnce } from "../run-once.ts";
import type { CheckContext } from "./check-context.ts";

export async function checkLeftovers({ name, meshFunction, operations, runtime }: CheckContext): Promise<Fault[]> {
  const { before = [], after = [] } = operations.adoption ?? {};
  const permanent = new Set(meshFunction.reconcilers?.map((reconciler) => reconciler.name));
  const copy = { ...runtime, cluster: new Snapshot(runtime.cluster), dryRun: true };
  const steps = [...before, ...after].filter((step) => !permanent.has(step.name));
  const { changes, findings, failures } = await runOnce(steps, copy);
  if (failures[0]) throw failures[0].error;

  const held = findings.filter(({ severity }) => severity === "error");
  const left = unique([...changes, ...held].map(({ object }) => describeObject(object)));
  if (left.length === 0) return [];
  const problem = `What ${operations.predecessor?.name ?? "an operator"} wrote is still there: ${summarize(left)}.`;
  return [risky("NotAdopted", problem, `Run: meshwright sync ${name} --adopt`)];
}
