/** How commands show objects and findings. */
import { describeObject, type KubeObject } from "../shared/cluster/object.ts";
import { type Diagnostic, hasError } from "../shared/offline/diagnostic.ts";
import { describeOrigin } from "../shared/offline/input-error.ts";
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

/** As compilers write them, so that editors and CI systems link to the line. */
export function formatDiagnostic({ origin, severity, subject, message, reason }: Diagnostic): string {
  return `${[origin && describeOrigin(origin), severity, subject, message].filter(Boolean).join(": ")} [${reason}]`;
}

/** Said of every route in a repository, since none has a status there. So many would bury the errors. */
const ROUTINE = { reason: "AssumedAttached", shown: 3 };

export function tellDiagnostics(diagnostics: readonly Diagnostic[]): void {
  const { reason, shown } = ROUTINE;
  const folded = new Set(diagnostics.filter((each) => each.reason === reason).slice(shown));
  for (const line of new Set(diagnostics.filter((each) => !folded.has(each)).map(formatDiagnostic))) tell(line);
  if (folded.size > 0) tell(formatDiagnostic({ severity: "note", reason, message: `and ${folded.size} more alike` }));
}

/** Shows the diagnostics, and fails the command if one is an error. */
export function conclude(diagnostics: readonly Diagnostic[]): void {
  tellDiagnostics(diagnostics);
  if (hasError(diagnostics)) process.exitCode = ExitCode.failed;
}
