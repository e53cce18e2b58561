/** The statements of meshwright.yaml, and their proofs as findings. */
import type { CheckFinding } from "../../shared/analysis/check/finding.ts";
import { type Proof, parseStatement, prove, type Statement } from "../../shared/analysis/check/statements.ts";
import { takeFingerprint } from "../../shared/analysis/fingerprint.ts";
import type { Loaded } from "../../shared/analysis/load.ts";
import { describeQuery } from "../../shared/analysis/query.ts";
import { InputError, type Origin } from "../../shared/offline/input-error.ts";
import { NOT_READ } from "../../shared/offline/manifests/read.ts";
import type { Config } from "../config.ts";

export type PlacedStatement = Statement & { origin: Origin };

/** Returns the statements for the environment of this name, or those for every environment if it has none. */
export function readStatements({ statements, environments }: Config, name: string | undefined): PlacedStatement[] {
  const all = statements.map(({ value, origin }) => {
    const parsed = parseStatement(value);
    if (!parsed.ok) throw new InputError(origin, parsed.problem);
    // A statement for a misspelt environment would never be checked.
    const unknown = parsed.value.environments?.find((each) => !Object.hasOwn(environments, each));
    if (unknown !== undefined) throw new InputError(origin, `environments: there is no environment "${unknown}"`);
    return { ...parsed.value, origin };
  });
  return all.filter(({ environments: names }) => !names || (name !== undefined && names.includes(name)));
}

/** A statement that is proven has no finding. */
export function judgeStatement(
  { model, diagnostics }: Loaded,
  { origin, ...statement }: PlacedStatement,
): { status: Proof["status"]; finding?: CheckFinding } {
  let proof = prove(model, statement);
  // The objects that were left out may break a statement that holds of the rest.
  const unread = diagnostics.find(({ reason }) => reason === NOT_READ);
  if (proof.status === "proven" && unread) proof = { status: "undecided", summary: `${unread.subject} was not read` };
  if (proof.status === "proven") return proof;

  const { status, example, verdict, summary } = proof;
  const code = `statement-${status}` as const;
  const link = status === "undecided" && (verdict === "allow" || verdict === "deny") ? ", but" : ":";
  const evidence = example ? `${describeQuery(example)} gets the verdict ${verdict}${link} ${summary}` : summary;
  const message = `${status === "broken" ? "it does not hold" : "it cannot be decided"}: ${evidence}`;
  const fingerprint = takeFingerprint(code, statement, example);
  const subject = `"${statement.name}"`;
  return { status, finding: { severity: "error", code, fingerprint, subject, message, example, ...origin } };
}
