/**
 * Whether a route is attached to a gateway, and under which hostnames on which listeners. This follows
 * https://github.com/istio/istio/blob/1.29.6/pilot/pkg/config/kube/gateway/conversion.go
 */
import { describeObject, type KubeObject, objectKey } from "../../cluster/object.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { intersectHosts, isUnder } from "./hostnames.ts";
import { GATEWAY_GROUP } from "./kinds.ts";
import type { Attachment, Binding, GatewayNode, ListenerNode, RouteNode, Topology } from "./nodes.ts";
import type { Listener, ParentRef } from "./schema.ts";

export interface AttachmentContext extends Pick<Topology, "admitsNamespace"> {
  /** No controller has judged these routes, so one without a status is judged here. */
  offline: boolean;
}

export function speaksHttp({ protocol }: Listener): boolean {
  return protocol === "HTTP" || protocol === "HTTPS";
}

/** The `objectKey` of the object that a reference names, for a reference that is made in `ownNamespace`. */
export function resolveParentKey({ group, kind, namespace, name }: ParentRef, ownNamespace: string): string {
  return objectKey({ apiVersion: `${group}/`, kind, metadata: { namespace: namespace ?? ownNamespace, name } });
}

/** The conditions that controllers have given the route for its present spec, under the parents that pass the test. */
export function listRouteConditions(route: RouteNode, isWanted: (parent: ParentRef) => boolean = () => true) {
  const { generation } = route.object.metadata;
  const isCurrent = ({ observedGeneration }: { observedGeneration?: number }) =>
    observedGeneration === undefined || generation === undefined || observedGeneration >= generation;
  return (route.status?.parents ?? [])
    .filter(({ parentRef }) => isWanted(parentRef))
    .flatMap(({ conditions }) => conditions.map((condition) => ({ ...condition, isCurrent: isCurrent(condition) })));
}

/**
 * Attaches the route through each of `parents`, which are the Gateway itself and its ListenerSets. Why a parent does not
 * serve the route is added to `route.detached`.
 */
export function attach(
  route: RouteNode,
  gateway: GatewayNode,
  parents: readonly KubeObject[],
  context: AttachmentContext,
): Attachment | undefined {
  const results = parents.map((parent) => bindToParent(route, gateway, parent, context));
  route.detached.push(...results.filter((result) => typeof result === "string"));
  const served = results.filter((result) => typeof result !== "string");
  if (served.length === 0) return undefined;

  const bindings = served.flatMap((result) => result.bindings);
  const byHost = [...groupBy(bindings, ({ host }) => host)];
  const hosts = new Map(byHost.map(([host, alike]) => [host, unique(alike.map(({ listener }) => listener))]));
  const unjudged = context.offline && !route.status?.parents ? "assumed" : "pending";
  const verdict = served.some(({ isAccepted }) => isAccepted) ? "accepted" : unjudged;
  return { route, gateway, verdict, bindings, hosts };
}

function bindToParent(
  route: RouteNode,
  gateway: GatewayNode,
  parent: KubeObject,
  context: AttachmentContext,
): { bindings: Binding[]; isAccepted: boolean } | string {
  const title = describeObject(parent);
  const namesParent = (reference: ParentRef) => resolveParentKey(reference, route.namespace) === objectKey(parent);
  const verdicts = listRouteConditions(route, namesParent).filter(({ type }) => type === "Accepted");
  const isAccepted = verdicts.some(({ status }) => status === "True");
  const refusal = verdicts.find(({ status, isCurrent }) => status === "False" && isCurrent);
  if (refusal && !isAccepted) return `${title} has not accepted it (${refusal.reason ?? "no reason given"})`;

  const references = route.spec.parentRefs.filter(namesParent);
  const listeners = gateway.listeners.filter((listener) => listener.parent === parent && speaksHttp(listener));
  const named = listeners.filter((listener) => references.some((reference) => namesListener(reference, listener)));
  if (named.length === 0) return `${title} has no HTTP or HTTPS listener that fits its parentRefs`;

  const admitting = named.filter(
    (listener) => admitsKind(listener, route) && context.admitsNamespace(listener, route.namespace),
  );
  const admitted = bind(route, admitting);
  // The controller's word stands where the specs seem to disagree, as when files lack the labels of a Namespace.
  const candidates = admitted.length === 0 && isAccepted ? bind(route, named) : admitted;
  if (candidates.length === 0) {
    return admitting.length === 0
      ? `the allowedRoutes of ${title} do not admit it`
      : `no listener of ${title} serves its hostnames`;
  }

  const bindings = candidates.filter((binding) => !belongsToOtherListener(binding, listeners));
  if (bindings.length === 0) return `its hostnames belong to more specific listeners of ${title}`;
  return { bindings, isAccepted };
}

function namesListener({ sectionName, port }: ParentRef, listener: Listener): boolean {
  return (sectionName ?? listener.name) === listener.name && (port ?? listener.port) === listener.port;
}

function admitsKind({ allowedRoutes: { kinds } }: Listener, route: RouteNode): boolean {
  return kinds.length === 0 || kinds.some(({ group, kind }) => group === GATEWAY_GROUP && kind === route.object.kind);
}

function bind(route: RouteNode, listeners: readonly ListenerNode[]): Binding[] {
  return unique(route.spec.hostnames).flatMap((declared) =>
    listeners.flatMap((listener) =>
      intersectHosts([declared], [listener.hostname]).map((host) => ({ listener, declared, host })),
    ),
  );
}

/**
 * Listener isolation: only the most specific listener of a port serves a hostname. Istio tests the hostname that the
 * route declares, and compares only the listeners of one Gateway or of one ListenerSet.
 * https://gateway-api.sigs.k8s.io/reference/spec/#gatewayspec
 */
function belongsToOtherListener({ listener, declared }: Binding, siblings: readonly Listener[]): boolean {
  return siblings.some(
    ({ port, protocol, hostname }) =>
      port === listener.port &&
      protocol === listener.protocol &&
      hostname !== listener.hostname &&
      isUnder(hostname, listener.hostname) &&
      isUnder(declared, hostname),
  );
}
