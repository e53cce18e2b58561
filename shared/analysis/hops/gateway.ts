/**
 * A request through a Gateway. For `https://a.example/admin`, the hops are:
 *
 * 1. The virtual host `a.example` of the listener that the TLS server name picks, and there the first route that fits.
 * 2. The listener's check of client certificates, if it has one.
 * 3. The route's patch from `auth-policy`, which tags the request and may give it Authorino's key.
 * 4. The layers at the gateway's own pod.
 * 5. One of the rule's backends, whose pod sees the gateway as the caller.
 */

import { describeObject, type KubeObject, qualifiedName } from "../../cluster/object.ts";
import { EnvoyFilter } from "../../desired/envoy-filter.ts";
import { CUSTOM_RULE_CONDITION, TAG_CONDITION, TCP_CONDITION } from "../../mesh/authorino/route-keys.ts";
import { listRuleClusters } from "../../mesh/istio/cluster-condition.ts";
import { readFilterSelector } from "../../mesh/istio/envoy-filter.ts";
import { formatPatchKey } from "../../mesh/istio/gateway-filter.ts";
import { OPEN_TAG } from "../../mesh/istio/guard.ts";
import { countTrustedProxies } from "../../mesh/istio/mesh-config.ts";
import {
  byApplication,
  deniesVirtualServices,
  insertsCheckFilter,
  type RouteCheck,
  type RoutePatch,
  readRoutePatches,
} from "../../mesh/istio/route-patches.ts";
import { copyField, type FactChanges, type Field } from "../../mesh/predicate/fields.ts";
import { hostname } from "../../mesh/predicate/patterns.ts";
import { all, any, match, not, type Predicate, present } from "../../mesh/predicate/predicate.ts";
import { unknown } from "../../mesh/predicate/truth.ts";
import { ANY_HOST, isUnder } from "../../mesh/routing/hostnames.ts";
import type { GatewayNode } from "../../mesh/routing/nodes.ts";
import { buildRouteTables, type RouteEntry, type Socket, type VirtualHost } from "../../mesh/routing/route-table.ts";
import { cached, once } from "../../runtime/collections.ts";
import { certificateCheck } from "../client-checks.ts";
import { explainForeignController, type GatewayProxy, listProxies } from "../gateway-proxies.ts";
import { type Model, perModel } from "../model.ts";
import { readRemoteAddress } from "../request-facts.ts";
import { forwardByRule } from "../route-backends.ts";
import type { Workload } from "../workloads.ts";
import { findPolicyByKey } from "./authorino.ts";
import { recordRoute } from "./forward.ts";
import {
  always,
  anyOneOf,
  type Case,
  cannotTell,
  changing,
  deny,
  firstMatch,
  type Hop,
  type TraceStep,
} from "./hop.ts";
import { hopsAtPod } from "./layers.ts";
import { beyondGatewayHops } from "./service.ts";

/** A hostname that a gateway or a router serves. */
export interface ServedHost {
  hostname: string;
  /** The requests for it. A more specific hostname may take some of them. */
  when: Predicate;
  /** The requests that one of its routes takes. */
  isRouted(): Predicate;
  hop: Hop;
}

export interface GatewayOptions {
  /** Leaves out the backends' own policies. They see the gateway as the caller, so they say nothing of who sent the request. */
  stopAtGateway?: boolean;
}

export function isOnHost(name: string, field: Field = "host"): Predicate {
  return name === ANY_HOST || match(field, hostname(name));
}

export function listGatewayHosts(
  model: Model,
  gateway: GatewayNode,
  socket: Socket,
  options: GatewayOptions = {},
): ServedHost[] {
  const tables = buildRouteTables(gateway).filter(
    ({ scheme, port }) => scheme === socket.scheme && port === socket.port,
  );
  return tables.flatMap(({ serverName, virtualHosts }, position) => {
    // Of two listeners for one server name, Envoy gets only the first.
    if (tables.findIndex((other) => other.serverName === serverName) < position) return [];
    const narrower = tables.filter((other) => other.serverName !== serverName && isUnder(other.serverName, serverName));
    const picksNarrower = any(narrower.map((other) => isOnHost(other.serverName, "server name")));
    const picksTable = all([isOnHost(serverName, "server name"), not(picksNarrower)]);
    return virtualHosts.map((virtualHost) => ({
      hostname: virtualHost.hostname,
      when: all([isOnHost(virtualHost.hostname), picksTable]),
      isRouted: () => any(virtualHost.entries.map(({ when }) => when)),
      hop: firstMatch(() => listRouteCases(model, virtualHost, options)),
    }));
  });
}

