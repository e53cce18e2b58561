/** Findings as SARIF, which code scanning shows on a pull request's lines: https://docs.oasis-open.org/sarif/sarif/v2.1.0/ */
import { writeFile } from "node:fs/promises";
import { relative, resolve, sep } from "node:path";
import { version } from "../../package.json" with { type: "json" };
import { takeFingerprint } from "../../shared/analysis/fingerprint.ts";
import type { Diagnostic } from "../../shared/offline/diagnostic.ts";
import { InputError } from "../../shared/offline/input-error.ts";
import { findGitRoot } from "../../shared/offline/repository/git.ts";
import { CONFIG_FILE } from "../../shared/offline/repository/sources.ts";
import { unique } from "../../shared/runtime/collections.ts";
import type { InEnvironment } from "../review/accept.ts";

export interface SarifResult extends InEnvironment {
  code: string;
  fingerprint: string;
  severity: Diagnostic["severity"];
  message: string;
  file?: string;
  line?: number;
}

/** The errors among the diagnostics become results too, since they fail the command. */
export async function formatSarif(
  findings: readonly SarifResult[],
  diagnostics: readonly Diagnostic[],
): Promise<string> {
  const root = (await findGitRoot(".")) ?? ".";
  const errors = diagnostics
    .filter(({ severity }) => severity === "error")
    .map(({ severity, reason, subject, message, origin }): SarifResult => {
      const text = [subject, message].filter(Boolean).join(": ");
      return { code: reason, fingerprint: takeFingerprint(reason, text), severity, message: text, ...origin };
    });
  const all = [...findings, ...errors];
  const rules = unique(all.map(({ code }) => code)).map((id) => ({ id, shortDescription: { text: id } }));
  const run = {
    tool: { driver: { name: "Meshwright", version, rules } },
    results: all.map((each) => toResult(each, root)),
  };
  const log = { $schema: "https://json.schemastore.org/sarif-2.1.0.json", version: "2.1.0", runs: [run] };
  return `${JSON.stringify(log, null, 2)}\n`;
}

function toResult(result: SarifResult, root: string) {
  // GitHub refuses a result that has no location.
  const { code, fingerprint, severity, message, environment, accepted, file = CONFIG_FILE, line = 1 } = result;
  const uri = relative(root, resolve(file)).split(sep).map(encodeURIComponent).join("/");
  const text = `${environment === undefined ? "" : `${environment}: `}${message} (fingerprint ${fingerprint})`;
  return {
    ruleId: code,
    // Code scanning does not heed suppressions, so an accepted result also gets the lowest level.
    level: accepted ? "note" : severity,
    // In a message, brackets make a link and braces a placeholder.
    message: { text: text.replace(/[\\[\]]/g, "\\$&").replace(/[{}]/g, "$&$&") },
    locations: [{ physicalLocation: { artifactLocation: { uri }, region: { startLine: line } } }],
    partialFingerprints: { "meshwright/v1": fingerprint },
    ...(accepted && { suppressions: [{ kind: "external", status: "accepted", justification: accepted }] }),
  };
}

export async function saveSarif(file: string, sarif: string): Promise<void> {
  await writeFile(file, sarif).catch((error) => {
    throw new InputError(file, `it cannot be written (${error.code})`);
  });
}
