/** A comparison, for a pull request. Users' text appears only in code spans, where no link, mention or HTML is live. */

import type { AccessChange } from "../../shared/analysis/diff/change.ts";
import { mayWiden, type Report } from "../../shared/analysis/diff/compare.ts";
import type { Diagnostic } from "../../shared/offline/diagnostic.ts";
import { formatDiagnostic } from "../report.ts";
import { commandOf, MARKS, remarkOn, SECTIONS, tally, verdictsOf } from "./report.ts";
import { printable } from "./style.ts";

/** Each of the five lists is cut at this many characters, since GitHub refuses a comment of more than 65,536. */
const LIST_LENGTH = 12_000;

export function formatMarkdown(report: Report, diagnostics: readonly Diagnostic[]): string {
  const errors = diagnostics
    .filter(({ severity }) => severity === "error")
    .map((each) => `- ${code(formatDiagnostic(each))}`);
  const objects = report.objects.map((each) =>
    printable(`${MARKS[each.action].replace("~", "!")} ${each.object}  ${remarkOn(each)}`.trim()),
  );
  const blocks = [
    `### ${headlineOf(report, errors.length > 0)}`,
    tally(report),
    ...section("Errors", errors),
    ...SECTIONS.flatMap(({ direction, title }) =>
      section(title, report.access.filter((change) => change.direction === direction).map(item)),
    ),
    // No line can close the fence, since each begins with its mark.
    ...(objects.length > 0
      ? ["<details><summary>Objects</summary>", `\`\`\`diff\n${fitted(objects)}\n\`\`\``, "</details>"]
      : []),
  ];
  return `${blocks.join("\n\n")}\n`;
}

function headlineOf(report: Report, hasErrors: boolean): string {
  if (report.access.some(({ direction }) => direction === "widened")) return "⚠️ This change widens access";
  if (mayWiden(report)) return "⚠️ This change may widen access";
  return hasErrors ? "❌ This change has errors" : "✅ This change widens no access";
}

function section(title: string, items: readonly string[]): string[] {
  return items.length > 0 ? [`#### ${title}`, fitted(items)] : [];
}

function fitted(items: readonly string[]): string {
  let length = 0;
  const shown = items.filter((text) => {
    length += text.length + 1;
    return length <= LIST_LENGTH;
  });
  const rest = items.length - shown.length;
  return [...shown, ...(rest > 0 ? [`- and ${rest} more, which the other formats list`] : [])].join("\n");
}

function item({ summary, example }: AccessChange): string {
  return `- **${code(summary)}**${example ? `<br>\n  ${verdictsOf(example)}: ${code(commandOf(example))}` : ""}`;
}

function code(text: string): string {
  const longest = Math.max(0, ...(text.match(/`+/g) ?? []).map(({ length }) => length));
  const [fence, padding] = ["`".repeat(longest + 1), longest > 0 ? " " : ""];
  return fence + padding + printable(text) + padding + fence;
}
