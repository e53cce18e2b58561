/** Answers a query about one request: finds the hops on its way, follows them, and puts the result into words. */

import { isIP } from "node:net";
import { Service } from "../cluster/core-kinds.ts";
import { describeObject, qualifiedName } from "../cluster/object.ts";
import { listPreflightFacts } from "../mesh/istio/cors.ts";
import { shortPrincipal } from "../mesh/istio/mesh.ts";
import { readPortProtocol } from "../mesh/istio/port-protocol.ts";
import { encodeAddress } from "../mesh/predicate/addresses.ts";
import { changeFacts, type FactChanges, type Facts, NOTHING_KNOWN } from "../mesh/predicate/fields.ts";
import { isJsonObject } from "../patch/json.ts";
import { once, unique } from "../runtime/collections.ts";
import { findService, listServicePorts } from "./backends.ts";
import { indexGatewayPods } from "./gateway-proxies.ts";
import { createTokenHider } from "./hide-tokens.ts";
import { callerFacts, findMeantAccount } from "./hops/callers.ts";
import { findDetour } from "./hops/detours.ts";
import { type Decision, followHops } from "./hops/follow.ts";
import { always, anyOneOf, changing, type Hop, type TraceStep, type Verdict } from "./hops/hop.ts";
import { ingressHops } from "./hops/ingress.ts";
import { listIsolations } from "./hops/network.ts";
import { destinationHops, findNamesakePods, findWorkloads } from "./hops/pods.ts";
import { assumeRouterSocket } from "./hops/router.ts";
import type { Model } from "./model.ts";
import { describeQuery, type MeshQuery, OUTSIDE, parseName, parseUrl, type Query } from "./query.ts";
import { listHttpFacts, RAW_TCP, readRemoteAddress } from "./request-facts.ts";
import { formatAccount, type Workload } from "./workloads.ts";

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
  /** What the verdict rests on that the input does not say, each as a clause. */
  assumptions: string[];
}

export function explain(model: Model, query: Query): Explanation {
  return describeDecision(model, query, decideWithDetours(model, query));
}

export function decideWithDetours(model: Model, written: Query): Decision {
  const query = completeQuery(model, resolveAddress(model, written));
  const preflight = changing(listPreflightFacts(query.method, query.headers));
  const usual = once(() => listHops(model, query));
  const findWay = (caller?: Workload) => [
    preflight,
    ...(("url" in query ? undefined : findDetour(model, query, caller)?.hops) ?? usual()),
  ];
  return followFromEachCaller(model, query, findWay);
}

/** Follows the hops that the solver searches. `hops` replaces those that the query itself leads to. */
export function decide(model: Model, written: Query, hops?: readonly Hop[]): Decision {
  const query = completeQuery(model, written);
  const way = hops ?? listHops(model, query);
  return followFromEachCaller(model, query, () => way);
}

function listHops(model: Model, query: Query): Hop[] {
  return "url" in query ? ingressHops(model, parseUrl(query.url), query.via) : destinationHops(model, query);
}

function followFromEachCaller(model: Model, query: Query, findWay: (caller?: Workload) => readonly Hop[]): Decision {
  const callers = "url" in query ? [] : findCallers(model, query);
  const followFrom = (caller?: Workload) =>
    followHops([introduceCaller(model, query, caller), ...findWay(caller)], listFacts(model, query, caller));
  if (callers.length < 2) return followFrom(callers[0]);

  const fromEach = callers.map((caller) => ({ caller, decision: followFrom(caller) }));
  const [first, ...others] = new Map(
    fromEach.toReversed().map((each) => [each.decision.possible.join(), each]),
  ).values();
  if (first && others.length === 0) return first.decision;
  // The pods of one account can have different labels and proxies. One pod stands for all that fare as it does.
  const ways = [first ?? [], others].flat().map(({ caller }) => ({
    when: true,
    steps: (): TraceStep[] => [{ stage: "caller", object: caller.object, text: "" }],
    next: [always({ changes: { ...callerFacts(model, caller), ...listClientFacts(query) } }), ...findWay(caller)],
  }));
  return followHops(
    [anyOneOf("the pod that sends it; --from KIND/NAMESPACE/NAME picks one", ways)],
    listFacts(model, query),
  );
}

