/** Dev mode on an in-memory cluster, which is built anew from the files whenever they change. */
import { resolve } from "node:path";
import type { FunctionFactory } from "../../shared/app/function.ts";
import { describeObject, type KubeObject } from "../../shared/cluster/object.ts";
import { DENIED } from "../../shared/offline/admit-all.ts";
import { changesBetween, listResults, type ObjectChange } from "../../shared/offline/changes.ts";
import type { Diagnostic } from "../../shared/offline/diagnostic.ts";
import { STDIN } from "../../shared/offline/manifests/files.ts";
import { type Simulation, simulate } from "../../shared/offline/simulate.ts";
import { equalJson } from "../../shared/patch/json.ts";
import { once } from "../../shared/runtime/collections.ts";
import { type Logger, messageOf } from "../../shared/runtime/logger.ts";
import { findRoot, readConfig } from "../config.ts";
import { chooseEnvironment, readEnvironment } from "../environments.ts";
import { UsageError } from "../exit.ts";
import { listAdmissionPolicyKinds, surveyFiles } from "../graph/survey.ts";
import type { FileOptions } from "../options.ts";
import { formatDiagnostic, formatObjects, tellDiagnostics } from "../report.ts";
import { readStatements } from "../review/statements.ts";
import { plural, printError, printResult, tell } from "../terminal.ts";
import type { Journal } from "./journal.ts";
import { createRedactor } from "./redact.ts";
import type { DevSession } from "./session.ts";
import { describeFiles, watchFiles } from "./watch-files.ts";
import { withFindings } from "./with-findings.ts";

/** More changes than this would scroll the findings out of sight. */
const MAX_SHOWN = 20;

type State = Awaited<ReturnType<typeof loadState>>;

async function loadState(factories: readonly FunctionFactory[], options: FileOptions, log: Logger) {
  const environment = await chooseEnvironment(options);
  const config = await readConfig(findRoot());
  const rules = {
    environment: environment?.name,
    statements: readStatements(config, environment?.name),
    accept: config.accept,
  };
  const input = environment ? await readEnvironment(environment) : { manifests: [], diagnostics: [] };
  const traces = new Map<string, readonly string[]>();
  // Most lines of a trace are about the policies that pass the object by.
  const onTrace = (object: KubeObject, lines: readonly string[]) =>
    traces.set(
      describeObject(object),
      lines.filter((line) => /: (?:add|replace|remove) \//.test(line)),
    );
  const simulation = await simulate(factories, input, { ...environment, log, onTrace });
  return {
    simulation,
    redact: createRedactor(listAdmissionPolicyKinds(simulation.app.functions)),
    survey: once(() => withFindings({ ...surveyFiles(simulation, environment?.env), traces }, rules)),
  };
}

export async function openFilesSession(
  factories: readonly FunctionFactory[],
  options: FileOptions,
  log: Logger,
  journal: Journal,
): Promise<DevSession> {
  if (options.file?.includes(STDIN)) throw new UsageError("dev reloads its files, so it cannot read standard input");
  const loaded = await describeFiles(options);
  let current = await loadState(factories, options, log);
  let faults: string[] = [];
  announce("Loaded", current.simulation.changes);

  function announce(verb: string, changes: readonly ObjectChange[]): void {
    faults = [];
    listChanges(verb, current.simulation, changes);
    for (const { action, object } of changes.slice(0, MAX_SHOWN)) journal.record(`${describeObject(object)} ${action}`);
    journal.record(
      `${verb} ${plural(current.simulation.items.size, "object")}, with ${plural(changes.length, "change")}`,
    );
  }

  function refuse(reasons: string[]): void {
    faults = reasons;
    tell("Keeping the last good state.");
    journal.record(`Not loaded: ${reasons[0]}`, { trouble: true });
  }

  async function reload(): Promise<void> {
    const [previous, next] = [current.simulation, await loadState(factories, options, log)];
    const errors = findErrorsOfEdit(previous, next.simulation);
    if (errors.length > 0) {
      await next.simulation.app.close();
      tellDiagnostics(errors);
      refuse(errors.map(formatDiagnostic));
      return;
    }
    current = next;
    const changes = changesBetween(previous.objects, next.simulation.objects);
    printGenerated(next, changes);
    announce("Reloaded", changes);
    await previous.app.close();
  }

  const files =
    options.file?.map((path) => resolve(path)).join(", ") ?? (options.env && `The environment ${options.env}`);
  return {
    source: files ? `${files} in memory, reloaded on each save` : "an empty cluster in memory",
    get app() {
      return current.simulation.app;
    },
    get simulation() {
      return current.simulation;
    },
    get redact() {
      return current.redact;
    },
    get faults() {
      return faults;
    },
    journal,
    survey: async () => current.survey(),
    async follow(signal) {
      for await (const _ of watchFiles(options, loaded, signal)) {
        await reload().catch((error) => {
          printError(error);
          refuse([messageOf(error)]);
        });
      }
    },
  };
}

/**
 * A file that is cut short is often sound YAML with half an object. A denial, an error on an object that was not edited,
 * and an error that was there before are results to look at, and no fault of the save.
 */
function findErrorsOfEdit(previous: Simulation, next: Simulation): Diagnostic[] {
  const unedited = [...next.items].filter(([key, { object }]) => equalJson(previous.items.get(key)?.object, object));
  const untouched = new Set(unedited.map(([, { origin }]) => origin));
  const identify = ({ origin, subject, message }: Diagnostic) => JSON.stringify([origin?.file, subject, message]);
  const known = new Set(previous.diagnostics.map(identify));
  return next.diagnostics.filter((diagnostic) => {
    const { severity, reason, origin } = diagnostic;
    const isOnEdit = origin && !untouched.has(origin) && !known.has(identify(diagnostic));
    return severity === "error" && reason !== DENIED && isOnEdit;
  });
}

/** For what a save has changed. At the start, every object would be printed, and would bury the page's address. */
function printGenerated({ simulation, redact }: State, changes: readonly ObjectChange[]): void {
  const generated = listResults(changes).filter((object) => !simulation.originOf(object));
  if (generated.length > 0) printResult(`---\n${formatObjects(generated.slice(0, MAX_SHOWN).map(redact), "yaml")}`);
}

function listChanges(verb: string, { items, diagnostics }: Simulation, changes: readonly ObjectChange[]): void {
  tell();
  tell(`${verb} ${plural(items.size, "object")}${changes.length > 0 ? ":" : "; nothing changed."}`);
  for (const { action, object } of changes.slice(0, MAX_SHOWN)) tell(`  ${describeObject(object)} ${action}`);
  if (changes.length > MAX_SHOWN) tell(`  and ${changes.length - MAX_SHOWN} more; see /objects`);
  tellDiagnostics(diagnostics);
}
