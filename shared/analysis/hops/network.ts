/**
 * NetworkPolicies, as two hops: the caller's policies for egress, and the pod's own for ingress.
 *
 * Take a policy on `app=db` that admits `app=api` on port 5432. At the db's pods it is the case "the caller is in this
 * namespace, has the label app=api, and uses port 5432", followed by one that refuses everything else. Ambient mode
 * carries every connection through port 15008, so for those the policy is asked about that port instead.
 */
import { describeObject, type KubeObject, objectKey } from "../../cluster/object.ts";
import { type LabelSelector, matchesSelector } from "../../cluster/selector.ts";
import { NetworkPolicy, OTHER_POLICY_KINDS } from "../../mesh/network/kinds.ts";
import {
  canBePodAddress,
  type IpBlock,
  type Isolation,
  mayHoldPods,
  type NetworkRule,
  opensPort,
  type Peer,
  type Protocol,
  readNetworkPolicy,
} from "../../mesh/network/network-policy.ts";
import { readOtherPolicy } from "../../mesh/network/other-policies.ts";
import { addressBlock, encodeAddress } from "../../mesh/predicate/addresses.ts";
import { callerHasLabels, callerIsIn } from "../../mesh/predicate/callers.ts";
import { evaluate } from "../../mesh/predicate/evaluate.ts";
import { changeFacts, type Facts, NOTHING_KNOWN } from "../../mesh/predicate/fields.ts";
import { all, any, match, not, type Predicate, present, unknownCondition } from "../../mesh/predicate/predicate.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { append, cached, once, unique } from "../../runtime/collections.ts";
import { summarize } from "../../runtime/parse.ts";
import { type Layer, type Model, perModel } from "../model.ts";
import type { Workload } from "../workloads.ts";
import { allow, type Case, cannotTell, changing, deny, firstMatch, type Hop, type TraceStep } from "./hop.ts";

const TUNNEL_PORT = "15008";
const NAME_LABEL = "kubernetes.io/metadata.name";
const ENFORCED = "the cluster's network plugin enforces NetworkPolicies";

export const listIsolations = perModel((model): Isolation[] => [
  ...model.ofKind(NetworkPolicy).flatMap(readNetworkPolicy),
  ...OTHER_POLICY_KINDS.flatMap((kind) =>
    model.ofKind(kind).flatMap((object) => readOtherPolicy(object, kind.namespaced)),
  ),
]);

/** Some pods, as a policy's own selectors or as one peer of a rule names them. */
type PodChoice = Pick<Isolation, "namespace" | "namespaceSelector"> & { podSelector?: LabelSelector };

function choosePeers({ namespace }: Isolation, { namespaceSelector, podSelector }: Peer): PodChoice {
  return { namespace: namespaceSelector ? undefined : namespace, namespaceSelector, podSelector };
}

const listKeys = ({ matchLabels = {}, matchExpressions = [] }: LabelSelector) => [
  ...Object.keys(matchLabels),
  ...matchExpressions.map(({ key }) => key),
];

