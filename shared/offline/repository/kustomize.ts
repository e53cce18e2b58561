/** Builds a kustomization with the user's own `kustomize` or `kubectl`, and traces each object back to its file. */
import { existsSync } from "node:fs";
import { realpath, writeFile } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import * as z from "zod";
import { withMetadata } from "../../cluster/memory/store.ts";
import { InputError } from "../input-error.ts";
import { type Manifest, parseManifests } from "../manifests/documents.ts";
import { identifyFile, isFolder, listFilesUnder, readText } from "../manifests/files.ts";
import { parseYaml } from "../yaml/parse.ts";
import {
  type BuildSettings,
  createLineFinder,
  explainFailure,
  type KnownFailures,
  KUSTOMIZATION_FILES,
  type Plan,
  type Rendered,
  type RenderOptions,
  runProgram,
  withTemporaryFolder,
} from "./build.ts";

const paths = z.array(z.string()).catch([]);
const listOf = <Item extends z.ZodType>(item: Item) => z.array(item).catch([]);
const withPath = listOf(z.union([z.string(), z.object({ path: z.string().optional() }).transform(({ path }) => path)]));
const generators = listOf(z.object({ files: paths, envs: paths, env: z.string().optional() }));

/** The fields that name files: https://kubectl.docs.kubernetes.io/references/kustomize/kustomization/ */
const references = z.object({
  kind: z.string().catch(""),
  resources: paths,
  bases: paths,
  components: paths,
  crds: paths,
  configurations: paths,
  generators: paths,
  transformers: paths,
  validators: paths,
  patches: withPath,
  patchesStrategicMerge: withPath,
  patchesJson6902: withPath,
  replacements: withPath,
  configMapGenerator: generators,
  secretGenerator: generators,
  openapi: z.object({ path: z.string() }).optional().catch(undefined),
  helmGlobals: z.object({ chartHome: z.string() }).catch({ chartHome: "charts" }),
  helmCharts: listOf(z.object({ name: z.string(), valuesFile: z.string().optional(), additionalValuesFiles: paths })),
});

const onlyResources = z.strictObject({
  apiVersion: z.string().optional(),
  kind: z.literal("Kustomization").optional(),
  resources: z.array(z.string()).nonempty(),
});

interface Kustomization {
  file: string;
  isComponent: boolean;
  /** The local files that it uses, through every kustomization below it. */
  files: string[];
  /** This is set if it and every kustomization below it only list local manifests, and then holds those. */
  listed?: string[];
}

export async function planKustomization(folder: string, settings: BuildSettings): Promise<Plan> {
  const { file, files, isComponent, listed } = await readKustomization(folder, settings, []);
  const readFiles = await Promise.all(files.map(identifyFile));
  return {
    mainFile: await identifyFile(file),
    files: readFiles,
    isPart: isComponent,
    // A plain list needs no program, so it can be read on a machine that has none.
    async render(options) {
      const objects = await (listed ? readListed(listed, options) : build(file, settings, options)).catch((error) => {
        const hint = "it is a component, which is built as part of a kustomization; name that one's folder";
        throw isComponent && error instanceof InputError ? new InputError(options.showPath(folder), hint) : error;
      });
      return { ...objects, readFiles };
    },
  };
}

function findKustomizationFile(folder: string): string | undefined {
  return KUSTOMIZATION_FILES.map((name) => join(folder, name)).find((path) => existsSync(path));
}

/** Whatever is wrong with a kustomization is left for kustomize to find. */
async function readKustomization(
  folder: string,
  settings: BuildSettings,
  above: readonly string[],
): Promise<Kustomization> {
  const [file = folder, identity] = [findKustomizationFile(folder), await identifyFile(folder)];
  if (above.includes(identity)) return { file, isComponent: false, files: [] };
  const content = await readText(file)
    .then((text) => parseYaml(text, file)[0]?.value)
    .catch(() => undefined);
  const fields = references.safeParse(content).data;

  const files = [file];
  let listed = onlyResources.safeParse(content).success ? ([] as string[]) : undefined;
  for (const name of fields ? listReferences(fields) : []) {
    const path = join(folder, name);
    const below = findKustomizationFile(path) && (await readKustomization(path, settings, [...above, identity]));
    if (below) {
      files.push(...below.files);
      listed = listed && below.listed && [...listed, ...below.listed];
    } else if (!existsSync(path) || (await isFolder(path))) {
      listed = undefined;
    } else {
      files.push(path);
      const isPermitted = settings.outsideFiles || (await identifyFile(path)).startsWith(join(identity, "/"));
      listed = listed && isPermitted ? [...listed, path] : undefined;
    }
  }
  for (const { name } of fields?.helmCharts ?? []) {
    const chart = join(folder, fields?.helmGlobals.chartHome ?? "", name);
    if (await isFolder(chart)) files.push(...(await listFilesUnder(chart)));
  }
  return { file, isComponent: fields?.kind === "Component", files, listed };
}

