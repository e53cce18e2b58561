/** Draws network policies: a row where each applies, and arrows from the peers that its ingress rules admit. */
import { listIsolations } from "../../../shared/analysis/hops/network.ts";
import type { Model } from "../../../shared/analysis/model.ts";
import { describePods, formatAccount, type Workload } from "../../../shared/analysis/workloads.ts";
import { describeObject } from "../../../shared/cluster/object.ts";
import { type LabelSelector, matchesSelector } from "../../../shared/cluster/selector.ts";
import type { Isolation, NetworkRule, Peer } from "../../../shared/mesh/network/network-policy.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import type { Card } from "../graph.ts";
import type { Places } from "./places.ts";
import { namedAs, type Sheet } from "./sheet.ts";

const NAME_LABEL = "kubernetes.io/metadata.name";

const selectsAll = ({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}) =>
  Object.keys(matchLabels).length + matchExpressions.length === 0;

export function drawNetworkPolicies(model: Model, sheet: Sheet, places: Places): void {
  for (const policy of listIsolations(model)) {
    const { object, namespace, podSelector, direction, rules } = policy;
    const callees = findSelectedCards(policy, sheet, places);
    if (callees.length === 0) sheet.card(namedAs(object), "policy");
    for (const card of callees) sheet.row(card, object);
    if (direction !== "ingress" || namespace === undefined) continue;

    for (const rule of rules) {
      const label = describePorts(rule);
      const note = `${describeObject(object)} admits it on ${label === "all" ? "any port" : label}`;
      const callers =
        rule.peers.length > 0
          ? rule.peers.flatMap((peer) => findPeerCards(model, peer, namespace, sheet, places))
          : [sheet.callers("anyone")];
      for (const callee of callees) {
        for (const caller of unique(callers)) {
          // An arrow from each account of a namespace to each other would hide all the rest.
          if (selectsAll(podSelector) && caller.name === `all in ${namespace}`) {
            callee.detail = "its pods may call each other";
            continue;
          }
          // Where Istio names the callers too, its arrows are the narrower ones.
          const isNamedByIstio = hasIstioGrants(model, places.workloads.get(callee));
          const routed = places.findRoutedArrows(caller, callee);
          const direct = () => (isNamedByIstio ? sheet.findArrow(caller, callee) : sheet.arrow(caller, callee)) ?? [];
          for (const arrow of routed.length > 0 ? routed : [direct()].flat()) {
            arrow.notes.push(note);
            if (!isNamedByIstio && !arrow.broken) arrow.label = joinLabels(arrow.label, label);
          }
        }
      }
    }
  }
  // A group of callers has a card only for the sake of its arrows.
  sheet.dropUnusedCallers();
}

function hasIstioGrants(model: Model, workloads: readonly Workload[] = []): boolean {
  const isGranting = (pod: Workload) =>
    pod.mesh.mode !== "none" &&
    model.policies
      .at(pod)
      .some(({ action, rules }) => action === "ALLOW" && rules.some(({ sources }) => sources.flat().length > 0));
  return workloads.length > 0 && workloads.every(isGranting);
}

/** A policy for all of a namespace's pods is drawn once, on the namespace. */
function findSelectedCards({ namespace, podSelector }: Isolation, sheet: Sheet, places: Places): Card[] {
  if (namespace === undefined) return [];
  if (selectsAll(podSelector)) return [sheet.namespace(namespace)];
  const known = places.findCards((pod) => pod.namespace === namespace && matchesSelector(podSelector, pod.labels));
  if (known.length > 0) return known;
  const listed = (podSelector.matchExpressions ?? []).flatMap(({ key, operator, values = [] }) =>
    operator === "In" ? [[key, values[0]]] : [],
  );
  const labels = { ...podSelector.matchLabels, ...Object.fromEntries(listed) };
  return Object.keys(labels).length > 0 ? [places.ofUnseenPods(namespace, labels)] : [];
}

function findPeerCards(model: Model, peer: Peer, home: string, sheet: Sheet, places: Places): Card[] {
  const { ipBlock, namespaceSelector, podSelector = {} } = peer;
  if (ipBlock) return [sheet.callers(ipBlock.cidr)];
  const isInNamespace = (name: string) =>
    namespaceSelector
      ? matchesSelector(namespaceSelector, { ...model.workloads.findNamespaceLabels(name), [NAME_LABEL]: name })
      : name === home;
  const named = [
    namespaceSelector?.matchLabels?.[NAME_LABEL] ?? [],
    ...(namespaceSelector?.matchExpressions ?? []).map(({ key, values = [] }) => (key === NAME_LABEL ? values : [])),
  ].flat();
  const namespaces = unique([home, ...named, ...model.workloads.knownNamespaces()]).filter(isInNamespace);
  const isAnywhere = namespaceSelector !== undefined && selectsAll(namespaceSelector);

  if (selectsAll(podSelector)) {
    if (isAnywhere) return [sheet.callers("any pod")];
    const byLabels = namespaceSelector && named.length === 0;
    return byLabels
      ? [sheet.callers(`namespaces with ${describeSelector(namespaceSelector)}`)]
      : namespaces.map((name) => sheet.callers(`all in ${name}`));
  }
  const pods = model.workloads.all.filter(
    (pod) => isInNamespace(pod.namespace) && matchesSelector(podSelector, pod.labels),
  );
  const known = unique(pods.map(formatAccount)).flatMap((account) => places.ofAccount(account));
  return known.length > 0 ? known : [sheet.callers(`pods with ${describeSelector(podSelector)}`)];
}

function describeSelector({ matchLabels = {}, matchExpressions = [] }: LabelSelector): string {
  const equalities = describePods(matchLabels).replace("pods with ", "");
  const others = matchExpressions.map(({ key, operator, values = [] }) =>
    operator === "In" ? `${key}=${values.join("|")}` : `${key} ${operator} ${values.join("|")}`.trim(),
  );
  return [equalities, ...others].filter(Boolean).join(",");
}

function describePorts({ ports }: NetworkRule): string {
  const words = ports.map(
    ({ port = "*", endPort, protocol }) =>
      `:${port}${endPort ? `-${endPort}` : ""}${protocol === "TCP" ? "" : `/${protocol}`}`,
  );
  return words.join(" ") || "all";
}

function joinLabels(earlier: string | undefined, label: string): string {
  const words = unique([...(earlier?.split(" ") ?? []), ...label.split(" ")]);
  return words.includes("all") ? "all" : words.join(" ");
}
