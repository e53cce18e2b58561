/** Which requests to a backend count as a Route's own. Whatever is in doubt widens the answer. */

import type { RouteSpec } from "../../../shared/mesh/routing/openshift-route.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";

// Istio lets Envoy compile 32,768 RE2 instructions, and one character costs at most six.
export const MAX_HOST_CHARACTERS = 4096;
export const MAX_PATH_LENGTH = 1024;

export interface RequestMatch {
  /** Never empty, which would mean the whole namespace. */
  selector: Record<string, string>;
  /** With no `domains` either: any host. */
  hosts: string[];
  /** Each stands for every host one label below it. */
  domains: string[];
  /** Empty: any port. */
  ports: number[];
  /** Absent: the whole host. */
  path?: string;
}

export function matchHosts({ hosts, wildcard, rewritesHost }: RouteSpec): Pick<RequestMatch, "hosts" | "domains"> {
  const listed = hosts.join("|");
  // Istio would read a `*` as a wildcard.
  if (rewritesHost || listed.length > MAX_HOST_CHARACTERS || /[*\p{Control}\p{Surrogate}]/u.test(listed)) {
    return { hosts: [], domains: [] };
  }
  // The router ignores the wildcard policy of a host that has no parent domain.
  const standsForDomain = (host: string) => wildcard && host.includes(".");
  const domains = hosts.filter(standsForDomain).map((host) => host.slice(host.indexOf(".") + 1));
  return { hosts: hosts.filter((host) => !standsForDomain(host)), domains: [...new Set(domains)] };
}

/** Why a rule on the Route's path would miss some of its requests. */
export function pathProblem({ path, rewritesPath }: RouteSpec): string | undefined {
  if (rewritesPath) return "the router rewrites the path";
  if (path.length > MAX_PATH_LENGTH) return `spec.path is longer than ${MAX_PATH_LENGTH} characters`;
  if (/[*{}]/.test(path)) return "Istio reads *, { and } in spec.path as a pattern";
  // An escape, a backslash, a doubled slash, a dot segment, or a character that cannot travel unescaped.
  if (!path.startsWith("/") || /%[0-9a-f]{2}|\\|\/\/|\/\.\.?(?:\/|$)|[\p{Control}\p{Surrogate}]/iu.test(path)) {
    return "the sidecar normalizes paths, so it would never see spec.path as written";
  }
  return undefined;
}

/** Gives a test of whether another of these Routes sends one of a Route's hosts to the same Service. */
export function neighbourTest(routes: readonly RouteSpec[]): (route: RouteSpec, service: string) => boolean {
  const pairs = routes.flatMap(({ hosts, services }) => services.flatMap((service) => listPairs(hosts, service)));
  const uses = groupBy(pairs, (pair) => pair);
  return ({ hosts }, service) => listPairs(hosts, service).some((pair) => (uses.get(pair)?.length ?? 0) > 1);
}

function listPairs(hosts: readonly string[], service: string): string[] {
  return hosts.map((host) => `${service}/${host}`);
}
