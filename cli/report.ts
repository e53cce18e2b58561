/** How commands show objects and findings. */
import { describeObject, type KubeObject } from "../shared/cluster/object.ts";
import { type Diagnostic, hasError } from "../shared/offline/diagnostic.ts";
import { describeOrigin } from "../shared/offline/input-error.ts";
import { DEFINED_TWICE } from "../shared/offline/manifests/inventory.ts";
import { printYaml } from "../shared/offline/yaml/print.ts";
import { hasUnsafeInteger } from "../shared/patch/json.ts";
import { ExitCode } from "./exit.ts";
import type { ObjectFormat } from "./options.ts";
import { printResult, tell } from "./terminal.ts";

export function formatObjects(objects: readonly object[], format: ObjectFormat): string {
  if (format === "yaml") return objects.map(printYaml).join("---\n");
  return `${JSON.stringify({ apiVersion: "v1", kind: "List", items: objects }, null, 2)}\n`;
}

/** Someone may apply this output, so an object whose numbers were rounded on reading is reported instead. */
export function printObjects<T extends KubeObject>(
  objects: readonly T[],
  format: ObjectFormat,
  finish: (object: T) => object = (object) => object,
): void {
  const rounded = new Set(objects.filter(hasUnsafeInteger));
  printResult(formatObjects(objects.filter((object) => !rounded.has(object)).map(finish), format));
  const message = "left out of the output: it holds an integer above 2^53, which would be rounded";
  conclude(
    [...rounded].map((object) => ({ severity: "error", subject: describeObject(object), reason: "Inexact", message })),
  );
}

/** Writes a diagnostic as a compiler would, so that editors and CI systems link to its line. */
export function formatDiagnostic({ origin, severity, subject, message, reason }: Diagnostic): string {
  return `${[origin && describeOrigin(origin), severity, subject, message].filter(Boolean).join(": ")} [${reason}]`;
}

/**
 * A repository has these by the hundred, which would bury the other findings. No route has a status there, and two
 * environments in one folder define most objects twice.
 */
const FOLDED_REASONS = ["AssumedAttached", DEFINED_TWICE];
const SHOWN_OF_FOLDED = 3;

export function tellDiagnostics(diagnostics: readonly Diagnostic[]): void {
  const folded = FOLDED_REASONS.map((reason) =>
    diagnostics
      .filter((each) => each.reason === reason)
      .sort((a, b) => Number(b.severity === "error") - Number(a.severity === "error"))
      .slice(SHOWN_OF_FOLDED),
  );
  const hidden = new Set(folded.flat());
  for (const line of new Set(diagnostics.filter((each) => !hidden.has(each)).map(formatDiagnostic))) tell(line);
  for (const [first, ...rest] of folded) {
    const message = `and ${rest.length + 1} more alike`;
    if (first) tell(formatDiagnostic({ severity: "note", reason: first.reason, message }));
  }
}

/** Shows the diagnostics, and fails the command if one is an error. */
export function conclude(diagnostics: readonly Diagnostic[]): void {
  tellDiagnostics(diagnostics);
  if (hasError(diagnostics)) process.exitCode = ExitCode.failed;
}
