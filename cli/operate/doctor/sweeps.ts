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
/** These are the same as in the alert rules. */
const STALE_MINUTES = 15;
const STUCK_MINUTES = 5;

const ping = z.object({ schedule: z.string() });

export async function checkSweeps(context: CheckContext): Promise<Fault[]> {
  const { name, namespace, meshFunction, reader, service, installed, now } = context;
  const limit = staleAfterMinutes(await installed(PingSource));
  const minutesSince = (time: number) => Math.floor((now - time) / MINUTE_MS);
  const remedy = `Run "meshwright sync ${name} --dry-run" to see what fails, and read the log: kubectl logs --namespace ${namespace} --selector ${FUNCTION_LABEL}=${name} --all-containers`;

  const faults = (meshFunction.reconcilers ?? []).map(async (reconciler) => {
    const lease = await reader.get(Lease, { namespace, name: sweepLeaseName(reconciler.name) });
    const { completedAt, stuckScopes } = readSweepState(lease);
    const age = minutesSince(completedAt ?? Date.parse(service?.metadata.creationTimestamp ?? ""));
    if (age >= limit) {
      const problem = `${reconciler.name} has completed no sweep in ${age} minutes, so a lost event is not repaired.`;
      return broken("StaleSweep", problem, remedy);
    }
    if (stuckScopes) {
      const problem = `The last sweep of ${reconciler.name} could not finish ${plural(stuckScopes, "scope")}, so lost events and failed writes there are not repaired.`;
      return (age < STUCK_MINUTES ? risky : broken)("StuckSweep", problem, remedy);
    }
    if (completedAt !== undefined) return [];
    const problem = `${reconciler.name} has not completed a sweep yet, so older objects are not reconciled.`;
    return risky("NoSweepYet", problem, `Wait for the next ping, or run: meshwright sync ${name}`);
  });
  return (await Promise.all(faults)).flat();
}

/** In minutes. A slow schedule gets half as long again as its period. */
function staleAfterMinutes([source]: readonly KubeObject[]): number {
  const schedule = ping.safeParse(source?.spec).data?.schedule ?? "";
  const [, step, fixed] = /^(?:\*\/(\d+)|(\d+))(?: \*){4}$/.exec(schedule) ?? [];
  return Math.max(STALE_MINUTES, 1.5 * (fixed ? 60 : Number(step ?? 1)));
}
