import { hasStatus } from "../../shared/cluster/errors.ts";
import { checkClusterConfig, connectCluster } from "../../shared/cluster/live/connect.ts";
import { describeObject, type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import { createReader } from "../../shared/cluster/reader.ts";
import { changesBetween, listResults, type ObjectChange } from "../../shared/offline/changes.ts";
import { byPlace, listSweepDiagnostics } from "../../shared/offline/diagnostic.ts";
import { portable } from "../../shared/offline/portable.ts";
import { Snapshot } from "../../shared/offline/snapshot.ts";
import { mergePatchBetween } from "../../shared/patch/merge-patch.ts";
import { merged, type SweepReport, sweepAll } from "../../shared/reconcile/settle.ts";
import type { SweepOptions } from "../../shared/reconcile/sweep.ts";
import type { AppliedChange } from "../../shared/reconcile/writer.ts";
import { messageOf } from "../../shared/runtime/logger.ts";
import { SettingsError } from "../../shared/runtime/settings.ts";
import { UsageError } from "../exit.ts";
import { selectFunctions } from "../functions.ts";
import { adopt, obstaclesTo } from "../operate/adopt.ts";
import { type Deployed, locateFunctions } from "../operate/installation.ts";
import type { ObjectFormat } from "../options.ts";
import { type Paint, painter, printable } from "../print/style.ts";
import { conclude, printObjects, tellDiagnostics } from "../report.ts";
import { plural, printResult, tell } from "../terminal.ts";

export interface SyncOptions {
  module?: string[];
  dryRun?: boolean;
  adopt?: boolean;
  force?: boolean;
  output?: ObjectFormat;
}

export async function sync(names: string[], options: SyncOptions): Promise<void> {
  const { module, dryRun = false, output } = options;
  if (options.force && !options.adopt) throw new UsageError("--force goes with --adopt");
  const { server } = await checkClusterConfig();
  const live = connectCluster();
  const cluster = dryRun ? new Snapshot(live) : live;
  const functions = await locateFunctions(await selectFunctions(names, module), {
    cluster,
    env: process.env,
    override: true,
    dryRun,
    // An adoption cannot be taken back, so it never guesses.
    onForbidden: options.adopt
      ? undefined
      : () => tell("You may not list Knative Services, so only your own settings count"),
  });
  for (const { name, settingsError } of functions) {
    if (settingsError)
      throw new SettingsError(`with the settings of its Knative Service, ${name}: ${settingsError.message}`);
  }
  if (options.adopt) await requireNoObstacles(functions, dryRun);
  const reconcilers = functions.flatMap(({ meshFunction }) => meshFunction.reconcilers ?? []);
  const sensitive = new Set(reconcilers.filter((each) => each.sensitive).map(({ name }) => name));
  const withheld = new Set<string>();

  tell(dryRun ? `Dry run on ${server}: nothing will be written` : `Sweeping ${server}`);
  const onProgress: SweepOptions["onProgress"] = ({ reconciler, done, total, result }) => {
    if (sensitive.has(reconciler)) for (const { object } of result.changes) withheld.add(objectKey(object));
    if (startsNewTenth(done, total)) tell(`${reconciler}: ${done}/${total}`);
  };
  const reports: SweepReport[] = [];
  for (const deployed of functions) {
    const { meshFunction, runtime } = deployed;
    reports.push(
      await (options.adopt
        ? adopt(deployed, { onProgress, force: options.force })
        : sweepAll([meshFunction], runtime, { onProgress })),
    );
    await meshFunction.close?.();
  }
  const report = merged(reports);

  const changes = netChanges(report.changes);
  const isShown = ({ object }: ObjectChange) => !withheld.has(objectKey(object));
  const describe = ({ action, object }: ObjectChange) =>
    `${describeObject(object)} ${dryRun ? "would be " : ""}${action}`;
  if (output) {
    printObjects(listResults(changes.filter(isShown)), output);
    for (const change of changes) if (change.action === "deleted" || !isShown(change)) tell(describe(change));
  } else {
    const lines = changes.map((change) => `${describe(change)}${dryRun && isShown(change) ? patchOf(change) : ""}\n`);
    printResult(lines.join(""));
  }
  if (dryRun && report.changes.length > 0) {
    const { describeAccessChanges } = await import("../operate/access-changes.ts");
    // With -o, standard output holds only the objects, and `tell` takes no colours.
    const paint: Paint = output ? (_, words) => printable(words) : painter();
    const text = await describeAccessChanges(cluster, functions, report.changes, paint);
    if (text && output) for (const line of text.split("\n")) tell(line);
    else if (text) printResult(`\n${text}\n`);
    await warnOfOutcome(functions);
  }
  conclude(listSweepDiagnostics(report).sort(byPlace));
  const failures = report.failures.length > 0 ? `; ${plural(report.failures.length, "failure")}` : "";
  tell(`${plural(changes.length, "object")} ${dryRun ? "would change" : "changed"}${failures}`);
}

/** One obstacle stops all the functions, before any write. A dry run only names it. */
async function requireNoObstacles(functions: readonly Deployed[], dryRun: boolean): Promise<void> {
  const obstacles = (await Promise.all(functions.map(obstaclesTo))).flat();
  const severity = dryRun ? "warning" : "error";
  tellDiagnostics(
    obstacles.map(({ reason, problem, remedy }) => ({ severity, reason, message: `${problem} ${remedy}` })),
  );
  if (obstacles.length > 0 && !dryRun)
    throw new Error("nothing was written; resolve that, or name the other functions");
}

/** The checks read more than a sweep does, so one that the caller has no right to make is passed over. */
async function warnOfOutcome(functions: readonly Deployed[]): Promise<void> {
  for (const { operations, runtime } of functions) {
    for (const check of operations.dryRunChecks ?? []) {
      try {
        const faults = await check(createReader(runtime.cluster));
        tellDiagnostics(
          faults.map(({ reason, problem, remedy }) => ({
            severity: "warning",
            reason,
            message: `${problem} ${remedy}`,
          })),
        );
      } catch (error) {
        if (!hasStatus(error, 403)) throw error;
        tell(`A check was not made: ${messageOf(error)}`);
      }
    }
  }
}

/** Ten lines of progress for each reconciler at most, however large the cluster. */
function startsNewTenth(done: number, total: number): boolean {
  return Math.floor((done * 10) / total) > Math.floor(((done - 1) * 10) / total);
}

/** One change for each object, however many writes it took. */
function netChanges(writes: readonly AppliedChange[]): ObjectChange[] {
  const first = new Map<string, KubeObject | undefined>();
  const last = new Map<string, KubeObject | undefined>();
  for (const { verb, before, object } of writes) {
    if (!first.has(objectKey(object))) first.set(objectKey(object), before);
    last.set(objectKey(object), verb === "delete" ? undefined : object);
  }
  const existing = (objects: typeof first) => [...objects.values()].filter((object) => object !== undefined);
  const before = existing(first);
  return changesBetween(portable(before, before), portable(existing(last), before));
}

function patchOf(change: ObjectChange): string {
  return change.action === "changed" ? `: ${JSON.stringify(mergePatchBetween(change.before, change.object))}` : "";
}
