/** The cards that traffic passes or reaches: gateways, routes and accounts. */

import { backendsOfRoute, listServicePorts } from "../../../shared/analysis/backends.ts";
import { isUnseenGateway } from "../../../shared/analysis/exposure.ts";
import { explainForeignController, listProxies } from "../../../shared/analysis/gateway-proxies.ts";
import { findWorkloads } from "../../../shared/analysis/hops/pods.ts";
import { listIstioListeners } from "../../../shared/analysis/istio-gateways.ts";
import { GATEWAY_ROUTE_KINDS } from "../../../shared/analysis/kinds.ts";
import { listGatewayRoutes, type Model } from "../../../shared/analysis/model.ts";
import { listExposedServices } from "../../../shared/analysis/reach/targets.ts";
import { backendsOfRule, forwardByVirtualRoute } from "../../../shared/analysis/route-backends.ts";
import { findServiceWaypoint } from "../../../shared/analysis/waypoints.ts";
import { type Backend, describePods, formatAccount, type Workload } from "../../../shared/analysis/workloads.ts";
import { byName, describeObject, type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { ACCOUNT_LABEL } from "../../../shared/desired/smi.ts";
import type { Policy } from "../../../shared/mesh/istio/policy.ts";
import { GATEWAY_LABEL, type Labels } from "../../../shared/mesh/istio/workload.ts";
import { Gateway } from "../../../shared/mesh/routing/kinds.ts";
import type { GatewayNode, RouteNode } from "../../../shared/mesh/routing/nodes.ts";
import { Route } from "../../../shared/mesh/routing/openshift-route.ts";
import { append, groupBy, unique } from "../../../shared/runtime/collections.ts";
import type { Arrow, Card, Named } from "../graph.ts";
import { namedAs, type Sheet } from "./sheet.ts";

export const ACCOUNT = "ServiceAccount";

export class Places {
  /** The pods that each card stands for. */
  readonly workloads = new Map<Card, readonly Workload[]>();
  /** The routes that each gateway accepts. */
  readonly routes = new Map<Card, Card[]>();
  /** The arrows to each backend from those routes whose gateways or router have known identities. */
  readonly forwards = new Map<Card, Arrow[]>();
  readonly #atWaypoints = new Map<Card, Policy[]>();
  readonly #istioGateways = new Map<KubeObject, Card>();
  readonly #model: Model;
  readonly #sheet: Sheet;
  /** An account that only runs gateways is drawn as those gateways. */
  readonly #gatewaysByAccount = new Map<string, Card[]>();

  constructor(model: Model, sheet: Sheet) {
    this.#model = model;
    this.#sheet = sheet;
    // From the objects, since one that cannot be read is not in the topology.
    for (const object of model.ofKind(Gateway)) sheet.card(namedAs(object), "gateway");
    for (const object of [...GATEWAY_ROUTE_KINDS, Route].flatMap(model.ofKind)) sheet.card(namedAs(object), "route");

    for (const gateway of model.topology.gateways.values()) {
      const proxies = unique(listProxies(model, gateway).map(({ workload }) => workload));
      const hosts = gateway.listeners.map(({ hostname }) => hostname);
      this.#addGateway(gateway.object, hosts, proxies);
    }
    this.#addIstioGateways();
    for (const account of model.workloads.accounts()) this.ofAccount(account);
    this.#addVirtualServices();
    for (const route of listGatewayRoutes(model)) this.#addGatewayRoute(route);
    for (const route of model.routes) {
      const card = sheet.card(namedAs(route.object), "route");
      card.detail = route.spec.hosts.join(", ") + (route.spec.path === "/" ? "" : route.spec.path);
      this.#addBackends(card, backendsOfRoute(model, route), true);
    }
    this.#addServices();
    this.#addUnseenPods();
  }

  /** For `namespace/name`. */
  ofAccount(account: string): Card[] {
    const gateways = this.#gatewaysByAccount.get(account);
    if (gateways) return gateways;
    const card = this.#sheet.card(namedBy(ACCOUNT, account), "account");
    const workloads = this.#model.workloads.of(account);
    this.workloads.set(card, workloads);
    const names = unique(workloads.flatMap(({ object }) => object?.metadata.name ?? []));
    // Many programs run as `default`, and only their own names tell such cards apart.
    if (names.length === 0) card.detail = "no known workload";
    else if (!names.every((name) => card.name.startsWith(name))) card.detail = names.join(", ");
    return [card];
  }

  /** A gateway calls a backend through its routes, so what it is granted goes on their arrows. */
  findRoutedArrows(caller: Card, callee: Card): Arrow[] {
    return this.routes.get(caller)?.flatMap((route) => this.#sheet.findArrow(route, callee) ?? []) ?? [];
  }

  findCards(isWanted: (pod: Workload) => boolean): Card[] {
    return [...this.workloads].flatMap(([card, pods]) => (pods.some(isWanted) ? card : []));
  }

  /** The card of the pods that a policy selects and the files lack, as when they come from a remote chart. */
  ofUnseenPods(namespace: string, labels: Labels): Card {
    const card = this.#sheet.card({ kind: "Pods", namespace, name: Object.values(labels).join(", ") }, "outline");
    card.detail = "no known workload";
    card.notes = [describePods(labels)];
    this.workloads.set(card, [this.#model.workloads.synthesize(namespace, undefined, labels)]);
    return card;
  }

  #addUnseenPods(): void {
    const model = this.#model;
    const placed = new Set([...this.workloads.values()].flat().flatMap((pod) => model.policies.at(pod)));
    for (const policy of model.policies.all) {
      const { object, namespace, scope } = policy;
      const labels = "labels" in scope ? scope.labels : {};
      const isForAccount = ACCOUNT_LABEL in labels;
      if (placed.has(policy) || model.isGenerated(object) || isForAccount || Object.keys(labels).length === 0) continue;
      this.ofUnseenPods(namespace, labels);
    }
  }

  /** Istio's Gateways are settings of the pods that they select, so those of the same pods share one card. */
  #addIstioGateways(): void {
    const bound = listIstioListeners(this.#model).flatMap(({ pod, servers }) =>
      servers.map((each) => ({ pod, ...each })),
    );
    const podsByGateway = new Map(
      [...groupBy(bound, ({ gateway }) => gateway)].map(([gateway, servers]) => [
        gateway,
        unique(servers.map(({ pod }) => pod)),
      ]),
    );
    const identifyPods = (gateway: KubeObject) =>
      podsByGateway
        .get(gateway)
        ?.map(({ object, labels }) => JSON.stringify([object?.metadata, labels]))
        .join();
    for (const servers of groupBy(bound, ({ gateway }) => identifyPods(gateway)).values()) {
      const [first, ...others] = unique(servers.map(({ gateway }) => gateway)).sort(byName);
      if (!first) continue;
      const hosts = servers.flatMap(({ server }) => server.hosts.map((host) => host.replace(/.*\//, "")));
      const card = this.#addGateway(first, hosts, podsByGateway.get(first) ?? []);
      for (const gateway of others) this.#sheet.row(card, gateway);
      for (const gateway of [first, ...others]) this.#istioGateways.set(gateway, card);
    }
  }

  #addVirtualServices(): void {
    for (const { port, virtualHosts } of listIstioListeners(this.#model)) {
      for (const { hostname, routes } of virtualHosts) {
        for (const [object, own] of groupBy(routes, (route) => route.object)) {
          const card = this.#sheet.card(namedAs(object), "route");
          const paths = unique(own.flatMap(({ match }) => Object.values(match.uri ?? {}))).join(", ");
          card.detail ??=
            (hostname === "*" && paths ? "" : hostname) + (paths === "/" && hostname !== "*" ? "" : paths);
          for (const gateway of unique(own.flatMap((route) => this.#istioGateways.get(route.gateway) ?? []))) {
            if (!this.#sheet.findArrow(gateway, card)) append(this.routes, gateway, card);
            this.#sheet.arrow(gateway, card);
          }
          this.#addBackends(
            card,
            own.flatMap((route) => forwardByVirtualRoute(this.#model, route, port).backends),
            false,
          );
        }
      }
    }
  }

  /** A Service is drawn where it is a way in from outside, and a waypoint gets an arrow to what it stands before. */
  #addServices(): void {
    const model = this.#model;
    for (const { object } of listExposedServices(model)) {
      const card = this.#sheet.card(namedAs(object), "route");
      card.detail = "open to outside the cluster";
      const pods = findWorkloads(model, { to: `Service/${qualifiedName(object.metadata)}` }).filter(
        (pod) => pod.object,
      );
      for (const callee of unique(pods.map(formatAccount)).flatMap((account) => this.ofAccount(account)))
        this.#sheet.arrow(card, callee);
    }
    for (const [card, pods] of [...this.workloads]) {
      for (const service of unique(pods.flatMap((pod) => listServicePorts(model, pod)).map((each) => each.service))) {
        const waypoint = findServiceWaypoint(model, service);
        if (!waypoint) continue;
        const proxy = this.#sheet.card(namedBy(Gateway.kind, waypoint.key), "outline");
        proxy.detail = waypoint.gateway ? "waypoint" : "waypoint, not in these files";
        this.#sheet.arrow(proxy, card).notes.push(`It is the waypoint of ${describeObject(service)}`);
        // The policies that target the waypoint itself are on its own card.
        const forService = model.policies
          .at(waypoint.pod, service.metadata)
          .filter((policy) => !model.policies.at(waypoint.pod).includes(policy));
        for (const policy of forService) append(this.#atWaypoints, card, policy);
      }
    }
  }

  /** Lists the policies of a card's pods, and those that a waypoint enforces for their Services. */
  listPolicies(card: Card): Policy[] {
    const own = (this.workloads.get(card) ?? []).flatMap((pod) => this.#model.policies.at(pod));
    return unique([...own, ...(this.#atWaypoints.get(card) ?? [])]);
  }

  #addGateway(object: KubeObject, hosts: readonly string[], proxies: readonly Workload[]): Card {
    const card = this.#sheet.card(namedAs(object), "gateway");
    card.detail = unique(hosts).join(", ");
    this.workloads.set(card, proxies);
    card.notes = unique(
      proxies.filter(({ account }) => account).map((proxy) => `Its pods run as ${formatAccount(proxy)}.`),
    );
    const isProxy = (each: Workload) =>
      !each.object || GATEWAY_LABEL in each.labels || proxies.some((proxy) => proxy.object === each.object);
    for (const account of unique(proxies.filter((proxy) => proxy.account).map(formatAccount))) {
      if (this.#model.workloads.of(account).every(isProxy)) append(this.#gatewaysByAccount, account, card);
    }
    return card;
  }

  #addGatewayRoute(route: RouteNode): void {
    const card = this.#sheet.card(namedAs(route.object), "route");
    // With its paths, since a policy here says nothing of the other routes of its hostname.
    const paths = unique(route.spec.rules.flatMap(({ matches }) => matches.map(({ path }) => path.value))).join(", ");
    card.detail = route.spec.hostnames.join(", ") + (paths === "/" ? "" : paths);
    for (const key of route.parents) {
      const gateway = this.#sheet.card(namedBy(Gateway.kind, key), "outline");
      if (gateway.role === "outline") gateway.detail = this.#model.offline ? "not in these files" : "not found";
      const arrow = this.#sheet.arrow(gateway, card);
      if (route.attachments.some((attachment) => attachment.gateway.key === key)) append(this.routes, gateway, card);
      else if (isUnseenGateway(this.#model, key)) arrow.label = "?";
      else Object.assign(arrow, { label: "not attached", broken: true, notes: route.detached });
    }
    const backends = route.spec.rules.flatMap((_, index) => backendsOfRule(this.#model, route, index));
    this.#addBackends(card, backends, this.#knowsCallers(route));
  }

  /** With a parent of another kind, such as a Service, any account may be the caller. */
  #knowsCallers({ spec, parents, attachments }: RouteNode): boolean {
    const model = this.#model;
    const isKnown = (gateway: GatewayNode) => {
      const accounts = listProxies(model, gateway).map(({ workload }) => formatAccount(workload));
      const areItsOwn = accounts.length > 0 && accounts.every((account) => this.#gatewaysByAccount.has(account));
      return areItsOwn && !explainForeignController(model, gateway);
    };
    return (
      attachments.length > 0 &&
      spec.parentRefs.every(({ kind }) => kind === Gateway.kind) &&
      attachments.every(({ gateway }) => isKnown(gateway)) &&
      !parents.some((key) => isUnseenGateway(model, key))
    );
  }

  #addBackends(route: Card, backends: readonly Backend[], knowsCallers: boolean): void {
    for (const { service, workloads } of backends) {
      const accounts = unique(workloads.filter(({ account }) => account).map(formatAccount));
      const cards = accounts.flatMap((account) => this.ofAccount(account));
      for (const card of cards.length > 0 ? cards : [this.#unknownBackend(service, workloads)]) {
        const arrow = this.#sheet.arrow(route, card);
        arrow.notes.push(`Forwards to Service ${service}`);
        if (knowsCallers) append(this.forwards, card, arrow);
      }
    }
  }

  #unknownBackend(service: string, syntheticWorkloads: readonly Workload[]): Card {
    const card = this.#sheet.card(namedBy("Service", service), "outline");
    card.detail = "no known workload";
    this.workloads.set(card, syntheticWorkloads);
    return card;
  }
}

/** From `namespace/name`. */
export function namedBy(kind: string, key: string): Named {
  const slash = key.indexOf("/");
  return { kind, namespace: key.slice(0, slash), name: key.slice(slash + 1) };
}
