/**
 * Tests that are valid CEL and that no request passes, such as `request.method == 'post'`. In a `when`, one of these
 * would switch off what it guards, and neither Envoy nor Authorino would report it.
 */
import { type Expression, isCall, listOperands, readFieldPath, readText } from "./expression.ts";

/** A literal that an expression compares an attribute with, or uses as a header's name. */
interface Comparison {
  attribute: string;
  text: string;
}

interface Spelling {
  /** The text as a request would have it. */
  correct(text: string): string;
  rule: string;
}

const METHOD: Spelling = { correct: (text) => text.toUpperCase(), rule: "methods are in capitals" };
const PATH: Spelling = {
  // `OPTIONS *` has the only path with no slash, and every path starts with the empty text.
  correct: (text) => (/^(?:\/|\*?$)/.test(text) ? text : `/${text}`),
  rule: "a path starts with a slash",
};
const HEADER: Spelling = { correct: (text) => text.toLowerCase(), rule: "headers are named in lower case" };

/** An expression for the gateway is rebuilt with its headers' names in lower case. Authorino gets one as it was written. */
const IN_GATEWAY = new Map([
  ["request.method", METHOD],
  ["request.path", PATH],
  ["request.url_path", PATH],
]);
const SPELLINGS = { gateway: IN_GATEWAY, authorino: new Map([...IN_GATEWAY, ["request.headers", HEADER]]) };

/** Why one of the expression's tests fits no request. A text that it also tests in the right spelling does no harm. */
export function findSlip(expression: Expression, runsIn: keyof typeof SPELLINGS): string | undefined {
  const comparisons = listComparisons(expression);
  const tested = new Set(comparisons.map(({ attribute, text }) => `${attribute} ${text}`));
  for (const { attribute, text } of comparisons) {
    const spelling = SPELLINGS[runsIn].get(attribute);
    const meant = spelling?.correct(text);
    if (spelling && !tested.has(`${attribute} ${meant}`)) {
      return `no request has ${JSON.stringify(text)} in ${attribute}, since ${spelling.rule}; write ${JSON.stringify(meant)}`;
    }
  }
  return undefined;
}

const TESTS = ["_==_", "_!=_", "@in", "startsWith", "_[_]", "_[?_]"];

function listComparisons(node: Expression): Comparison[] {
  const operands = listOperands(node);
  const [first, second] = operands;
  const nested = operands.flatMap(listComparisons);
  if (node.type !== "call" || !TESTS.includes(node.function) || !first || !second) return nested;

  const isReversed = readText(first) !== undefined && !isCall(node, "startsWith");
  const [subject, other] = isReversed ? [second, first] : [first, second];
  const attribute = readFieldPath(subject)?.join(".");
  if (attribute === undefined) return nested;
  const texts = (other.type === "list" ? other.items : [other]).flatMap((item) => readText(item) ?? []);
  return [...texts.map((text) => ({ attribute, text })), ...nested];
}
