/** Renders a chart with the user's own `helm`, and traces each object back to its template. */
import { existsSync } from "node:fs";
import { cp, mkdir, readdir, readFile, rm } from "node:fs/promises";
import { basename, join, relative, resolve } from "node:path";
import * as z from "zod";
import { InputError } from "../input-error.ts";
import { parseManifests } from "../manifests/documents.ts";
import { identifyFile, listFilesUnder, readText } from "../manifests/files.ts";
import { parseYaml } from "../yaml/parse.ts";
import {
  type BuildSettings,
  CHART_FILE,
  createLineFinder,
  explainFailure,
  type KnownFailures,
  type Plan,
  type Rendered,
  type RenderOptions,
  runProgram,
  withTemporaryFolder,
} from "./build.ts";

const dependency = z.object({
  name: z.string(),
  alias: z.string().optional(),
  version: z.coerce.string().catch(""),
  repository: z.string().catch(""),
});
const description = z
  .object({ type: z.string().catch(""), dependencies: z.array(dependency).catch([]) })
  .catch({ type: "", dependencies: [] });

interface Chart {
  folder: string;
  isLibrary: boolean;
  /** The dependencies that `file://` names, by the name under which the chart uses each. */
  local: Map<string, Chart & { name: string }>;
  /** The other dependencies, each in the version that `Chart.lock` has, if it has one. */
  remote: z.output<typeof dependency>[];
}

export async function planChart(folder: string, settings: BuildSettings): Promise<Plan> {
  const chart = await readChart(folder, []);
  const files = [...(await listChartFiles(chart)), ...(settings.values ?? [])];
  return {
    mainFile: await identifyFile(join(folder, CHART_FILE)),
    files: await Promise.all(files.map(identifyFile)),
    isPart: chart.isLibrary,
    render: (options) => withTemporaryFolder((scratch) => render(chart, settings, options, scratch)),
  };
}

/** Whatever is wrong with these files is left for Helm to find. */
async function readDescription(path: string) {
  const content = await readText(path)
    .then((text) => parseYaml(text, path)[0]?.value)
    .catch(() => undefined);
  return description.parse(content);
}

async function readChart(folder: string, above: readonly string[]): Promise<Chart> {
  const { type, dependencies } = await readDescription(join(folder, CHART_FILE));
  const locked = (await readDescription(join(folder, "Chart.lock"))).dependencies;
  const chain = [...above, await identifyFile(folder)];
  const chart: Chart = { folder, isLibrary: type === "library", local: new Map(), remote: [] };
  for (const each of dependencies) {
    const { name, alias = name, repository } = each;
    const path = repository.startsWith("file://") && join(folder, repository.slice("file://".length));
    if (!path) {
      chart.remote.push({ ...each, version: locked.find((pinned) => pinned.name === name)?.version ?? each.version });
    } else if (existsSync(join(path, CHART_FILE)) && !chain.includes(await identifyFile(path))) {
      chart.local.set(alias, { ...(await readChart(path, chain)), name });
    }
  }
  return chart;
}

async function listChartFiles({ folder, local }: Chart): Promise<string[]> {
  const below = await Promise.all([...local.values()].map(listChartFiles));
  return [...(await listFilesUnder(folder)), ...below.flat()];
}

