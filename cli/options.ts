/** Arguments and options that several commands share. */
import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import { FUNCTION_NAMES } from "./functions.ts";

export const DEFAULT_PORT = 8080;
export const MAX_PORT = 65_535;

export type ObjectFormat = "yaml" | "json";

/** What `addInputOptions` yields. */
export interface FileOptions {
  module?: string[];
  file?: string[];
  env?: string;
  exclude?: string[];
  namespace: string;
  ungated?: boolean;
}

/** The options that make another command read the same files, apart from `--env`, which each line of a report has. */
export function listInputArguments({ file = [], exclude = [], module = [], namespace }: FileOptions): string[] {
  return [
    ...file.flatMap((path) => ["-f", path]),
    ...exclude.flatMap((pattern) => ["--exclude", pattern]),
    ...module.flatMap((path) => ["--module", path]),
    ...(namespace === "default" ? [] : ["-n", namespace]),
  ];
}

export const functionsArgument = () =>
  new Argument("[function...]", `${FUNCTION_NAMES.join(", ")} (default: all, or those of --module)`);

export const moduleOption = () =>
  new Option("--module <file>", "load your own functions from this module; may be repeated").argParser(
    (file, earlier: string[] = []) => [...earlier, file],
  );

/** Adds the options of every command that reads files. */
export function addInputOptions(command: Command, namespace = namespaceOption()): Command {
  const fileHelp = "a file, a folder, a kustomization, a chart, or - for standard input; may be repeated";
  return command
    .option("-f, --file <path...>", fileHelp)
    .addOption(new Option("-e, --env <name>", "read this environment of meshwright.yaml").conflicts("file"))
    .option("--exclude <pattern...>", "skip these paths, written as in a .gitignore; may be repeated")
    .addOption(namespace)
    .option("--ungated", "also admit the objects that the webhook configuration would not send")
    .addOption(moduleOption());
}

export const namespaceOption = () =>
  new Option("-n, --namespace <name>", "for objects that name none").default("default").argParser((name) => {
    if (/^[a-z\d](?:[-a-z\d]{0,61}[a-z\d])?$/.test(name)) return name;
    throw new InvalidArgumentError("Expected lower-case letters, digits and '-'.");
  });

export const outputOption = (description: string) =>
  new Option("-o, --output <format>", description).choices(["yaml", "json"]);

export function parsePort(text: string): number {
  if (/^\d+$/.test(text) && Number(text) <= MAX_PORT) return Number(text);
  throw new InvalidArgumentError(`Expected a port from 0 to ${MAX_PORT}.`);
}

export const portOption = () =>
  new Option("--port <number>", `0 takes any free port (default: $PORT, or ${DEFAULT_PORT})`).argParser(parsePort);
