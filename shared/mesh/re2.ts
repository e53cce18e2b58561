/** RE2 is the regex dialect of both Envoy and Authorino. */
import { RE2JS } from "re2js";
import { boundedCache } from "../runtime/cache.ts";
import { cached } from "../runtime/collections.ts";

const compiled = boundedCache<{ regex?: RE2JS }>(10_000);

/** Returns `undefined` for an expression that RE2 refuses. */
export function compileRe2(source: string): RE2JS | undefined {
  return cached(compiled, source, () => compile(source)).regex;
}

export function isRe2(source: string): boolean {
  return compileRe2(source) !== undefined;
}

function compile(source: string): { regex?: RE2JS } {
  try {
    return { regex: RE2JS.compile(source) };
  } catch {
    return {};
  }
}
