/** The destinations inside the mesh whose policies differ. */
import * as z from "zod";
import { isKind } from "../../cluster/kind.ts";
import { ACCOUNT_LABEL } from "../../desired/smi.ts";
import type { Policy } from "../../mesh/istio/index.ts";
import { unmodelledProxy } from "../../mesh/istio/workload.ts";
import { Route, readRoute } from "../../mesh/routing/openshift-route.ts";
import { cached, unique } from "../../runtime/collections.ts";
import { describePeerModes, type PeerModes } from "../authentication.ts";
import { backendsOfRoute } from "../backends.ts";
import { shortPrincipal } from "../chain/enforce.ts";
import { alike, workloadsAt } from "../chain/pods.ts";
import { servedHosts } from "../chain/router.ts";
import { PeerAuthentication } from "../kinds.ts";
import type { Model } from "../model.ts";
import { type Destination, OUTSIDE } from "../question.ts";
import { accountOf, doubtAt, hasLabels, type Labels, type Workload } from "../workloads.ts";
import { present, test } from "./formula.ts";
import { plaintextSignals, proxySignals } from "./istio-signals.ts";
import { exactly } from "./patterns.ts";
import type { Values } from "./search.ts";
import { oneOfPods, type Signal } from "./signal.ts";
import { headersOf, type Subject, targetOf } from "./subject.ts";
import { changesAccount, successionsOf } from "./successors.ts";
import { describePods } from "./wording.ts";

type Sides = readonly [Model, Model];
type Named = Destination & { name: string };

export interface DestinationSubject extends Subject {
  /** The hosts of the Routes whose policies select it. */
  routeHosts: ReadonlySet<string>;
  /** Why its proxy may have stopped enforcing anything. */
  lapse?: string;
  /** The old files have a workload of it, and the new have none. */
  isGone: boolean;
}

export function isDestination(subject: Subject): subject is DestinationSubject {
  return subject.isMesh;
}

export function destinationsOf(sides: Sides): Subject[] {
  const accounts = unique(sides.flatMap((model) => [...model.workloads.accounts(), ...selectedAccounts(model)])).sort();
  const candidates = [
    ...accounts.flatMap((to) => partsOf(sides, to)),
    ...moved(sides),
    ...unseen(sides, new Set(accounts)),
  ];
  return [...new Map(candidates.map((each) => [each.name, each])).values()].flatMap((each) => subjectOf(sides, each));
}

function selectedAccounts({ authorizer }: Model): string[] {
  return authorizer.policies.flatMap(({ namespace, scope }) => {
    const account = "labels" in scope ? scope.labels[ACCOUNT_LABEL] : undefined;
    // The label of a long name ends in a hash, and names no account.
    return account && !account.includes("_") ? `${namespace}/${account}` : [];
  });
}

/** The account, or each of its workloads where they do not all have the same policies. */
function partsOf(sides: Sides, to: string): Named[] {
  const groups = sides.map((model) => alike(model, model.workloads.of(to)));
  if (groups.every(({ length }) => length === 1)) return [{ to, name: to }];
  const placed = groups.map(
    (side) => new Map(side.flatMap((group, index) => group.map((each) => [nameOf(each), index]))),
  );
  const names = unique(groups.flat(2).flatMap((each) => nameOf(each) ?? []));
  const placeOf = (name: string) => placed.map((side) => side.get(name)).join();
  const firsts = new Map(names.toReversed().map((name) => [placeOf(name), name]));
  return [...firsts.values()].sort().map((workload) => ({ to, workload, name: `${to} (${workload})` }));
}

const nameOf = ({ object }: Workload) => object?.metadata.name;

function moved(sides: Sides): Named[] {
  return successionsOf(...sides)
    .filter(changesAccount)
    .map(({ later }) => {
      const [to, workload] = [accountOf(later), nameOf(later)];
      return { to, workload, name: `${to} (${workload})` };
    });
}

/** Pods that may exist although they are not known here: one for each selector that no known workload answers. */
function unseen(sides: Sides, accounts: ReadonlySet<string>): Named[] {
  const namespaces = unique([...accounts].map((account) => account.replace(/\/.*/, "")));
  const spareIn = (namespace: string) => {
    let account = `${namespace}/any`;
    while (accounts.has(account)) account += "-other";
    return account;
  };
  const outward = new Map<Model, Set<Policy>>();
  const isOutward = (model: Model, policy: Policy) => cached(outward, model, () => policiesOnWaysIn(model)).has(policy);

  return sides.flatMap((model) =>
    selectorsOf(model).flatMap(({ namespace, labels, policy }): Named[] => {
      const isMeshWide = namespace === model.settings.rootNamespace;
      const terms = Object.keys(labels);
      if (terms.length === 0) {
        return (isMeshWide ? unique([...namespaces, "any"]) : [namespace]).map((each) => ({
          to: spareIn(each),
          name: `any other workload${isMeshWide && each === "any" ? "" : ` in ${each}`}`,
        }));
      }
      const account = `${namespace}/${labels[ACCOUNT_LABEL]}`;
      if (!isMeshWide && terms.length === 1 && accounts.has(account)) return [];
      const known = isMeshWide
        ? model.workloads.all.filter((each) => hasLabels(each, labels))
        : model.workloads.selectedBy(namespace, labels);
      if (known.length > 0 || (policy && model.sourceOf(policy.object) && isOutward(model, policy))) return [];
      const name = `${describePods(labels)}${isMeshWide ? "" : ` in ${namespace}`}`;
      return [{ to: accounts.has(account) ? account : spareIn(namespace), labels, name }];
    }),
  );
}

