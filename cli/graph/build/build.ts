import type { Graph } from "../graph.ts";
import type { Survey } from "../survey.ts";
import { drawGrants } from "./grants.ts";
import { drawMarks } from "./marks.ts";
import { drawNetworkPolicies } from "./network.ts";
import { Places } from "./places.ts";
import { drawPolicies, findTargetCards } from "./policies.ts";
import { Sheet } from "./sheet.ts";

export function buildGraph(survey: Survey): Graph {
  const { model } = survey;
  const sheet = new Sheet();
  const places = new Places(model, sheet);
  const targets = findTargetCards(model, sheet, places);
  drawGrants(model, sheet, places);
  drawPolicies(survey, sheet, places, targets);
  drawNetworkPolicies(model, sheet, places);
  drawMarks(survey, sheet);
  return sheet.finish();
}
