/** Text in which `{{dotted.path}}` stands for a string of the object under review. */
import type { Checks } from "../policy/checks.ts";
import type { Subject } from "../policy/selector.ts";
import { type Path, parseDotted, valueAt } from "../values/path.ts";
import { describeType, RuleError } from "../values/rule-error.ts";

export type Text = readonly (string | { written: string; path: Path })[];

/** A placeholder's field is absent, which makes its whole reference absent. */
export class UnfilledError extends Error {
  override readonly name = "UnfilledError";
}

export function compileText(text: string, checks: Checks): Text {
  return text.split(/\{\{([^{}]*)\}\}/).flatMap((part, index): Text => {
    if (index % 2 === 0) return part.includes("{{") ? (checks.refuse("a {{ has no matching }}") ?? []) : [part];
    const path = checks.accept(parseDotted(part.trim()));
    return path ? [{ written: `{{${part}}}`, path }] : [];
  });
}

export const isLiteral = (text: Text): boolean => text.every((part) => typeof part === "string");

/** What the object supplies goes through `encode`, and is not searched for further placeholders. */
export function fill(text: Text, object: Subject, encode = (value: string) => value): string {
  const parts = text.map((part) => {
    if (typeof part === "string") return part;
    const value = valueAt(object, part.path);
    if (value === undefined) throw new UnfilledError();
    if (typeof value !== "string") throw new RuleError(`${part.written} is ${describeType(value)}, not a string`);
    return encode(value);
  });
  return parts.join("");
}
