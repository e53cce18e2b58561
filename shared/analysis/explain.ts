/** Answers a query about one request: finds the hops on its way, follows them, and puts the result into words. */
import { describeObject } from "../cluster/object.ts";
import { principalOf } from "../mesh/istio/mesh.ts";
import { changeFacts, type FactChanges, NOTHING_KNOWN } from "../mesh/predicate/fields.ts";
import { unique } from "../runtime/collections.ts";
import { type Decision, followHops } from "./hops/follow.ts";
import type { Hop, Verdict } from "./hops/hop.ts";
import { ingressHops } from "./hops/ingress.ts";
import { destinationHops } from "./hops/pods.ts";
import type { Model } from "./model.ts";
import { describeQuery, OUTSIDE, parseUrl, type Query } from "./query.ts";
import { listHttpFacts, RAW_TCP } from "./request-facts.ts";

export interface Step {
  stage: string;
  /** `TrafficTarget shop/api`. */
  object?: string;
  file?: string;
  line?: number;
  text: string;
  details: string[];
}

export interface Explanation {
  verdict: Verdict;
  /** Whether the caller must identify itself to an authorizer. It is absent for a request that is denied. */
  credentials?: "none" | "required";
  summary: string;
  request: string;
  steps: Step[];
  notes: string[];
}

export function explain(model: Model, query: Query): Explanation {
  return describeDecision(model, query, decide(model, query));
}

/** `hops` replaces those that the query itself leads to. */
export function decide(model: Model, query: Query, hops: readonly Hop[] = findHops(model, query)): Decision {
  return followHops(hops, changeFacts(NOTHING_KNOWN, listFacts(model, query)));
}

function findHops(model: Model, query: Query): Hop[] {
  return "url" in query ? ingressHops(model, parseUrl(query.url), query.via) : destinationHops(model, query);
}

function listFacts({ mesh }: Model, query: Query): FactChanges {
  const { method, headers } = query;
  if ("url" in query) {
    const { authority, path } = parseUrl(query.url);
    const http = { method: query.method, path, headers, host: headers?.host ?? authority };
    return { source: null, "server name": authority, ...listHttpFacts(http, mesh.pathNormalization) };
  }
  const http = method ? listHttpFacts({ method, path: query.path ?? "/", headers }, mesh.pathNormalization) : RAW_TCP;
  return { source: identifyCaller(query.from), port: String(query.port), ...http };
}

function identifyCaller(from: string): string | null {
  if (from === OUTSIDE) return null;
  const [namespace = "", account = ""] = from.split("/");
  return from.startsWith("spiffe://") ? from.slice("spiffe://".length) : principalOf(namespace, account);
}

export function describeDecision(model: Model, query: Query, decision: Decision): Explanation {
  const { verdict, credentials } = decision;
  const steps = decision.steps().map(({ stage, object, text, details = [] }) => ({
    stage,
    object: object && describeObject(object),
    ...(object && model.originOf(object)),
    text,
    details,
  }));
  const unread = model.workloads.unreadable.map((problem) => `Left out, since ${problem}`);
  return {
    verdict,
    credentials: verdict === "deny" ? undefined : credentials,
    summary: decision.summary(),
    request: describeQuery(query),
    steps,
    notes: unique([...decision.notes(), ...unread]),
  };
}
