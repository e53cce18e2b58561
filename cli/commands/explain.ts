import { explain as explainRequest } from "../../shared/analysis/explain.ts";
import { parseQuery } from "../../shared/analysis/query.ts";
import { describeOrigin } from "../../shared/offline/input-error.ts";
import { STDIN } from "../../shared/offline/manifests/files.ts";
import { ExitCode, UsageError } from "../exit.ts";
import { loadModel } from "../load-model.ts";
import type { FileOptions, ObjectFormat } from "../options.ts";
import { formatData } from "../print/data.ts";
import { formatExplanation } from "../print/explanation.ts";
import { painter } from "../print/style.ts";
import { conclude } from "../report.ts";
import { readTable } from "../request-table.ts";
import { plural, printResult } from "../terminal.ts";

type RequestOptions = Partial<
  Record<
    "from" | "to" | "port" | "method" | "path" | "url" | "via" | "workload" | "protocol" | "sourceIp" | "claims",
    string
  >
>;

export interface ExplainOptions extends FileOptions, RequestOptions {
  header?: string[];
  label?: string[];
  fromLabel?: string[];
  direct?: boolean;
  requests?: string;
  output?: ObjectFormat;
}

export async function explain(options: ExplainOptions): Promise<void> {
  if (options.requests !== undefined) return checkTable(options.requests, options);
  const { from, to, port, method, path, url, via, workload, header: headers, label: labels, output } = options;
  if (!from && !to && !url) throw new UsageError("name a request: --from, --to and --port; --url; or --requests");
  const { fromLabel: fromLabels, direct, protocol, sourceIp, claims } = options;
  const sender = { from, fromLabels, sourceIp, claims };
  const question = parseQuery({
    ...sender,
    to,
    port,
    direct,
    protocol,
    method,
    path,
    url,
    via,
    workload,
    headers,
    labels,
  });
  if (!question.ok) throw new UsageError(question.problem.replace(/(?<=^|; )\w+(?=:)/g, nameOption));

  const { model, diagnostics } = await loadModel(options);
  const explanation = explainRequest(model, question.value);
  conclude(diagnostics);
  printResult(output ? formatData(explanation, output) : formatExplanation(explanation, painter()));
}

/** An option that may be repeated is named in the singular. */
function nameOption(field: string): string {
  const dashed = field.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
  return `--${dashed.replace(/(?<=label|header)s$/, "")}`;
}

async function checkTable(path: string, options: ExplainOptions): Promise<void> {
  if (path === STDIN && options.file?.includes(STDIN)) throw new UsageError("only one of -f and --requests can be -");
  const rows = await readTable(path);
  const { model, diagnostics } = await loadModel(options);
  const results = rows.map(({ origin, question, expected }) => ({
    ...origin,
    expected,
    ...explainRequest(model, question),
  }));
  const wrong = results.filter(({ verdict, expected }) => verdict !== expected);
  conclude(diagnostics);
  if (wrong.length > 0) process.exitCode = ExitCode.failed;
  if (options.output) return printResult(formatData({ mismatches: wrong.length, requests: results }, options.output));

  const paint = painter();
  for (const result of wrong) {
    const heading = `${describeOrigin(result)}: expected ${result.expected}, but the verdict is ${result.verdict}`;
    printResult(`${paint("red", heading)}\n${formatExplanation(result, paint)}\n`);
  }
  const outcome = wrong.length > 0 ? `${wrong.length} not as expected` : "all as expected";
  printResult(`${plural(rows.length, "request")}, ${outcome}\n`);
}
