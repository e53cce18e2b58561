/** Warnings about a target that grants less, or perhaps more, than its author meant. */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { type Finding, warning } from "../../../shared/reconcile/plan.ts";

export type Reason =
  | "AllMethods"
  | "InvalidPort"
  | "InvalidRoute"
  | "InvalidSource"
  | "MatchNotFound"
  | "Narrowed"
  | "RouteNotFound"
  | "TooManyRules"
  | "UnsupportedHeader"
  | "UnsupportedMethod"
  | "UnsupportedRegex"
  | "UnsupportedRule";

export type Warn = (reason: Reason, message: string) => void;

/** Each warning becomes an Event, so one huge target must not flood the cluster with them. */
export const MAX_WARNINGS = 20;

const MAX_QUOTED = 120;

/** Adds each distinct warning about the target to `findings`. */
export function warnAbout(target: KubeObject, findings: Finding[]): Warn {
  const said = new Set<string>();
  return (reason, message) => {
    if (said.size > MAX_WARNINGS || said.has(message)) return;
    said.add(message);
    findings.push(
      said.size > MAX_WARNINGS
        ? warning(target, "TooManyWarnings", `Only the first ${MAX_WARNINGS} warnings are shown. Fix them to see more.`)
        : warning(target, reason, message),
    );
  };
}

/** A user's text in a message: on one line, and cut when it is long. Backslashes stay as they were typed. */
export function quote(text: string): string {
  const shown = text.length > MAX_QUOTED ? `${text.slice(0, MAX_QUOTED)}...` : text;
  return `"${shown.replace(/[\p{Cc}\p{Cs}]/gu, "\uFFFD")}"`;
}
