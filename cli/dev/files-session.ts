/** Dev mode on an in-memory cluster, which is built anew from the files whenever they change. */
import { resolve } from "node:path";
import type { FunctionFactory } from "../../shared/app/function.ts";
import { describeObject } from "../../shared/cluster/object.ts";
import { DENIED } from "../../shared/offline/admit-all.ts";
import { changesBetween, type ObjectChange, resultsOf } from "../../shared/offline/changes.ts";
import type { Diagnostic } from "../../shared/offline/diagnostic.ts";
import { STDIN } from "../../shared/offline/manifests/files.ts";
import { type Input, readManifests } from "../../shared/offline/manifests/read.ts";
import { type Simulation, simulate } from "../../shared/offline/simulate.ts";
import { equalJson } from "../../shared/patch/json.ts";
import { type Logger, messageOf } from "../../shared/runtime/logger.ts";
import { UsageError } from "../exit.ts";
import { type Survey, surveyFiles } from "../graph/survey.ts";
import type { FileOptions } from "../options.ts";
import { formatDiagnostic, formatObjects, tellDiagnostics } from "../report.ts";
import { plural, printError, printResult, tell } from "../terminal.ts";
import type { Journal } from "./journal.ts";
import type { DevSession } from "./session.ts";
import { fileChanges, fingerprint } from "./watch-files.ts";

/** More would scroll the findings out of sight. */
const MAX_SHOWN = 20;
const KEPT = "Keeping the last good state.";

export async function filesSession(
  factories: readonly FunctionFactory[],
  { file: paths = [], namespace, ungated }: FileOptions,
  log: Logger,
  journal: Journal,
): Promise<DevSession> {
  if (paths.includes(STDIN)) throw new UsageError("dev reloads its files, so it cannot read standard input");
  const load = (input: Input) => simulate(factories, input, { namespace, ungated, log });

  const loaded = await fingerprint(paths);
  let current = await load(await readManifests(paths));
  let survey: Survey | undefined;
  let faults: string[] = [];
  announce("Loaded", current.changes);

  function announce(verb: string, changes: readonly ObjectChange[]): void {
    faults = [];
    show(verb, current, changes);
    for (const { action, object } of changes.slice(0, MAX_SHOWN)) journal.record(`${describeObject(object)} ${action}`);
    journal.record(`${verb} ${plural(current.items.size, "object")}, with ${plural(changes.length, "change")}`);
  }

  function refuse(reasons: string[]): void {
    faults = reasons;
    tell(KEPT);
    journal.record(`Not loaded: ${reasons[0]}`, { trouble: true });
  }

  async function reload(): Promise<void> {
    const [previous, next] = [current, await load(await readManifests(paths))];
    const errors = faultsOfEdit(previous, next);
    if (errors.length > 0) {
      await next.app.close();
      tellDiagnostics(errors);
      refuse(errors.map(formatDiagnostic));
      return;
    }
    current = next;
    survey = undefined;
    announce("Reloaded", changesBetween(previous.objects, current.objects));
    await previous.app.close();
  }

  return {
    source:
      paths.length > 0
        ? `${paths.map((path) => resolve(path)).join(", ")} in memory, reloaded on each save`
        : "an empty cluster in memory",
    get app() {
      return current.app;
    },
    get simulation() {
      return current;
    },
    get faults() {
      return faults;
    },
    journal,
    survey: async () => (survey ??= surveyFiles(current)),
    async follow(signal) {
      for await (const _ of fileChanges(paths, loaded, signal)) {
        await reload().catch((error) => {
          printError(error);
          refuse([messageOf(error)]);
        });
      }
    },
  };
}

/**
 * A file that is cut short is often sound YAML with half an object. A denial, or an error on an object that was not
 * edited, is a result to look at and no fault of the save.
 */
function faultsOfEdit(previous: Simulation, next: Simulation): Diagnostic[] {
  const unedited = [...next.items].filter(([key, { object }]) => equalJson(previous.items.get(key)?.object, object));
  const untouched = new Set(unedited.map(([, { origin }]) => origin));
  return next.diagnostics.filter(
    ({ severity, reason, origin }) => severity === "error" && reason !== DENIED && origin && !untouched.has(origin),
  );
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
