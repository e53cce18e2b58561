/** Label selectors, in the form that manifests use and in the string syntax of the API server. */
import * as z from "zod";
import { isTextMap } from "../patch/json.ts";
import { dnsSubdomain } from "../runtime/dns-names.ts";

const LABEL_NAME = /^[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$/;

export function isLabelKey(key: string): boolean {
  const slash = key.indexOf("/");
  return LABEL_NAME.test(key.slice(slash + 1)) && (slash < 0 || dnsSubdomain.safeParse(key.slice(0, slash)).success);
}

export function isLabelValue(value: string): boolean {
  return value === "" || LABEL_NAME.test(value);
}

const requirement = z
  .object({
    key: z.string(),
    operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
    values: z.array(z.string()).optional(),
  })
  .refine(({ operator, values = [] }) => (operator === "In" || operator === "NotIn") === values.length > 0, {
    path: ["values"],
    error: "In and NotIn need values; Exists and DoesNotExist take none",
  });

// This is not `z.record`, which would drop a `__proto__` key. A selector that loses a term selects more.
const labelMap = z.custom<Record<string, string>>(isTextMap, "expected a map of strings");

/** The schema is strict, because a selector whose only field is misspelt would select everything. */
export const labelSelector = z.strictObject({
  matchLabels: labelMap.optional(),
  matchExpressions: z.array(requirement).optional(),
});

export type LabelRequirement = z.output<typeof requirement>;
export type LabelSelector = z.output<typeof labelSelector>;

/** Every term must hold, so an empty selector matches everything. */
export function matchesSelector(selector: LabelSelector, labels: Record<string, string> = {}): boolean {
  const labelled = (key: string) => (Object.hasOwn(labels, key) ? labels[key] : undefined);
  return (
    Object.entries(selector.matchLabels ?? {}).every(([key, value]) => labelled(key) === value) &&
    (selector.matchExpressions ?? []).every((term) => satisfies(term, labelled(term.key)))
  );
}

function satisfies({ operator, values = [] }: LabelRequirement, value: string | undefined): boolean {
  switch (operator) {
    case "In":
      return value !== undefined && values.includes(value);
    case "NotIn":
      return value === undefined || !values.includes(value);
    case "Exists":
      return value !== undefined;
    case "DoesNotExist":
      return value === undefined;
  }
}

export class SelectorError extends Error {
  override readonly name = "SelectorError";
}

/**
 * Throws a `SelectorError` that quotes the term at fault.
 *
 * @example
 * parseSelector("app=web,tier in (a,b),!legacy");
 */
export function parseSelector(text: string): LabelSelector {
  if (text.trim() === "") return {};
  const commaOutsideParentheses = /,(?![^()]*\))/;
  return { matchExpressions: text.split(commaOutsideParentheses).map((term) => parseTerm(term.trim())) };
}

function parseTerm(term: string): LabelRequirement {
  const parsed = readTerm(term);
  if (isLabelKey(parsed.key) && (parsed.values ?? []).every(isLabelValue)) return parsed;
  throw new SelectorError(
    `cannot read ${JSON.stringify(term)} in a label selector: expected key, !key, key=value, key!=value, ` +
      "key in (a,b) or key notin (a,b), with valid label keys and values",
  );
}

function readTerm(term: string): LabelRequirement {
  const [, key = "", operator, operand = ""] = /^([^\s!=]+)\s*(==?|!=|(?<=\s)(?:not)?in)(.*)$/.exec(term) ?? [];
  const value = operand.trim();
  if (operator?.endsWith("=")) return { key, operator: operator === "!=" ? "NotIn" : "In", values: [value] };
  if (operator && value.startsWith("(") && value.endsWith(")")) {
    const values = value.slice(1, -1).split(",");
    return { key, operator: operator === "in" ? "In" : "NotIn", values: values.map((item) => item.trim()) };
  }
  if (term.startsWith("!")) return { key: term.slice(1).trim(), operator: "DoesNotExist" };
  return { key: term, operator: "Exists" };
}