function listRouteCases(model: Model, virtualHost: VirtualHost, options: GatewayOptions): Case[] {
  const { hostname, entries } = virtualHost;
  const routes = entries.map(
    (entry): Case => ({
      when: entry.when,
      steps: () => [traceListener(entry), traceRoute(entry)],
      next: [firstMatch(() => [followRoute(model, virtualHost, entry, options)])],
    }),
  );
  return [
    // Every request has a path, but it is not known for one whose characters Envoy may refuse.
    { when: not(present("path")), next: deny("Envoy refuses the path") },
    ...routes,
    {
      when: true,
      steps: () => entries.slice(0, 1).map(traceListener),
      next: deny(`no rule of the routes for ${hostname} matches, so the gateway answers 404`),
    },
  ];
}

function followRoute(
  model: Model,
  virtualHost: VirtualHost,
  entry: RouteEntry,
  { stopAtGateway }: GatewayOptions,
): Case {
  const { gateway, listener, route, rule } = entry;
  const forwarding = forwardByRule(model, route, rule, entry.match);
  const clientCheck = certificateCheck(gateway, listener);
  const start = [recordRoute(route.object, forwarding), ...(clientCheck ? [always({ next: clientCheck })] : [])];

  const foreign = explainForeignController(model, gateway);
  const proxies = listProxies(model, gateway).filter(({ listenerPort }) => listenerPort === listener.port);
  if (foreign || proxies.length === 0) {
    const next = foreign
      ? cannotTell("foreign-gateway", `the gateway may not enforce Istio's policies: ${foreign}`)
      : cannotTell("missing-pods", "the pods behind the gateway's address are not known");
    return { when: true, next: [...start, always({ next })] };
  }

  const throughProxy = (proxy: GatewayProxy): Case => {
    const { hops: checkHops, lookupKey } = checkRoute(model, proxy.workload, virtualHost, entry);
    const envoyRoute = { virtualHost: virtualHost.envoyName, name: entry.envoyName };
    const routed = { hosts: isOnHost(virtualHost.hostname), lookupKey, envoyRoute };
    const next = [
      arrivalHops(model)(proxy),
      ...checkHops,
      ...hopsAtPod(model, { workload: proxy.workload, gateway: routed }),
      ...(forwarding.backends.length > 0 ? [DROP_METADATA] : []),
      ...beyondGatewayHops(model, proxy.workload, forwarding, stopAtGateway),
    ];
    return { when: true, next };
  };

  const isPending = route.attachments.some((each) => each.gateway === gateway && each.verdict === "pending");
  const notes = () =>
    isPending ? [`The gateway has not yet accepted ${route.object.kind} ${qualifiedName(route.object.metadata)}.`] : [];
  return { when: true, notes, next: [...start, anyOneOf("the gateway's pod", proxies.map(throughProxy))] };
}

/** A gateway takes the client's address from `X-Forwarded-For` only as far as it trusts the proxies in front of it. */
export function enterGateway({ mesh }: Model, { annotations }: Workload): FactChanges {
  const trusted = countTrustedProxies(mesh, annotations);
  if (trusted === 0) return { "remote ip": copyField("source ip") };
  return {
    "remote ip": { id: "forwarded", derive: (facts) => readRemoteAddress(facts, trusted), searchedAs: "remote ip" },
  };
}

const TAG: Field = `metadata ${TAG_CONDITION}`;

/** What the filters of a gateway leave in a request's metadata. A request has none of it when it arrives anywhere. */
export const NO_METADATA: FactChanges = {
  [TAG]: null,
  [`metadata ${CUSTOM_RULE_CONDITION}`]: null,
  [`metadata ${TCP_CONDITION}`]: null,
};

const DROP_METADATA = changing(NO_METADATA);

/** All routes of a proxy share this hop, so that what follows from it is worked out once. */
const arrivalHops = perModel((model) => {
  const hops = new Map<GatewayProxy, Hop>();
  return (proxy: GatewayProxy) =>
    cached(hops, proxy, () => {
      const port = proxy.port?.toString() ?? unknown("the port is not known");
      return changing({ port, ...NO_METADATA, ...enterGateway(model, proxy.workload) });
    });
});

