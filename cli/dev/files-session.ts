/** Dev mode on an in-memory cluster, which is built anew from the files whenever they change. */
import type { FunctionFactory } from "../../shared/app/function.ts";
import { describeObject } from "../../shared/cluster/object.ts";
import { changesBetween, type ObjectChange, resultsOf } from "../../shared/offline/changes.ts";
import { hasError } from "../../shared/offline/diagnostic.ts";
import { STDIN } from "../../shared/offline/manifests/files.ts";
import { type Input, readManifests } from "../../shared/offline/manifests/read.ts";
import { type Simulation, simulate } from "../../shared/offline/simulate.ts";
import type { Logger } from "../../shared/runtime/logger.ts";
import { UsageError } from "../exit.ts";
import type { FileOptions } from "../options.ts";
import { formatObjects, tellDiagnostics } from "../report.ts";
import { plural, printError, printResult, tell } from "../terminal.ts";
import type { DevSession } from "./session.ts";
import { fileChanges, fingerprint } from "./watch-files.ts";

/** More would scroll the findings out of sight. */
const MAX_SHOWN = 20;

export async function filesSession(
  factories: readonly FunctionFactory[],
  { file: paths = [], namespace, ungated }: FileOptions,
  log: Logger,
): Promise<DevSession> {
  if (paths.includes(STDIN)) throw new UsageError("dev reloads its files, so it cannot read standard input");
  const load = (input: Input) => simulate(factories, input, { namespace, ungated, log });

  const loaded = await fingerprint(paths);
  let current = await load(await readManifests(paths));
  show("Loaded", current, current.changes);

  async function reload(): Promise<void> {
    const input = await readManifests(paths);
    // A file that is cut short is often sound YAML that lacks half an object.
    if (hasError(input.diagnostics)) {
      tellDiagnostics(input.diagnostics);
      throw new Error("an object is incomplete");
    }
    const previous = current;
    current = await load(input);
    show("Reloaded", current, changesBetween(previous.objects, current.objects));
    await previous.app.close();
  }

  return {
    source: paths.length > 0 ? `${paths.join(", ")} in memory, reloaded on each save` : "an empty cluster in memory",
    get app() {
      return current.app;
    },
    get simulation() {
      return current;
    },
    async follow(signal) {
      for await (const _ of fileChanges(paths, loaded, signal)) {
        await reload().catch((error) => {
          printError(error);
          tell("Keeping the last good state.");
        });
      }
    },
  };
}

/** Generated objects in full, and a line for every change. */
function show(verb: string, { items, originOf, diagnostics }: Simulation, changes: readonly ObjectChange[]): void {
  const generated = resultsOf(changes).filter((object) => !originOf(object));
  if (generated.length > 0) printResult(`---\n${formatObjects(generated.slice(0, MAX_SHOWN), "yaml")}`);
  tell();
  tell(`${verb} ${plural(items.size, "object")}${changes.length > 0 ? ":" : "; nothing changed."}`);
  for (const { action, object } of changes.slice(0, MAX_SHOWN)) tell(`  ${describeObject(object)} ${action}`);
  if (changes.length > MAX_SHOWN) tell(`  and ${changes.length - MAX_SHOWN} more; see /objects`);
  tellDiagnostics(diagnostics);
}
