/** The sets of requests that `who-can` lists and that `check` makes proofs about, each with the formulas of its effects. */

import { Service } from "../../cluster/core-kinds.ts";
import { describeObject, type KubeObject, qualifiedName } from "../../cluster/object.ts";
import { withoutPort } from "../../mesh/authorino/host-lookup.ts";
import { hasLabels } from "../../mesh/istio/workload.ts";
import type { FactChanges } from "../../mesh/predicate/fields.ts";
import { hostname, pathPrefix } from "../../mesh/predicate/patterns.ts";
import { all, match, not, type Predicate } from "../../mesh/predicate/predicate.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { listDatagramPorts } from "../backends.ts";
import { listSelectedAccounts, listUnseenPods, toMeshQuery } from "../diff/destinations.ts";
import { describeIngress, type Ingress, listIngresses } from "../diff/ingress.ts";
import { byPodAddress, listOtherDestinations, type NamedDestination } from "../diff/other-destinations.ts";
import { toUrlQuery } from "../diff/subject.ts";
import { EffectCompiler } from "../effects.ts";
import { judgeCompleted } from "../example.ts";
import { findCallers, listForeignCallerFacts } from "../explain.ts";
import { countMostTrustedProxies } from "../gateway-proxies.ts";
import { callerFacts } from "../hops/callers.ts";
import type { Decision } from "../hops/follow.ts";
import { deny, firstMatch } from "../hops/hop.ts";
import { ingressHops } from "../hops/ingress.ts";
import { onPort } from "../hops/layers.ts";
import { destinationHops, findWorkloads, groupAlike, isBehindWaypoint } from "../hops/pods.ts";
import { type Layer, type Model, perModel } from "../model.ts";
import { OUTSIDE, parseName, parseUrl, type Query } from "../query.ts";
import type { Formula } from "../solver/formula.ts";
import type { LabelledFormulas, Values } from "../solver/search.ts";
import { isExposed } from "../unmodelled/network-exposure.ts";
import { formatAccount, type Workload } from "../workloads.ts";

export interface Target {
  /** Such as `shop/api`, or `https port 443`. */
  name: string;
  /** This is set for requests through a gateway or a router, all of which are HTTP. */
  ingress?: Ingress;
  effects: LabelledFormulas;
  /** Returns a predicate as a formula that can be combined with the effects. */
  translate(predicate: Predicate): Formula;
  /** Makes a whole request of the values that the search has chosen. */
  toQuery(values: Values): Query;
  /** The sender's address is known, and so is not the example's to choose. */
  hasAddress?: boolean;
}

/** One known sender. Where there is none, the solver varies the sender too. */
export interface Caller {
  /** As `explain --from` names it. */
  from: string;
  facts: FactChanges;
}

export const NO_CREDENTIALS: FactChanges = { claims: null, "header authorization": null };

const compilers = perModel(() => {
  const routeByLabel = new Map<string, KubeObject>();
  const labelRoute = (route: KubeObject) => {
    routeByLabel.set(`forward ${describeObject(route)}`, route);
    return describeObject(route);
  };
  return {
    routeByLabel,
    inMesh: new EffectCompiler({ onlyHttp: false, labelGrants: true }),
    atIngress: new EffectCompiler({ onlyHttp: true, labelGrants: true, labelRoute }),
  };
});

/** Returns the route whose requests an effect of an ingress stands for, if it is such an effect. */
export function findRouteOfLabel(model: Model, label: string): KubeObject | undefined {
  return compilers(model).routeByLabel.get(label);
}

const referTo = ({ kind, metadata }: KubeObject) => `${kind}/${qualifiedName(metadata)}`;

/** An account whose pods differ in their labels or their proxies gives one caller for each workload. */
export function listCallers(model: Model, from: string): Caller[] {
  const query = { from, to: "", port: 0 };
  const pods = findCallers(model, query);
  if (pods.length === 0) return [{ from, facts: listForeignCallerFacts(query) }];
  const alike = [...groupBy(pods, (pod) => JSON.stringify(callerFacts(model, pod))).values()];
  return alike.flatMap(([pod]) =>
    pod
      ? {
          from: alike.length > 1 && pod.object ? referTo(pod.object) : from,
          // The hops work out the proxy of a pod that is made up, as they do for `explain`.
          facts: { ...callerFacts(model, pod), ...(!pod.object && { "source proxy": null }) },
        }
      : [],
  );
}

