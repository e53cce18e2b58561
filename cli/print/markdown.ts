/** Writes a comparison for a pull request. Users' text appears only in code spans, where no link, mention or HTML is live. */

import type { Diagnostic } from "../../shared/offline/diagnostic.ts";
import { formatDiagnostic } from "../report.ts";
import {
  formatExplainCommand,
  formatVerdicts,
  type Line,
  listSection,
  MARKS,
  type Report,
  remarkOn,
  SECTIONS,
  tally,
  withEnvironment,
} from "./report.ts";
import { printable } from "./style.ts";

/** Each of the six lists is cut at this many characters, since GitHub refuses a comment of more than 65,536. */
const LIST_LENGTH = 10_000;

export function formatMarkdown(report: Report, diagnostics: readonly Diagnostic[]): string {
  const errors = diagnostics
    .filter(({ severity }) => severity === "error")
    .map((each) => `- ${code(formatDiagnostic(each))}`);
  const objects = report.objects.map((each) =>
    printable(
      `${MARKS[each.action].replace("~", "!")} ${withEnvironment(each, each.object)}  ${remarkOn(each)}`.trim(),
    ),
  );
  const blocks = [
    `### ${chooseHeadline(report, errors.length > 0)}`,
    tally(report),
    ...section("Errors", errors),
    ...SECTIONS.flatMap(({ name, title }) =>
      section(
        title,
        listSection(report, name).map((line) => formatItem(line, report)),
      ),
    ),
    // No line can close the fence, since each begins with its mark.
    ...(objects.length > 0
      ? ["<details><summary>Objects</summary>", `\`\`\`diff\n${cutToFit(objects)}\n\`\`\``, "</details>"]
      : []),
  ];
  return `${blocks.join("\n\n")}\n`;
}

function chooseHeadline(report: Report, hasErrors: boolean): string {
  if (listSection(report, "widened").length > 0) return "⚠️ This change widens access";
  if (listSection(report, "unjudged").length > 0) return "⚠️ This change may widen access";
  if (hasErrors) return "❌ This change has errors";
  return `✅ This change widens no access${listSection(report, "accepted").length > 0 ? ", beyond what is accepted" : ""}`;
}

function section(title: string, items: readonly string[]): string[] {
  return items.length > 0 ? [`#### ${title}`, cutToFit(items)] : [];
}

function cutToFit(items: readonly string[]): string {
  let length = 0;
  const shown = items.filter((text) => {
    length += text.length + 1;
    return length <= LIST_LENGTH;
  });
  const rest = items.length - shown.length;
  return [...shown, ...(rest > 0 ? [`- and ${rest} more, which the other formats list`] : [])].join("\n");
}

function formatItem(line: Line, { inputArguments }: Report): string {
  const { summary, example, direction, accepted } = line;
  const parts = [
    `**${code(withEnvironment(line, summary))}**`,
    example && `${formatVerdicts(example)}: ${code(formatExplainCommand(example.request, line, inputArguments))}`,
    direction !== "narrowed" && `${code(line.code)}, fingerprint ${code(line.fingerprint)}`,
    accepted && `Accepted: ${code(accepted)}`,
  ];
  return `- ${parts.filter(Boolean).join("<br>\n  ")}`;
}

function code(text: string): string {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length));
  const [fence, padding] = ["`".repeat(longest + 1), longest > 0 ? " " : ""];
  return fence + padding + printable(text) + padding + fence;
}
