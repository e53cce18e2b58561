/**
 * The CORS preflights that a proxy answers by itself. Envoy's filter runs after the proxy's own authorization, so only
 * the backend is passed by: https://www.envoyproxy.io/docs/envoy/latest/configuration/http/http_filters/cors_filter
 */
import { matchesPattern } from "../predicate/evaluate.ts";
import type { FactChanges } from "../predicate/fields.ts";
import type { Pattern } from "../predicate/patterns.ts";
import type { Predicate } from "../predicate/predicate.ts";
import { some } from "../predicate/truth.ts";

export function listPreflightFacts(method?: string, headers: Readonly<Record<string, string>> = {}): FactChanges {
  const isPreflight = method === "OPTIONS" && headers["access-control-request-method"];
  return { "preflight origin": (isPreflight && headers.origin) || null };
}

/**
 * The solver leaves preflights out. One that is answered reaches no pod, and the search still tries the same request as
 * if it were forwarded.
 */
export function isPreflightFrom(origins: readonly Pattern[]): Predicate {
  // Envoy takes a pattern that matches a star for one that matches every origin.
  const passes = (origin: string) =>
    some(origins, (pattern) => some(["*", origin], (text) => matchesPattern(pattern, text)));
  const id = JSON.stringify(origins.map(({ regex }) => regex));
  return origins.length > 0 && { type: "check", field: "preflight origin", id, passes, usually: false };
}