function patchHop(model: Model, { filter, routeName }: RoutePatch, { admits, tags, lookupKey }: RouteCheck): Hop {
  // A filter may hold the patches of rules with different policies, and then only the key tells whose this one is.
  const source =
    lookupKey === undefined
      ? model.findSource(filter)
      : (findPolicyByKey(model, lookupKey) ?? model.findSource(filter));
  const trace = (text: string) => (): TraceStep[] => [
    ...(source ? [{ stage: "policy", object: source, text: "" }] : []),
    { stage: "route check", object: filter, text: `${routeName} ${text}` },
  ];
  const isClosed = admits === false && tags.length === 0;
  return firstMatch([
    {
      when: not(admits),
      steps: trace(isClosed ? "is closed" : "does not admit the request"),
      next: deny(
        isClosed
          ? `the rule is closed, since ${source ? describeObject(source) : "its policy"} cannot be enforced on it`
          : "the EnvoyFilter's patch of this name is for another rule, or the rule has changed since",
      ),
    },
    ...tags.map(({ tag, when }): Case => ({ when, steps: trace(`is tagged ${tag}`), changes: { [TAG]: tag } })),
    { when: true, steps: trace("leaves the request without a tag") },
  ]);
}

/** The hop of the gateway's first filter, and the key that the route's patch gives to Authorino. */
function checkRoute(
  model: Model,
  workload: Workload,
  virtualHost: VirtualHost,
  { route, rule, envoyName }: RouteEntry,
) {
  const { patches, guard } = indexPatches(model)(workload);
  const patch = patches.get(formatPatchKey(virtualHost.envoyName, envoyName));
  const check = patch?.check(listRuleClusters(route, rule).filter((cluster) => cluster !== undefined));
  const hasNoPatch = () =>
    always({ steps: () => [{ stage: "route check", text: `${envoyName} has no patch, and so no tag` }] });
  const hops = guard ? [patch && check ? patchHop(model, patch, check) : hasNoPatch()] : [];
  return { hops, lookupKey: check?.lookupKey };
}

/** The same for a VirtualService's route. It has no patch, so it gets what the guard's own filter gives it. */
export function checkVirtualRoute(model: Model, workload: Workload): Hop[] {
  const { guard } = indexPatches(model)(workload);
  if (!guard) return [];
  const trace = (text: string) => (): TraceStep[] => [{ stage: "route check", object: guard, text }];
  return deniesVirtualServices(guard)
    ? [always({ steps: trace("the routes of VirtualServices get no tag") })]
    : [always({ steps: trace("the routes of VirtualServices are tagged open"), changes: { [TAG]: OPEN_TAG } })];
}

const indexPatches = perModel((model) => {
  const filters = model
    .ofKind(EnvoyFilter)
    .filter(model.isGenerated)
    .sort(byApplication)
    .map((filter) => ({
      filter,
      appliesTo: readFilterSelector(filter, model.mesh.rootNamespace),
      patches: once(() => readRoutePatches(filter)),
    }));
  const byWorkload = new Map<Workload, { patches: Map<string, RoutePatch>; guard?: KubeObject }>();
  return (workload: Workload) =>
    cached(byWorkload, workload, () => {
      const applying = filters.filter(({ appliesTo }) => appliesTo(workload));
      const patches = applying
        .flatMap(({ patches }) => patches())
        .filter(({ namespace = workload.namespace }) => namespace === workload.namespace);
      return {
        patches: new Map(patches.map((patch) => [formatPatchKey(patch.virtualHost, patch.routeName), patch])),
        guard: applying.findLast(({ filter }) => insertsCheckFilter(filter, workload.namespace))?.filter,
      };
    });
});

export function listPatchedGateways(model: Model, filter: KubeObject): GatewayNode[] {
  const appliesTo = readFilterSelector(filter, model.mesh.rootNamespace);
  return [...model.topology.gateways.values()].filter((gateway) =>
    listProxies(model, gateway).some(({ workload }) => appliesTo(workload)),
  );
}

function traceListener({ gateway, listener: { name, protocol, port } }: RouteEntry): TraceStep {
  return { stage: "gateway", object: gateway.object, text: `listener ${name} (${protocol} ${port})` };
}

function traceRoute({ route, rule, match: { path, method, headers, queryParams } }: RouteEntry): TraceStep {
  const tests = [...headers, ...queryParams].map(({ name, value }) => `${name}=${value}`);
  const described = [method, path.type, path.value, ...tests].filter(Boolean).join(" ");
  return { stage: "route", object: route.object, text: `rules[${rule}]: ${described}` };
}
