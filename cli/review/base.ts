/** What `diff --base` names: other files, another checkout of the repository, or a Git revision. */
import { existsSync } from "node:fs";
import { isAbsolute, join, relative, resolve } from "node:path";
import { InputError } from "../../shared/offline/input-error.ts";
import { identifyFile, isFolder, listFilesUnder, STDIN } from "../../shared/offline/manifests/files.ts";
import { withTemporaryFolder } from "../../shared/offline/repository/build.ts";
import { exportRevision, findGitRoot, findRevision, listChangedPaths } from "../../shared/offline/repository/git.ts";
import { CONFIG_FILE } from "../../shared/offline/repository/sources.ts";
import type { FilePair } from "../../shared/offline/repository/unread-changes.ts";
import { unique } from "../../shared/runtime/collections.ts";
import { type Config, readConfig } from "../config.ts";
import { type Environment, listEnvironments } from "../environments.ts";
import { UsageError } from "../exit.ts";
import type { FileOptions } from "../options.ts";

export interface Base {
  /** The configuration as it was, if the base is a whole repository. */
  config?: Config;
  /** Gives an environment as it was. */
  findEarlier(environment: Environment): Environment;
  /** Lists the files under these paths that may differ between the sides. */
  listFilePairs(paths: readonly string[]): Promise<FilePair[]>;
}

/** A revision's files exist only while `use` runs. */
export async function withBase<Result>(
  given: readonly string[],
  options: FileOptions,
  config: Config,
  use: (base: Base) => Promise<Result>,
): Promise<Result> {
  const [first = "", ...more] = given;
  if (given.includes(STDIN) && options.file?.includes(STDIN))
    throw new UsageError("only one of -f and --base can be -");
  if (more.length > 0 || first === STDIN || existsSync(first)) {
    if (options.file) return use(openPaths(given));
    if (more.length > 0 || !(await isFolder(first))) {
      throw new UsageError("without -f, --base takes a Git revision or the folder of another checkout");
    }
    return use(await openCheckout({ root: config.root, copy: first }, options, config));
  }

  const [firstPath = "."] = options.file ?? [];
  const gitRoot = await findGitRoot((await isFolder(firstPath)) ? firstPath : ".");
  const revision = gitRoot === undefined ? undefined : await findRevision(first, gitRoot);
  if (!revision) {
    const hint = gitRoot === undefined ? "" : ", and no such Git revision; a shallow clone has to fetch it first";
    throw new InputError(first, `no such file or directory${hint}`);
  }
  const root = relative(".", revision.root) || ".";
  for (const path of options.file ?? []) {
    if (path === STDIN || !isWithin(revision.root, await identifyFile(path))) {
      throw new UsageError(`${path} is not in the repository, so ${first} has no earlier version of it`);
    }
  }
  return withTemporaryFolder(async (scratch) => {
    const copy = join(scratch, "base");
    await exportRevision(revision, copy);
    return use(await openCheckout({ root, copy, changed: await listChangedPaths(revision) }, options, config));
  });
}

function isWithin(folder: string, path: string): boolean {
  const inside = relative(folder, path);
  return !/^\.\.(?:\/|$)/.test(inside) && !isAbsolute(inside);
}

/** `--base OLD -f NEW`. Each old path stands for the new path in the same position. */
function openPaths(earlierPaths: readonly string[]): Base {
  return {
    findEarlier: (environment) => ({ ...environment, sources: earlierPaths.map((path) => ({ path })) }),
    async listFilePairs(paths) {
      const positions = Array.from({ length: Math.max(paths.length, earlierPaths.length) }, (_, index) => index);
      const pairs = await Promise.all(positions.map((index) => pairFolders(earlierPaths[index], paths[index])));
      return pairs.flat();
    },
  };
}

/** A side that is no folder has no files, since a file that the user names is always read. */
async function pairFolders(earlier: string | undefined, later: string | undefined): Promise<FilePair[]> {
  const [before, after] = await Promise.all(
    [earlier, later].map(async (path) => path && (await isFolder(path)) && path),
  );
  const listInside = async (folder?: string | false) =>
    folder ? (await listFilesUnder(folder)).map((path) => relative(folder, path)) : [];
  return unique([...(await listInside(before)), ...(await listInside(after))]).map((path) => ({
    name: join(after || before || "", path),
    before: before ? join(before, path) : "",
    after: after ? join(after, path) : "",
  }));
}

interface Checkout {
  /** The folder of the working tree that `copy` is an earlier version of. */
  root: string;
  copy: string;
  /** The paths from the root that may differ, if Git has named them. */
  changed?: readonly string[];
}

async function openCheckout({ root, copy, changed }: Checkout, options: FileOptions, config: Config): Promise<Base> {
  const toCopy = (path: string) => join(copy, relative(root, path));
  const showPath = (path: string) => join(root, relative(copy, path));
  const isConfigured = isWithin(root, config.root);
  const earlierConfig = isConfigured
    ? { ...(await readConfig(toCopy(config.root), `the base's ${CONFIG_FILE}`)), root: config.root }
    : config;
  // Before the file existed, its paths were deployed all the same.
  const hadConfig = existsSync(join(toCopy(config.root), CONFIG_FILE));
  const earlierEnvironments = listEnvironments({ ...options, env: undefined }, hadConfig ? earlierConfig : config);

  return {
    config: hadConfig ? earlierConfig : undefined,
    findEarlier(environment) {
      const earlier = earlierEnvironments.find(({ name }) => name === environment.name) ?? environment;
      const isThere = (path: string) => existsSync(path);
      const sources = earlier.sources
        .map((each) => ({ ...each, path: toCopy(each.path), values: each.values?.map(toCopy).filter(isThere) }))
        .filter(({ path }) => isThere(path));
      return { ...earlier, sources, showPath, isExcluded: (path) => earlier.isExcluded?.(showPath(path)) ?? false };
    },
    async listFilePairs(paths) {
      if (!changed) return (await Promise.all(paths.map((path) => pairFolders(toCopy(path), path)))).flat();
      const names = changed.map((path) => join(root, path));
      return names
        .filter((name) => paths.some((path) => isWithin(resolve(path), resolve(name))))
        .map((name) => ({ name, before: toCopy(name), after: name }));
    },
  };
}
