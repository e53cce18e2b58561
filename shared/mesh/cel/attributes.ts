/**
 * What an expression can read in Envoy, and how each value is spelt there:
 * https://www.envoyproxy.io/docs/envoy/latest/intro/arch_overview/advanced/attributes
 */
import { AUTHORIZER_FILTER } from "../authorino/route-keys.ts";
import { call, type Expression, list, literal, method, name, select } from "./expression.ts";

/** `dynamic` is JSON from Authorino, whose type is known only when a request is made. */
export type ValueType = "string" | "int" | "double" | "bool" | "timestamp" | "dynamic";

export interface Value {
  type: ValueType;
  expression: Expression;
  /** The value is missing unless all of these hold, and `expression` then fails. */
  guards: readonly Expression[];
}

/** Kuadrant's operator knows these, and calls any other root invalid. */
export const ROOTS = [
  "request",
  "source",
  "destination",
  "connection",
  "auth",
  "metadata",
  "filter_state",
  "ratelimit",
];

const typed = (type: ValueType, prefix: string, names: string) =>
  names.split(" ").map((field) => [`${prefix}.${field}`, type] as const);

const ALWAYS_PRESENT = new Map<string, ValueType>([
  ...typed("string", "request", "path url_path query host method scheme protocol"),
  ...typed("int", "request", "size"),
  ...typed("timestamp", "request", "time"),
  ...["source", "destination"].flatMap((peer) => [...typed("string", peer, "address"), ...typed("int", peer, "port")]),
  ...typed("bool", "connection", "mtls"),
  ...typed("string", "connection", "requested_server_name"),
]);

const ONLY_WITH_TLS = [
  "tls_version",
  "sha256_peer_certificate_digest",
  ...["subject", "dns_san", "uri_san"].flatMap((part) => [`${part}_local_certificate`, `${part}_peer_certificate`]),
];

const HEADER_ATTRIBUTES = new Map([
  ["request.id", "x-request-id"],
  ["request.referer", "referer"],
  ["request.useragent", "user-agent"],
]);

const HEADERS = select(name("request"), "headers");
const FILTER_METADATA = select(name("metadata"), "filter_metadata");

/** CEL has no way to raise an error but to make one. */
export const FAILURE = call("_[_]", list([literal("")]), literal(1n));

/** The entry of a map. */
export function readEntry(map: Pick<Value, "expression" | "guards">, key: string, type: ValueType): Value {
  const guards = [...map.guards, call("@in", literal(key), map.expression)];
  return { type, expression: call("_[_]", map.expression, literal(key)), guards };
}

export function readHeader(header: string): Value {
  return readEntry({ expression: HEADERS, guards: [] }, header.toLowerCase(), "string");
}

/** What an AuthPolicy exports under `response.success.filters`. */
export const AUTH = readEntry({ expression: FILTER_METADATA, guards: [] }, AUTHORIZER_FILTER, "dynamic");

/** Envoy has no `split`, so a regex cuts the piece out. It fails if there are too few pieces. */
export function cutPiece(text: Expression, separator: string, position: number): Expression {
  const escaped = /[a-z0-9]/i.test(separator) ? separator : `\\${separator}`;
  const skipped = position > 0 ? `(?:[^${escaped}]*${escaped}){${position}}` : "";
  return method(name("re"), "capture", text, literal(`${skipped}([^${escaped}]*).*`));
}

const CONTENT_TYPE = readHeader("content-type");
const IS_GRPC = method(CONTENT_TYPE.expression, "startsWith", literal("application/grpc"));
export const GRPC_GUARDS = [...CONTENT_TYPE.guards, IS_GRPC];

/** `path` is such as `request.method`. Returns `undefined` for an attribute that Envoy cannot give. */
export function readAttribute(path: string): Value | undefined {
  const [root = "", field = ""] = path.split(".");
  const own = select(name(root), field);
  const type = ALWAYS_PRESENT.get(path);
  if (type) return { type, expression: own, guards: [] };
  const header = HEADER_ATTRIBUTES.get(path);
  if (header) return readHeader(header);
  if (path === `connection.${field}` && ONLY_WITH_TLS.includes(field)) {
    return { type: "string", expression: own, guards: [call("@in", literal(field), name(root))] };
  }
  if (path === "source.remote_address") {
    const expression = method(name("re"), "capture", select(name(root), "address"), literal("(.*):[0-9]+"));
    return { type: "string", expression, guards: [] };
  }
  const position = ["request.grpc.service", "request.grpc.method"].indexOf(path) + 1;
  if (position === 0) return undefined;
  const piece = cutPiece(select(name(root), "url_path"), "/", position);
  return { type: "string", expression: call("_?_:_", IS_GRPC, piece, FAILURE), guards: GRPC_GUARDS };
}
