/** A function that has stopped reconciling raises no error anywhere. Only its sweeps' stamps show it. */
import * as z from "zod";
import { broken, type Fault, risky } from "../../../shared/app/fault.ts";
import { Lease } from "../../../shared/cluster/core-kinds.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { PingSource } from "../../../shared/deploy/kinds.ts";
import { FUNCTION_LABEL } from "../../../shared/deploy/names.ts";
import { readSweepState, sweepLeaseName } from "../../../shared/reconcile/sweep-state.ts";
import { plural } from "../../terminal.ts";
import type { CheckContext } from "./check-context.ts";

const MINUTE_MS = 60_000;
const MISSED_PINGS = 3;
/** These are the same as in the alert rules. */
const STALE_MINUTES = 15;
const STUCK_MINUTES = 5;

const ping = z.object({ schedule: z.string() });
const writes = z.object({ managedFields: z.array(z.object({ time: z.string() })) });

export interface LastSweep {
  reconciler: string;
  ageSeconds: number;
}

function readLeases({ meshFunction: { reconcilers = [] }, reader, namespace }: CheckContext) {
  return Promise.all(
    reconcilers.map(async ({ name }) => ({
      reconciler: name,
      lease: await reader.get(Lease, { namespace, name: sweepLeaseName(name) }),
    })),
  );
}

/** For each reconciler that has ever completed a sweep. */
export async function listLastSweeps(context: CheckContext): Promise<LastSweep[]> {
  return (await readLeases(context)).flatMap(({ reconciler, lease }) => {
    const { completedAt } = readSweepState(lease);
    return completedAt ? { reconciler, ageSeconds: Math.max(0, Math.round((context.now - completedAt) / 1000)) } : [];
  });
}

export async function checkSweeps(context: CheckContext): Promise<Fault[]> {
  const { name, namespace, service, installed, now } = context;
  const period = readPeriodMinutes(await installed(PingSource));
  // A Lease may be left from an earlier install.
  const installedAt = Date.parse(service?.metadata.creationTimestamp ?? "");
  const minutesSince = (time = 0) => Math.floor((now - Math.max(time, installedAt)) / MINUTE_MS);
  const remedy = `Run "meshwright sync ${name} --dry-run" to see what fails, and read the log: kubectl logs --namespace ${namespace} --selector ${FUNCTION_LABEL}=${name} --all-containers`;

  return (await readLeases(context)).flatMap(({ reconciler, lease }) => {
    const { completedAt, stuckScopes } = readSweepState(lease);
    const age = minutesSince(completedAt);
    if (age >= Math.max(STALE_MINUTES, 1.5 * (period ?? 1))) {
      const problem = `${reconciler} has completed no sweep in ${age} minutes, so a lost event is not repaired.`;
      return broken("StaleSweep", problem, remedy);
    }
    if (stuckScopes) {
      const problem = `The last sweep of ${reconciler} could not finish ${plural(stuckScopes, "scope")}, so lost events and failed writes there are not repaired.`;
      return (age < STUCK_MINUTES ? risky : broken)("StuckSweep", problem, remedy);
    }
    const silence = minutesSince(readLastWrite(lease));
    if (period && silence >= MISSED_PINGS * period) {
      const problem = `No ping has led to a sweep of ${reconciler} in ${silence} minutes, although one is due every ${plural(period, "minute")}. Events are probably lost too.`;
      const advice = `Check Knative's ingress and the Deployment knative-eventing/pingsource-mt-adapter. ${remedy}`;
      return broken("PingsStopped", problem, advice);
    }
    if (completedAt !== undefined) return [];
    const problem = `${reconciler} has not completed a sweep yet, so older objects are not reconciled.`;
    return risky("NoSweepYet", problem, `Wait for the next ping, or run: meshwright sync ${name}`);
  });
}

/** A sweep that takes several pings saves its place after each, and the API server records when. */
function readLastWrite(lease: KubeObject | undefined): number {
  const times = writes.safeParse(lease?.metadata).data?.managedFields ?? [];
  return Math.max(readSweepState(lease).completedAt ?? 0, ...times.map(({ time }) => Date.parse(time)));
}

/** Only the schedules "every minute", "every N minutes" and "hourly" are understood. */
function readPeriodMinutes([source]: readonly KubeObject[]): number | undefined {
  const schedule = ping.safeParse(source?.spec).data?.schedule ?? "";
  const [matched, step, fixed] = /^(?:\*(?:\/(\d+))?|(\d+))(?: \*){4}$/.exec(schedule) ?? [];
  if (!matched) return undefined;
  return fixed ? 60 : Number(step ?? 1);
}
