/** A query names one request to explain, as a command line, a table's row or a form gives it. */

import { isIP } from "node:net";
import * as z from "zod";
import { parseServiceHost } from "../mesh/istio/hosts.ts";
import type { Claims } from "../mesh/istio/jwt.ts";
import { PROTOCOLS, type Protocol } from "../mesh/network/network-policy.ts";
import type { Socket } from "../mesh/routing/route-table.ts";
import { isJsonObject } from "../patch/json.ts";
import { type Parsed, parse } from "../runtime/parse.ts";
import { WORKLOAD_KINDS } from "./kinds.ts";

/** As `from`: a caller with no identity, which to a NetworkPolicy is an address outside the cluster. */
export const OUTSIDE = "outside";

type Pairs = Readonly<Record<string, string>>;

export interface Destination {
  /** `namespace/account`, `Kind/namespace/name` of a workload or a Service, or an address outside the cluster. */
  to: string;
  /** Only the workload of this name, in the account's namespace. */
  workload?: string;
  /** Only a pod with these labels, whether or not one exists. */
  labels?: Pairs;
  /** The request is for a pod's own address, and so passes its Service by. */
  direct?: boolean;
  /** The default is TCP. */
  protocol?: Protocol;
}

/** What any query may say about its sender. */
export interface Client {
  /** The address that the connection comes from. */
  sourceIp?: string;
  /** The claims of a token that the request carries, which is taken to be valid. */
  claims?: Claims;
}

export interface MeshQuery extends Destination, Client {
  /** `namespace/account`, `Kind/namespace/name` of a workload, a SPIFFE ID, or `OUTSIDE`. */
  from: string;
  /** The caller is a pod of that account with these labels, whether or not one exists. */
  fromLabels?: Pairs;
  /** A Service's own port if the destination is a Service, and otherwise the pod's. */
  port: number;
  /** A request without a method is raw TCP. */
  method?: string;
  path?: string;
  /** By lower-case name. */
  headers?: Pairs;
}

