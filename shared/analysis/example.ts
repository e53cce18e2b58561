/** Turns the values that the solver has chosen into a query that sends such a request, and that `explain` can decide. */
import { buildClaims } from "../mesh/istio/claims.ts";
import { shortPrincipal } from "../mesh/istio/mesh.ts";
import { decodeAddress } from "../mesh/predicate/addresses.ts";
import { splitField } from "../mesh/predicate/fields.ts";
import type { Decision } from "./hops/follow.ts";
import { type Client, type MeshQuery, OUTSIDE, type Query } from "./query.ts";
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

/** Gives a query a value for something that it leaves open. */
type Completion = (query: Query) => Query;

const addHost: Completion = (query) =>
  "url" in query || !query.method ? query : { ...query, headers: { host: "other.example", ...query.headers } };
const addAddress: Completion = (query) => ({ sourceIp: "198.51.100.1", ...query });

/**
 * The solver chooses no value for a field that cannot change the outcome, as under one rule for a host and another for
 * every other host. `explain` does not reason across rules, and says `unknown` without that value. Any value will do
 * then, so the example gets one if that settles more. Only the host and the caller's address have no default in a query.
 */
export function judgeCompleted<Result extends { decisions: readonly Decision[] }>(
  judge: (complete: Completion) => Result,
): Result {
  const countDoubts = ({ decisions }: Result) => decisions.reduce((sum, { possible }) => sum + possible.length - 1, 0);
  const plain = judge((query) => query);
  if (countDoubts(plain) === 0) return plain;
  const whole = judge((query) => addHost(addAddress(query)));
  if (countDoubts(whole) === countDoubts(plain)) return plain;
  return [addHost, addAddress].map(judge).find((each) => countDoubts(each) === countDoubts(whole)) ?? whole;
}
