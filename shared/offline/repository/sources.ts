/**
 * Decides how each path is read, as Argo CD does: a folder with a kustomization is built, one with a `Chart.yaml` is
 * rendered, and any other is searched for manifests.
 *
 * That search may meet further kustomizations and charts. What one of them uses is not read a second time, so of
 *
 *     apps/shop/base/kustomization.yaml
 *     apps/shop/prod/kustomization.yaml     with `resources: [../base]`
 *     apps/namespaces.yaml
 *
 * `-f apps` builds `apps/shop/prod` and reads `apps/namespaces.yaml`.
 */
import { basename } from "node:path";
import { compareText } from "../../cluster/object.ts";
import { InputError } from "../input-error.ts";
import { identifyFile, isFolder, listFilesUnder, MANIFEST_NAME, STDIN } from "../manifests/files.ts";
import { type BuildSettings, CHART_FILE, KUSTOMIZATION_FILES, type Plan } from "./build.ts";

/** A file or a folder, with the settings for the kustomizations and charts in it. */
export interface Source extends BuildSettings {
  path: string;
  /** The namespace of its objects that name none. */
  namespace?: string;
}

export interface FindOptions {
  isExcluded?(path: string): boolean;
  /** Gives the path by which messages name a file, if that is not where it lies. */
  showPath?(path: string): string;
}

export interface PlainFile {
  path: string;
  source: Source;
  /** The user named this very path, and not a folder that holds it. */
  isNamed: boolean;
  /** The folder that the user named. */
  folder?: string;
}

export type Build = PlainFile & Plan;

/** The file that names a repository's environments is no manifest. */
export const CONFIG_FILE = "meshwright.yaml";

/** Returns the sources in the order given, and the contents of a folder by name. */
export async function findSources(
  sources: readonly Source[],
  options: FindOptions = {},
): Promise<(PlainFile | Build)[]> {
  const found: (PlainFile | Build)[] = [];
  const visited = new Set<string>();
  for (const source of sources) {
    const { path } = source;
    if (path !== STDIN && (await isFolder(path))) {
      // One chart may be installed several times, each with its own values.
      const isInstance = source.values !== undefined || source.release !== undefined || source.namespace !== undefined;
      found.push(...(await searchFolder(source, options, isInstance ? new Set() : visited)));
      continue;
    }
    const identity = await identifyFile(path);
    if (!visited.has(identity) && !options.isExcluded?.(path)) found.push({ path, source, isNamed: true });
    visited.add(identity);
  }
  return found;
}

async function searchFolder(
  source: Source,
  options: FindOptions,
  visited: Set<string>,
): Promise<(PlainFile | Build)[]> {
  const folder = options.showPath?.(source.path) ?? source.path;
  const planning: { path: string; plan(): Promise<Plan> }[] = [];
  const enter = (path: string, names: readonly string[]) => {
    // The code of each tool is loaded only where it is needed.
    if (KUSTOMIZATION_FILES.some((name) => names.includes(name))) {
      planning.push({ path, plan: async () => (await import("./kustomize.ts")).planKustomization(path, source) });
    } else if (names.includes(CHART_FILE)) {
      planning.push({ path, plan: async () => (await import("./helm.ts")).planChart(path, source) });
    }
    return planning.at(-1)?.path !== path;
  };
  const paths = await listFilesUnder(source.path, { isExcluded: options.isExcluded, enter, visited });

  const builds: Build[] = [];
  for (const { path, plan } of planning) {
    builds.push({ ...(await plan()), path, source, folder, isNamed: path === source.path });
  }
  if (source.values && !builds.some(({ isNamed, mainFile }) => isNamed && basename(mainFile) === CHART_FILE)) {
    throw new InputError(folder, `it is given values, but has no ${CHART_FILE}`);
  }

  const used = new Set(builds.flatMap(({ files, mainFile }) => files.filter((file) => file !== mainFile)));
  const files: PlainFile[] = [];
  for (const path of paths.filter((each) => MANIFEST_NAME.test(each) && basename(each) !== CONFIG_FILE)) {
    if (used.size === 0 || !used.has(await identifyFile(path))) files.push({ path, source, folder, isNamed: false });
  }
  const roots = builds.filter(({ isNamed, isPart, mainFile }) => isNamed || !(isPart || used.has(mainFile)));
  return roots.length === 0 ? files : [...files, ...roots].sort((a, b) => compareText(a.path, b.path));
}
