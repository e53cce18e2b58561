/** An environment is one cluster's worth of files, with its settings. `-f` makes one, and meshwright.yaml names others. */
import { join } from "node:path";
import { hasError } from "../shared/offline/diagnostic.ts";
import { InputError } from "../shared/offline/input-error.ts";
import { displayName } from "../shared/offline/manifests/files.ts";
import { type FilesInput, type ReadOptions, readManifests } from "../shared/offline/manifests/read.ts";
import { matchPaths } from "../shared/offline/repository/exclude.ts";
import { CONFIG_FILE, type Source } from "../shared/offline/repository/sources.ts";
import type { Env } from "../shared/runtime/settings.ts";
import { type Config, findRoot, readConfig } from "./config.ts";
import { UsageError } from "./exit.ts";
import type { FileOptions } from "./options.ts";

/** An environment doubles as the options for reading its files, and for simulating them. */
export interface Environment extends ReadOptions {
  /** The environment that `-f` makes has no name. */
  name?: string;
  sources: Source[];
  namespace: string;
  ungated?: boolean;
  env: Env;
}

type InputOptions = Partial<FileOptions>;

/** Returns `undefined` if the options name no files, which stands for the cluster. */
export async function chooseEnvironment(options: InputOptions): Promise<Environment | undefined> {
  if (!options.file && options.env === undefined) return undefined;
  return listEnvironments(options, await readConfig(findRoot()))[0];
}

/** Returns the environment that `-f` or `--env` names, or else all those of the configuration. */
export function listEnvironments(options: InputOptions, config: Config): Environment[] {
  const { file, env: wanted, namespace = "default", ungated } = options;
  const common = { namespace, ungated, env: process.env, isExcluded: matchExcluded(options, config) };
  if (file) return [{ ...common, sources: file.map((path) => ({ path })) }];

  const names = Object.keys(config.environments);
  if (wanted !== undefined && !names.includes(wanted)) {
    const known = names.length > 0 ? `choose from ${names.join(", ")}` : `${join(config.root, CONFIG_FILE)} names none`;
    throw new UsageError(`there is no environment "${wanted}"; ${known}`);
  }
  const fromRoot = (path: string) => join(config.root, path);
  return Object.entries(config.environments)
    .filter(([name]) => name === (wanted ?? name))
    .map(([name, environment]) => ({
      ...common,
      name,
      sources: environment.paths.map((each) => ({
        ...each,
        path: fromRoot(each.path),
        values: each.values?.map(fromRoot),
      })),
      namespace: environment.namespace ?? namespace,
      env: { ...process.env, ...environment.settings },
    }));
}

export function matchExcluded({ exclude = [] }: InputOptions, config: Config): (path: string) => boolean {
  const matchers = [matchPaths(exclude, "."), matchPaths(config.exclude, config.root)];
  return (path) => matchers.some((matches) => matches(path));
}

export function readEnvironment(environment: Environment): Promise<FilesInput> {
  return readManifests(environment.sources, environment);
}

/**
 * A failed `helm template |` leaves input with no object, and a report of no access or no fault would be taken for a
 * pass. Input with an error is let through, because that error fails the command and says more.
 */
export function requireObjects({ sources }: Environment, { manifests, diagnostics, unread }: FilesInput): void {
  if (manifests.length > 0 || hasError(diagnostics)) return;
  const causes = unread.map(({ path, reason }) => `; ${path} was not read: ${reason}`).join("");
  const paths = sources.map(({ path }) => displayName(path));
  throw new InputError(paths.join(", "), `no Kubernetes object was found, so there is nothing to judge${causes}`);
}
