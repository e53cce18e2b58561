/** Paths into JSON documents. Edits return a new document that shares what they did not touch. */
import { isJsonObject, type JsonObject, member } from "../../../shared/patch/json.ts";
import type { Parsed } from "../../../shared/runtime/parse.ts";

/** Each step is a key or, in a list, an index. */
export type Path = readonly string[];

const MAX_STEPS = 100;

export const isIndex = (step: string): boolean => /^(?:0|[1-9]\d{0,8})$/.test(step);

export const decodeStep = (step: string): string => step.replaceAll("~1", "/").replaceAll("~0", "~");

export function toPointer(path: Path): string {
  return path.map((step) => `/${step.replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

export function parsePointer(text: string): Parsed<Path> {
  if (!text.startsWith("/")) return { ok: false, problem: "a JSON pointer starts with /" };
  if (/~(?![01])/.test(text)) return { ok: false, problem: "in a JSON pointer, ~ is written ~0 and / is written ~1" };
  return bounded(text.slice(1).split("/").map(decodeStep));
}

const QUOTED = String.raw`"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"`;
const DOTTED_STEP = new RegExp(String.raw`\.([^\s."[\]{}()]+)|\.(${QUOTED})|\[(${QUOTED})\]|\[(\d+)\]`, "gy");

/** `spec.containers[0].image`, `metadata.annotations."a.b"` or `metadata.labels["a.b"]`. */
export function parseDotted(text: string): Parsed<Path> {
  const source = text.startsWith("[") ? text : `.${text}`;
  const matches = [...source.matchAll(DOTTED_STEP)];
  if (matches.map(([whole]) => whole).join("") !== source) {
    return { ok: false, problem: 'expected a path such as spec.containers[0].image or metadata.labels."a.b/c"' };
  }
  const steps: string[] = matches.map(
    ([, bare, quoted, bracketed, index]) => bare ?? index ?? JSON.parse(quoted ?? bracketed ?? ""),
  );
  // Nothing is nested under a label or an annotation, so further dots belong to its key.
  const keyAt = steps.findIndex((_, at) => steps[at - 2] === "metadata" && isMetadataMap(steps[at - 1]));
  return bounded(keyAt < 0 ? steps : [...steps.slice(0, keyAt), steps.slice(keyAt).join(".")]);
}

export const isMetadataMap = (step: unknown) => step === "labels" || step === "annotations";

function bounded(path: Path): Parsed<Path> {
  if (path.length > MAX_STEPS) return { ok: false, problem: `a path has at most ${MAX_STEPS} steps` };
  return { ok: true, value: path };
}

function childAt(parent: unknown, step: string): unknown {
  if (Array.isArray(parent)) return isIndex(step) ? parent[Number(step)] : undefined;
  return isJsonObject(parent) ? member(parent, step) : undefined;
}

/** As everywhere in Kubernetes, null is absent. */
export function valueAt(document: unknown, path: Path): unknown {
  return path.reduce(childAt, document) ?? undefined;
}

export function listAt(document: unknown, path: Path): readonly unknown[] {
  const value = valueAt(document, path);
  return Array.isArray(value) ? value : [];
}

/** Creates maps wherever the path is missing. */
export function setAt<T extends JsonObject>(document: T, path: Path, value: unknown): T {
  const set = (parent: unknown, [step, ...rest]: Path): unknown => {
    if (step === undefined) return value;
    const child = set(childAt(parent, step), rest);
    if (Array.isArray(parent) && childAt(parent, step) !== undefined) return parent.with(Number(step), child);
    return { ...(isJsonObject(parent) ? parent : {}), [step]: child };
  };
  return set(document, path) as T;
}

/** Drops keys from the map at `path`, if they are there. */
export function dropKeys<T extends JsonObject>(document: T, path: Path, keys: readonly string[]): T {
  const map = valueAt(document, path);
  if (!isJsonObject(map) || !keys.some((key) => Object.hasOwn(map, key))) return document;
  const rest = { ...map };
  for (const key of keys) delete rest[key];
  return setAt(document, path, rest);
}

/** Merges entries into the map at `path`. */
export function setKeys<T extends JsonObject>(document: T, path: Path, entries: JsonObject): T {
  if (Object.keys(entries).length === 0) return document;
  const map = valueAt(document, path);
  return setAt(document, path, { ...(isJsonObject(map) ? map : {}), ...entries });
}

/** Gives each path the value that it has in `source`, or none if it has none there. */
export function restore<T extends JsonObject>(document: T, source: JsonObject, paths: readonly Path[]): T {
  return paths.reduce((result, path) => {
    const value = valueAt(source, path);
    return value === undefined ? dropKeys(result, path.slice(0, -1), path.slice(-1)) : setAt(result, path, value);
  }, document);
}
