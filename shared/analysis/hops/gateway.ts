/**
 * A request through a Gateway. For `https://a.example/admin`, the hops are:
 *
 * 1. The virtual host `a.example` of the listener that the TLS server name picks, and there the first route that fits.
 * 2. The listener's check of client certificates, if it has one.
 * 3. The route's patch from `auth-policy`, which tags the request and may give it Authorino's key.
 * 4. The layers at the gateway's own pod.
 * 5. One of the rule's backends, whose pod sees the gateway as the caller.
 */
import { byAge, type KubeObject, qualifiedName } from "../../cluster/object.ts";
import { EnvoyFilter } from "../../desired/envoy-filter.ts";
import { MARK_CONDITION } from "../../mesh/authorino/route-keys.ts";
import { readFilterSelector } from "../../mesh/istio/envoy-filter.ts";
import { countTrustedProxies } from "../../mesh/istio/mesh-config.ts";
import { type RoutePatch, readRoutePatches } from "../../mesh/istio/route-patches.ts";
import { copyOf, type FactChanges, type Field } from "../../mesh/predicate/fields.ts";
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
    const patch = indexPatches(model)(proxy.workload).get(`${virtualHost.envoyName} ${entry.envoyName}`);
    const routed = { hosts: isOnHost(virtualHost.hostname), lookupKey: patch?.check().lookupKey };
    const port = proxy.port?.toString() ?? unknown("the port is not known");
    const next = [
      changing({ port, [TAG]: null, ...enterGateway(model, proxy.workload) }),
      ...(patch ? [patchHop(patch)] : []),
      ...hopsAtPod(model, { workload: proxy.workload, gateway: routed }),
      ...(forwarding.backends.length > 0 ? [WITHOUT_TAG] : []),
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
  if (trusted === 0) return { "remote ip": copyOf("source ip") };
  return {
    "remote ip": { id: "forwarded", derive: (facts) => readRemoteAddress(facts, trusted), searchedAs: "remote ip" },
  };
}

const TAG: Field = `metadata ${MARK_CONDITION}`;
const WITHOUT_TAG = changing({ [TAG]: null });

function patchHop({ filter, routeName, check }: RoutePatch): Hop {
  const { admits, tags } = check();
  const trace = (text: string) => (): TraceStep[] => [
    { stage: "route check", object: filter, text: `${routeName} ${text}` },
  ];
  return firstMatch([
    {
      when: not(admits),
      steps: trace("was another rule when this filter was written"),
      next: deny("the route has changed since its EnvoyFilter was written"),
    },
    ...tags.map(({ tag, when }): Case => ({ when, steps: trace(`is tagged ${tag}`), changes: { [TAG]: tag } })),
    { when: true, steps: trace("leaves the request without a tag") },
  ]);
}

/** Istio applies the oldest filter first, so the newest has the last word. */
const indexPatches = perModel((model) => {
  const filters = model
    .ofKind(EnvoyFilter)
    .filter(model.isGenerated)
    .sort(byAge)
    .map((filter) => ({
      appliesTo: readFilterSelector(filter, model.mesh.rootNamespace),
      patches: once(() => readRoutePatches(filter)),
    }));
  const byWorkload = new Map<Workload, Map<string, RoutePatch>>();
  return (workload: Workload) =>
    cached(byWorkload, workload, () => {
      const patches = filters.filter(({ appliesTo }) => appliesTo(workload)).flatMap(({ patches }) => patches());
      return new Map(patches.map((patch) => [`${patch.virtualHost} ${patch.routeName}`, patch]));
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
