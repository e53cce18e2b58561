import { connectCluster } from "../../shared/cluster/live/connect.ts";
import { simulate } from "../../shared/offline/simulate.ts";
import { chooseEnvironment, readEnvironment } from "../environments.ts";
import { UsageError } from "../exit.ts";
import { allFunctions } from "../functions.ts";
import { buildGraph } from "../graph/build/build.ts";
import { toMermaid } from "../graph/mermaid.ts";
import { findingsOn, narrow, overview } from "../graph/narrow.ts";
import { type Survey, surveyCluster, surveyFiles } from "../graph/survey.ts";
import { explainExcess, toSvg } from "../graph/svg/picture.ts";
import type { FileOptions } from "../options.ts";
import { conclude } from "../report.ts";
import { printResult, tell } from "../terminal.ts";

export interface GraphOptions extends Partial<FileOptions> {
  output: "svg" | "mermaid";
  focus?: string;
  overview?: boolean;
}

export async function graph(options: GraphOptions): Promise<void> {
  const { namespace, focus, output } = options;
  const survey = await loadSurvey(options);
  const whole = buildGraph(survey);
  const part = narrow(whole, { namespace, focus });
  if (part.cards.length === 0) {
    if (focus) throw new UsageError(`nothing in the graph is named ${focus}; write KIND/NAMESPACE/NAME`);
    if (namespace) throw new UsageError(`nothing in the graph is in the namespace ${namespace}`);
    tell("There is no gateway, route, workload or policy to draw.");
  }

  const shown = options.overview ? overview(part, whole) : part;
  const excess = output === "svg" && explainExcess(shown);
  if (excess) throw new UsageError(`${excess}; narrow it with --namespace, --focus or --overview`);
  printResult(output === "svg" ? toSvg(shown) : toMermaid(shown));
  conclude(findingsOn(part, whole, survey.diagnostics).filter(({ severity }) => severity !== "note"));
}

async function loadSurvey(options: GraphOptions): Promise<Survey> {
  const [factories, environment] = [await allFunctions(options.module), await chooseEnvironment(options)];
  if (!environment) return surveyCluster(factories, connectCluster());
  const simulation = await simulate(factories, await readEnvironment(environment), environment);
  await simulation.app.close();
  return surveyFiles(simulation, environment.env);
}
