import type { Graph } from "../graph.ts";
import type { Survey } from "../survey.ts";
import { drawGrants } from "./grants.ts";
import { drawMarks } from "./marks.ts";
import { Places } from "./places.ts";
import { drawPolicies, findTargetCards } from "./policies.ts";
import { Sheet } from "./sheet.ts";

export function graphOf(survey: Survey): Graph {
  const { model } = survey;
  const sheet = new Sheet();
  const places = new Places(model, sheet);
  const targets = findTargetCards(model, sheet, places);
  drawGrants(model, sheet, places);
  drawPolicies(survey, sheet, places, targets);
  drawMarks(survey, sheet);
  return sheet.finish();
}
