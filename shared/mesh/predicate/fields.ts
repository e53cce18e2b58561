/** The fields of a request that a predicate can test, and what is known of their values. */
import { isUnknown, type Unknown, unknown } from "./truth.ts";

export type Field =
  /**
   * The SPIFFE ID of the account that the caller runs as, without its scheme. A caller outside the cluster has none, and
   * a hop takes it away from one that uses plaintext.
   */
  | "source"
  /** A label of the caller's pod. */
  | `label ${string}`
  /** `sidecar`, `ambient` or `none`, if the caller is a known workload whose place in the mesh is known too. */
  | "source proxy"
  /** The labels of the caller's Namespace, as JSON. Rules read this only where that Namespace is not known. */
  | "namespace labels"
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
  /** The origin of a CORS preflight. Only `explain` sets this: see ../istio/cors.ts. */
  | "preflight origin"
  /** The host by which a TLS client picks a listener. */
  | "server name"
  /** The TLS server name as Istio's rules see it. Between sidecars it is one that Istio makes up. */
  | "connection sni"
  /** The claims of the JWT that Istio has verified, as JSON. */
  | "token"
  /** The claims of a valid JWT that the request carries, as JSON, whether or not a proxy verifies it. */
  | "claims"
  /** The places in which an earlier proxy has looked for a token. Only the solver reads this. */
  | "token places"
  /** One claim, for the solver. See ../istio/claims.ts. */
  | `claim ${string}`
  /** The address of the connection's other end. Addresses are encoded: see addresses.ts. */
  | "source ip"
  /** The caller's address if it is given. Otherwise it is `4`, which lies only in the block of all IPv4 addresses. */
  | "address family"
  /** The client's address, as the proxy reads it from `X-Forwarded-For`. */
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
export type Fact = string | null | Unknown | RepeatedHeader;

/**
 * Envoy has matched a header's values as one text with commas, and in later versions one by one. So the outcome of a test
 * is unknown where those two differ.
 */
export interface RepeatedHeader extends Unknown {
  readonly values: readonly string[];
}

export type Facts = (field: Field) => Fact;

/** The start of a path that a route replaces, and what it puts there. */
export interface Replacement {
  readonly prefix: string;
  readonly by: string;
}

/** A value that a hop computes from what it has got, such as a rewritten path. */
export interface Derived {
  /** Two values have the same id only if they are computed in the same way. */
  readonly id: string;
  derive(facts: Facts): Fact;
  /** The solver tests this earlier field in the value's place. Without it, the solver cannot follow the value. */
  readonly searchedAs?: Field;
  /** What turns the earlier field's value into this one, if they differ. */
  readonly replacements?: readonly Replacement[];
  /** The changes that were made before this one. `mergeChanges` sets it. */
  readonly earlier?: FactChanges;
}

const NAMED_KINDS = ["header", "query", "label"] as const;

/**
 * New values for some fields. The keys `header`, `query` and `label` stand for every field of that kind. If those
 * become unknown, the name is added to the reason: "the route may set the header" becomes "… the header x-user".
 */
export type FactChanges = Readonly<Partial<Record<Field | (typeof NAMED_KINDS)[number], Fact | Derived>>>;

export function isDerived(value: Fact | Derived | undefined): value is Derived {
  return typeof value === "object" && value !== null && "derive" in value;
}

/** The value that another field has before the change. */
export function copyField(field: Field): Derived {
  return { id: field, derive: (facts) => facts(field), searchedAs: field };
}

/** The field `header x-team` has the kind `header` and the name `x-team`. Most fields have no name. */
export function splitField(field: Field): { kind: string; name: string } {
  const kind = /^(?:header|query|label|claim|metadata)(?= )/.exec(field)?.[0] ?? field;
  return { kind, name: field.slice(kind.length + 1) };
}

/** Envoy keeps the host, the method and the path among the headers, so a test of a header may be a test of those. */
export function headerField(name: string): Field {
  const lowerCase = name.toLowerCase();
  if (lowerCase === "host" || lowerCase === ":authority") return "host";
  if (lowerCase === ":method") return "method";
  return lowerCase === ":path" ? "path and query" : `header ${lowerCase}`;
}

/** Returns `undefined` if the changes leave the field as it is. */
export function findChange(changes: FactChanges, field: Field): Fact | Derived | undefined {
  const own = changes[field];
  if (own !== undefined) return own;
  const kind = field.includes(" ") ? NAMED_KINDS.find((each) => field.startsWith(`${each} `)) : undefined;
  const general = kind && changes[kind];
  return isUnknown(general) ? unknown(`${general.unknown} ${splitField(field).name}`) : general;
}

export function changeFacts(facts: Facts, changes: FactChanges): Facts {
  return (field) => {
    const changed = findChange(changes, field);
    if (changed === undefined) return facts(field);
    return isDerived(changed) ? changed.derive(facts) : changed;
  };
}

/** Returns the changes that have the effect of the earlier ones and then the later ones, for the solver. */
export function mergeChanges(earlier: FactChanges, later: FactChanges): FactChanges {
  const replacedKinds = NAMED_KINDS.filter((kind) => later[kind] !== undefined);
  const kept = Object.entries(earlier).filter(([field]) => !replacedKinds.some((kind) => field.startsWith(`${kind} `)));
  const added = Object.entries(later).map(([field, value]) => [
    field,
    isDerived(value) ? { ...value, earlier } : value,
  ]);
  return Object.fromEntries([...kept, ...added]);
}

const DESCRIPTIONS: Partial<Record<Field, string>> = {
  source: "the caller's identity",
  host: "the request's host",
  "connection sni": "the TLS server name",
  token: "the request's verified token",
  claims: "the request's token",
  "source proxy": "the caller's place in the mesh",
  "namespace labels": "the Namespace of the caller",
  "source ip": "the caller's address",
  "remote ip": "the original client's address",
  "destination ip": "the destination's address",
};

export const NOTHING_KNOWN: Facts = (field) => {
  if (field === "preflight origin") return null;
  const { kind, name } = splitField(field);
  return unknown(
    kind === "metadata" ? `${name} is not modelled` : `${DESCRIPTIONS[field] ?? `the ${field}`} is not known`,
  );
};
