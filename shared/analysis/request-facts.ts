/** One request, as the facts that predicates are evaluated on. */
import { isIP } from "node:net";
import type { Mesh } from "../mesh/istio/mesh.ts";
import { normalizePath } from "../mesh/istio/path.ts";
import { encodeAddress } from "../mesh/predicate/addresses.ts";
import { copyField, type Fact, type FactChanges, type Facts } from "../mesh/predicate/fields.ts";
import { isUnknown, unknown } from "../mesh/predicate/truth.ts";

export interface HttpRequest {
  method: string;
  /** As it was sent: before it is normalized, and with any query. */
  path: string;
  /** With the port, if the caller sent one. The default is the `Host` among the headers. */
  host?: string;
  /** All that the caller sends, in any case. */
  headers?: Readonly<Record<string, string>>;
}

const PATH_FIELDS = ["path", "sent path", "path and query", "decoded path"] as const;

export function changePath(fact: Fact): FactChanges {
  return Object.fromEntries(PATH_FIELDS.map((field) => [field, fact]));
}

/** Raw TCP has none of the fields of HTTP. */
export const RAW_TCP: FactChanges = {
  ...changePath(null),
  method: null,
  host: null,
  token: null,
  claims: null,
  "remote ip": copyField("source ip"),
  "whole query": null,
  header: null,
  query: null,
};

export function listHttpFacts(request: HttpRequest, normalization: Mesh["pathNormalization"]): FactChanges {
  const [, sentPath = "", query] = /^([^?#]*)(?:\?([^#]*))?/.exec(request.path) ?? [];
  const path = normalizePath(sentPath, normalization);
  const headers = Object.entries(request.headers ?? {}).map(
    ([name, value]) => [`header ${name.toLowerCase()}`, value.trim()] as const,
  );
  // Of several values for one parameter, Envoy reads the first, and it decodes none.
  const parameters = (query?.split("&") ?? []).reverse().map((pair) => {
    const [name, value = ""] = pair.split(/=(.*)/s, 2);
    return [`query ${name}`, value] as const;
  });
  const host = request.host ?? new Map(headers).get("header host");
  return {
    header: null,
    query: null,
    ...Object.fromEntries([...headers, ...parameters]),
    ...(host !== undefined && { host }),
    method: request.method,
    path,
    "sent path": sentPath,
    "path and query": isUnknown(path) || query === undefined ? path : `${path}?${query}`,
    "decoded path": isUnknown(path) ? path : decodePath(path),
    "whole query": query ?? "",
  };
}

/** Authorino parses the path as a URL, in which `//admin` is a host. */
export function decodePath(path: string): Fact {
  try {
    return decodeURIComponent(path.replace(/^\/\/[^/]+/, ""));
  } catch {
    return unknown("the path has an escape that is not UTF-8");
  }
}

/**
 * The client's address is an entry of `X-Forwarded-For`, counted from its end, or else that of the connection:
 * https://www.envoyproxy.io/docs/envoy/latest/configuration/http/http_conn_man/headers#x-forwarded-for
 */
export function readRemoteAddress(facts: Facts, fromEnd: number): Fact {
  const forwarded = facts("header x-forwarded-for");
  if (isUnknown(forwarded)) return forwarded;
  const entry = forwarded?.split(",").at(-fromEnd)?.trim() ?? "";
  return isIP(entry) ? encodeAddress(entry) : facts("source ip");
}
