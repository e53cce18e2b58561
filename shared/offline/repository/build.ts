/** What kustomizations and charts have in common: the user's own program turns a folder into objects. */
import { execFile } from "node:child_process";
import { mkdtemp, readFile, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { KubeObject } from "../../cluster/object.ts";
import { cached } from "../../runtime/collections.ts";
import type { ParsedFile } from "../manifests/documents.ts";
import { MAX_FILE_MIB } from "../manifests/files.ts";

export const KUSTOMIZATION_FILES = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
export const CHART_FILE = "Chart.yaml";

export interface BuildSettings {
  /** A chart's files of values, of which the last wins. */
  values?: readonly string[];
  /** A chart's release name. The default is the name of its folder. */
  release?: string;
  /** What a chart's `.Capabilities.APIVersions` has beside Kubernetes' own. */
  apiVersions?: readonly string[];
  /** Lets a kustomization use `helmCharts`. */
  enableHelm?: boolean;
  /** Lets a kustomization name files outside its own folder. */
  outsideFiles?: boolean;
}

export interface RenderOptions {
  namespace: string;
  showPath(path: string): string;
}

export interface Rendered extends ParsedFile {
  /** The real path of each file that went into the result. */
  readFiles: readonly string[];
}

/** What is known of a folder before its program runs. */
export interface Plan {
  /** The real path of its kustomization or its `Chart.yaml`. */
  mainFile: string;
  /** The real path of each local file that it may use. */
  files: readonly string[];
  /** A kustomize component or a library chart yields nothing by itself. */
  isPart: boolean;
  /** Throws an `InputError` if the program is missing or fails. */
  render(options: RenderOptions): Promise<Rendered>;
}

const TIMEOUT_MINUTES = 5;

export type ProgramResult =
  { status: "done"; stdout: string } | { status: "missing" } | { status: "failed"; stderr: string; limit?: string };

/** Runs a program with no shell between, so that paths stay text. */
export function runProgram(
  program: string,
  args: readonly string[],
  { cwd, env }: { cwd?: string; env?: Record<string, string> } = {},
): Promise<ProgramResult> {
  const limits = { maxBuffer: MAX_FILE_MIB * 2 ** 20, timeout: TIMEOUT_MINUTES * 60_000 };
  return new Promise((resolve) => {
    const child = execFile(
      program,
      args,
      { cwd, env: { ...process.env, ...env }, ...limits },
      (error, stdout, stderr) => {
        if (!error) return resolve({ status: "done", stdout });
        if (error.code === "ENOENT") return resolve({ status: "missing" });
        const isTooLarge = error.code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER";
        const tooSlow = error.killed ? `it took more than ${TIMEOUT_MINUTES} minutes` : undefined;
        resolve({ status: "failed", stderr, limit: isTooLarge ? `it printed more than ${MAX_FILE_MIB} MiB` : tooSlow });
      },
    );
    child.stdin?.end();
  });
}

/** Each entry has a pattern for a program's message, and our words for it, in which `$1` stands for the pattern's group. */
export type KnownFailures = readonly (readonly [RegExp, string])[];

/** The programs' messages can quote a Secret. So only causes that are known are passed on, with the command that shows the rest. */
export function explainFailure(
  { stderr, limit }: Extract<ProgramResult, { status: "failed" }>,
  known: KnownFailures,
  command: string,
): string {
  const causes = known.flatMap(([pattern, words]) => {
    const found = pattern.exec(stderr);
    return found ? words.replace("$1", () => found[1] ?? "") : [];
  });
  const cause = limit ?? causes[0];
  return `\`${command}\` fails${cause ? `: ${cause}` : "; run it to see why"}`;
}

export async function withTemporaryFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = await realpath(await mkdtemp(join(tmpdir(), "meshwright-")));
  try {
    return await use(folder);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

interface WrittenObject {
  kind: string;
  name: string;
  line: number;
}

/**
 * Returns a function that finds the line on which a rendered object is written. The file may be a template, and the
 * object may have been given a prefix, so this goes by the text: it takes the document of that kind with the longest
 * name that is part of the object's.
 */
export function createLineFinder(): (path: string, object: KubeObject) => Promise<number> {
  const files = new Map<string, Promise<WrittenObject[]>>();
  return async (path, { kind, metadata }) => {
    const written = await cached(files, path, () => readFile(path, "utf8").then(listWrittenObjects, () => []));
    const fit = ({ name }: WrittenObject) => (metadata.name.includes(name) ? name.length : 0);
    const [best] = written.filter((each) => each.kind === kind).sort((a, b) => fit(b) - fit(a));
    return best?.line ?? 1;
  };
}

function listWrittenObjects(text: string): WrittenObject[] {
  const written: WrittenObject[] = [];
  let line = 1;
  for (const document of text.split(/^(?=---)/m)) {
    const start = document.search(/^\w+:/m);
    written.push({
      kind: /^kind: *["']?(\w+)/m.exec(document)?.[1] ?? "",
      name: /^metadata:.*?\bname: *["']?([\w.:-]*)/ms.exec(document)?.[1] ?? "",
      line: line + countLineBreaks(document.slice(0, Math.max(start, 0))),
    });
    line += countLineBreaks(document);
  }
  return written;
}

const countLineBreaks = (text: string) => text.split("\n").length - 1;
