/** Turns the values that the solver has chosen into a query that sends such a request, and that `explain` can decide. */
import { buildClaims } from "../mesh/istio/claims.ts";
import { shortPrincipal } from "../mesh/istio/mesh.ts";
import { decodeAddress } from "../mesh/predicate/addresses.ts";
import { splitField } from "../mesh/predicate/fields.ts";
import { decide } from "./explain.ts";
import type { Decision } from "./hops/follow.ts";
import type { Model } from "./model.ts";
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

interface Question {
  model: Model;
  query: Query;
  /** The caller is a known pod with an address of its own, so none may be made up for it. */
  hasAddress?: boolean;
}

export interface Answer {
  /** The query that was decided, with any value that it was given. */
  query: Query;
  decision: Decision;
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
export function judgeCompleted<const Questions extends readonly Question[]>(questions: Questions) {
  const answer = (complete: Completion, asked: readonly Question[] = questions) =>
    asked.map(({ model, query: open, hasAddress }): Answer => {
      const query = hasAddress ? { ...complete(open), sourceIp: open.sourceIp } : complete(open);
      return { query, decision: decide(model, query) };
    }) as { [At in keyof Questions]: Answer };
  const countDoubts = (answers: readonly Answer[]) =>
    answers.reduce((sum, { decision }) => sum + decision.possible.length - 1, 0);

  const plain = answer((query) => query);
  const doubtful = questions.filter((_, at) => plain[at]?.decision.verdict === "unknown");
  const addBoth: Completion = (query) => addHost(addAddress(query));
  const fewest = countDoubts(answer(addBoth, doubtful));
  if (fewest === countDoubts(plain)) return plain;
  return answer([addHost, addAddress].find((each) => countDoubts(answer(each, doubtful)) === fewest) ?? addBoth);
}