export interface UrlQuery extends Client {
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
const KINDS = [...WORKLOAD_KINDS.map(({ kind }) => kind), "Service"];
const OBJECT = new RegExp(`^(?:(?:${KINDS.join("|")})/)?${NAME}/${NAME}$`);
const PORT = "expected a port from 1 to 65535";

/** Splits `namespace/name` or `Kind/namespace/name`. */
export function parseName(text: string): { kind?: string; namespace: string; name: string } {
  const parts = text.split("/");
  return { kind: parts.at(-3), namespace: parts.at(-2) ?? "", name: parts.at(-1) ?? "" };
}

/** A kind may be written in lower case, as kubectl takes it, and a Service by its DNS name, as curl does. */
function spellKind(text: string): string {
  const service = text.includes("/") ? undefined : parseServiceHost(text.replace(/\.svc$/, ".svc.cluster.local"));
  if (service) return `Service/${service.namespace}/${service.name}`;
  const { kind, namespace, name } = parseName(text);
  const meant = KINDS.find((each) => text.toLowerCase() === `${each}/${namespace}/${name}`.toLowerCase());
  return kind && meant ? `${meant}/${namespace}/${name}` : text;
}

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

const labels = pairs("=", /^[\w./-]+$/, "expected KEY=VALUE").transform(Object.fromEntries);
const named = (isValid: (name: string) => boolean, expected: string) =>
  z.string(expected).transform(spellKind).refine(isValid, expected);
const isCaller = (name: string) =>
  name === OUTSIDE || /^spiffe:\/\/\S+$/.test(name) || (OBJECT.test(name) && !name.startsWith("Service/"));
const isAddress = (address: string) => isIP(address) !== 0 && !address.includes("%");

function parseClaims(given: unknown): unknown {
  try {
    return typeof given === "string" ? JSON.parse(given) : given;
  } catch {
    // The parser's message would quote the text, which may be a token.
    return undefined;
  }
}

const CLAIMS = 'expected a JSON object with an issuer, such as {"iss": "https://login.example", "sub": "pat"}';
const client = {
  sourceIp: z.string().refine(isAddress, "expected an IP address").optional(),
  claims: z
    .unknown()
    .transform(parseClaims)
    .pipe(
      z.custom<Claims>((claims) => isJsonObject(claims) && typeof claims.iss === "string" && claims.iss !== "", CLAIMS),
    )
    .optional(),
};

const meshQuery = z
  .strictObject({
    ...client,
    from: named(isCaller, `expected NAMESPACE/ACCOUNT, KIND/NAMESPACE/NAME of a workload, a SPIFFE ID or "${OUTSIDE}"`),
    fromLabels: labels.optional(),
    to: named(
      (name) => OBJECT.test(name) || isAddress(name),
      "expected NAMESPACE/ACCOUNT, KIND/NAMESPACE/NAME of a workload or a Service, or an IP address",
    ),
    direct: z.boolean().optional(),
    protocol: z.string().toUpperCase().pipe(z.enum(PROTOCOLS, "expected TCP, UDP or SCTP")).optional(),
    port: z
      .union([z.number(), text(/^\d+$/, PORT).transform(Number)], PORT)
      .pipe(z.int(PORT).min(1, PORT).max(65535, PORT)),
    method: method.optional(),
    path: text(/^\/[^\s#]*$/, "expected a path that starts with /, without spaces or a fragment").optional(),
    headers: headers.optional(),
    workload: z.string().optional(),
    labels: labels.optional(),
    via: absent("goes with a URL"),
  })
  .refine(({ workload, labels }) => !(workload && labels), { path: ["workload"], error: "does not go with labels" })
  .refine(({ to, workload, labels }) => QUALIFIED.test(to) || !(workload || labels), {
    path: ["to"],
    error: "must be an account, to go with a workload or labels",
  })
  .refine(({ from, fromLabels }) => !fromLabels || QUALIFIED.test(from) || from.startsWith("spiffe://"), {
    path: ["from"],
    error: "must be an account, to go with labels",
  })
  .refine(({ to, direct }) => !to.startsWith("Service/") || !direct, {
    path: ["to"],
    error: "must name pods and not a Service, for a pod's own address",
  })
  // As with curl, anything that only HTTP has makes the request a GET.
  .transform((query) => {
    const isHttp = query.path || query.claims || Object.keys(query.headers ?? {}).length > 0;
    return isHttp ? { ...query, method: query.method ?? "GET" } : query;
  });

const urlQuery = z.strictObject({
  ...client,
  url: text(URL_PARTS, "expected http://HOST/PATH or https://HOST/PATH"),
  method: method.default("GET"),
  headers: headers.optional(),
  via: text(QUALIFIED, "expected a Gateway's NAMESPACE/NAME").optional(),
  ...{ from: notWithUrl, to: notWithUrl, port: notWithUrl, path: notWithUrl, workload: notWithUrl, labels: notWithUrl },
  ...{ fromLabels: notWithUrl, direct: notWithUrl, protocol: notWithUrl },
});

/** An empty field counts as an absent one, as a form sends it. */
export function parseQuery(input: unknown): Parsed<Query> {
  if (!isJsonObject(input)) return { ok: false, problem: "expected the fields of a request" };
  const given = Object.fromEntries(Object.entries(input).filter(([, value]) => (value ?? "") !== ""));
  return "url" in given ? parse(urlQuery, given) : parse(meshQuery, given);
}

export function describeQuery(query: Query): string {
  const details = [
    ...Object.entries(query.headers ?? {}).map(([name, value]) => `${name}: ${value}`),
    ...(query.sourceIp ? [`from the address ${query.sourceIp}`] : []),
    ...(query.claims ? [`with a token of ${query.claims.iss}`] : []),
  ];
  const more = details.length > 0 ? ` (${details.join(", ")})` : "";
  if ("url" in query) return `${query.method} ${query.url}${more}`;
  const { from, to, port, method, path = "/", protocol = "TCP" } = query;
  const sent = protocol !== "TCP" ? protocol : method ? `${method} ${path}` : "raw TCP";
  return `${from} → ${isIP(to) === 6 ? `[${to}]` : to}:${port} ${sent}${more}`;
}

/** The options of `explain` that make this query. */
export function listArguments(query: Query): string[] {
  const {
    headers = {},
    labels = {},
    fromLabels = {},
    direct,
    sourceIp,
    claims,
    ...plain
  } = { labels: undefined, fromLabels: undefined, direct: undefined, ...query };
  const given = new Map(Object.entries({ ...plain, "source-ip": sourceIp, claims: claims && JSON.stringify(claims) }));
  const names = ["url", "via", "from", "to", "workload", "port", "protocol", "method", "path", "source-ip", "claims"];
  return [
    ...names.flatMap((name) => (given.get(name) === undefined ? [] : [`--${name}`, String(given.get(name))])),
    ...(direct ? ["--direct"] : []),
    ...Object.entries(fromLabels).flatMap(([key, value]) => ["--from-label", `${key}=${value}`]),
    ...Object.entries(labels).flatMap(([key, value]) => ["--label", `${key}=${value}`]),
    ...Object.entries(headers).flatMap(([name, value]) => ["--header", `${name}: ${value}`]),
  ];
}
