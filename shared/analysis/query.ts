/** A query names one request to explain, as a command line, a table's row or a form gives it. */

import * as z from "zod";
import type { Socket } from "../mesh/routing/route-table.ts";
import { isJsonObject } from "../patch/json.ts";
import { type Parsed, parse } from "../runtime/parse.ts";

/** As `from`: a caller with no identity, such as a pod without a sidecar. */
export const OUTSIDE = "outside";

type Pairs = Readonly<Record<string, string>>;

export interface Destination {
  /** `namespace/account`. */
  to: string;
  /** Only the workload of this name, in the account's namespace. */
  workload?: string;
  /** Only a pod with these labels, whether or not one exists. */
  labels?: Pairs;
}

export interface MeshQuery extends Destination {
  /** `namespace/account`, a SPIFFE ID, or `OUTSIDE`. */
  from: string;
  port: number;
  /** A request without a method is raw TCP. */
  method?: string;
  path?: string;
  /** By lower-case name. */
  headers?: Pairs;
}

export interface UrlQuery {
  url: string;
  method: string;
  headers?: Pairs;
  /** Only the Gateway of this `namespace/name`. */
  via?: string;
}

export type Query = MeshQuery | UrlQuery;

export interface Address extends Socket {
  /** The host and port as they were typed, since case and an explicit port reach the policies. */
  authority: string;
  /** With the query. */
  path: string;
}

const URL_PARTS = /^(https?):\/\/([\w.-]+(?::(\d{1,5}))?)([/?][^#\s]*)?(?:#.*)?$/i;
const TOKEN = /^[-!#$%&'*+.^_`|~0-9A-Za-z]+$/;
const NAME = "[a-z0-9](?:[-a-z0-9.]*[a-z0-9])?";
const QUALIFIED = new RegExp(`^${NAME}/${NAME}$`);
const CALLER = new RegExp(`^(?:${OUTSIDE}|${NAME}/${NAME}|spiffe://\\S+)$`);
const PORT = "expected a port from 1 to 65535";

/** `new URL` would resolve `..` and lower the host's case, and so explain another request than was asked about. */
export function parseUrl(url: string): Address {
  const [, scheme = "", authority = "", port, path = "/"] = URL_PARTS.exec(url) ?? [];
  const secure = scheme.toLowerCase() === "https";
  return {
    scheme: secure ? "https" : "http",
    authority,
    port: Number(port ?? (secure ? 443 : 80)),
    path: path.startsWith("?") ? `/${path}` : path,
  };
}

/** A map, or a list of `KEY<separator>VALUE`. */
function pairs(separator: string, key: RegExp, expected: string) {
  const split = (line: string) =>
    line.includes(separator) ? line.split(new RegExp(`${separator}(.*)`, "s"), 2) : [""];
  const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
  return z
    .union([z.array(z.string()), z.record(z.string(), scalar)], expected)
    .transform((given) =>
      Array.isArray(given) ? given.filter((line) => line.trim()).map(split) : Object.entries(given),
    )
    .transform((entries) => entries.map(([name = "", value = ""]) => [name.trim(), value.trim()] as const))
    .refine((entries) => entries.every(([name]) => key.test(name)), expected);
}

const headers = pairs(":", TOKEN, "expected 'NAME: VALUE'").transform((entries) => {
  const joined = new Map<string, string>();
  for (const [written, value] of entries) {
    const name = written.toLowerCase();
    joined.set(name, joined.has(name) ? `${joined.get(name)},${value}` : value);
  }
  return Object.fromEntries(joined);
});

const method = z
  .string()
  .regex(TOKEN, "expected a method such as GET")
  .transform((text) => (/^[a-z]+$/.test(text) ? text.toUpperCase() : text));

const text = (pattern: RegExp, expected: string) => z.string(expected).regex(pattern, expected);
const absent = (expected: string) => z.never(expected).optional();
const notWithUrl = absent("does not go with a URL");

const meshQuery = z
  .strictObject({
    from: text(CALLER, `expected NAMESPACE/ACCOUNT, a SPIFFE ID or "${OUTSIDE}"`),
    to: text(QUALIFIED, "expected NAMESPACE/ACCOUNT"),
    port: z
      .union([z.number(), text(/^\d+$/, PORT).transform(Number)], PORT)
      .pipe(z.int(PORT).min(1, PORT).max(65535, PORT)),
    method: method.optional(),
    path: text(/^\/[^\s#]*$/, "expected a path that starts with /, without spaces or a fragment").optional(),
    headers: headers.optional(),
    workload: z.string().optional(),
    labels: pairs("=", /^[\w./-]+$/, "expected KEY=VALUE")
      .transform(Object.fromEntries)
      .optional(),
    via: absent("goes with a URL"),
  })
  .refine(({ method, path, headers = {} }) => method || !(path || Object.keys(headers).length > 0), {
    path: ["method"],
    error: "needed with a path or headers, since a request without one is raw TCP",
  })
  .refine(({ workload, labels }) => !(workload && labels), { path: ["workload"], error: "does not go with labels" });

const urlQuery = z.strictObject({
  url: text(URL_PARTS, "expected http://HOST/PATH or https://HOST/PATH"),
  method: method.default("GET"),
  headers: headers.optional(),
  via: text(QUALIFIED, "expected a Gateway's NAMESPACE/NAME").optional(),
  ...{ from: notWithUrl, to: notWithUrl, port: notWithUrl, path: notWithUrl, workload: notWithUrl, labels: notWithUrl },
});

/** An empty field counts as an absent one, as a form sends it. */
export function parseQuery(input: unknown): Parsed<Query> {
  if (!isJsonObject(input)) return { ok: false, problem: "expected the fields of a request" };
  const given = Object.fromEntries(Object.entries(input).filter(([, value]) => (value ?? "") !== ""));
  return "url" in given ? parse(urlQuery, given) : parse(meshQuery, given);
}

export function describeQuery(query: Query): string {
  const sent = Object.entries(query.headers ?? {}).map(([name, value]) => `${name}: ${value}`);
  const headers = sent.length > 0 ? ` (${sent.join(", ")})` : "";
  if ("url" in query) return `${query.method} ${query.url}${headers}`;
  const { from, to, port, method, path = "/" } = query;
  return `${from} → ${to}:${port} ${method ? `${method} ${path}` : "raw TCP"}${headers}`;
}

/** The options of `explain` that make this query. */
export function listArguments(query: Query): string[] {
  const { headers = {}, labels = {}, ...plain } = { labels: undefined, ...query };
  const given = new Map(Object.entries(plain));
  const names = ["url", "via", "from", "to", "workload", "port", "method", "path"];
  return [
    ...names.flatMap((name) => (given.get(name) === undefined ? [] : [`--${name}`, String(given.get(name))])),
    ...Object.entries(labels).flatMap(([key, value]) => ["--label", `${key}=${value}`]),
    ...Object.entries(headers).flatMap(([name, value]) => ["--header", `${name}: ${value}`]),
  ];
}
