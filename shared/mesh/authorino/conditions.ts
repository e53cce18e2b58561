/**
 * Authorino's conditions as predicates, as far as the request alone decides them:
 * https://docs.kuadrant.io/latest/authorino/docs/features/#common-feature-conditions-when
 *
 *     { selector: request.method, operator: neq, value: GET }           the method is not GET
 *     { selector: auth.identity.group, operator: eq, value: admin }     unknown, since it needs the caller's identity
 */

import * as z from "zod";
import { type JsonObject, member } from "../../patch/json.ts";
import { BEFORE_AUTH, compilePredicate, listAttributes } from "../cel/compile.ts";
import { type Expression, listOperands, readText } from "../cel/expression.ts";
import { ENVOY_FIELDS, readCondition } from "../cel/predicates.ts";
import { parseCel } from "../cel/text.ts";
import { matchesPattern } from "../predicate/evaluate.ts";
import type { Field } from "../predicate/fields.ts";
import { exact, exactPath, type Pattern } from "../predicate/patterns.ts";
import { all, any, match, not, type Predicate, present, unknownCondition } from "../predicate/predicate.ts";
import { isRe2 } from "../re2.ts";
import { KEY_SELECTOR } from "./route-keys.ts";

export interface ConditionContext {
  /** The AuthConfig's `spec.patterns`. */
  patterns: JsonObject;
  /** The key under which the gateway had the AuthConfig looked up, if it was not by `Host`. */
  lookupKey?: string;
  /** The conditions are inside an `any`, which fails as a whole if one of them fails to evaluate. */
  isAlternative?: boolean;
}

const nestedList = z.array(z.unknown());
const condition = z.object({
  selector: z.string().default(""),
  operator: z.string().optional(),
  value: z.string().default(""),
  patternRef: z.string().optional(),
  predicate: z.string().optional(),
  all: nestedList.optional(),
  any: nestedList.optional(),
});
const conditionList = z.array(condition).nullish();

/** Returns a predicate for each item. A list in `when` requires them all. */
export function readConditions(list: unknown, context: ConditionContext): Predicate[] {
  const parsed = conditionList.safeParse(list);
  if (!parsed.success) return [unknownCondition(JSON.stringify(list))];
  return (parsed.data ?? []).flatMap((item) => {
    // Authorino splices a named pattern's items into the list that names it, and passes over a name that it lacks.
    const named = item.patternRef === undefined ? undefined : member(context.patterns, item.patternRef);
    return [
      ...(named ? readConditions(named, { ...context, patterns: {} }) : readOwnTest(item, context)),
      ...(item.all?.length ? [all(readConditions(item.all, context))] : []),
      ...(item.any?.length ? [any(readConditions(item.any, { ...context, isAlternative: true }))] : []),
    ];
  });
}

function readOwnTest(
  { selector, operator, value, predicate }: z.output<typeof condition>,
  context: ConditionContext,
): Predicate[] {
  if (!operator) return predicate ? [readCelPredicate(predicate, context)] : [];
  const notModelled = unknownCondition(`${selector} ${operator} ${value}`);
  const isModelled = operator === "eq" || operator === "neq" || (operator === "matches" && isRe2(value));
  if (!isModelled) return [notModelled];

  const pattern = operator === "matches" ? { regex: value } : exact(value);
  const matches =
    selector === KEY_SELECTOR
      ? matchesPattern(pattern, context.lookupKey ?? "") === true
      : selectorMatches(selector, pattern);
  if (matches === undefined) return [notModelled];
  return [operator === "neq" ? not(matches) : matches];
}

/** The attributes that mean the same to Authorino as to Envoy, but for the decoding of the path. */
const CEL_FIELDS = new Map<string, Field>([...ENVOY_FIELDS, ["url_path", "decoded path"]]);