const selecting = z.object({ selector: z.object({ matchLabels: z.record(z.string(), z.string()) }) });

function selectorsOf(model: Model): { namespace: string; labels: Labels; policy?: Policy }[] {
  return [
    ...model.authorizer.policies.flatMap((policy) =>
      "labels" in policy.scope ? { namespace: policy.namespace, labels: policy.scope.labels, policy } : [],
    ),
    ...model.ofKind(PeerAuthentication).map(({ metadata: { namespace = "" }, spec }) => ({
      namespace,
      labels: selecting.safeParse(spec).data?.selector.matchLabels ?? {},
    })),
  ];
}

/** What is generated for a Gateway or a Route is reported by URL. */
function policiesOnWaysIn(model: Model): Set<Policy> {
  const workloads = [
    ...[...model.topology.gateways.values()].flatMap(model.gatewayProxies).map(({ workload }) => workload),
    ...model.routes
      .flatMap((route) => (route.spec.hosts.length > 0 ? backendsOfRoute(model, route) : []))
      .flatMap((b) => b.workloads),
  ];
  return new Set(workloads.flatMap((workload) => model.enforcer(workload).policies));
}

function subjectOf(sides: Sides, { name, ...destination }: Named): DestinationSubject[] {
  const [left, right] = [sideOf(sides[0], destination), sideOf(sides[1], destination)];
  if (left.written === right.written && !left.asksAuthorino) return [];
  const gate = left.isClosed === right.isClosed ? undefined : left.isClosed ? "opened" : "closed";
  const port = right.workloads[0]?.ports[0]?.containerPort ?? 80;
  const questionOf = (values: Values) => {
    const [source = "cluster.local/ns/any/sa/anyone", method = "GET"] = [values.get("source"), values.get("method")];
    const from =
      source === null ? OUTSIDE : shortPrincipal(source) === source ? `spiffe://${source}` : shortPrincipal(source);
    const http =
      method === null ? {} : { method, path: targetOf(values), headers: headersOf(values, values.get("host")) };
    return { from, ...destination, port: Number(values.get("port") ?? port), ...http };
  };
  const facts = {
    routeHosts: new Set([...left.routeHosts(), ...right.routeHosts()]),
    lapse: left.lapse ? undefined : right.lapse,
    isGone: left.isInFiles && !right.isInFiles,
  };
  return [{ name, isMesh: true, before: left.signals(), after: right.signals(), gate, questionOf, ...facts }];
}

const written = new WeakMap<Policy, string>();

function sideOf(model: Model, destination: Destination) {
  const workloads = alike(model, workloadsAt(model, destination)).flatMap((group) => group.slice(0, 1));
  const policies = workloads.map((workload) => model.enforcer(workload).policies);
  const textOf = (policy: Policy) =>
    cached(written, policy, () => JSON.stringify([policy.namespace, policy.doubt, policy.object.spec]));
  const signalsOf = (workload: Workload) => [
    ...peerSignals(model.peerModes(workload), workload),
    ...proxySignals(model, workload),
    ...plaintextSignals(model, workload),
  ];
  return {
    workloads,
    signals: () => oneOfPods(workloads.map(signalsOf)),
    written: JSON.stringify(
      workloads.map((each, index) => [
        doubtAt(each) ?? unmodelledProxy(each),
        describePeerModes(model.peerModes(each)),
        policies[index]?.map(textOf).sort(),
      ]),
    ),
    routeHosts: () => policies.flat().flatMap((policy) => routeHostsOf(model, policy)),
    lapse: workloads.map((each) => each.doubt ?? unmodelledProxy(each)).find(Boolean),
    isInFiles: workloads.some(({ object }) => object),
    asksAuthorino: policies.flat().some(({ provider }) => provider === model.settings.provider),
    isClosed: policies.every((list) => list.some(({ action }) => action === "ALLOW")),
  };
}

function routeHostsOf(model: Model, { object }: Policy): string[] {
  const source = model.sourceOf(object);
  const route = source && isKind(source, Route) ? readRoute(source) : undefined;
  return route?.ok ? servedHosts(route.value) : [];
}

function peerSignals(modes: PeerModes, workload: Workload): Signal[] {
  const label = describePeerModes(modes);
  if (!label) return [];
  const ports = [...modes.byPort.keys(), ...(workload.capture?.ports ?? [])].map(String);
  return [
    { label: `peers ${label} ${doubtAt(workload)}`, formula: true },
    { label: "has an identity", formula: present("source"), routing: true },
    ...ports.map((port) => ({ label: `port ${port}`, formula: test("port", exactly(port, port)), routing: true })),
  ];
}
