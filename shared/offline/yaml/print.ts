import { type ScalarTag, stringify } from "yaml";
import { isJsonObject, type JsonObject } from "../../patch/json.ts";
import { boundedCache } from "../../runtime/cache.ts";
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
  const lines: string[] = [];
  const isLaidOut = isJsonObject(value) && appendBlock(lines, value, "", "");
  return isLaidOut && lines.length > 0 ? lines.join("") : printWithLibrary(value);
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
  if (typeof value === "string") return knownScalars.get(value) ?? printText(value);
  const isSimple = typeof value === "boolean" || value === null || Number.isSafeInteger(value);
  return isSimple && !Object.is(value, -0) ? String(value) : undefined;
}

function printText(value: string): string | undefined {
  if (/\n|^(?:---|\.\.\.|%)/.test(value)) return undefined;
  const isPlain = SURELY_PLAIN.test(value) && resolvePlainScalar(value) === value;
  const text = isPlain ? value : printWithLibrary([value]).slice("- ".length, -1);
  knownScalars.set(value, text);
  return text;
}

/**
 * Lays out the mappings and lists of a document as the library would, in a tenth of its time, since the library builds
 * a tree of its own first. It returns false for a document with text of several lines, which the library writes.
 * The first line starts with `lead`, which holds the dashes of the lists that the collection opens.
 */
function appendBlock(lines: string[], collection: object, lead: string, indent: string): boolean {
  const isList = Array.isArray(collection);
  let start = lead;
  for (const key of Object.keys(collection)) {
    const child = (collection as JsonObject)[key];
    if (child === undefined && !isList) continue;
    const label = isList ? "-" : key.length < MAX_KEY_LENGTH && printScalar(key);
    if (!label) return false;
    const head = isList ? `${start}-` : `${start}${label}:`;
    start = indent;

    if (!Array.isArray(child) && (!isJsonObject(child) || "toJSON" in child)) {
      const text = printScalar(child);
      if (text === undefined) return false;
      lines.push(`${head} ${text}\n`);
      continue;
    }
    const deeper = `${indent}  `;
    const countBefore = lines.length;
    if (!appendBlock(lines, child, isList ? `${head} ` : `${head}\n${deeper}`, deeper)) return false;
    if (lines.length === countBefore) lines.push(`${head} ${Array.isArray(child) ? "[]" : "{}"}\n`);
  }
  return true;
}
