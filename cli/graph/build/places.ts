/** The cards that traffic passes or reaches: gateways, routes and accounts. */

import { backendsOfRoute } from "../../../shared/analysis/backends.ts";
import { isUnseenGateway } from "../../../shared/analysis/exposure.ts";
import { explainForeignController, listProxies } from "../../../shared/analysis/gateway-proxies.ts";
import { GATEWAY_ROUTE_KINDS } from "../../../shared/analysis/kinds.ts";
import { listGatewayRoutes, type Model } from "../../../shared/analysis/model.ts";
import { backendsOfRule } from "../../../shared/analysis/route-backends.ts";
import { accountOf, type Backend, type Workload } from "../../../shared/analysis/workloads.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { GATEWAY_LABEL } from "../../../shared/mesh/istio/workload.ts";
import { Gateway } from "../../../shared/mesh/routing/kinds.ts";
import type { GatewayNode, RouteNode } from "../../../shared/mesh/routing/nodes.ts";
import { Route } from "../../../shared/mesh/routing/openshift-route.ts";
import { append, unique } from "../../../shared/runtime/collections.ts";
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
    for (const account of model.workloads.accounts()) this.ofAccount(account);
    for (const route of listGatewayRoutes(model)) this.#addGatewayRoute(route);
    for (const route of model.routes) {
      const card = sheet.card(namedAs(route.object), "route");
      card.detail = route.spec.hosts.join(", ") + (route.spec.path === "/" ? "" : route.spec.path);
      this.#addBackends(card, backendsOfRoute(model, route), true);
    }
  }

  /** For `namespace/name`. */
  ofAccount(account: string): Card[] {
    const gateways = this.#gatewaysByAccount.get(account);
    if (gateways) return gateways;
    const card = this.#sheet.card(namedBy(ACCOUNT, account), "account");
    const workloads = this.#model.workloads.of(account);
    this.workloads.set(card, workloads);
    if (!workloads.some(({ object }) => object)) card.detail = "no known workload";
    return [card];
  }

  #addGateway(object: KubeObject, hosts: readonly string[], proxies: readonly Workload[]): void {
    const card = this.#sheet.card(namedAs(object), "gateway");
    card.detail = unique(hosts).join(", ");
    this.workloads.set(card, proxies);
    const isProxy = (each: Workload) =>
      !each.object || GATEWAY_LABEL in each.labels || proxies.some((proxy) => proxy.object === each.object);
    for (const account of unique(proxies.filter((proxy) => proxy.account).map(accountOf))) {
      if (this.#model.workloads.of(account).every(isProxy)) append(this.#gatewaysByAccount, account, card);
    }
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
      const accounts = listProxies(model, gateway).map(({ workload }) => accountOf(workload));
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
      const accounts = unique(workloads.filter(({ account }) => account).map(accountOf));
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
