/** An HTTP request, in the forms that the proxies on its way read. */
import { type HttpFacts, normalizePath, type Unknown } from "../../mesh/istio/index.ts";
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
