/** The one evaluator of predicates. It never guesses: where a missing fact could matter, the answer says which. */
import { boundedCache } from "../../runtime/cache.ts";
import { cached } from "../../runtime/collections.ts";
import { compileRe2 } from "../re2.ts";
import type { Facts } from "./fields.ts";
import type { Pattern } from "./patterns.ts";
import type { Any, FieldCheck, FieldMatch, Predicate } from "./predicate.ts";
import { indexPredicates, type PredicateIndex } from "./prefixes.ts";
import { every, negate, some, type Truth, unknown } from "./truth.ts";

export function evaluate(predicate: Predicate, facts: Facts): Truth {
  if (typeof predicate === "boolean") return predicate;
  switch (predicate.type) {
    case "all":
      return every(predicate.parts, (part) => evaluate(part, facts));
    case "any":
      return some(findCandidates(predicate, facts), (part) => evaluate(part, facts));
    case "not":
      return negate(evaluate(predicate.part, facts));
    case "unknown":
      return unknown(predicate.reason);
    case "match":
    case "check": {
      const fact = facts(predicate.field);
      if (typeof fact === "string") return testValue(predicate, fact);
      if (fact === null || !("values" in fact)) return fact ?? false;
      const asOneText = testValue(predicate, fact.values.join(","));
      return asOneText === some(fact.values, (value) => testValue(predicate, value)) ? asOneText : fact;
    }
  }
}

function testValue(test: FieldMatch | FieldCheck, value: string): Truth {
  return test.type === "match" ? matchesPattern(test.pattern, value) : test.passes(value);
}

/** Past this many alternatives, an index repays its cost. */
const MANY_PARTS = 32;
const indexes = new WeakMap<Any, PredicateIndex<Predicate>>();

function findCandidates(predicate: Any, facts: Facts): readonly Predicate[] {
  if (predicate.parts.length <= MANY_PARTS) return predicate.parts;
  return cached(indexes, predicate, () => indexPredicates(predicate.parts, (part) => part)).forRequest(facts);
}

const nativeRegexes = boundedCache<RegExp>(20_000);

/** Users' own regexes go to RE2. Those that we built from literal text go to JavaScript's engine, which starts faster. */
export function matchesPattern({ regex, literal, form }: Pattern, value: string): Truth {
  if (regex === "") return true;
  if (form?.type === "exact") return value === form.text;
  if (form?.type === "prefix") return value.startsWith(form.text);
  if (!literal) return compileRe2(regex)?.test(value) ?? unknown("a regular expression is not valid RE2");
  const ignoresCase = regex.startsWith("(?i)");
  return cached(nativeRegexes, regex, () => new RegExp(regex.replace("(?i)", ""), ignoresCase ? "i" : "")).test(value);
}