/** An address that a known Pod or Service has stands for that object. Any other is outside the cluster. */
function resolveAddress(model: Model, query: Query): Query {
  if ("url" in query || !isIP(query.to)) return query;
  const isMeant = (address: unknown) =>
    typeof address === "string" && isIP(address) !== 0 && encodeAddress(address) === encodeAddress(query.to);
  // A pod on the host's network shares its address with the node and with other pods.
  const pod = model.workloads.all.find(({ addresses, hostNetwork }) => !hostNetwork && addresses?.some(isMeant));
  if (pod?.object) return { ...query, to: `Pod/${qualifiedName(pod.object.metadata)}`, direct: true };
  const service = model
    .ofKind(Service)
    .find(({ spec }) => isJsonObject(spec) && [spec.clusterIP, spec.clusterIPs].flat().some(isMeant));
  return service ? { ...query, to: `Service/${qualifiedName(service.metadata)}`, direct: undefined } : query;
}

/** Fills in what curl would: a Service that is named like an account keeps its own port, and an HTTP port gets a GET. */
function completeQuery(model: Model, query: Query): Query {
  if ("url" in query || (query.protocol ?? "TCP") !== "TCP") return query;
  const { kind, ...name } = parseName(query.to);
  const ports = findService(model, name)?.spec.ports ?? [];
  const port = ports.find((each) => each.port === query.port && each.protocol === "TCP");
  const isService = kind === "Service" || (port && !query.direct && findNamesakePods(model, query).length > 0);
  if (!port || !isService) return query;
  const method = query.method ?? (readPortProtocol(port) === "http" ? "GET" : undefined);
  return { ...query, to: `Service/${name.namespace}/${name.name}`, method };
}

