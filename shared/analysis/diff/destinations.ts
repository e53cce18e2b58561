/** The destinations inside the mesh, as one subject for each set of pods that the layers treat alike. */
import { isIP } from "node:net";
import type { KubeObject } from "../../cluster/object.ts";
import { ACCOUNT_LABEL } from "../../desired/smi.ts";
import type { Policy } from "../../mesh/istio/policy.ts";
import { hasLabels } from "../../mesh/istio/workload.ts";
import { isJsonObject } from "../../patch/json.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { backendsOfRoute } from "../backends.ts";
import { areSame, EffectCompiler } from "../effects.ts";
import { toCallerFields } from "../example.ts";
import { listProxies } from "../gateway-proxies.ts";
import { listLayers } from "../hops/layers.ts";
import { networkHops } from "../hops/network.ts";
import { destinationHops, findWorkloads, groupAlike, isBehindWaypoint } from "../hops/pods.ts";
import { listServedHosts } from "../hops/router.ts";
import { findOpenShiftRoute, type Model, perModel } from "../model.ts";
import { type Destination, type MeshQuery, parseName } from "../query.ts";
import type { Values } from "../solver/search.ts";
import { changesAccount, type Predecessors, pairWorkloads } from "../workload-history.ts";
import { describePods, formatAccount, readPodTemplate, type Workload } from "../workloads.ts";
import { createAddressTest, listReroutedServices } from "./callers-side.ts";
import { byPodAddress, listOtherDestinations, type NamedDestination } from "./other-destinations.ts";
import { type DestinationFacts, type Subject, toHeaders, toPathAndQuery } from "./subject.ts";

type Sides = readonly [before: Model, after: Model];

interface Candidate extends NamedDestination {
  /** What stands for it on the old side, if it had another name there or did not exist. */
  formerly?: Pick<Destination, "to" | "workload" | "labels">;
}

/** Destinations whose effects are the same on both sides are left out. */
export function listDestinationSubjects(sides: Sides): Subject[] {
  const accounts = unique(
    sides.flatMap((model) => [...model.workloads.accounts(), ...listSelectedAccounts(model)]),
  ).sort();
  const pairs = pairWorkloads(...sides);
  const predecessors = new Map(pairs.map(({ earlier, later }) => [later, earlier]));
  const pods: Candidate[] = [
    ...accounts.flatMap((account) => (isDeleted(sides, account) ? [] : splitAccount(sides, account, predecessors))),
    ...pairs.filter(changesAccount).map(({ earlier, later }) => followWorkload(later, earlier)),
    ...listUnseenPods(sides, new Set(accounts)),
  ];
  const candidates: Candidate[] = [...pods, ...listOtherDestinations(sides, pods), ...listReroutedServices(...sides)];
  const byName = new Map(candidates.map((each) => [each.name, each]));
  const [{ mesh: earlier }, { mesh: later }] = sides;
  const trustDomain = earlier.trustDomain === later.trustDomain ? later.trustDomain : undefined;
  const compiler = new EffectCompiler({ onlyHttp: false });

  function toSubject({ name, formerly, ...destination }: Candidate): Subject | undefined {
    const earlierDestination = { ...destination, ...formerly };
    const before = compiler.compile(destinationHops(sides[0], earlierDestination));
    const after = compiler.compile(destinationHops(sides[1], destination));
    if (areSame(before, after)) return undefined;
    const usualPort = findWorkloads(sides[1], destination)[0]?.ports[0]?.containerPort ?? 80;
    return {
      name,
      before,
      after,
      toQuery: (values) => toMeshQuery(values, destination, usualPort, trustDomain),
      toEarlierQuery: formerly && ((values) => toMeshQuery(values, earlierDestination, usualPort, trustDomain)),
      destination: gatherFacts(sides, earlierDestination, destination),
    };
  }
  const subjects = new Map([...byName].map(([name, candidate]) => [name, toSubject(candidate)]));

  const needsAddressSearch = createAddressTest(...sides);
  const byAddress = [...new Map(pods.map((each) => [each.name, each])).values()].flatMap((pod) => {
    const direct = byPodAddress(pod);
    if (byName.has(direct.name) || !needsAddressSearch({ ...pod, ...pod.formerly }, pod)) return [];
    const [subject, usual] = [toSubject(direct), subjects.get(pod.name)];
    const isRepeat = subject && usual && areSame(subject.before, usual.before) && areSame(subject.after, usual.after);
    return subject && !isRepeat ? { ...subject, usual, omitsNarrowings: true } : [];
  });
  return [...[...subjects.values()].filter((each) => each !== undefined), ...byAddress];
}

