import { CONFIG_FILE } from "../../shared/offline/repository/sources.ts";
import { type Config, findRoot, readConfig } from "../config.ts";
import { listEnvironments } from "../environments.ts";
import { ExitCode, UsageError } from "../exit.ts";
import { allFunctions } from "../functions.ts";
import { type FileOptions, listInputArguments, type ObjectFormat } from "../options.ts";
import { formatData } from "../print/data.ts";
import { formatMarkdown } from "../print/markdown.ts";
import { formatReport } from "../print/report.ts";
import { formatSarif, saveSarif } from "../print/sarif.ts";
import { painter } from "../print/style.ts";
import { conclude } from "../report.ts";
import { markAccepted, nameUnusedEntries } from "../review/accept.ts";
import { withBase } from "../review/base.ts";
import { NOT_READ, type Review, reviewAgainstBase, reviewAgainstCluster } from "../review/review.ts";
import { printResult, tell } from "../terminal.ts";

export interface DiffOptions extends FileOptions {
  base?: string[];
  failOn?: "widen" | "proven";
  output?: ObjectFormat | "markdown" | "sarif";
  sarif?: string;
}

export async function diff(options: DiffOptions): Promise<void> {
  const { failOn, output } = options;
  const config = await readConfig(findRoot());
  const { objects, access: lines, diagnostics } = await review(options, config);
  const access = lines.map((line) => (line.direction === "narrowed" ? line : markAccepted(line, config.accept)));
  const isFailing = ({ direction, code }: (typeof access)[number]) =>
    direction === "widened" || code === NOT_READ || (direction === "unjudged" && failOn !== "proven");

  const toSarif = () => {
    const results = access
      .filter(({ direction }) => direction !== "narrowed")
      .map((line) => ({ ...line, message: line.summary, severity: isFailing(line) ? "error" : "warning" }) as const);
    return formatSarif(results, diagnostics);
  };
  const report = { objects, access, inputArguments: listInputArguments(options) };
  conclude(diagnostics);
  const acceptable = lines.filter(({ direction }) => direction !== "narrowed");
  for (const entry of nameUnusedEntries(acceptable, config.accept))
    tell(`${CONFIG_FILE}: note: no line of this report is accepted by ${entry}`);
  if (output === "sarif") printResult(await toSarif());
  else if (output === "markdown") printResult(formatMarkdown(report, diagnostics));
  else printResult(output ? formatData({ objects, access }, output) : formatReport(report, painter()));
  if (options.sarif !== undefined) await saveSarif(options.sarif, await toSarif());
  if (failOn && access.some((line) => isFailing(line) && !line.accepted)) process.exitCode = ExitCode.failed;
}

async function review(options: DiffOptions, config: Config): Promise<Review> {
  const factories = await allFunctions(options.module);
  const [environment, ...others] = listEnvironments(options, config);
  if (!environment) throw new UsageError(`name the files with -f, or the environments in ${CONFIG_FILE}`);
  if (options.base) {
    return withBase(options.base, options, config, (base) => reviewAgainstBase(factories, base, options, config));
  }
  if (others.length > 0) throw new UsageError("a cluster holds one environment; name it with --env, or give --base");
  return reviewAgainstCluster(factories, environment);
}
