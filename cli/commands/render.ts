import { describeObject, type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import type { AdmissionOptions } from "../../shared/offline/admit-all.ts";
import { listResults } from "../../shared/offline/changes.ts";
import { hasError } from "../../shared/offline/diagnostic.ts";
import { STDIN } from "../../shared/offline/manifests/files.ts";
import { readManifests } from "../../shared/offline/manifests/read.ts";
import { simulate } from "../../shared/offline/simulate.ts";
import { chooseEnvironment, readEnvironment } from "../environments.ts";
import { UsageError } from "../exit.ts";
import { allFunctions } from "../functions.ts";
import type { FileOptions, ObjectFormat } from "../options.ts";
import { conclude, printObjects } from "../report.ts";
import { plural, tell } from "../terminal.ts";

export interface RenderOptions extends FileOptions {
  output: ObjectFormat;
  all?: boolean;
  operation?: AdmissionOptions["operation"];
  old?: string[];
  trace?: boolean;
}

export async function render(options: RenderOptions): Promise<void> {
  const { file, trace, operation = options.old ? "UPDATE" : "CREATE" } = options;
  if (options.old && operation !== "UPDATE") throw new UsageError("--old goes with --operation UPDATE");
  if (options.old?.includes(STDIN) && file?.includes(STDIN)) throw new UsageError("only one of -f and --old can be -");

  const environment = await chooseEnvironment(options);
  if (!environment) throw new UsageError("name the files with -f, or an environment with --env");
  const input = await readEnvironment(environment);
  const old = options.old && (await readManifests(options.old, environment));
  const onTrace = trace ? tellTrace : undefined;
  const simulation = await simulate(await allFunctions(options.module), input, {
    ...environment,
    operation,
    old,
    onTrace,
  });
  await simulation.app.close();

  const { items, objects, changes, diagnostics } = simulation;
  const withoutInventedName = (object: KubeObject) =>
    items.get(objectKey(object))?.nameInvented
      ? { ...object, metadata: { ...object.metadata, name: undefined } }
      : object;
  printObjects(options.all ? objects : listResults(changes), options.output, withoutInventedName);

  for (const { action, object } of changes) {
    if (action === "deleted") tell(`${describeObject(object)} would be deleted`);
  }
  conclude(diagnostics);
  if (changes.length === 0 && !hasError(diagnostics) && (!options.all || items.size === 0)) {
    tell(`${plural(items.size, "object")} read; nothing is created or changed`);
  }
}

function tellTrace(object: KubeObject, lines: readonly string[]): void {
  tell(`trace: ${describeObject(object)}`);
  for (const line of lines) tell(`  ${line}`);
}
