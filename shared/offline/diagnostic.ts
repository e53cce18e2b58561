import { resourceName } from "../cluster/kind.ts";
import { compareText, describeObject, type KubeObject } from "../cluster/object.ts";
import type { Finding } from "../reconcile/plan.ts";
import { scopeKey } from "../reconcile/scope.ts";
import type { SweepReport } from "../reconcile/settle.ts";
import type { Origin } from "./input-error.ts";

/** Something to tell the user about their input: a finding, a denial, or a fault in a file. */
export interface Diagnostic {
  severity: Finding["severity"];
  /** This is absent when the object is in no file. */
  origin?: Origin;
  /** The object concerned: `TrafficTarget shop/api`. */
  subject?: string;
  reason: string;
  message: string;
}

export type OriginOf = (object: KubeObject) => Origin | undefined;

/** Lists a sweep's findings, and what it could not do. */
export function listSweepDiagnostics({ findings, failures, unserved }: SweepReport, originOf?: OriginOf): Diagnostic[] {
  return [
    ...findings.map(({ object, ...finding }) => ({
      ...finding,
      origin: originOf?.(object),
      subject: describeObject(object),
    })),
    ...failures.map(({ reconciler, scope, problem }): Diagnostic => {
      const subject = `${reconciler} ${scope ? scopeKey(scope) : ""}`.trim();
      return { severity: "error", subject, reason: "Failed", message: problem };
    }),
    ...unserved.map(({ reconciler, kind }): Diagnostic => {
      const message = `nothing to do: the cluster does not serve ${resourceName(kind)}`;
      return { severity: "note", subject: reconciler, reason: "Skipped", message };
    }),
  ];
}

export function hasError(diagnostics: readonly Diagnostic[]): boolean {
  return diagnostics.some(({ severity }) => severity === "error");
}

/** Sorts diagnostics into the order of the files, whichever order the passes ran in. */
export function byPlace(a: Diagnostic, b: Diagnostic): number {
  return (
    compareText(a.origin?.file ?? "", b.origin?.file ?? "") ||
    (a.origin?.line ?? 0) - (b.origin?.line ?? 0) ||
    compareText(a.subject ?? "", b.subject ?? "") ||
    compareText(a.reason, b.reason) ||
    compareText(a.message, b.message)
  );
}