/** Authorino finds a header only by its name in lower case, and never finds `host`. */
function readCelPredicate(text: string, { isAlternative }: ConditionContext): Predicate {
  const [source, compiled] = [parseCel(text), compilePredicate(text, BEFORE_AUTH)];
  if (!source.ok || !compiled.ok) return unknownCondition(text);
  const listTexts = (node: Expression): string[] =>
    node.type === "select"
      ? [node.field, ...listTexts(node.operand)]
      : [readText(node) ?? [], listOperands(node).flatMap(listTexts)].flat();
  const attributes = listAttributes(source.value).map(([root, name = ""]) => (root === "request" ? name : ""));
  const isPlain = (name: string) => name === name.toLowerCase() && name !== "host" && !name.startsWith(":");
  const readsHeadersAlike = !isAlternative && listTexts(source.value).every(isPlain);
  const isModelled = attributes.every((name) => CEL_FIELDS.has(name) || (name === "headers" && readsHeadersAlike));
  const mayFail = /split|int\(/.test(text);
  return isModelled && !(isAlternative && mayFail)
    ? readCondition(compiled.expression, CEL_FIELDS).isTrue
    : unknownCondition(text);
}

const REQUEST_SELECTOR =
  /^(request|context\.request\.http)\.(host|method|path|url_path|query|headers\.(?:[\w-]|\\.)+)(.*)$/s;
const EXTRACT_MODIFIER = /[.|]@extract:\{"sep":"([^"\\]+)"(?:,"pos":(\d+))?\}/g;

/** One `@extract` modifier, which splits the text and keeps one piece. */
interface Extraction {
  separator: string;
  position: number;
}

/** Returns `undefined` for a selector that needs more than the request, or more of GJSON than is modelled. */
function selectorMatches(selector: string, pattern: Pattern): Predicate | undefined {
  const [, root, escapedName, modifiers = ""] = REQUEST_SELECTOR.exec(selector) ?? [];
  if (!escapedName || modifiers.replace(EXTRACT_MODIFIER, "") !== "") return undefined;
  const name = escapedName.replace(/\\(.)/g, "$1");
  if (root !== "request" && (name === "url_path" || name === "query")) return undefined;
  const extractions = [...modifiers.matchAll(EXTRACT_MODIFIER)].map(([, separator = "", position = 0]) => ({
    separator,
    position: Number(position),
  }));

  if (name === "query") return extractedMatches("whole query", extractions, pattern);
  if (name === "url_path") return extractedMatches("decoded path", extractions, pattern);
  if (name === "path") return targetMatches(extractions, pattern);
  if (name === "host" || name === "method") return extractedMatches(name, extractions, pattern);
  return headerMatches(name.slice("headers.".length), extractions, pattern);
}

function extractedMatches(field: Field, extractions: readonly Extraction[], pattern: Pattern): Predicate {
  if (extractions.length === 0) return match(field, field.endsWith("path") ? asPathPattern(pattern) : pattern);
  const extract = (whole: string) =>
    extractions.reduce((text, { separator, position }) => text.split(separator)[position] ?? "", whole);
  const id = JSON.stringify([extractions, pattern.regex]);
  return { type: "check", field, id, passes: (value) => matchesPattern(pattern, extract(value)) };
}

const asPathPattern = (pattern: Pattern) => (pattern.form?.type === "exact" ? exactPath(pattern.form.text) : pattern);

/** To Authorino, `request.path` holds the query too, so authors cut it at `?` to get the path alone. */
function targetMatches(extractions: readonly Extraction[], pattern: Pattern): Predicate {
  const [first, ...rest] = extractions;
  if (first?.separator === "?" && first.position === 0) return extractedMatches("path", rest, pattern);
  return extractedMatches("path and query", extractions, pattern);
}

function headerMatches(name: string, extractions: readonly Extraction[], pattern: Pattern): Predicate | undefined {
  if (/^x-(?:envoy|forwarded|request-id)/.test(name)) return undefined;
  // Envoy sends names in lower case, and the host under another name, so Authorino never finds these.
  if (name !== name.toLowerCase() || name === "host") return matchesPattern(pattern, "") === true;
  return orEmpty(`header ${name}`, extractedMatches(`header ${name}`, extractions, pattern), pattern);
}

/** To Authorino, a value that is absent is the empty text. */
function orEmpty(field: Field, matches: Predicate, pattern: Pattern): Predicate {
  return any([matches, matchesPattern(pattern, "") === true && not(present(field))]);
}