const listSelectors = perModel((model) => listLayers(model).flatMap((layer) => layer.selectors?.(model) ?? []));

export function listSelectedAccounts(model: Model): string[] {
  return listSelectors(model).flatMap(({ object, labels: { [ACCOUNT_LABEL]: account } }) =>
    // The label of a long name ends in a hash, and names no account.
    account && !account.includes("_") ? `${object.metadata.namespace}/${account}` : [],
  );
}

const workloadName = ({ object }: Workload) => object?.metadata.name;

/** The accounts of the objects that have a pod template, whatever their kind. */
const listTemplateAccounts = perModel((model) => {
  const read = model.objects
    .filter((object) => isJsonObject(readPodTemplate(object)))
    .map((object) => model.workloads.read(object));
  return new Set([
    ...read.flatMap((each) => (typeof each === "string" ? [] : formatAccount(each))),
    ...listSelectedAccounts(model),
  ]);
});

/** An account whose workloads have all gone, and that no policy still selects, has nothing left to open. */
function isDeleted([before, after]: Sides, account: string): boolean {
  const hasPods = (model: Model) => model.workloads.of(account).some(({ object }) => object);
  return (
    hasPods(before) &&
    !hasPods(after) &&
    after.workloads.unreadable.length === 0 &&
    !listTemplateAccounts(after).has(account)
  );
}

/** Returns the account, or where its workloads are not all treated alike, one workload of each kind. */
function splitAccount(sides: Sides, to: string, predecessors: Predecessors): Candidate[] {
  const [earlierGroups = [], laterGroups = []] = sides.map((model) => groupAlike(model, model.workloads.of(to)));
  const remaining = laterGroups.flat().filter(({ object }) => object);
  const isMoved = (workload: Workload) => formatAccount(predecessors.get(workload) ?? workload) !== to;
  // A workload that comes from another account is compared with its own earlier self.
  if (remaining.length > 0 && remaining.every(isMoved) && !sides[0].workloads.of(to)[0]?.object) return [];
  if (remaining.length === 0 || (earlierGroups.length === 1 && laterGroups.length === 1)) return [{ to, name: to }];

  const groupNumbers = new Map(
    [...earlierGroups, ...laterGroups].flatMap((group, index) => group.map((each) => [each, index])),
  );
  const byKind = groupBy(
    remaining.filter((each) => !isMoved(each)),
    (later) => {
      const earlier = predecessors.get(later);
      return `${earlier && groupNumbers.get(earlier)} ${groupNumbers.get(later)}`;
    },
  );
  return [...byKind.values()].flatMap(([later]) => {
    if (!later) return [];
    const earlier = predecessors.get(later);
    // A new workload is held to its account's others if those all fare alike, and otherwise to a pod with its labels.
    if (earlier || earlierGroups.length === 1) return followWorkload(later, earlier);
    return { ...followWorkload(later), formerly: { to, workload: undefined, labels: later.labels } };
  });
}

function followWorkload(later: Workload, earlier = later): Candidate {
  const [to, workload] = [formatAccount(later), workloadName(later)];
  const isRenamed = earlier.namespace !== later.namespace || workloadName(earlier) !== workload;
  const formerly = isRenamed ? { to: formatAccount(earlier), workload: workloadName(earlier) } : undefined;
  return { to, workload, name: `${to} (${workload})`, formerly };
}

