/** The writes of one pass. */
import { describeObject, type KubeObject, objectKey } from "../cluster/object.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { sleep } from "../runtime/clock.ts";
import type { Logger } from "../runtime/logger.ts";
import type { Change } from "./change.ts";
import type { Reconciler } from "./reconciler.ts";
import type { Outcome, RetryTracker, WriteFailure } from "./retry-tracker.ts";
import { send } from "./send.ts";
import type { Step, Steps } from "./steps.ts";
import { WriteOrder } from "./write-order.ts";

/** A write that changed the cluster. */
export interface AppliedChange {
  verb: Change["verb"];
  /** It is absent for a create. */
  before?: KubeObject;
  /** The object as it is stored now, or for a delete as it was. */
  object: KubeObject;
}

export interface WriteContext {
  reconciler: Reconciler;
  runtime: Runtime;
  retries: RetryTracker;
  log: Logger;
  signal: AbortSignal;
  onChange(change: AppliedChange): void;
}

export interface WriteReport {
  /** How many calls were made. A pass that makes none is the last of its run. */
  sent: number;
  /** How many of those found that their object had changed. */
  conflicts: number;
  /** How many of those failed, or were refused or undone. */
  failures: number;
  /** Steps that are still wanted and were not sent. */
  setAside: Map<Step, WriteFailure>;
}

export async function writeSteps({ planned, prunes }: Steps, context: WriteContext): Promise<WriteReport> {
  const { reconciler, runtime, retries, signal } = context;
  const report: WriteReport = { sent: 0, conflicts: 0, failures: 0, setAside: new Map() };
  if (![...planned, ...prunes].some((step) => step.change(step.current))) return report;

  // A second write to one object goes on from the version that the first returned.
  const latest = new Map<string, KubeObject | undefined>();
  let outputMissed = false;

  const { clock } = runtime;
  const startedAt = clock.now();
  const writtenAt = new Map<Step, number>();
  async function waitOutDelay({ write, after }: Step): Promise<void> {
    if (runtime.offline || runtime.dryRun) return;
    const since = after.reduce((latest, earlier) => Math.max(latest, writtenAt.get(earlier) ?? 0), startedAt);
    const remaining = since + (write.delayMs ?? 0) - clock.now();
    if (remaining > 0) await sleep(clock, remaining, signal);
  }

  const order = new WriteOrder(async (step) => {
    if (step.blocked) return false;
    const key = objectKey(step.target);
    const before = latest.has(key) ? latest.get(key) : step.current;
    const change = step.change(before);
    if (!change) return true;

    const failure = retries.findFailure(step.write);
    if (failure) {
      report.setAside.set(step, failure);
      return false;
    }

    if (step.write.delayMs) await waitOutDelay(step);
    signal.throwIfAborted();
    report.sent++;
    const sensitive = reconciler.sensitive ?? false;
    const { outcome, stored } = await send(step, change, before, { cluster: runtime.cluster, signal, sensitive });
    retries.record(step.write, outcome, before?.metadata.resourceVersion);
    recordOutcome(step, change, outcome, context);
    if (outcome.type !== "written") {
      if (outcome.type === "conflict") report.conflicts++;
      else report.failures++;
      outputMissed ||= step.write.type === "ensure";
      return false;
    }
    latest.set(key, stored);
    writtenAt.set(step, clock.now());
    context.onChange({ verb: change.verb, before, object: stored ?? step.target });
    return true;
  });

  await order.run(planned);
  // The missed object may be what replaces a leftover. The next pass knows, and can plan for it.
  if (!outputMissed) await order.run(prunes);
  return report;
}

function recordOutcome(
  step: Step,
  { verb }: Change,
  outcome: Outcome,
  { reconciler, runtime, log }: WriteContext,
): void {
  runtime.metrics.writes.inc({ reconciler: reconciler.name, kind: step.kind.kind, outcome: outcome.type });
  const fields = { verb, object: describeObject(step.target) };
  switch (outcome.type) {
    case "written":
      log.info("object written", fields);
      break;
    case "conflict":
      log.debug("write conflicted", fields);
      break;
    case "undone":
      log.warn("write undone", fields);
      break;
    case "refused":
      log.warn("write refused", { ...fields, status: outcome.refusal.status, problem: outcome.refusal.message });
      break;
    case "failed":
      log.warn("write failed", { ...fields, problem: outcome.problem });
      break;
  }
}
