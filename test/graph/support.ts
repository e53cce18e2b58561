import { join } from "node:path";
import { allFunctions } from "../../cli/functions.ts";
import { buildGraph } from "../../cli/graph/build/build.ts";
import { listEntries } from "../../cli/graph/graph.ts";
import { surveyFiles } from "../../cli/graph/survey.ts";
import { readManifests } from "../../shared/offline/manifests/read.ts";
import { simulate } from "../../shared/offline/simulate.ts";
import { folderWith, ROOT } from "../support/cli.ts";
import { stream } from "./manifests.ts";

export const example = (name) => join(ROOT, "docs/examples", name);

export async function graphOfFiles(paths, more = []) {
  const simulation = await simulate([...(await allFunctions()), ...more], await readManifests(paths), { env: {} });
  await simulation.app.close();
  return buildGraph(surveyFiles(simulation));
}

/** From objects, or from their YAML. */
export function draw(objects, more = []) {
  return graphOfFiles([folderWith({ "in.yaml": typeof objects === "string" ? objects : stream(objects) })], more);
}

export const arrowsOf = ({ arrows }) =>
  arrows.map(({ from, to, label, broken }) => `${from} ${broken ? "-x" : "->"} ${to}${label ? `: ${label}` : ""}`);

export const rowsOf = ({ cards }, id) =>
  cards.find((card) => card.id === id)?.rows.map((row) => `${row.generated ? "  " : ""}${row.id}`);

export const marksOf = ({ cards }) =>
  Object.fromEntries(listEntries(cards).flatMap(({ id, marks }) => (marks.length > 0 ? [[id, marks.join(" ")]] : [])));

/** Markup of every language that a name passes through, and characters that XML cannot hold. */
export const AWKWARD = [
  "<img src=x><b>bold</b></svg></title></pre>",
  `"quoted" 'single' &amp; ]]> #quot; $& \\`,
  '")-->end[x] %%{init}%% `code` **bold** _x_ $$x$$ fa:fa-car |; direction TB',
  "line\nbreak \u0000 \u001b[31m \u202e 日本語 😀",
];
