/**
 * What the real Envoy made of generated expressions, kept so that it can be replayed without it. A line is
 * `[use, source, results]`, with a result for each of `REQUESTS`. `MESHWRIGHT_TEST_MESH_RECORD=1` writes the file anew.
 */
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { evaluateCel, FAILS } from "../../shared/mesh/cel/evaluate.ts";
import { REQUESTS, toVariables } from "./generate.ts";

const FILE = join(import.meta.dir, "../fixtures/traffic/cel.jsonl");

export function readRecording() {
  const lines = readFileSync(FILE, "utf8").trim().split("\n");
  return lines.map((line) => JSON.parse(line)).map(([use, source, results]) => ({ use, source, results }));
}

export function writeRecording(rows): void {
  writeFileSync(FILE, rows.map(({ use, source, results }) => `${JSON.stringify([use, source, results])}\n`).join(""));
}

/**
 * The results that our evaluator expects: whether the rules are `skipped` or `run`, whether a limit is `counted` or
 * `spared`, or a counter's value. Envoy prints every list and map alike.
 */
export function predictResults(use: string, expression): string[] {
  return REQUESTS.map((request) => {
    const value = evaluateCel(expression, toVariables(request));
    if (use === "auth") return value === false ? "skipped" : "run";
    if (use === "limit") return value === false ? "spared" : "counted";
    return value === FAILS ? "?" : typeof value === "object" ? "a collection" : String(value);
  });
}