const KNOWN_FAILURES: KnownFailures = [
  [/missing in charts\/ directory: ([\w., -]+)/, "its dependencies are missing: $1"],
  [/execution error at \(([\w./-]+:\d+)/, "the template refuses its values at $1"],
  [/(?:template:|error at \(|Error:) ?([\w./-]+\/templates\/[\w./-]+:\d+)/, "there is an error at $1"],
  [/YAML parse error on ([\w./-]+)/, "$1 does not yield valid YAML"],
  [/values don't meet the specifications/, "the values do not fit the chart's schema"],
  [/([\w.-]+): no such file or directory/, "$1 does not exist"],
  [/dial tcp|cannot be reached/, "the repository cannot be reached"],
];

/** `shown` is the command as the user would type it. */
async function runHelm(args: string[], shown: string, name: string, scratch: string): Promise<string> {
  // A folder that does not exist holds no plugins.
  const result = await runProgram("helm", args, { env: { HELM_PLUGINS: join(scratch, "no-plugins") } });
  if (result.status === "done") return result.stdout;
  if (result.status === "missing") throw new InputError(name, "a chart needs helm, which is not on the PATH");
  throw new InputError(name, explainFailure(result, KNOWN_FAILURES, shown));
}

/** Does what `helm dependency build` would, to a copy, so that the user's folder stays as it is. */
async function assemble(chart: Chart, copy: string, pull: (args: string[]) => Promise<unknown>): Promise<void> {
  await cp(chart.folder, copy, { recursive: true, dereference: true, filter: (path) => basename(path) !== ".git" });
  const subcharts = join(copy, "charts");
  await mkdir(subcharts, { recursive: true });
  const present = await readdir(subcharts);
  const findCopies = (name: string) =>
    present.filter(
      (entry) => entry === name || (entry.startsWith(name) && /^-v?\d.*\.tgz$/.test(entry.slice(name.length))),
    );

  for (const local of chart.local.values()) {
    // An archive from an earlier `helm dependency build` would hide an edit to the dependency.
    for (const stale of findCopies(local.name)) await rm(join(subcharts, stale), { recursive: true, force: true });
    await assemble(local, join(subcharts, basename(local.name)), pull);
  }
  for (const { name, version, repository } of chart.remote) {
    if (findCopies(name).length > 0 || !/^(?:https?|oci):\/\//.test(repository)) continue;
    const place = repository.startsWith("oci:")
      ? ["--", `${repository.replace(/\/$/, "")}/${name}`]
      : [`--repo=${repository}`, "--", name];
    await pull([`--destination=${subcharts}`, `--version=${version}`, ...place]);
  }
}

async function render(
  chart: Chart,
  settings: BuildSettings,
  options: RenderOptions,
  scratch: string,
): Promise<Rendered> {
  const { showPath, namespace } = options;
  const name = showPath(chart.folder);
  const { values = [], apiVersions = [], release = nameRelease(name) } = settings;
  const copy = join(scratch, "chart");
  await assemble(chart, copy, (args) =>
    runHelm(["pull", ...args], `helm dependency build ${name}`, name, scratch),
  ).catch((error) => {
    throw error instanceof InputError ? error : new InputError(name, `it cannot be copied: ${error.code}`);
  });

  const flags = [
    ...[`--namespace=${namespace}`, "--include-crds", "--skip-tests"],
    ...values.map((path) => `--values=${resolve(path)}`),
    ...apiVersions.map((version) => `--api-versions=${version}`),
  ];
  const shown = ["helm template", name, ...values.map((path) => `-f ${showPath(path)}`)].join(" ");
  const output = await runHelm(["template", ...flags, "--", release, copy], shown, name, scratch);

  // Helm puts the comment `# Source: CHART/templates/FILE` before each document.
  const rendered: Rendered = { manifests: [], diagnostics: [], passedOver: [], readFiles: [] };
  const usedTemplates = new Set<string>();
  const findLine = createLineFinder();
  for (const piece of output.split(/^(?=---\n# Source: )/m)) {
    const template = findTemplate(chart, /^# Source: [^/\n]+\/(.*)/m.exec(piece)?.[1] ?? CHART_FILE);
    const file = showPath(template);
    const { manifests, diagnostics } = parseManifests(piece, `the output of ${file}`, false);
    usedTemplates.add(template);
    for (const { object } of manifests) {
      rendered.manifests.push({ object, origin: { file, line: await findLine(template, object) } });
    }
    rendered.diagnostics.push(...diagnostics.map((each) => ({ ...each, origin: { file, line: 1 } })));
  }

  const used: string[] = [];
  for (const path of await listChartFiles(chart)) {
    // Only where the user has given the values is it known that a template which they switch off is not deployed.
    const isSwitchedOff = async () =>
      settings.values !== undefined &&
      TEMPLATE_FOLDER.test(relative(chart.folder, path)) &&
      !ASKS_CLUSTER.test(await readFile(path, "utf8"));
    if (usedTemplates.has(path) || isAlwaysUsed(chart, path) || (await isSwitchedOff())) used.push(path);
  }
  return { ...rendered, readFiles: await Promise.all([...used, ...values].map(identifyFile)) };
}

/** A release's name is lower-case letters, digits and hyphens, and at most 53 of them. */
function nameRelease(folder: string): string {
  const name = basename(resolve(folder)).toLowerCase().slice(0, 53);
  return name.replace(/[^a-z\d]+/g, "-").replace(/^-|-$/g, "") || "release";
}

/** A template of an archived dependency has no file, so its objects are traced to `Chart.yaml`. */
function findTemplate(chart: Chart, path: string): string {
  const [, subchart = "", rest = ""] = /^charts\/([^/]+)\/(.*)/.exec(path) ?? [];
  const local = chart.local.get(subchart);
  if (local) return findTemplate(local, rest);
  return join(chart.folder, existsSync(join(chart.folder, path)) ? path : CHART_FILE);
}

const TEMPLATE_FOLDER = /(?:^|\/)templates\//;
/** Such a template may yield objects in a cluster although it yields none here. A helper may ask on its behalf. */
const ASKS_CLUSTER = /\.Capabilities|\blookup\b|\bif\b[^}]*\binclude\b/;

/** Helpers and data files count as read. Another environment's file of values does not. */
function isAlwaysUsed(chart: Chart, path: string): boolean {
  const name = basename(path);
  const inChart = relative(chart.folder, path);
  if (TEMPLATE_FOLDER.test(inChart)) return name.startsWith("_") || /(?:^|\/)templates\/tests\//.test(inChart);
  return [CHART_FILE, "values.yaml"].includes(name) ? existsSync(join(path, "..", CHART_FILE)) : !/\.ya?ml$/.test(name);
}
