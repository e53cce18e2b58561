/** Carries out an uninstall. Each stage starts only if the one before it succeeded, and a second run does the rest. */
import type { Cluster } from "../../../shared/cluster/cluster.ts";
import { Pod } from "../../../shared/cluster/core-kinds.ts";
import { hasStatus } from "../../../shared/cluster/errors.ts";
import { describeObject } from "../../../shared/cluster/object.ts";
import { createReader } from "../../../shared/cluster/reader.ts";
import { FUNCTION_LABEL, INSTALL_SELECTOR, WORKLOAD_TYPE_LABEL } from "../../../shared/deploy/names.ts";
import { merged, type SweepReport } from "../../../shared/reconcile/settle.ts";
import { type Clock, sleep } from "../../../shared/runtime/clock.ts";
import { messageOf } from "../../../shared/runtime/logger.ts";
import { isComplete, runOnce } from "../run-once.ts";
import type { Part, Task, UninstallPlan } from "./plan.ts";

const POLL_MS = 1000;

export interface CarryOutOptions {
  cluster: Cluster;
  clock: Clock;
  /** How long to wait for the functions' pods to end. */
  patienceMs: number;
  onProgress(line: string): void;
}

/** Rejects if a part of the install cannot be deleted. What the engine could not write is in the report. */
export async function carryOut(plan: UninstallPlan, options: CarryOutOptions): Promise<SweepReport> {
  const { cluster, onProgress } = options;
  if (plan.configurations.length + plan.running.length > 0) {
    onProgress("Removing the webhook configurations");
    await deleteParts(cluster, plan.configurations);
    onProgress("Stopping the functions");
    await deleteParts(cluster, plan.running);
    await untilStopped(plan, options);
  }

  onProgress("Removing finalizers");
  const released = await perform(plan.finalizers);
  if (!isComplete(released) || plan.generated.every(({ reconcilers }) => reconcilers.length === 0)) return released;
  onProgress("Deleting generated objects");
  return merged([released, await perform(plan.generated)]);
}

async function deleteParts(cluster: Cluster, parts: readonly Part[]): Promise<void> {
  for (const { kind, object } of parts) {
    try {
      await cluster.delete(kind, object.metadata, { preconditions: { uid: object.metadata.uid } });
    } catch (error) {
      if (hasStatus(error, 404)) continue;
      throw new Error(`could not delete ${describeObject(object)}, so nothing later was done: ${messageOf(error)}`);
    }
  }
}

/** A function that still runs would put its finalizers back. */
async function untilStopped({ namespace, finalizers }: UninstallPlan, options: CarryOutOptions): Promise<void> {
  const { cluster, clock, patienceMs, onProgress } = options;
  const names = finalizers.map(({ deployed }) => deployed.name).join();
  const labelSelector = `${INSTALL_SELECTOR},${WORKLOAD_TYPE_LABEL}=events,${FUNCTION_LABEL} in (${names})`;
  const isRunning = () => createReader(cluster).exists(Pod, { namespace, labelSelector });
  if (!(await isRunning())) return;

  onProgress("Waiting for their pods to end");
  const deadline = clock.now() + patienceMs;
  while (clock.now() < deadline) {
    await sleep(clock, POLL_MS);
    if (!(await isRunning())) return;
  }
  onProgress("Some pods are still there. Their accounts and roles are gone, so they can no longer write");
}

async function perform(tasks: readonly Task[]): Promise<SweepReport> {
  const reports: SweepReport[] = [];
  for (const { reconcilers, deployed } of tasks) reports.push(await runOnce(reconcilers, deployed.runtime));
  return merged(reports);
}
