/** A user's table of requests, each with the verdict that they expect. */
import * as z from "zod";
import type { Verdict } from "../shared/analysis/hops/hop.ts";
import { parseQuery, type Query } from "../shared/analysis/query.ts";
import { InputError, type Origin } from "../shared/offline/input-error.ts";
import { displayName, readText } from "../shared/offline/manifests/files.ts";
import { parseYaml } from "../shared/offline/yaml/parse.ts";
import { parse } from "../shared/runtime/parse.ts";

export interface Row {
  origin: Origin;
  question: Query;
  expected: Verdict;
}

const expectation = z
  .looseObject({
    allowed: z.boolean().optional(),
    verdict: z.enum(["allow", "deny", "external", "unknown"]).optional(),
  })
  .refine(
    ({ allowed, verdict }) => (allowed === undefined) !== (verdict === undefined),
    "needs allowed or verdict, and not both",
  );

/** Throws an `InputError` at the first row that cannot be read. An empty table is one too, since it would always pass. */
export async function readTable(path: string): Promise<Row[]> {
  const rows: Row[] = [];
  const documents = parseYaml(await readText(path), displayName(path), { uniqueKeys: true });
  for (const { value, origin, findOrigin } of documents) {
    if (value === null) continue;
    if (!Array.isArray(value)) throw new InputError(origin, "expected a list of requests");
    for (const row of value) rows.push(readRow(row, findOrigin(row)));
  }
  if (rows.length === 0) throw new InputError(displayName(path), "it lists no request");
  return rows;
}

function readRow(row: unknown, origin: Origin): Row {
  const parsed = parse(expectation, row);
  if (!parsed.ok) throw new InputError(origin, parsed.problem);
  const { allowed, verdict = allowed ? "allow" : "deny", source, destination, ...rest } = parsed.value;
  const question = parseQuery({ from: source, to: destination, ...rest });
  if (question.ok) return { origin, question: question.value, expected: verdict };
  throw new InputError(origin, question.problem.replace(/\bfrom:/, "source:").replace(/\bto:/, "destination:"));
}
