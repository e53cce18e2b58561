/** The fields of a request that a predicate can test, and what is known of their values. */
import { isUnknown, type Unknown, unknown } from "./truth.ts";

export type Field =
  /** The caller's SPIFFE ID without its scheme. A caller that uses plaintext has none. */
  | "source"
  /** The port of the pod, not that of the Service. */
  | "port"
  /** The `Host` header as it was sent, with its case and its port. */
  | "host"
  /** A raw TCP connection has no method, and none of the other HTTP fields. */
  | "method"
  /** The path after Envoy has normalized it, without the query. */
  | "path"
  /** The path before it is normalized, which is what OpenShift's router matches. */
  | "sent path"
  /** The normalized path and the query, which Envoy calls `:path`. */
  | "path and query"
  /** The path with its escapes decoded, which Authorino calls `url_path`. */
  | "decoded path"
  /** The query without its `?`. */
  | "whole query"
  /** The name is in lower case. */
  | `header ${string}`
  /** The first value of a query parameter. */
  | `query ${string}`
  /** The host by which a TLS client picks a listener. */
  | "server name"
  /** The TLS server name as Istio's rules see it. Between sidecars it is one that Istio makes up. */
  | "connection sni"
  /** The claims of the JWT that Istio has verified, as JSON. */
  | "token"
  | "source ip"
  | "remote ip"
  | "destination ip"
  /**
   * Which proxy on its way the request has reached. No rule tests this. It keeps apart what is unknown at two proxies:
   * the caller's address at a gateway, say, is not the one that the backend sees.
   */
  | "proxy"
  /** What an earlier Envoy filter has attached to the request. */
  | `metadata ${string}`;

/** A field's value, `null` if the request has none, or the reason why it is not known. */
export type Fact = string | null | Unknown;

export type Facts = (field: Field) => Fact;

/**
 * New values for some fields. The keys `header` and `query` stand for every header and every query parameter. If those
 * become unknown, the name is added to the reason: "the route may set the header" becomes "… the header x-user".
 */
export type FactChanges = Readonly<Partial<Record<Field | "header" | "query", Fact>>>;

/** The field `header x-team` has the kind `header` and the name `x-team`. Most fields have no name. */
export function splitField(field: Field): { kind: string; name: string } {
  const [, kind = field, name = ""] = /^(header|query|metadata) (.*)$/s.exec(field) ?? [];
  return { kind, name };
}

/** Envoy keeps the host, the method and the path among the headers, so a test of a header may be a test of those. */
export function headerField(name: string): Field {
  const lowerCase = name.toLowerCase();
  if (lowerCase === "host" || lowerCase === ":authority") return "host";
  if (lowerCase === ":method") return "method";
  return lowerCase === ":path" ? "path and query" : `header ${lowerCase}`;
}

/** Returns `undefined` if the changes leave the field as it is. */
export function findChange(changes: FactChanges, field: Field): Fact | undefined {
  const own = changes[field];
  if (own !== undefined) return own;
  const general = field.startsWith("header ") ? changes.header : field.startsWith("query ") ? changes.query : undefined;
  return isUnknown(general) ? unknown(`${general.unknown} ${splitField(field).name}`) : general;
}

export function changeFacts(facts: Facts, changes: FactChanges): Facts {
  return (field) => {
    const changed = findChange(changes, field);
    return changed === undefined ? facts(field) : changed;
  };
}

const DESCRIPTIONS: Partial<Record<Field, string>> = {
  source: "the caller's identity",
  host: "the request's host",
  "connection sni": "the TLS server name",
  token: "the request's verified token",
  "source ip": "the caller's address",
  "remote ip": "the original client's address",
  "destination ip": "the destination's address",
};

export const NOTHING_KNOWN: Facts = (field) => {
  const { kind, name } = splitField(field);
  return unknown(
    kind === "metadata" ? `${name} is not modelled` : `${DESCRIPTIONS[field] ?? `the ${field}`} is not known`,
  );
};
