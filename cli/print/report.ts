/** A comparison, for a terminal. */

import type { AccessChange, Direction } from "../../shared/analysis/diff/change.ts";
import type { Report } from "../../shared/analysis/diff/compare.ts";
import type { ChangedObject } from "../../shared/analysis/diff/objects.ts";
import { list } from "../../shared/analysis/diff/wording.ts";
import { listArguments } from "../../shared/analysis/query.ts";
import { plural } from "../terminal.ts";
import { type Paint, printable, type Style, shellWords } from "./style.ts";

export const SECTIONS: readonly { direction: Direction; title: string; mark: string; style: Style }[] = [
  { direction: "widened", title: "Access widened", mark: "+", style: "red" },
  { direction: "unjudged", title: "Cannot be judged", mark: "?", style: "yellow" },
  { direction: "narrowed", title: "Access narrowed", mark: "-", style: "green" },
];

export const MARKS = { created: "+", changed: "~", deleted: "-" };

export function formatReport(report: Report, paint: Paint): string {
  const blocks = [
    { title: paint("bold", "Objects"), lines: report.objects.map((object) => objectLine(object, paint)) },
    ...SECTIONS.map(({ direction, title, mark, style }) => ({
      title: paint("bold", title),
      lines: report.access
        .filter((change) => change.direction === direction)
        .flatMap((change) => [
          `  ${paint(style, `${mark} ${change.summary}`)}`,
          ...(change.example
            ? [`      ${paint("dim", `${verdictsOf(change.example)}: ${commandOf(change.example)}`)}`]
            : []),
        ]),
    })),
  ];
  const shown = blocks.flatMap(({ title, lines }) => (lines.length > 0 ? [title, ...lines].join("\n") : []));
  return `${[...shown, tally(report)].join("\n\n")}\n`;
}

function objectLine(change: ChangedObject, paint: Paint): string {
  const remark = remarkOn(change);
  return `  ${MARKS[change.action]} ${printable(change.object)}${remark && `  ${paint("dim", remark)}`}`;
}

export function remarkOn({ source, file, line, fields }: ChangedObject): string {
  if (source) return `generated for ${source}`;
  return [file && `${file}:${line}`, list(fields)].filter(Boolean).join("  ");
}

type Example = NonNullable<AccessChange["example"]>;

export function verdictsOf({ before, after }: Example): string {
  return `${before} → ${after}`;
}

export function commandOf({ request }: Example): string {
  return `explain ${shellWords(listArguments(request))}`;
}

export function tally({ objects, access }: Report): string {
  const changed =
    objects.length === 0
      ? "No object changes."
      : `${plural(objects.length, "object")} change${objects.length === 1 ? "s" : ""}.`;
  const counts = SECTIONS.flatMap(({ direction }) => {
    const count = access.filter((change) => change.direction === direction).length;
    return count > 0 ? `${count} ${direction === "unjudged" ? "not judged" : direction}` : [];
  });
  return `${changed} ${counts.length > 0 ? `Access: ${counts.join(", ")}.` : "No access changes."}`;
}
