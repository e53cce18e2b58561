import { createInterface } from "node:readline";
import { checkClusterConfig, connectCluster } from "../../shared/cluster/live/connect.ts";
import { describeObject, type KubeObject } from "../../shared/cluster/object.ts";
import { createReader } from "../../shared/cluster/reader.ts";
import { listSweepDiagnostics } from "../../shared/offline/diagnostic.ts";
import { systemClock } from "../../shared/runtime/clock.ts";
import { coreSettings } from "../../shared/runtime/settings.ts";
import { UsageError } from "../exit.ts";
import { selectFunctions } from "../functions.ts";
import { locateFunctions } from "../operate/installation.ts";
import { isComplete } from "../operate/run-once.ts";
import { carryOut } from "../operate/uninstall/carry-out.ts";
import { type Part, planFinalizerRemoval, planUninstall, type UninstallPlan } from "../operate/uninstall/plan.ts";
import { conclude } from "../report.ts";
import { printLines, tell } from "../terminal.ts";

export interface UninstallOptions {
  module?: string[];
  yes?: boolean;
  dryRun?: boolean;
  deleteGenerated?: boolean;
  finalizersOnly?: boolean;
}

/** Knative drains a pod for half a minute before it stops it. */
const PATIENCE_MS = 90_000;

export async function uninstall(names: string[], options: UninstallOptions): Promise<void> {
  const { module, deleteGenerated = false } = options;
  const { namespace } = coreSettings(process.env);
  const everything = names.length === 0 && !module?.length;
  const factories = await selectFunctions(names, module);
  const { server } = await checkClusterConfig();
  const cluster = connectCluster();
  const functions = await locateFunctions(factories, { cluster, env: process.env });
  const plan = options.finalizersOnly
    ? await planFinalizerRemoval(functions, namespace)
    : await planUninstall(createReader(cluster), functions, { namespace, everything, deleteGenerated });

  const steps = stepsOf(plan);
  if (steps.length === 0) return tell(`Nothing to remove from ${server}`);
  const staying = `CRDs, policies${deleteGenerated ? "" : ", generated objects"} and the namespace ${namespace} stay.`;
  printLines([`On ${server}:`, ...steps, "Afterwards:", ...[staying, ...plan.uninstallWarnings].map(indented)]);
  if (options.dryRun) return;
  if (!options.yes) await confirm();

  const report = await carryOut(plan, { cluster, clock: systemClock, patienceMs: PATIENCE_MS, onProgress: tell });
  conclude(listSweepDiagnostics(report));
  tell(isComplete(report) ? "Uninstalled" : "Not finished: resolve that, and run uninstall again");
}

const indented = (line: string) => `   ${line}`;

function stepsOf({ configurations, running, finalizers, generated }: UninstallPlan): string[] {
  const objectsOf = (parts: readonly Part[]) => parts.map(({ object }) => object);
  const steps: [string, KubeObject[]][] = [
    ["Delete the webhook configurations", objectsOf(configurations)],
    ["Stop the functions, by deleting", objectsOf(running)],
    ["Remove our finalizers from", finalizers.flatMap(({ changed }) => changed)],
    ["Delete the generated objects", generated.flatMap(({ deleted }) => deleted)],
    ["Take the generated entries out of", generated.flatMap(({ changed }) => changed)],
  ];
  return steps
    .filter(([, objects]) => objects.length > 0)
    .flatMap(([title, objects], index) => [`${index + 1}. ${title}`, ...objects.map(describeObject).map(indented)]);
}

async function confirm(): Promise<void> {
  if (!process.stdin.isTTY) throw new UsageError("there is no terminal to ask on, so nothing was changed; add --yes");
  process.stderr.write('Type "yes" to go on: ');
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!/^y(?:es)?$/i.test(value.trim())) throw new Error("not confirmed, so nothing was changed");
}
