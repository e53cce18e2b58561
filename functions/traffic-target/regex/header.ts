/** A header's regex, which must match the whole value, as Istio values: exact, `prefix*`, `*suffix` or `*`. */
import type { Parsed } from "../../../shared/runtime/parse.ts";
import { expandAlternatives } from "./alternatives.ts";
import { CHARACTER, endsInAnchor, shape, tokenize, unescapeLiteral } from "./literal.ts";

const TRANSLATABLE = shape(String.raw`(?:${CHARACTER}+(?:\.\*)?|\.\*${CHARACTER}*)`);

export function translateHeaderValue(regex: string): Parsed<string[]> {
  const alternatives = expandAlternatives(regex);
  if (!alternatives.ok) return alternatives;

  const sources = alternatives.value.map((source) => (endsInAnchor(source) ? source.slice(0, -1) : source));
  if (!sources.every((source) => TRANSLATABLE.test(source))) {
    return { ok: false, problem: "is no exact value, prefix or suffix" };
  }
  return { ok: true, value: [...new Set(sources.map(istioValue))] };
}

/** The only bare dot that is left by now is that of `.*`. */
function istioValue(source: string): string {
  const tokens = tokenize(source).filter((token) => token !== ".");
  return unescapeLiteral(tokens.join(""));
}