/** A query names a Service only for TCP, so a Service's other ports are each a way to its pods. */
export type Way = NamedDestination & { through?: { port: number; podPort?: number } };

export function targetDestination(
  model: Model,
  { name, through, ...destination }: Way,
  caller?: Caller,
  assumed: FactChanges = {},
): Target {
  const compiler = compilers(model).inMesh;
  const fixed = { ...caller?.facts, ...assumed, ...(destination.protocol && { method: null }) };
  const otherPorts = through?.podPort === undefined ? [] : [{ when: not(onPort(through.podPort)), next: deny("") }];
  const hops = [...(through ? [firstMatch(otherPorts)] : []), ...destinationHops(model, destination)];
  const usualPort = findWorkloads(model, destination)[0]?.ports[0]?.containerPort ?? 80;
  return {
    name,
    effects: compiler.compile(hops, fixed),
    translate: (predicate) => compiler.translate(predicate, through ? { ...fixed, port: String(through.port) } : fixed),
    toQuery: (values) => ({
      ...toMeshQuery(values, destination, usualPort, model.mesh.trustDomain),
      ...(caller && { from: caller.from }),
    }),
    hasAddress: caller?.facts["source ip"] !== undefined,
  };
}

/** Gives one request of those that the search has found, and what `explain` says of it. */
export function judgeExample(model: Model, target: Target, values: Values): { example: Query; decision: Decision } {
  const [{ query, decision }] = judgeCompleted([
    { model, query: target.toQuery(values), hasAddress: target.hasAddress },
  ]);
  return { example: query, decision };
}

export function targetIngress(model: Model, ingress: Ingress, assumed: FactChanges = {}): Target {
  const { socket, via } = ingress;
  const compiler = compilers(model).atIngress;
  const fixed = { source: null, ...assumed };
  const trustedProxies = countMostTrustedProxies(model);
  return {
    name: describeIngress(ingress),
    ingress,
    effects: compiler.compile(ingressHops(model, socket, via), fixed),
    translate: (predicate) => compiler.translate(predicate, fixed),
    toQuery: (values) => toUrlQuery(values, socket, via, trustedProxies),
  };
}

/**
 * Gives each way into the cluster, with the requests there that arrive at the named pods. `select` picks among them by
 * what such a pod sees, which a route may have rewritten.
 */
export function targetArrivals(
  model: Model,
  to: string,
  select: (pod: Workload) => Predicate,
  assumed: FactChanges,
): { target: Target; selected: Formula }[] {
  const pods = findWorkloads(model, { to });
  const isNamed = ({ object, namespace, labels }: Workload) =>
    pods.some((pod) =>
      object ? pod.object === object : !pod.object && pod.namespace === namespace && hasLabels(pod, labels),
    );
  // An outcome that forwards to nothing labels the requests, and changes no verdict.
  const mark: KubeObject = { apiVersion: "v1", kind: "Arrival", metadata: { name: to } };
  const marking: Layer = {
    hopsAt: (_, { workload }) =>
      isNamed(workload)
        ? [firstMatch([{ when: select(workload), next: { type: "forward", route: mark, backends: [] } }])]
        : [],
  };
  const marked = { ...model, extraLayers: [...model.extraLayers, marking] };
  return listWaysIn(marked, true).map((ingress) => {
    const target = targetIngress(marked, ingress, assumed);
    return { target, selected: target.effects.get(`forward ${describeObject(mark)}`) ?? false };
  });
}

/** Gives the ingress that a URL leads to, and the requests there for its host, and for its path or one below it. */
export function readUrl(url: string): { ingress: Ingress; selection: Predicate } {
  const { scheme, port, authority, path } = parseUrl(url);
  const onHost = match("host", hostname(withoutPort(authority).toLowerCase()));
  return { ingress: { socket: { scheme, port } }, selection: all([onHost, selectPath(path.replace(/\?.*/, ""))]) };
}

/** A path stands for all below it too, with or without a final slash. */
export function selectPath(path: string): Predicate {
  return match("path", pathPrefix(path.replace(/\/$/, "")));
}