/** Returns nothing for a caller that is no pod of this cluster. */
export function findCallers(model: Model, { from, fromLabels }: MeshQuery): Workload[] {
  const { mesh, workloads } = model;
  const principal = from.replace(/^spiffe:\/\//, "");
  const local = principal === from ? from : shortPrincipal(principal, mesh.trustDomain);
  if (from === OUTSIDE || (principal !== from && local === principal)) return [];
  const { kind, namespace, name } = parseName(local);
  const gatewayPods = indexGatewayPods(model).get(local);
  if (fromLabels)
    return [{ ...(gatewayPods?.[0] ?? workloads.synthesize(namespace, name)), object: undefined, labels: fromLabels }];
  if (!kind) return gatewayPods && !workloads.of(local)[0]?.object ? gatewayPods : workloads.of(local);
  const named = workloads.named(namespace, name).filter(({ object }) => object?.kind === kind);
  return named.length > 0 ? named : [workloads.synthesize(namespace, name)];
}

function introduceCaller(model: Model, query: Query, caller?: Workload): Hop {
  if ("url" in query || !caller) return always({});
  const { object, mesh, namespace, account } = caller;
  const isMadeUp = !object && !query.fromLabels && mesh.mode !== "gateway";
  return always({
    steps: () => (mesh.mode === "none" ? [{ stage: "caller", object, text: `outside the mesh: ${mesh.reason}` }] : []),
    notes: () => {
      const meant = object ? undefined : findMeantAccount(model, formatAccount(caller));
      return meant ? [`Warning: no workload runs as ${formatAccount(caller)}. Did you mean ${meant}?`] : [];
    },
    assumes: () => [
      ...(isMadeUp && !query.from.startsWith("spiffe:") && parseName(query.from).kind
        ? [`${query.from}, which is not known, runs as ${namespace}/${account}`]
        : []),
      ...(isMadeUp && listIsolations(model).length > 0 ? ["the caller's pod has no labels"] : []),
    ],
  });
}

function listClientFacts({ sourceIp }: Query): FactChanges {
  const address = sourceIp && encodeAddress(sourceIp);
  return address ? { "source ip": address, "address family": address } : {};
}

function listFacts(model: Model, query: Query, caller?: Workload): Facts {
  const sender: FactChanges = {
    "address family": "4",
    ...(caller ? callerFacts(model, caller) : listForeignCallerFacts(query)),
    // For a pod that is made up, the hops work out the proxy from its account and labels.
    ...(!caller?.object && { "source proxy": null }),
    ...listClientFacts(query),
    claims: query.claims ? JSON.stringify(query.claims) : null,
  };
  const sent = changeFacts(changeFacts(NOTHING_KNOWN, sender), listRequestFacts(model, query));
  return changeFacts(sent, { "remote ip": readRemoteAddress(sent, 1) });
}

export function listForeignCallerFacts(query: Query): FactChanges {
  if ("url" in query || !query.from.startsWith("spiffe://")) return { source: null, label: null };
  const labels = Object.entries(query.fromLabels ?? {}).map(([key, value]) => [`label ${key}`, value]);
  return { source: query.from.slice("spiffe://".length), label: null, ...Object.fromEntries(labels) };
}

function listRequestFacts({ mesh }: Model, query: Query): FactChanges {
  const { method, headers } = query;
  if ("url" in query) {
    const { authority, path } = parseUrl(query.url);
    const http = { method: query.method, path, headers, host: headers?.host ?? authority };
    return { "server name": authority, ...listHttpFacts(http, mesh.pathNormalization) };
  }
  const http = method ? listHttpFacts({ method, path: query.path ?? "/", headers }, mesh.pathNormalization) : RAW_TCP;
  return { port: String(query.port), ...http };
}

/** A Service's port is easily taken for its pods'. */
function noteServicePort(model: Model, query: Query): string[] {
  if ("url" in query || query.to.startsWith("Service/")) return [];
  const ports = findWorkloads(model, query).flatMap((workload) => listServicePorts(model, workload));
  const meant = ports.find(({ port }) => port === query.port);
  if (!meant || ports.some(({ podPort }) => (podPort ?? query.port) === query.port)) return [];
  const { namespace, name } = meant.service.metadata;
  return [
    `Warning: ${query.port} is a port of Service ${namespace}/${name}, whose pods listen on ${meant.podPort}. --to Service/${namespace}/${name} takes the Service's port.`,
  ];
}

/** Only the istiod of that revision reads an object with the label. */
function assumeRevision({ object }: TraceStep): string[] {
  const revision = object?.apiVersion.includes(".istio.io/") && object.metadata.labels?.["istio.io/rev"];
  return object && revision
    ? [`the proxy belongs to the revision ${revision}, which alone reads ${describeObject(object)}`]
    : [];
}

export function describeDecision(model: Model, written: Query, decision: Decision): Explanation {
  const query = completeQuery(model, resolveAddress(model, written));
  const hide = createTokenHider(model, query);
  const { verdict, credentials } = decision;
  const steps = decision.steps().map(({ stage, object, text, details = [] }) => ({
    stage,
    object: object && describeObject(object),
    ...(object && model.originOf(object)),
    text,
    details: details.map(hide.inText),
  }));
  const assumeAt = (step: TraceStep) => [
    ...assumeRevision(step),
    ...("url" in query && step.stage === "route" && step.object
      ? assumeRouterSocket(step.object, parseUrl(query.url))
      : []),
  ];
  const unread = model.workloads.unreadable.map((problem) => `Left out, since ${problem}`);
  return {
    verdict,
    credentials: verdict === "deny" ? undefined : credentials,
    summary: hide.inText(decision.summary()),
    request: describeQuery(hide.query),
    steps,
    notes: unique([...noteServicePort(model, query), ...decision.notes(), ...unread]),
    assumptions: unique([...model.assumptions, ...decision.assumptions(), ...decision.steps().flatMap(assumeAt)]),
  };
}