/** Pods may exist although they are not known here. This makes up one for each selector that no known workload fits. */
export function listUnseenPods(sides: readonly Model[], accounts: ReadonlySet<string>): NamedDestination[] {
  const namespaces = unique([
    ...[...accounts].map((account) => account.replace(/\/.*/, "")),
    ...sides.flatMap(({ workloads }) => workloads.knownNamespaces()),
  ]);
  const unusedAccount = (namespace: string) => {
    let account = `${namespace}/any`;
    while (accounts.has(account)) account += "-other";
    return account;
  };

  return sides.flatMap((model) =>
    listSelectors(model).flatMap(({ object, labels, namespace: chosen }): NamedDestination[] => {
      const namespace = chosen ?? object.metadata.namespace ?? "";
      const isMeshWide = chosen === undefined && namespace === model.mesh.rootNamespace;
      const labelCount = Object.keys(labels).length;
      if (labelCount === 0) {
        return (isMeshWide ? unique([...namespaces, "any"]) : [namespace]).map((each) => ({
          to: unusedAccount(each),
          name: `any other workload${isMeshWide && each === "any" ? "" : ` in ${each}`}`,
        }));
      }
      const account = `${namespace}/${labels[ACCOUNT_LABEL]}`;
      if (!isMeshWide && labelCount === 1 && accounts.has(account)) return [];
      const known = isMeshWide
        ? model.workloads.all.filter((each) => hasLabels(each, labels))
        : model.workloads.selectedBy(namespace, labels);
      // What is generated for a Gateway or a Route is reported by URL.
      if (known.length > 0 || (model.isGenerated(object) && listIngressPolicies(model).has(object))) return [];
      const name = `${describePods(labels)}${isMeshWide ? "" : ` in ${namespace}`}`;
      return [{ to: accounts.has(account) ? account : unusedAccount(namespace), labels, name }];
    }),
  );
}

/** The policies of gateways' proxies, and of the pods behind Routes. */
const listIngressPolicies = perModel((model): Set<KubeObject> => {
  const proxies = [...model.topology.gateways.values()].flatMap((gateway) => listProxies(model, gateway));
  const backends = model.routes.flatMap((route) => (route.spec.hosts.length > 0 ? backendsOfRoute(model, route) : []));
  const workloads = [...proxies.map(({ workload }) => workload), ...backends.flatMap(({ workloads }) => workloads)];
  return new Set(workloads.flatMap((each) => model.policies.at(each)).map(({ object }) => object));
});

/** `trustDomain` is the one in which a query's `namespace/account` is read, if all the models that it is for agree on one. */
export function toMeshQuery(
  values: Values,
  destination: Destination,
  usualPort: number,
  trustDomain?: string,
): MeshQuery {
  const [method = destination.protocol || isIP(destination.to) ? null : "GET"] = [values.get("method")];
  const port = Number(values.get("port") ?? usualPort);
  if (method !== null) {
    const http = { method, path: toPathAndQuery(values), headers: toHeaders(values, values.get("host")) };
    return { ...toCallerFields(values, trustDomain), ...destination, port, ...http };
  }
  // Raw TCP has no token, and no header to report another address in.
  const connection = new Map([["source ip", values.get("remote ip") ?? null] as const, ...values]);
  const { claims: _, ...caller } = toCallerFields(connection, trustDomain);
  return { ...caller, ...destination, port };
}

function gatherFacts(sides: Sides, earlier: Destination, destination: Destination): DestinationFacts {
  const [before, after] = [describeSide(sides[0], earlier), describeSide(sides[1], destination)];
  const [{ namespace }, name] = [parseName(earlier.to), earlier.workload];
  return {
    defaultChange:
      before.isClosed === after.isClosed || before.hasOtherLayers || after.hasOtherLayers
        ? undefined
        : before.isClosed
          ? "opened"
          : "closed",
    routeHosts: new Set([...before.routeHosts, ...after.routeHosts]),
    lostSidecar: before.withoutSidecar ? undefined : after.withoutSidecar,
    isGone: before.isInFiles && !after.isInFiles,
    isNew:
      after.isInFiles &&
      (!before.isInFiles || (name !== undefined && sides[0].workloads.named(namespace, name).length === 0)),
  };
}

function describeSide(model: Model, destination: Destination) {
  const workloads = groupAlike(model, findWorkloads(model, destination)).flatMap((group) => group.slice(0, 1));
  const policies = workloads.map((each) => model.policies.at(each));
  return {
    routeHosts: policies.flat().flatMap((policy) => listRouteHosts(model, policy)),
    withoutSidecar: workloads.map((each) => each.mesh.reason).find(Boolean),
    // Beside these, ALLOW policies alone do not say whether it is open to everyone.
    hasOtherLayers:
      destination.protocol !== undefined ||
      workloads.some((each) => networkHops(model, each, "TCP").length > 0 || isBehindWaypoint(model, each)),
    isInFiles: workloads.some(({ object }) => object),
    isClosed: policies.every((own) => own.some(({ action }) => action === "ALLOW")),
  };
}

function listRouteHosts(model: Model, { object }: Policy): string[] {
  const source = model.findSource(object);
  const route = source && findOpenShiftRoute(model, source);
  return route ? listServedHosts(route.spec) : [];
}
