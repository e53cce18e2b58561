/** One job, as the files that CUE exports. It can only export a whole file, so the source is nested in a hidden field. */
import type { JsonObject } from "../../../shared/patch/json.ts";
import type { Parsed } from "../../../shared/runtime/parse.ts";
import { MAX_OUTPUT_BYTES } from "./limits.ts";
import { type Outline, parseOutline } from "./outline.ts";
import { evaluationProblem, sourceProblem } from "./problems.ts";
import type { Job, Outcome } from "./protocol.ts";

/** A file's value as JSON text, or CUE's first error. */
export type Export = (file: string) => Parsed<string>;

const SOURCES_REMEMBERED = 256;
const outlines = new Map<string, Parsed<Outline>>();

export function runJob({ source, run }: Job, exportJson: Export): Outcome {
  if (outlines.size > SOURCES_REMEMBERED) outlines.clear();
  const compiled = outlines.get(source) ?? compile(source.replace(/^\ufeff/, ""), exportJson);
  outlines.set(source, compiled);
  if (!compiled.ok) return { type: "problem", problem: compiled.problem };
  const outline = compiled.value;

  // CUE decides whether there is a call, since a field may come from a definition, which no outline shows.
  const mayCall = /\bprocessing\b/.test(source);
  const given = run ? [run.inputs, ...(run.answer ? [{ processing: { output: run.answer } }] : [])] : [];
  const read = (from: Outline, path: string[], list = selectAsList(path)): Outcome => {
    const exported = exportJson(`${nested(from, given)}\nresult: ${list}`);
    if (!exported.ok) return { type: "problem", problem: evaluationProblem(exported.problem, source, path.join(".")) };
    if (exported.value.length > MAX_OUTPUT_BYTES) return { type: "problem", problem: "the output is over 4 MiB" };
    return { type: "output", value: JSON.parse(exported.value).result[0] };
  };

  if (!run) {
    const checked = exportJson(nested(outline, []));
    if (!checked.ok) return { type: "problem", problem: sourceProblem(checked.problem) };
    // Either may depend on the inputs, and is then not known yet.
    const labels = read(outline, [], "[[for label, _ in _policy {label}]]");
    const url = mayCall ? read(beforeCall(outline), ["processing", "http", "url"]) : undefined;
    const fields = [...new Set([...outline.fields, ...textsIn(labels)])];
    const verdict = fields.includes("validate")
      ? read(outline, [], "[[for label, _ in _policy.validate {label}]]")
      : undefined;
    return { type: "fields", fields, verdictFields: textsIn(verdict), url: textsIn(url)[0] };
  }

  if (mayCall && !run.answer) {
    const http = read(beforeCall(outline), ["processing", "http"]);
    if (http.type !== "output") return http;
    if (http.value !== undefined) return { type: "call", http: http.value };
  }
  return read(outline, [run.output]);
}

function textsIn(outcome: Outcome | undefined): string[] {
  return outcome?.type === "output" ? [outcome.value].flat().filter((value) => typeof value === "string") : [];
}

/**
 * Parses and resolves the source on its own, where it can neither close the braces that it will be nested in nor refer
 * to what is outside them. The unknown name stops CUE before it evaluates anything.
 */
function compile(source: string, exportJson: Export): Parsed<Outline> {
  const probed = exportJson(`${source}\nmeshwright_probe: meshwright_stop`);
  const problem = probed.ok ? "the source is incomplete" : probed.problem;
  if (problem !== 'meshwright_probe: reference "meshwright_stop" not found') {
    // The probe's own error is among the others, so CUE's message for the bare source is the one to show.
    const bare = exportJson(source);
    return { ok: false, problem: sourceProblem(bare.ok ? problem : bare.problem) };
  }
  const outline = parseOutline(source);
  if (outline.imports.some((path) => /^tool(?:$|[/:])/.test(path))) {
    return { ok: false, problem: "the tool packages may not be imported; use processing.http for a call" };
  }
  return { ok: true, value: outline };
}

/** Switches off the clauses that need the call's answer: one undecided at the top level makes every field unreadable. */
function beforeCall(outline: Outline): Outline {
  const clause = /^[ \t]*(?:if|for)\b[^{\n]*\bprocessing\.output\b/gm;
  return { ...outline, body: outline.body.replace(clause, "if false $&") };
}

function nested({ header, body }: Outline, inputs: readonly JsonObject[]): string {
  // JSON is CUE, except that CUE refuses a byte order mark inside a string.
  const literals = inputs.map((input) => `_policy: ${JSON.stringify(input).replaceAll("\ufeff", "\\ufeff")}`);
  return [header, "_policy: {", body, "}", ...literals].join("\n");
}

/** A list of the one value at the path. It is empty when there is no such field, where a selector would fail. */
function selectAsList(path: readonly string[]): string {
  const clauses = path.map((label, depth) => {
    const parent = depth === 0 ? "_policy" : `v${depth - 1}`;
    return `for k${depth}, v${depth} in ${parent} if k${depth} == ${JSON.stringify(label)}`;
  });
  return `[${clauses.join(" ")} {v${path.length - 1}}]`;
}
