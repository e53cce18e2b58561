/** A team accepts a line of `diff`, or a finding of `check`, with an entry in meshwright.yaml. */
import { CHECK_CODES } from "../../shared/analysis/check/finding.ts";
import { takeFingerprint } from "../../shared/analysis/fingerprint.ts";
import type { Acceptance } from "../config.ts";

export interface InEnvironment {
  environment?: string;
  /** The reason that the team gave for accepting it. */
  accepted?: string;
}

interface Acceptable {
  code: string;
  fingerprint: string;
  affects: readonly string[];
}

/** The fingerprint takes in the environment, so that what is accepted for staging is not accepted for production. */
export function placeIn<Line extends Acceptable>(environment: string | undefined, line: Line): Line & InEnvironment {
  if (environment === undefined) return line;
  return { ...line, environment, fingerprint: takeFingerprint(environment, line.fingerprint) };
}

function accepts(entry: Acceptance, line: Acceptable): boolean {
  const { fingerprint = line.fingerprint, code = line.code, affects } = entry;
  return (
    fingerprint === line.fingerprint &&
    code === line.code &&
    (!affects || (line.affects.length > 0 && line.affects.every((name) => affects.includes(name))))
  );
}

export function markAccepted<Line extends Acceptable>(
  line: Line,
  acceptances: readonly Acceptance[],
): Line & InEnvironment {
  const entry = acceptances.find((each) => accepts(each, line));
  return entry ? { ...line, accepted: entry.reason } : line;
}

/** Names the entries that accept none of the lines of `diff`, other than those whose code shows that they are for `check`. */
export function nameUnusedEntries(lines: readonly Acceptable[], acceptances: readonly Acceptance[]): string[] {
  return acceptances
    .filter((entry) => !CHECK_CODES.some((code) => code === entry.code) && !lines.some((line) => accepts(entry, line)))
    .map(({ fingerprint, code, reason }) => `${fingerprint ?? code} (${reason})`);
}