/** Lists the ways into the cluster. With `everyHost`, each gateway is also sent the hosts whose names lead elsewhere. */
export function listWaysIn(model: Model, everyHost: boolean): Ingress[] {
  return listIngresses([model]).filter(({ via }) => everyHost || !via);
}

/** Lists the Services that take connections from outside with no gateway between, such as a LoadBalancer. */
export function listExposedServices(model: Model): (Way & { object: KubeObject })[] {
  return model
    .ofKind(Service)
    .filter(isExposed)
    .map((object) => ({ object, to: referTo(object), name: describeObject(object) }))
    .filter(({ to }) => !findWorkloads(model, { to }).some(({ mesh }) => mesh.mode === "gateway"))
    .flatMap((way) => [way, ...listDatagramWays(model, way.to).map((each) => ({ ...each, object: way.object }))]);
}

function listDatagramWays(model: Model, service: string): Way[] {
  return findWorkloads(model, { to: service }).flatMap((pod) => {
    const pods = pod.object ? { to: referTo(pod.object) } : { to: `${pod.namespace}/any`, labels: pod.labels };
    return listDatagramPorts(model, pod)
      .filter((each) => referTo(each.service) === service)
      .map(({ protocol, port, podPort }) => ({
        ...pods,
        protocol,
        through: { port, podPort },
        name: `${service} (over ${protocol}, at ${pods.to})`,
      }));
  });
}

export const FROM_OUTSIDE: Caller = { from: OUTSIDE, facts: { source: null, label: null } };

/** Lists every destination that the objects speak of: known workloads, the pods that only a selector names, and addresses. */
export function listAllDestinations(model: Model): NamedDestination[] {
  const accounts = unique([...model.workloads.accounts(), ...listSelectedAccounts(model)]).sort();
  const pods = [...accounts.flatMap((to) => splitPods(model, to)), ...listUnseenPods([model], new Set(accounts))];
  const destinations = [...pods, ...listOtherDestinations([model], pods)];
  return [...new Map(destinations.map((each) => [each.name, each])).values()];
}

/** Lists every way to the pods that a name stands for, so that a proof about them leaves none out. */
export function listWaysTo(model: Model, to: string, { everyAddress = false } = {}): Way[] {
  if (parseName(to).kind === "Service") return [{ to, name: to }, ...listDatagramWays(model, to)];
  return splitPods(model, to).flatMap((destination) => {
    const workloads = findWorkloads(model, destination);
    const declared = workloads.flatMap((pod) => [...pod.ports, ...listDatagramPorts(model, pod)]);
    const protocols = unique(declared.map(({ protocol }) => protocol));
    const { name } = destination;
    return [
      destination,
      // A caller can pass a Service's waypoint by, by calling a pod's own address. Its sidecar then sends plaintext.
      ...(everyAddress || workloads.some((each) => isBehindWaypoint(model, each)) ? [byPodAddress(destination)] : []),
      ...(["UDP", "SCTP"] as const)
        .filter((protocol) => protocols.includes(protocol))
        .map((protocol) => ({ ...destination, protocol, name: `${name} (over ${protocol})` })),
    ];
  });
}

/** Returns the destination itself if all its pods are treated alike, and otherwise each workload by itself. */
function splitPods(model: Model, to: string): NamedDestination[] {
  const workloads = findWorkloads(model, { to });
  const byObject = (workload: Workload) => {
    const name = workload.object ? referTo(workload.object) : formatAccount(workload);
    return { to: name, name };
  };
  // The name of a Service may be given for an account's, and `explain` would then read a port as the Service's.
  const isAccount = workloads.every((each) => !each.object || formatAccount(each) === to);
  return isAccount && groupAlike(model, workloads).length <= 1 ? [{ to, name: to }] : workloads.map(byObject);
}

/** Whether the name stands for something that the objects have, and not only for a pod that is made up. */
export function isKnownDestination(model: Model, to: string): boolean {
  const workloads = findWorkloads(model, { to });
  if (parseName(to).kind) return workloads.length > 0;
  return (
    workloads.some(({ object, labels }) => object ?? Object.keys(labels).length > 1) ||
    listSelectedAccounts(model).includes(to)
  );
}
