import { type ScalarTag, stringify } from "yaml";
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

/** One document that kubectl, and readers of YAML 1.1 or 1.2, all read back as `value`. */
export function printYaml(value: unknown): string {
  return stringify(value, {
    compat: "yaml-1.1",
    customTags: (tags) => [quotedText, ...tags],
    aliasDuplicateObjects: false,
    lineWidth: 0,
  });
}
