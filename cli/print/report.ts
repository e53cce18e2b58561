/** Writes a comparison for a terminal. */

import type { Direction, Example } from "../../shared/analysis/diff/change.ts";
import { listArguments } from "../../shared/analysis/query.ts";
import { summarizeNames } from "../../shared/runtime/parse.ts";
import type { InEnvironment } from "../review/accept.ts";
import type { Review } from "../review/review.ts";
import { plural } from "../terminal.ts";
import { type Paint, printable, type Style, shellWords } from "./style.ts";

export interface Report extends Pick<Review, "objects" | "access"> {
  /** The options with which `explain` reads the new files. */
  inputArguments?: readonly string[];
}
export type Line = Report["access"][number];

export const SECTIONS: readonly { name: Direction | "accepted"; title: string; mark: string; style: Style }[] = [
  { name: "widened", title: "Access widened", mark: "+", style: "red" },
  { name: "unjudged", title: "Cannot be judged", mark: "?", style: "yellow" },
  { name: "accepted", title: "Accepted", mark: "=", style: "cyan" },
  { name: "narrowed", title: "Access narrowed", mark: "-", style: "green" },
];

export const MARKS = { created: "+", changed: "~", deleted: "-" };

export function listSection({ access }: Report, name: (typeof SECTIONS)[number]["name"]): Line[] {
  return access.filter(({ direction, accepted }) => (accepted ? "accepted" : direction) === name);
}

export function formatReport(report: Report, paint: Paint): string {
  return `${[...formatBlocks(report, paint), tally(report)].join("\n\n")}\n`;
}

/** One block for each heading that has lines. */
export function formatBlocks(report: Report, paint: Paint): string[] {
  const blocks = [
    { title: "Objects", lines: report.objects.map((object) => formatObjectLine(object, paint)) },
    ...SECTIONS.map(({ name, title, mark, style }) => ({
      title,
      lines: listSection(report, name).flatMap((line) => [
        `  ${paint(style, `${mark} ${withEnvironment(line, line.summary)}`)}`,
        ...listDetails(line, report).map((detail) => `      ${paint("dim", detail)}`),
      ]),
    })),
  ];
  return blocks.flatMap(({ title, lines }) => (lines.length > 0 ? [paint("bold", title), ...lines].join("\n") : []));
}

function listDetails(line: Line, { inputArguments }: Report): string[] {
  const { example, direction, code, fingerprint, accepted } = line;
  return [
    ...(example ? [`${formatVerdicts(example)}: ${formatExplainCommand(example.request, line, inputArguments)}`] : []),
    ...(direction === "narrowed" ? [] : [`${code} ${fingerprint}${accepted ? `: ${accepted}` : ""}`]),
  ];
}

export function withEnvironment({ environment }: InEnvironment, text: string): string {
  return environment === undefined ? text : `${environment}: ${text}`;
}

function formatObjectLine(change: Report["objects"][number], paint: Paint): string {
  const remark = remarkOn(change);
  const name = printable(withEnvironment(change, change.object));
  return `  ${MARKS[change.action]} ${name}${remark && `  ${paint("dim", remark)}`}`;
}

export function remarkOn({ source, file, line, fields }: Report["objects"][number]): string {
  if (source) return `generated for ${source}`;
  return [file && `${file}:${line}`, summarizeNames(fields)].filter(Boolean).join("  ");
}

export function formatVerdicts({ before, after }: Example): string {
  return `${before} → ${after}`;
}

export function formatExplainCommand(
  request: Example["request"],
  { environment }: InEnvironment,
  inputArguments: readonly string[] = [],
): string {
  const environmentArguments = environment === undefined ? [] : ["--env", environment];
  return `explain ${shellWords([...environmentArguments, ...inputArguments, ...listArguments(request)])}`;
}

export function tally(report: Report): string {
  const { length } = report.objects;
  const changed = length === 0 ? "No object changes." : `${plural(length, "object")} change${length === 1 ? "s" : ""}.`;
  const counts = SECTIONS.flatMap(({ name }) => {
    const count = listSection(report, name).length;
    return count > 0 ? `${count} ${name === "unjudged" ? "not judged" : name}` : [];
  });
  return `${changed} ${counts.length > 0 ? `Access: ${counts.join(", ")}.` : "No access changes."}`;
}
