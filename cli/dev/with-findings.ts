import { check } from "../../shared/analysis/check/check.ts";
import type { Diagnostic } from "../../shared/offline/diagnostic.ts";
import type { Acceptance } from "../config.ts";
import type { Survey } from "../graph/survey.ts";
import { markAccepted, placeIn } from "../review/accept.ts";
import { judgeStatement, type PlacedStatement } from "../review/statements.ts";

interface TeamRules {
  environment?: string;
  statements?: readonly PlacedStatement[];
  accept?: readonly Acceptance[];
}

/** Adds what `check` finds to a survey's diagnostics, so that the page's list and the graph's marks both have it. */
export function withFindings(survey: Survey, { environment, statements = [], accept = [] }: TeamRules = {}): Survey {
  const unproven = statements.flatMap((statement) => judgeStatement(survey, statement).finding ?? []);
  const diagnostics = [...unproven, ...check(survey.model)]
    // The graph has a mark of its own for what is open.
    .filter(({ code }) => code !== "open-to-outside")
    .filter(
      (finding) => !markAccepted(placeIn(environment, { ...finding, affects: [finding.subject] }), accept).accepted,
    )
    .map(({ severity, code, subject, message, file, line = 1 }): Diagnostic => {
      return { severity, reason: code, subject, message, origin: file === undefined ? undefined : { file, line } };
    });
  return { ...survey, diagnostics: [...survey.diagnostics, ...diagnostics] };
}