/** Returns the namespaces that a selector names outright. */
function listNamed({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): string[] {
  return [
    matchLabels[NAME_LABEL] ?? [],
    ...matchExpressions.map(({ key, values = [] }) => (key === NAME_LABEL ? values : [])),
  ].flat();
}

/** A Namespace that is not known has its name as a label, and may have any others. `unsure` stands for those. */
function choosesNamespace(model: Model, selector: LabelSelector, name: string, unsure: Predicate): Predicate {
  const known = model.workloads.findNamespaceLabels(name);
  if (known || listKeys(selector).every((key) => key === NAME_LABEL))
    return matchesSelector(selector, { ...known, [NAME_LABEL]: name });
  const { [NAME_LABEL]: wanted = name } = selector.matchLabels ?? {};
  const matchExpressions = selector.matchExpressions?.filter(({ key }) => key === NAME_LABEL);
  return wanted === name && matchesSelector({ matchExpressions }, { [NAME_LABEL]: name }) && unsure;
}

function choosesPod(
  model: Model,
  { namespace, namespaceSelector = {}, podSelector = {} }: PodChoice,
  pod: Workload,
): Predicate {
  if ((namespace ?? pod.namespace) !== pod.namespace || !matchesSelector(podSelector, pod.labels)) return false;
  const unsure = unknownCondition(
    `the labels of Namespace ${pod.namespace} are not known`,
    `${pod.namespace} ${JSON.stringify(namespaceSelector)}`,
  );
  return choosesNamespace(model, namespaceSelector, pod.namespace, unsure);
}

const namespaceConditions = perModel(() => new Map<string, Predicate>());

function choosesCaller(model: Model, { namespace, namespaceSelector = {}, podSelector = {} }: PodChoice): Predicate {
  const isIn = (name: string) => callerIsIn(name, model.mesh.trustDomain);
  if (namespace !== undefined) return all([isIn(namespace), callerHasLabels(podSelector)]);
  const id = canonicalJson(namespaceSelector);
  const isChosen = cached(namespaceConditions(model), id, () => {
    const passes = (labels: string) => matchesSelector(namespaceSelector, JSON.parse(labels));
    const unsure: Predicate = { type: "check", field: "namespace labels", id, passes };
    const forOthers = choosesNamespace(model, namespaceSelector, "", unsure);
    const exceptions = unique([...model.workloads.knownNamespaces(), ...listNamed(namespaceSelector)])
      .map((name) => ({ is: isIn(name), chosen: choosesNamespace(model, namespaceSelector, name, unsure) }))
      .filter(({ chosen }) => chosen !== forOthers);
    const isOther = all([present("source"), not(any(exceptions.map(({ is }) => is)))]);
    return any([...exceptions.map(({ is, chosen }) => all([is, chosen])), all([isOther, forOthers])]);
  });
  return all([isChosen, callerHasLabels(podSelector)]);
}

function callerIsInBlock(block: IpBlock): Predicate {
  const isIn = (cidr: string) => match("source ip", addressBlock(cidr));
  const isExcepted = any(block.except.map(isIn));
  // A block of all addresses takes a client from outside in without its address being known.
  const outsideIsIn = block.cidr.endsWith("/0") ? match("address family", addressBlock(block.cidr)) : isIn(block.cidr);
  // A block that is not likely to hold pods counts only for a pod whose address is given.
  const podIsIn = mayHoldPods(block)
    ? isIn(block.cidr)
    : canBePodAddress(block) && match("address family", addressBlock(block.cidr));
  const isInside = any([all([not(present("source")), outsideIsIn]), all([present("source"), podIsIn])]);
  return all([isInside, not(isExcepted)]);
}

/** Finds the items whose choice may include a pod, by one label that each asks for. */
function indexChoices<Item>(
  items: readonly Item[],
  listChoices: (item: Item) => readonly PodChoice[],
): (pod: Workload) => Item[] {
  const filed = new Map<string, number[]>();
  for (const [position, item] of items.entries()) {
    for (const { namespace = "*", podSelector } of listChoices(item)) {
      append(filed, `${namespace} ${Object.entries(podSelector?.matchLabels ?? {}).at(-1) ?? ""}`, position);
    }
  }
  return ({ namespace, labels }) => {
    const keys = [namespace, "*"].flatMap((home) => ["", ...Object.entries(labels)].map((label) => `${home} ${label}`));
    const positions = unique(keys.flatMap((key) => filed.get(key) ?? [])).sort((a, b) => a - b);
    return positions.flatMap((position) => items[position] ?? []);
  };
}

interface PlacedRule {
  policy: Isolation;
  rule: NetworkRule;
  index: number;
}

const placeRules = (policy: Isolation): PlacedRule[] => policy.rules.map((rule, index) => ({ policy, rule, index }));

const indexNetwork = perModel((model) => {
  const ingress = listIsolations(model).filter(({ direction }) => direction === "ingress");
  const egress = listIsolations(model).filter(({ direction }) => direction === "egress");
  const callers = new Map(egress.map((policy) => [policy, choosesCaller(model, policy)]));
  const egressRules = egress.flatMap(placeRules);
  const listPeers = ({ policy, rule: { peers } }: PlacedRule) =>
    peers.length === 0
      ? [{}]
      : peers.flatMap((peer) => (!peer.ipBlock ? choosePeers(policy, peer) : mayHoldPods(peer.ipBlock) ? {} : []));
  return {
    ingressNear: indexChoices(ingress, (policy) => [policy]),
    callers,
    callerCases: once(() => listIsolationCases([...callers], "egress")),
    egressRules,
    egressRulesNear: indexChoices(egressRules, listPeers),
    hops: new Map<string, Hop[]>(),
  };
});

type Applying<Item> = readonly [item: Item, when: Predicate];

const findHolding = <Item>(candidates: readonly Applying<Item>[], facts: Facts) =>
  candidates.filter(([, when]) => evaluate(when, facts) === true).map(([item]) => item);

const trace = (object: KubeObject, text: string): TraceStep => ({ stage: "network", object, text });

/** The cases that come before and after the rules: a policy that is not modelled applies, or one that is refuses. */
function listIsolationCases(
  policies: readonly Applying<Isolation>[],
  direction: string,
): { first: Case[]; last: Case } {
  const modelled = policies.filter(([{ unknownBecause }]) => !unknownBecause);
  const first = policies.flatMap(([{ object, unknownBecause }, when]): Case[] => {
    const summary = `${describeObject(object)} may decide on its ${direction}, and ${unknownBecause}`;
    return unknownBecause ? [{ when, next: cannotTell("unmodelled-kind", summary, direction) }] : [];
  });
  const describe = (facts: Facts) => {
    const names =
      summarize(findHolding(modelled, facts).map(({ object }) => describeObject(object))) || "a NetworkPolicy";
    const port = facts("port") === TUNNEL_PORT ? `, which ambient mode sends to port ${TUNNEL_PORT}` : "";
    return `no ${direction} rule of ${names} admits the connection${port}`;
  };
  const last: Case = {
    when: any(modelled.map(([, when]) => when)),
    steps: (facts) => findHolding(modelled, facts).map(({ object }) => trace(object, `no ${direction} rule fits`)),
    assumes: () => [ENFORCED],
    next: deny(describe),
  };
  return { first, last };
}

/** A NetworkPolicy grants no request: Istio's policies still have their say, or have none. */
function buildHop({ first, last }: ReturnType<typeof listIsolationCases>, rules: readonly Applying<PlacedRule>[]): Hop {
  const describe = (facts: Facts) =>
    unique(findHolding(rules, facts).map(({ policy }) => describeObject(policy.object)));
  const admitted: Case = {
    when: any(rules.map(([, when]) => when)),
    steps: (facts) =>
      findHolding(rules, facts).map(({ policy, index }) => trace(policy.object, `${policy.direction}[${index}]`)),
    next: allow((facts) => `admitted by ${summarize(describe(facts)) || "a NetworkPolicy"}`, { byDefault: true }),
  };
  return firstMatch([...first, admitted, last]);
}

function ingressHops(model: Model, pod: Workload, protocol: Protocol): Hop[] {
  const { ingressNear, hops } = indexNetwork(model);
  const onHost =
    !pod.hostNetwork || unknownCondition("the pod is on the host's network, where a NetworkPolicy may not apply");
  const policies = ingressNear(pod)
    .map((policy) => [policy, all([choosesPod(model, policy, pod), onHost])] as const)
    .filter(([, when]) => when !== false);
  if (policies.length === 0) return [];
  const rules = policies.flatMap(([policy, applies]) =>
    placeRules(policy).map((placed) => [placed, all([applies, opensPort(placed.rule, protocol, pod.ports)])] as const),
  );
  const key = JSON.stringify([
    policies.map(([{ object }, when]) => [objectKey(object), when]),
    rules.map(([, when]) => when),
  ]);
  return cached(hops, `ingress ${key}`, () => {
    const admits = ({ policy, rule: { peers } }: PlacedRule) =>
      peers.length === 0 ||
      any(
        peers.map((peer) =>
          peer.ipBlock ? callerIsInBlock(peer.ipBlock) : choosesCaller(model, choosePeers(policy, peer)),
        ),
      );
    return [
      buildHop(
        listIsolationCases(policies, "ingress"),
        rules.map(([placed, when]) => [placed, all([admits(placed), when])]),
      ),
    ];
  });
}

/** `reaches` says which rules have the destination among their peers, and on which ports. */
function egressHops(model: Model, reaches: readonly Applying<PlacedRule>[]): Hop[] {
  const { callers, callerCases, hops } = indexNetwork(model);
  if (callers.size === 0) return [];
  const rules = reaches.filter(([, when]) => when !== false);
  const key = JSON.stringify(rules.map(([{ policy, index }, when]) => [objectKey(policy.object), index, when]));
  return cached(hops, `egress ${key}`, () => [
    buildHop(
      callerCases(),
      rules.map(([placed, when]) => [placed, all([callers.get(placed.policy) ?? false, when])]),
    ),
  ]);
}

export function networkHops(model: Model, pod: Workload, protocol: Protocol): Hop[] {
  if (listIsolations(model).length === 0) return [];
  const isPeer = (policy: Isolation, peer: Peer): Predicate => {
    const { ipBlock } = peer;
    if (!ipBlock) return choosesPod(model, choosePeers(policy, peer), pod);
    const reason = `${describeObject(policy.object)} admits ${ipBlock.cidr}, which may or may not count for a pod`;
    return mayHoldPods(ipBlock) && unknownCondition(reason, JSON.stringify(ipBlock));
  };
  const reaches = indexNetwork(model)
    .egressRulesNear(pod)
    .map((placed): Applying<PlacedRule> => {
      const { policy, rule } = placed;
      const isAmongPeers = rule.peers.length === 0 || any(rule.peers.map((peer) => isPeer(policy, peer)));
      return [placed, all([isAmongPeers, opensPort(rule, protocol, pod.ports)])];
    });
  return [...egressHops(model, reaches), ...ingressHops(model, pod, protocol)];
}

export function mayBePeer(model: Model, policy: Isolation, peer: Peer, pod: Workload): boolean {
  return !peer.ipBlock && choosesPod(model, choosePeers(policy, peer), pod) !== false;
}

/** Whether an egress rule selects the pod as a peer, and names the protocol. */
export function isEgressPeer(model: Model, pod: Workload, protocol: Protocol): boolean {
  return indexNetwork(model)
    .egressRulesNear(pod)
    .some(
      ({ policy, rule: { peers, ports } }) =>
        ports.some((each) => each.protocol === protocol) && peers.some((peer) => mayBePeer(model, policy, peer, pod)),
    );
}

/** A connection to an address outside the cluster meets only the caller's own policies. */
export function addressHops(model: Model, address: string, protocol: Protocol): Hop[] {
  const facts = changeFacts(NOTHING_KNOWN, { "destination ip": encodeAddress(address) });
  const holds = (cidr: string) => evaluate(match("destination ip", addressBlock(cidr)), facts) === true;
  const reaches = indexNetwork(model).egressRules.map((placed): Applying<PlacedRule> => {
    const { peers } = placed.rule;
    const isAmongPeers =
      peers.length === 0 || peers.some(({ ipBlock }) => ipBlock && holds(ipBlock.cidr) && !ipBlock.except.some(holds));
    return [placed, isAmongPeers && opensPort(placed.rule, protocol, [])];
  });
  return egressHops(model, reaches);
}

const THROUGH_TUNNEL = changing({ port: TUNNEL_PORT });
const tunnelled = new WeakMap<Hop, Hop>();

export const networkLayer: Layer = {
  /** A pod's traffic changes when a policy selects it, and also when another pod's egress rule names it. */
  selectors: (model) =>
    listIsolations(model).flatMap((policy) => {
      const peers = policy.rules.flatMap(({ peers }) => peers.filter(({ ipBlock }) => !ipBlock));
      const choices =
        policy.direction === "ingress"
          ? [policy]
          : [{ namespace: policy.namespace }, ...peers.map((peer) => choosePeers(policy, peer))];
      return policy.unknownBecause
        ? []
        : choices.flatMap((choice) => listExamplePods(model, choice).map((pod) => ({ object: policy.object, ...pod })));
    }),

  hopsAt(model, { workload, transport }) {
    const hops = networkHops(model, workload, "TCP");
    // The port changes only for the nested hop.
    const onTunnelPort = (hop: Hop) =>
      cached(tunnelled, hop, () => firstMatch([{ when: true, next: [THROUGH_TUNNEL, hop] }]));
    return transport === "tunnel" ? hops.map(onTunnelPort) : hops;
  },
};

/** Makes up the namespaces and labels of pods that a choice includes. */
function listExamplePods(model: Model, { namespace, namespaceSelector = {}, podSelector = {} }: PodChoice) {
  const required = (podSelector.matchExpressions ?? []).filter(
    ({ operator }) => operator === "In" || operator === "Exists",
  );
  const usual = {
    ...Object.fromEntries(required.map(({ key, values = ["any"] }) => [key, values[0] ?? "any"])),
    ...podSelector.matchLabels,
  };
  const variants = (podSelector.matchExpressions ?? []).flatMap(({ key, values = ["any"] }) =>
    values.map((value) => ({ ...usual, [key]: value })),
  );
  const candidates = unique([...model.workloads.knownNamespaces(), ...listNamed(namespaceSelector), "any"]);
  const namespaces = namespace
    ? [namespace]
    : candidates.filter((name) => choosesNamespace(model, namespaceSelector, name, true));
  return namespaces.flatMap((each) => [usual, ...variants].map((labels) => ({ namespace: each, labels })));
}
