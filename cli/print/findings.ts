/** Writes the result of `check` for a terminal. */
import type { CheckFinding } from "../../shared/analysis/check/finding.ts";
import type { Proof } from "../../shared/analysis/check/statements.ts";
import type { Diagnostic } from "../../shared/offline/diagnostic.ts";
import type { InEnvironment } from "../review/accept.ts";
import { plural } from "../terminal.ts";
import { formatExplainCommand, withEnvironment } from "./report.ts";
import { type Paint, printable } from "./style.ts";

export interface CheckReport {
  findings: (CheckFinding & InEnvironment)[];
  statements: ({ name: string; status: Proof["status"] } & InEnvironment)[];
}

/** `diagnostics` are those from reading the files. They have been shown already, and are only counted here. */
export function formatCheck(
  { findings, statements }: CheckReport,
  diagnostics: readonly Diagnostic[],
  inputArguments: readonly string[],
  paint: Paint,
): string {
  const open = findings.filter(({ accepted }) => !accepted);
  const lines = open.flatMap((finding) => {
    const { file, line, severity, subject, message, code, fingerprint, example } = finding;
    const place = file === undefined ? "" : printable(`${file}:${line}: `);
    const details = [
      ...(example ? [formatExplainCommand(example, finding, inputArguments)] : []),
      `${code} ${fingerprint}`,
    ];
    return [
      `${place}${paint(severity === "error" ? "red" : "yellow", severity)}: ${printable(withEnvironment(finding, `${subject}: ${message}`))}`,
      ...details.map((detail) => `    ${paint("dim", detail)}`),
    ];
  });
  const proven = statements.filter(({ status }) => status === "proven");
  const proofs = proven.map(
    (each) => `${paint("green", "proven")}: ${printable(withEnvironment(each, `"${each.name}"`))}`,
  );

  const count = (wanted: string) =>
    plural([...open, ...diagnostics].filter(({ severity }) => severity === wanted).length, wanted);
  const counts = [
    count("error"),
    count("warning"),
    ...(findings.length > open.length ? [`${findings.length - open.length} accepted`] : []),
    ...(statements.length > 0 ? [`${proven.length} of ${plural(statements.length, "statement")} proven`] : []),
  ];
  const blocks = [lines, proofs, [`${counts.join(", ")}.`]].filter(({ length }) => length > 0);
  return `${blocks.map((block) => block.join("\n")).join("\n\n")}\n`;
}
