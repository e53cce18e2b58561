/** Turns the values that the solver has chosen for a caller into the fields of a query that sends such a request. */
import { buildClaims } from "../mesh/istio/claims.ts";
import { shortPrincipal } from "../mesh/istio/mesh.ts";
import { decodeAddress } from "../mesh/predicate/addresses.ts";
import { splitField } from "../mesh/predicate/fields.ts";
import { type Client, type MeshQuery, OUTSIDE } from "./query.ts";
import type { Values } from "./solver/search.ts";

export function toClientFields(values: Values): Client {
  const [address, claims] = [values.get("source ip"), buildClaims(values)];
  return { ...(address && { sourceIp: decodeAddress(address) }), ...(claims && { claims }) };
}

/** A gateway that trusts several proxies reads an earlier entry of `X-Forwarded-For`, so the address is in each. */
export function toForwardedFor(values: Values, trustedProxies = 1): [string, string][] {
  const address = values.get("remote ip");
  const entries = address ? Array.from({ length: Math.max(1, trustedProxies) }, () => decodeAddress(address)) : [];
  return address ? [["x-forwarded-for", entries.join(",")]] : [];
}

/** `trustDomain` is the one in which `namespace/account` is read. With none, the caller is written as a SPIFFE ID. */
export function toCallerFields(values: Values, trustDomain = ""): Pick<MeshQuery, "from" | "fromLabels"> & Client {
  const chosen = values.get("source");
  const source = chosen === undefined ? `${trustDomain || "cluster.local"}/ns/any/sa/anyone` : chosen;
  const short = source && shortPrincipal(source, trustDomain);
  const from = short === null ? OUTSIDE : short === source ? `spiffe://${source}` : short;

  const tested = [...values].filter(([field]) => splitField(field).kind === "label");
  const labels = tested.flatMap(([field, value]) => (value === null ? [] : [[splitField(field).name, value]]));
  // A query with no labels is about the account's own pods, so a pod that lacks all the tested labels gets another.
  const fromLabels = labels.length > 0 ? Object.fromEntries(labels) : { unrelated: "label" };
  return { from, ...(tested.length > 0 && source !== null && { fromLabels }), ...toClientFields(values) };
}
