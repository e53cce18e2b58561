/** Runs reconcilers that belong to a command. Unlike a sweep, this keeps no state in the cluster. */
import pLimit from "p-limit";
import type { Runtime } from "../../shared/cluster/runtime.ts";
import { allScopes } from "../../shared/reconcile/all-scopes.ts";
import type { Reconciler } from "../../shared/reconcile/reconciler.ts";
import { ScopeRunner } from "../../shared/reconcile/scope-runner.ts";
import { buildReport, failedReport, merged, type SweepReport } from "../../shared/reconcile/settle.ts";
import { isManaged } from "../../shared/runtime/settings.ts";

const CONCURRENT_SCOPES = 4;

/** One after another, as far as the first that leaves a write undone. It never rejects. */
export async function runOnce(reconcilers: readonly Reconciler[], runtime: Runtime): Promise<SweepReport> {
  const reports: SweepReport[] = [];
  for (const reconciler of reconcilers) {
    const report = await runOne(reconciler, runtime);
    reports.push(report);
    if (!isComplete(report)) break;
  }
  return merged(reports);
}

/** Whether every write that was planned has been made. The engine's own findings on writes are named `Write…`. */
export function isComplete({ failures, findings }: SweepReport): boolean {
  return failures.length === 0 && !findings.some(({ reason }) => reason.startsWith("Write"));
}

async function runOne(reconciler: Reconciler, runtime: Runtime): Promise<SweepReport> {
  try {
    const { scopes } = await allScopes(reconciler, runtime.cluster);
    const managed = scopes.filter(({ namespace }) => isManaged(runtime.settings, namespace));
    const runner = new ScopeRunner(reconciler, runtime);
    const limit = pLimit(CONCURRENT_SCOPES);
    const results = await Promise.all(
      managed.map((scope) => limit(() => runner.reconcile(scope, { trigger: "command" }))),
    );
    return buildReport(reconciler, results);
  } catch (error) {
    return failedReport(reconciler, error);
  }
}
