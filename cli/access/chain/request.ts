/** An HTTP request, in the forms that the proxies on its way read. */
import { RE2JS } from "re2js";
import { cached } from "../../../shared/collections.ts";
import { type HttpFacts, normalizePath, type Unknown } from "../../../shared/istio/index.ts";
import { boundedCache } from "../../../shared/runtime/cache.ts";
import type { Model } from "../model.ts";

export interface Http extends HttpFacts {
  /** By lower-case name. */
  readonly headers: Readonly<Record<string, string>>;
  /** What the gateway tells Authorino to look up in place of the host. */
  readonly lookupKey?: string;
}

export function httpOf(
  { tokenPlaces }: Model,
  method: string,
  path: string,
  headers: Http["headers"] = {},
  host = headers.host,
): Http {
  const query = new URLSearchParams(queryOf({ path }));
  const hasToken =
    tokenPlaces.headers.some((name) => Object.hasOwn(headers, name)) ||
    tokenPlaces.parameters.some((name) => query.has(name));
  // Whether a token is valid, and what it claims, cannot be known from here.
  return { method, path, headers, host, claims: hasToken ? undefined : null };
}

export function headerOf({ headers }: Http, name: string): string | undefined {
  return Object.hasOwn(headers, name.toLowerCase()) ? headers[name.toLowerCase()] : undefined;
}

/** With its `?`, or empty. */
export function queryOf({ path }: Pick<Http, "path">): string {
  return path.replace(/^[^?]*/, "");
}

/** The path and query that filters and authorizers get. */
export function targetOf(http: Http): string | Unknown {
  const path = normalizePath(http.path);
  return typeof path === "string" ? path + queryOf(http) : path;
}

const compiled = boundedCache<{ regex?: RE2JS }>(10_000);

/** Nothing for an expression that RE2 refuses. */
export function re2(source: string): RE2JS | undefined {
  return cached(compiled, source, () => compile(source)).regex;
}

function compile(source: string): { regex?: RE2JS } {
  try {
    return { regex: RE2JS.compile(source) };
  } catch {
    return {};
  }
}
