/**
 * Turns a predicate into a formula over the fields that the search varies.
 *
 *     match("method", exact("GET"))                    a test of the method
 *     match("source", …), where a hop has fixed it     true or false
 *     match("connection sni", …)                       a variable, since the search does not vary that field
 *     match("path", …), where a route has rewritten it a test of the path that was sent
 *     match("path and query", "^/a([/?]|$)")           a test of the path, since no query can change its answer
 *
 * What a regex depends on is read from its automaton, so two spellings of one regex are treated alike.
 */
import { ISSUER } from "../../mesh/istio/claims.ts";
import { evaluate } from "../../mesh/predicate/evaluate.ts";
import { type Derived, type FactChanges, type Field, findChange, isDerived } from "../../mesh/predicate/fields.ts";
import { exact, firstParameterRegex, type Pattern, wholeRegex } from "../../mesh/predicate/patterns.ts";
import type { FieldCheck, FieldMatch, Predicate } from "../../mesh/predicate/predicate.ts";
import { isUnknown } from "../../mesh/predicate/truth.ts";
import { cached } from "../../runtime/collections.ts";
import { findShortestMatch, ignoresCharacters, ignoresTextAfter, isSameLanguage, TooComplex } from "./automaton.ts";
import { findDomain } from "./domains.ts";
import { and, type Formula, type FormulaTable, not, or } from "./formula.ts";
import { undoReplacements } from "./replaced-prefix.ts";

export type Translate = (predicate: Predicate) => Formula;

export interface Assumptions {
  /** The fields that have one value for all the requests in question. */
  fixed: FactChanges;
  /** Every request has a method, because none is raw TCP. */
  onlyHttp: boolean;
}

/** The search sends requests in which these have the same value as a field that it varies. */
const SAME_AS = new Map<Field, Field>([
  ["sent path", "path"],
  ["server name", "host"],
  ["address family", "source ip"],
  // These are JSON, which only checks read. A match can only ask whether there is a token.
  ["token", ISSUER],
  ["claims", ISSUER],
]);

/** These are cut from the path and the query, so the request decides them although the search does not vary them. */
const FROM_THE_URL: readonly Field[] = ["path and query", "decoded path", "whole query"];

export function createTranslator(table: FormulaTable, { fixed, onlyHttp }: Assumptions): Translate {
  const known = new Map<Predicate, Formula>();
  const earlierTranslators = new Map<FactChanges, Translate>();
  const variable = (identity: string, dependsOnRequest?: boolean) =>
    table.variable(`${fixed.proxy} ${identity}`, dependsOnRequest);

  function translate(predicate: Predicate): Formula {
    if (typeof predicate === "boolean") return predicate;
    switch (predicate.type) {
      case "all":
        return cached(known, predicate, () => and(predicate.parts.map(translate)));
      case "any":
        return cached(known, predicate, () => or(predicate.parts.map(translate)));
      case "not":
        return not(translate(predicate.part));
      case "unknown":
        return variable(predicate.id);
      case "match":
      case "check":
        return cached(known, predicate, () => translateFieldTest(predicate));
    }
  }

  function translateFieldTest(test: FieldMatch | FieldCheck): Formula {
    const { field } = test;
    const identity = `${field} ${test.type === "match" ? test.pattern.regex : test.id}`;
    const fact = findChange(fixed, field);
    if (isDerived(fact)) return translateDerived(test, fact) ?? variable(`${fact.id} ${identity}`, true);
    if (fact !== undefined) {
      const truth = evaluate(test, () => fact);
      return isUnknown(truth) ? variable(`${truth.unknown} ${identity}`) : truth;
    }
    const searched = test.type === "match" ? tryToTranslate(field, test.pattern) : undefined;
    if (searched !== undefined) return searched;
    if (test.type === "check" && test.usually !== undefined) return translate(test.usually);
    return variable(identity, FROM_THE_URL.includes(field) || findDomain(field) !== undefined);
  }

  /** Returns `undefined` if the test cannot be put in terms of the fields that the value is derived from. */
  function translateDerived(test: FieldMatch | FieldCheck, derived: Derived): Formula | undefined {
    const { searchedAs: field, replacements, earlier = {} } = derived;
    if (!field) return undefined;
    const original =
      replacements && test.type === "match" ? undoReplacements(test.pattern, replacements) : { ...test, field };
    if (original === undefined) return undefined;
    return cached(earlierTranslators, earlier, () => createTranslator(table, { fixed: earlier, onlyHttp }))(original);
  }

  /** A regex that is too complex to classify becomes a variable, so that it only affects the requests that reach it. */
  function tryToTranslate(field: Field, pattern: Pattern): Formula | undefined {
    try {
      return translateMatch(field, pattern);
    } catch (error) {
      if (error instanceof TooComplex) return undefined;
      throw error;
    }
  }

  /** Returns `undefined` for a match that the search cannot vary. */
  function translateMatch(written: Field, pattern: Pattern): Formula | undefined {
    const { regex } = pattern;
    // A decoded path differs from the path only in characters that had to be escaped.
    if (written === "decoded path") return ignoresCharacters(regex, " ?#%") ? table.test("path", pattern) : undefined;
    if (written === "path and query") {
      return ignoresTextAfter(regex, "?") ? table.test("path", pattern) : findParameterTest(regex);
    }
    const field = SAME_AS.get(written) ?? written;
    const domain = findDomain(field);
    if (!domain) return undefined;
    const isAlwaysThere = !domain.optional || (onlyHttp && field === "method");
    return (regex === "" && isAlwaysThere) || table.test(field, pattern);
  }

  /** Envoy's RBAC has no test of a query parameter, so one is written as a regex on `:path`. Its shortest match is `?name=value`. */
  function findParameterTest(regex: string): Formula | undefined {
    const [, name = "", value = ""] = /^\?([^=]*)=(.*)$/s.exec(findShortestMatch(regex) ?? "") ?? [];
    const candidate = firstParameterRegex(name, value);
    const isSame = candidate !== undefined && isSameLanguage(regex, wholeRegex(candidate).regex);
    return isSame ? table.test(`query ${name}`, exact(value)) : undefined;
  }

  return translate;
}
