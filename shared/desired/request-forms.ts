/** The forms in which a host or a path prefix reaches a sidecar: as values of an Istio rule, and as RE2 for Envoy. */

import { escapeRegex } from "../runtime/regex.ts";
import { onAnyPort } from "./authorization-policy.ts";

/** The host with and without the root's dot, each on any port. */
export function hostSpellings(host: string): string[] {
  return [...onAnyPort(host), ...onAnyPort(`${host}.`)];
}

/** The path and everything below it. `/api` does not cover `/apis`. */
export function pathAndBelow(path: string): string[] {
  return path.endsWith("/") ? [`${path}*`] : [path, `${path}/*`];
}

/** Matches `:authority` for every spelling of these hosts, and of each host that is one label under these domains. */
export function authorityRegex(hosts: readonly string[], domains: readonly string[] = []): string {
  const alternatives = [...hosts.map(escapeRegex), ...domains.map((domain) => `[^.]*\\.${escapeRegex(domain)}`)];
  return `(?i)(?:${alternatives.join("|")})\\.?(?::[0-9]+)?`;
}

/** Matches `:path`, which holds the query too, for the path and everything below it. */
export function pathAndBelowRegex(path: string): string {
  return escapeRegex(path) + (path.endsWith("/") ? ".*" : "(?:[/?].*)?");
}