function listReferences(fields: z.output<typeof references>): string[] {
  const { kind: _, configMapGenerator, secretGenerator, openapi, helmGlobals: __, helmCharts, ...lists } = fields;
  return [
    ...Object.values(lists).flat(),
    // An entry of `files` may be KEY=PATH.
    ...[...configMapGenerator, ...secretGenerator].flatMap(({ files, envs, env }) => [
      ...files.map((entry) => entry.replace(/^[^=]*=/, "")),
      ...envs,
      env,
    ]),
    ...helmCharts.flatMap(({ valuesFile, additionalValuesFiles }) => [valuesFile, ...additionalValuesFiles]),
    openapi?.path,
  ].filter((name): name is string => Boolean(name));
}

type Objects = Omit<Rendered, "readFiles">;

async function readListed(files: readonly string[], { showPath }: RenderOptions): Promise<Objects> {
  const objects: Objects = { manifests: [], diagnostics: [], passedOver: [] };
  for (const file of files) {
    const { manifests, diagnostics } = parseManifests(await readText(file, showPath(file)), showPath(file));
    objects.manifests = objects.manifests.concat(manifests);
    objects.diagnostics = objects.diagnostics.concat(diagnostics);
  }
  return objects;
}

const KNOWN_FAILURES: KnownFailures = [
  [/must specify --enable-helm/, "it uses helmCharts, which needs `enableHelm: true` in meshwright.yaml"],
  [/is not in or below/, "it names a file outside its folder, which needs `outsideFiles: true` in meshwright.yaml"],
  [/external plugins disabled|unable to find plugin root/, "it needs a plugin, and plugins are off"],
  [/git fetch|failed to run '[^']*git |dial tcp|helm pull/, "something remote cannot be fetched"],
  [/([\w.-]+): no such file or directory/, "$1 does not exist"],
  [/already registered id: ([\w.:/[\]-]+)/, "$1 is defined twice"],
  [/cycle detected/, "its kustomizations use each other in a circle"],
  [/MalformedYAMLError.* in File: ([\w./-]+)/s, "$1 is not valid YAML"],
];

const ORIGIN_ANNOTATION = "config.kubernetes.io/origin";

async function build(file: string, settings: BuildSettings, { showPath }: RenderOptions): Promise<Objects> {
  const folder = dirname(file);
  const name = showPath(folder);
  const realFolder = await realpath(folder);
  // Plugins stay off, because none of these flags turns them on.
  const flags = [
    ...(settings.enableHelm ? ["--enable-helm"] : []),
    ...(settings.outsideFiles ? ["--load-restrictor=LoadRestrictionsNone"] : []),
  ];

  return withTemporaryFolder(async (wrapper) => {
    // A kustomization of our own wraps the user's, to ask for the origins without a change to the user's files.
    const wrapping = { resources: [relative(wrapper, realFolder)], buildMetadata: ["originAnnotations"] };
    await writeFile(join(wrapper, "kustomization.yaml"), JSON.stringify(wrapping));
    let command = "kustomize build";
    let result = await runProgram("kustomize", ["build", ...flags, wrapper]);
    if (result.status === "missing") {
      command = "kubectl kustomize";
      result = await runProgram("kubectl", ["kustomize", ...flags, wrapper]);
    }
    if (result.status === "missing") {
      throw new InputError(name, `its ${basename(file)} needs kustomize or kubectl, and neither is on the PATH`);
    }
    if (result.status === "failed") {
      throw new InputError(name, explainFailure(result, KNOWN_FAILURES, [command, ...flags, name].join(" ")));
    }

    const findLine = createLineFinder();
    const fallback = { file: showPath(file), line: 1 };
    async function trace({ object }: Manifest): Promise<Manifest> {
      const { [ORIGIN_ANNOTATION]: note = "", ...others } = object.metadata.annotations ?? {};
      const plain = withMetadata(object, { annotations: Object.keys(others).length > 0 ? others : undefined });
      const written = /^repo:/m.test(note) ? undefined : /^(?:path|configuredIn): (.+)$/m.exec(note)?.[1];
      if (!written) return { object: plain, origin: fallback };
      const path = join(folder, relative(realFolder, resolve(wrapper, written)));
      return { object: plain, origin: { file: showPath(path), line: await findLine(path, object) } };
    }
    const { manifests, diagnostics } = parseManifests(result.stdout, `the output of \`${command} ${name}\``);
    return {
      manifests: await Promise.all(manifests.map(trace)),
      diagnostics: diagnostics.map((diagnostic) => ({ ...diagnostic, origin: fallback })),
      passedOver: [],
    };
  });
}
