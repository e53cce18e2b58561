/**
 * Envoy refuses its whole configuration if a regex in a CEL expression compiles to more than 100 RE2 instructions:
 * https://github.com/envoyproxy/envoy/blob/v1.38.3/source/extensions/filters/common/expr/evaluator.cc
 * RE2's own count is of UTF-8 bytes, and no JavaScript port gives it. So each regex gets a weight that is no smaller.
 */
import { isRe2 } from "../re2.ts";

export const MAX_REGEX_WEIGHT = 80;

const WEIGHTS = { character: 1, operator: 2, group: 4, classItem: 2, shorthand: 8, anyCharacter: 10, negation: 10 };

const TOKEN = /\\[^A-Za-z0-9]|\\[dwsDWS]|\[\^?(?:\\.|[^\]\\])+\]|\((?:\?:)?|\{\d+(?:,\d*)?\}|./gs;
const CLASS_ITEM = /\\[dwsDWS]|(?:\\[^A-Za-z0-9]|[^\\[])(?:-(?:\\[^A-Za-z0-9]|[^\\[]))?|./gs;

/** Why Envoy cannot be given this regex. */
export function findRegexProblem(regex: string): string | undefined {
  if (!/^[ -~]*$/.test(regex)) return "a regex must be in printable ASCII";
  const weight = weigh(regex);
  if (Number.isNaN(weight))
    return "a regex may have no flags, named groups or classes, and no escape of a letter but \\d, \\w and \\s";
  if (weight > MAX_REGEX_WEIGHT)
    return "the regex is too large for Envoy, so split it into several that are joined by ||";
  return isRe2(regex) ? undefined : "the regex is not valid RE2";
}

/** Returns `NaN` for a regex with a construct whose cost is not known. */
function weigh(regex: string): number {
  if (/(?<!\\)(?:\\\\)*\(\?(?!:)|\[\^?\]/.test(regex)) return Number.NaN;
  // `total` is the weight of the innermost open group so far, and `last` that of the item that a count would repeat.
  const enclosing: number[] = [];
  let [total, last] = [0, 0];
  for (const token of regex.match(TOKEN) ?? []) {
    if (token.startsWith("(")) {
      enclosing.push(total);
      total = 0;
    } else if (token === ")") {
      last = total + WEIGHTS.group;
      total = (enclosing.pop() ?? 0) + last;
    } else if (/^\{\d/.test(token)) {
      const times = Math.max(...(token.match(/\d+/g) ?? []).map(Number), 1);
      const repeated = times * (last + WEIGHTS.operator);
      total += repeated - last;
      last = repeated;
    } else {
      last = weighItem(token);
      total += last;
    }
  }
  return total;
}

function weighItem(token: string): number {
  if (token === "\\") return Number.NaN;
  if (token === ".") return WEIGHTS.anyCharacter;
  if ("*+?|".includes(token)) return WEIGHTS.operator;
  if (/^\\[dws]$/.test(token)) return WEIGHTS.shorthand;
  if (/^\\[DWS]$/.test(token)) return WEIGHTS.shorthand + WEIGHTS.anyCharacter + WEIGHTS.negation;
  if (!token.startsWith("[")) return WEIGHTS.character;

  const isNegated = token.startsWith("[^");
  const items = token.slice(isNegated ? 2 : 1, -1).match(CLASS_ITEM) ?? [];
  const weights = items.map((item) => {
    if (item === "[" || item === "\\") return Number.NaN;
    return /^\\[a-z]/i.test(item) ? weighItem(item) : WEIGHTS.classItem;
  });
  return weights.reduce((sum, weight) => sum + weight, isNegated ? WEIGHTS.anyCharacter + WEIGHTS.negation : 0);
}
