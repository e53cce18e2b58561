/** An explanation, for a terminal. */
import type { Explanation, Step } from "../../shared/analysis/explain.ts";
import { type Paint, printable, VERDICT_STYLES } from "./style.ts";

export function formatExplanation(
  { request, steps, verdict, summary, notes, assumptions }: Explanation,
  paint: Paint,
): string {
  const width = Math.max(0, ...steps.map(({ stage }) => stage.length));
  const blocks = [
    [paint("bold", request)],
    steps.flatMap((step) => linesOf(step, width, paint)),
    [`${paint(VERDICT_STYLES[verdict], verdict.toUpperCase())}  ${printable(summary)}`],
    [...notes, ...(assumptions.length > 0 ? [`Assumes that ${assumptions.join("; that ")}.`] : [])].map((note) =>
      paint("dim", printable(note)),
    ),
  ];
  return `${blocks.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n")}\n`;
}

function linesOf({ stage, object, file, line, text, details }: Step, width: number, paint: Paint): string[] {
  const place = file === undefined ? "" : `  ${paint("dim", `${file}:${line}`)}`;
  const subject = [object, text].filter(Boolean).join(text.startsWith("and ") ? " " : ", ");
  return [
    `  ${paint("dim", stage.padEnd(width))}  ${printable(subject)}${place}`,
    ...details.map((detail) => `  ${" ".repeat(width)}    ${printable(detail)}`),
  ];
}
