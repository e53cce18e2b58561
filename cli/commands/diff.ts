import { compareModels, mayWiden } from "../../shared/analysis/diff/compare.ts";
import type { Preview } from "../../shared/analysis/diff/preview.ts";
import { loadFileChange } from "../../shared/analysis/load.ts";
import { connectCluster } from "../../shared/cluster/live/connect.ts";
import { STDIN } from "../../shared/offline/manifests/files.ts";
import { readManifests } from "../../shared/offline/manifests/read.ts";
import { ExitCode, UsageError } from "../exit.ts";
import { allFunctions } from "../functions.ts";
import type { FileOptions, ObjectFormat } from "../options.ts";
import { formatData } from "../print/data.ts";
import { formatMarkdown } from "../print/markdown.ts";
import { formatReport } from "../print/report.ts";
import { painter } from "../print/style.ts";
import { conclude } from "../report.ts";
import { printResult } from "../terminal.ts";

export interface DiffOptions extends FileOptions {
  file: string[];
  base?: string[];
  failOn?: "widen";
  output?: ObjectFormat | "markdown";
}

export async function diff(options: DiffOptions): Promise<void> {
  const { base, failOn, output } = options;
  const { before, after, diagnostics } = await (base ? betweenFiles(base, options) : againstCluster(options));
  const report = compareModels(before, after);

  conclude(diagnostics);
  if (output === "markdown") printResult(formatMarkdown(report, diagnostics));
  else printResult(output ? formatData(report, output) : formatReport(report, painter()));
  if (failOn && mayWiden(report)) process.exitCode = ExitCode.failed;
}

/** Only the new files' findings are told: a change that repairs the base must be able to pass. */
async function betweenFiles(base: string[], options: DiffOptions): Promise<Preview> {
  if (base.includes(STDIN) && options.file.includes(STDIN)) throw new UsageError("only one of -f and --base can be -");
  const { file, module, namespace, ungated } = options;
  return loadFileChange(await allFunctions(module), { before: base, after: file }, { namespace, ungated });
}

async function againstCluster(options: DiffOptions): Promise<Preview> {
  const { preview } = await import("../../shared/analysis/diff/preview.ts");
  const input = await readManifests(options.file);
  return preview(connectCluster(), await allFunctions(options.module), input, options);
}
