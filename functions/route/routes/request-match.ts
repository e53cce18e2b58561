/** Which requests to a backend count as a Route's own. Whatever is in doubt widens the answer. */

import type { RouteSpec } from "../../../shared/mesh/routing/openshift-route.ts";
import { append } from "../../../shared/runtime/collections.ts";

// Istio lets Envoy compile 32,768 RE2 instructions, and one character costs at most six.
const MAX_HOST_CHARACTERS = 4096;
const MAX_PATH_LENGTH = 1024;

export interface RequestMatch {
  /** It is never empty, which would mean the whole namespace. */
  selector: Record<string, string>;
  /** If this and `domains` are both empty, every host matches. */
  hosts: string[];
  /** Each domain stands for every host one label below it. */
  domains: string[];
  /** If it is empty, every port matches. */
  ports: number[];
  /** If it is absent, every path matches. */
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

/** Says why a rule on the Route's path would miss some of its requests, if it would. */
export function pathProblem({ path, rewritesPath }: RouteSpec): string | undefined {
  if (rewritesPath) return "the router rewrites the path";
  if (path.length > MAX_PATH_LENGTH) return `spec.path is longer than ${MAX_PATH_LENGTH} characters`;
  if (/[*{}]/.test(path)) return "Istio reads *, { and } in spec.path as a pattern";
  // This finds an escape, a backslash, a doubled slash, a dot segment, or a character that cannot travel unescaped:
  // https://istio.io/latest/docs/reference/config/security/normalization/
  if (!path.startsWith("/") || /%[0-9a-f]{2}|\\|\/\/|\/\.\.?(?:\/|$)|[\p{Control}\p{Surrogate}]/iu.test(path)) {
    return "the sidecar normalizes paths, so it would never see spec.path as written";
  }
  return undefined;
}

/** Answers whether a Route shares a Service with any other of the given Routes. */
export class Neighbours {
  readonly #byService = new Map<string, RouteSpec[]>();
  readonly #byServiceAndHost = new Map<string, RouteSpec[]>();

  constructor(routes: readonly RouteSpec[]) {
    for (const route of routes) {
      for (const service of route.services) {
        append(this.#byService, service, route);
        for (const pair of listPairs(route.hosts, service)) append(this.#byServiceAndHost, pair, route);
      }
    }
  }

  shareService(route: RouteSpec, service: string): boolean {
    return hasOther(this.#byService.get(service), route);
  }

  shareHost(route: RouteSpec, service: string): boolean {
    return listPairs(route.hosts, service).some((pair) => hasOther(this.#byServiceAndHost.get(pair), route));
  }
}

function hasOther(routes: readonly RouteSpec[] | undefined, own: RouteSpec): boolean {
  return routes?.some((route) => route !== own) ?? false;
}

function listPairs(hosts: readonly string[], service: string): string[] {
  return hosts.map((host) => `${service}/${host}`);
}
