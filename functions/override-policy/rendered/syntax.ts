/**
 * Pieces of the CUE 0.4.3 that templates are rendered to. Text from a policy enters a program only through `literal`.
 * The patches need no more than RFC 6902, so that other engines can apply them.
 */
import type { Lookup } from "../references/reference.ts";
import { POD_SPEC_PATHS } from "../rules/pod-spec.ts";
import { isIndex, type Path, toPointer } from "../values/path.ts";
import type { Rational } from "../values/rational.ts";

/** JSON is CUE, but for a byte order mark. Doubling each backslash is what keeps `\(` from being evaluated. */
export const literal = (value: unknown): string => JSON.stringify(value).replaceAll("\ufeff", "\\ufeff");

export function number({ numerator, denominator }: Rational): string {
  return denominator === 1n ? `${numerator}` : `(${numerator} / ${denominator})`;
}

export function program(imports: readonly string[], ...declarations: string[]): string {
  const header = imports.map((name) => `import "${name}"`).join("\n");
  return `${[header, "data: _ @tag(data)", ...declarations].filter(Boolean).join("\n\n")}\n`;
}

/** Only `\n` starts a line. A regex's `^` would also match after U+2028, inside a policy's text. */
export function list(items: readonly string[]): string {
  return `[\n${items.map((item) => `\t${item.replaceAll("\n", "\n\t")},\n`).join("")}]`;
}

/** A step such as `0` is an index in a list and a key in a map. */
export function select(root: string, path: Path): string {
  return path.reduce((parent, step) => {
    if (isIndex(step)) return `[for k, v in ${parent} if "\\(k)" == "${step}" {v}][0]`;
    return /^[a-z][a-zA-Z]*$/.test(step) && !KEYWORDS.includes(step)
      ? `${parent}.${step}`
      : `${parent}[${literal(step)}]`;
  }, root);
}

const KEYWORDS = ["if", "for", "in", "let", "null", "true", "false", "import", "package", "div", "mod", "quo", "rem"];

/** A list that holds the value, or nothing when that is absent or null. */
export const optional = (value: string): string => `[if ${value} != _|_ if ${value} != null {${value}}]`;

/** `suffix` is `_d` for a condition's `dataRef`. */
export function referenced({ from, path }: Lookup, suffix: "" | "_d" = ""): string {
  const other = `extraParams.otherObject${suffix}`;
  const roots = { current: "object", old: "oldObject", owner: other, k8s: other, http: `extraParams.http${suffix}` };
  return optional(select(`data.${roots[from]}`, path));
}

/** A map that a program edits: the expression for it, and the one for its JSON pointer, if it is not the root. */
export interface Place {
  value: string;
  pointer?: string;
}

function pointerTo({ pointer }: Place, path: Path): string {
  return pointer ? `${pointer} + ${literal(toPointer(path))}` : literal(toPointer(path));
}

export const add = (place: Place, path: Path, value: string): string =>
  `{op: "add", path: ${pointerTo(place, path)}, value: ${value}}`;

export const remove = (place: Place, path: Path): string =>
  `if ${select(place.value, path)} != _|_ {op: "remove", path: ${pointerTo(place, path)}}`;

/** Creates whichever maps above `paths` are absent, each once and before its children. */
export function createParents(place: Place, paths: readonly Path[]): string[] {
  const parents = paths.flatMap((path) => path.slice(1).map((_, end) => path.slice(0, end + 1)));
  const creations = parents.map(
    (path) => `if len(${optional(select(place.value, path))}) == 0 ${add(place, path, "{}")}`,
  );
  return [...new Set(creations)];
}

export const POD: Place = { value: "pod.spec", pointer: "pod.at" };

function podSpecWhen(condition: string, path: Path): string {
  return `if ${condition} for found in ${optional(select("data.object", path))} {at: "${toPointer(path)}", spec: found}`;
}

/** Declares `_pods`: the object's Pod spec, if it has one that may change. */
export const POD_SPECS = `_pods: ${list([
  podSpecWhen('data.object.kind == "Pod" if data.oldObject.kind == _|_', POD_SPEC_PATHS.Pod),
  podSpecWhen('data.object.kind == "CronJob"', POD_SPEC_PATHS.CronJob),
  podSpecWhen('data.object.kind != "Pod" && data.object.kind != "CronJob"', POD_SPEC_PATHS.other),
])}`;

/** `clauses` bind the names that the operations use. */
export const patches = (clauses: string, operations: readonly string[]): string =>
  `patches: [${clauses} for patch in ${list(operations)} {patch}]`;
