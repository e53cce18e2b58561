import { check as findFaults } from "../../shared/analysis/check/check.ts";
import { CONFIG_FILE } from "../../shared/offline/repository/sources.ts";
import { findRoot, readConfig } from "../config.ts";
import { listEnvironments } from "../environments.ts";
import { ExitCode, UsageError } from "../exit.ts";
import { allFunctions } from "../functions.ts";
import { loadEnvironment } from "../load-model.ts";
import { type FileOptions, listInputArguments, type ObjectFormat } from "../options.ts";
import { formatData } from "../print/data.ts";
import { type CheckReport, formatCheck } from "../print/findings.ts";
import { formatSarif, saveSarif } from "../print/sarif.ts";
import { painter } from "../print/style.ts";
import { conclude, formatDiagnostic } from "../report.ts";
import { markAccepted, placeIn } from "../review/accept.ts";
import { judgeStatement, readStatements } from "../review/statements.ts";
import { printResult } from "../terminal.ts";

export interface CheckOptions extends FileOptions {
  allEnvs?: boolean;
  failOn: "error" | "warning";
  output?: ObjectFormat | "sarif";
  sarif?: string;
}

export async function check(options: CheckOptions): Promise<void> {
  const config = await readConfig(findRoot());
  const factories = await allFunctions(options.module);
  const readsFiles = options.file || options.env !== undefined || options.allEnvs;
  const environments = readsFiles ? listEnvironments(options, config) : [undefined];
  if (environments.length === 0) throw new UsageError(`${CONFIG_FILE} names no environment`);

  const report: CheckReport = { findings: [], statements: [] };
  const diagnostics = [];
  for (const environment of environments) {
    const name = environment?.name;
    const statements = readStatements(config, name);
    const loaded = await loadEnvironment(factories, environment);
    diagnostics.push(loaded.diagnostics);
    const proofs = statements.map((statement) => ({ name: statement.name, ...judgeStatement(loaded, statement) }));
    const findings = [...proofs.flatMap(({ finding }) => finding ?? []), ...findFaults(loaded.model)];
    for (const finding of findings) {
      const { affects: _, ...marked } = markAccepted(
        placeIn(name, { ...finding, affects: [finding.subject] }),
        config.accept,
      );
      report.findings.push(marked);
    }
    report.statements.push(...proofs.map((proof) => ({ name: proof.name, environment: name, status: proof.status })));
  }

  // Environments that share a file have the same diagnostics about it.
  const allDiagnostics = [...new Map(diagnostics.flat().map((each) => [formatDiagnostic(each), each])).values()];
  const toSarif = () =>
    formatSarif(
      report.findings.map((each) => ({ ...each, message: `${each.subject}: ${each.message}` })),
      allDiagnostics,
    );
  const { output } = options;
  conclude(allDiagnostics);
  printResult(
    output === "sarif"
      ? await toSarif()
      : output
        ? formatData(report, output)
        : formatCheck(report, allDiagnostics, listInputArguments(options), painter()),
  );
  if (options.sarif !== undefined) await saveSarif(options.sarif, await toSarif());
  const isFailing = [...report.findings.filter(({ accepted }) => !accepted), ...allDiagnostics].some(
    ({ severity }) => severity === "error" || severity === options.failOn,
  );
  if (isFailing) process.exitCode = ExitCode.failed;
}
