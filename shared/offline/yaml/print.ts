import { type ScalarTag, stringify } from "yaml";
import { isJsonObject } from "../../patch/json.ts";
import { boundedCache } from "../../runtime/cache.ts";
import { cached } from "../../runtime/collections.ts";
import { resolvePlainScalar } from "./scalar.ts";

/** Characters that some YAML reader refuses or takes for a line break, and that the library would leave raw. */
const FRAGILE = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;

const escapeCharacter = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;

/** Text that is safe only in double quotes, whose escapes are JSON's. */
const quotedText: ScalarTag = {
  tag: "tag:yaml.org,2002:str",
  default: true,
  identify: (value) =>
    typeof value === "string" &&
    (resolvePlainScalar(value) !== value || value === "<<" || value.search(FRAGILE) >= 0 || /^\s|\r/.test(value)),
  resolve: (text) => text,
  stringify: ({ value }) => JSON.stringify(value).replace(FRAGILE, escapeCharacter),
};

const OPTIONS: Parameters<typeof stringify>[2] & object = {
  compat: "yaml-1.1",
  customTags: (tags) => [quotedText, ...tags],
  aliasDuplicateObjects: false,
  lineWidth: 0,
};

/** Writes one document that kubectl, and readers of YAML 1.1 or 1.2, all read back as `value`. */
export function printYaml(value: unknown): string {
  const block = isJsonObject(value) ? printBlock(value, "") : undefined;
  return block ? `${block}\n` : printWithLibrary(value);
}

export function printWithLibrary(value: unknown): string {
  return stringify(value, OPTIONS);
}

/** The library never quotes text of this form, unless it reads as another type. It starts with a letter, so it is no number. */
const SURELY_PLAIN = /^(?![eE][-+\d])[A-Za-z/][\w./*-]*$/;
const MAX_KEY_LENGTH = 200;

const knownScalars = boundedCache<string>(10_000);

/** Returns `undefined` for text whose form depends on where it stands. */
function printScalar(value: unknown): string | undefined {
  if (typeof value === "boolean" || value === null || Number.isSafeInteger(value))
    return Object.is(value, -0) ? undefined : String(value);
  if (typeof value !== "string" || /\n|^(?:---|\.\.\.|%)/.test(value)) return undefined;
  if (SURELY_PLAIN.test(value) && resolvePlainScalar(value) === value) return value;
  return cached(knownScalars, value, () => printWithLibrary([value]).slice("- ".length, -1));
}

/**
 * Lays out the mappings and lists of a document as the library would, in a tenth of its time, since the library builds
 * a tree of its own first. It returns `undefined` for a document with text of several lines, which the library writes.
 */
function printBlock(collection: object, indent: string): string | undefined {
  const isList = Array.isArray(collection);
  const lines: string[] = [];
  for (const [key, child] of Object.entries(collection)) {
    if (child === undefined && !isList) continue;
    const label = isList ? "-" : key.length < MAX_KEY_LENGTH && printScalar(key);
    const isCollection = Array.isArray(child) || (isJsonObject(child) && !("toJSON" in child));
    const text = isCollection ? printBlock(child, `${indent}  `) : printScalar(child);
    if (!label || text === undefined) return undefined;
    const head = isList ? label : `${label}:`;
    if (text === "") lines.push(`${head} ${Array.isArray(child) ? "[]" : "{}"}`);
    else lines.push(isCollection && !isList ? `${head}\n${indent}  ${text}` : `${head} ${text}`);
  }
  return lines.join(`\n${indent}`);
}
