import { OUTSIDE, parseQuery } from "../../shared/analysis/query.ts";
import { isKnownDestination } from "../../shared/analysis/reach/targets.ts";
import { whoCan as listAccess, type ReachQuery } from "../../shared/analysis/reach/who-can.ts";
import { UsageError } from "../exit.ts";
import { loadModel } from "../load-model.ts";
import { explainUnknownName, listAccounts } from "../names.ts";
import type { FileOptions, ObjectFormat } from "../options.ts";
import { formatAccess } from "../print/access.ts";
import { formatData } from "../print/data.ts";
import { painter } from "../print/style.ts";
import { conclude } from "../report.ts";
import { printResult, tell } from "../terminal.ts";

export interface WhoCanOptions extends FileOptions, ReachQuery {
  output?: ObjectFormat;
}

export async function whoCan(options: WhoCanOptions): Promise<void> {
  const { url, output } = options;
  // The names are those of `explain`, so they are checked as part of a request.
  const checked = parseQuery(
    url === undefined ? { from: options.from ?? "any/one", to: options.to ?? "any/one", port: 80 } : { url },
  );
  if (!checked.ok) throw new UsageError(checked.problem.replace(/(?<=^|; )(\w+):/g, "--$1:"));
  const names = "url" in checked.value ? options : checked.value;
  const [from, to] = [options.from && names.from, options.to && names.to];

  const { model, diagnostics } = await loadModel(options);
  conclude(diagnostics);
  if (to !== undefined && !isKnownDestination(model, to))
    throw new UsageError(`--to: ${explainUnknownName(model, to)}`);
  const isUnknown = from !== undefined && from !== OUTSIDE && !from.includes(":") && !isKnownDestination(model, from);
  if (isUnknown && !listAccounts(model).includes(from)) tell(`warning: --from: ${explainUnknownName(model, from)}`);
  const access = listAccess(model, { from, to, url });
  printResult(
    output ? formatData({ access, assumptions: model.assumptions }, output) : formatAccess(access, painter()),
  );
}
