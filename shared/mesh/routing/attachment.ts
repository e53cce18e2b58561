/** Whether a route is attached to a gateway, and under which hostnames on which listeners. */
import { qualifiedName } from "../../cluster/object.ts";
import { matchesSelector } from "../../cluster/selector.ts";
import { append } from "../../runtime/collections.ts";
import { intersectHosts } from "./hostnames.ts";
import { GATEWAY_GROUP } from "./kinds.ts";
import type { Attachment, GatewayNode, RouteNode } from "./nodes.ts";
import type { Listener, ParentRef } from "./schema.ts";

export interface AttachmentContext {
  /** No controller has judged these routes, so one without a status is judged here. */
  offline: boolean;
  namespaceLabels(namespace: string): Record<string, string>;
}

export function speaksHttp({ protocol }: Listener): boolean {
  return protocol === "HTTP" || protocol === "HTTPS";
}

/** The `namespace/name` of the Gateway that a reference names, unless it names another kind. */
export function gatewayKeyOf({ group, kind, namespace, name }: ParentRef, route: RouteNode): string | undefined {
  if (group !== GATEWAY_GROUP || kind !== "Gateway") return undefined;
  return qualifiedName({ namespace: namespace ?? route.namespace, name });
}

/** The attachment, or why there is none. */
export function attach(route: RouteNode, gateway: GatewayNode, context: AttachmentContext): Attachment | string {
  const namesGateway = (parent: ParentRef) => gatewayKeyOf(parent, route) === gateway.key;
  const parents = route.spec.parentRefs.filter(namesGateway);
  const listeners = gateway.spec.listeners.filter(speaksHttp);
  const named = listeners.filter((listener) => parents.some((parent) => namesListener(parent, listener)));
  const allowed = named.filter((listener) => allows(listener, gateway, route, context));
  const hosts = effectiveHosts(route, allowed);

  const verdicts = (route.status?.parents ?? [])
    .filter(({ parentRef }) => namesGateway(parentRef))
    .flatMap(({ conditions }) => conditions.filter(({ type }) => type === "Accepted"));
  if (verdicts.some(({ status }) => status === "True")) {
    // The controller's word stands even where the specs seem to disagree, as they do just after an edit.
    const served = hosts.size > 0 ? hosts : effectiveHosts(route, named);
    const unnarrowed = () => new Map(route.spec.hostnames.map((host) => [host, listeners]));
    return { route, gateway, verdict: "accepted", hosts: served.size > 0 ? served : unnarrowed() };
  }

  const refusal = verdicts.find(({ status }) => status === "False");
  if (refusal) return `Gateway ${gateway.key} has not accepted it (${refusal.reason ?? "no reason given"})`;
  if (named.length === 0) return `Gateway ${gateway.key} has no HTTP or HTTPS listener that fits its parentRefs`;
  if (allowed.length === 0) return `the allowedRoutes of Gateway ${gateway.key} do not admit it`;
  if (hosts.size === 0) return `no listener of Gateway ${gateway.key} serves its hostnames`;
  return { route, gateway, verdict: context.offline && !route.status?.parents ? "assumed" : "pending", hosts };
}

function namesListener({ sectionName, port }: ParentRef, listener: Listener): boolean {
  return (sectionName ?? listener.name) === listener.name && (port ?? listener.port) === listener.port;
}

function allows({ allowedRoutes }: Listener, gateway: GatewayNode, route: RouteNode, context: AttachmentContext) {
  const { kinds, namespaces } = allowedRoutes;
  if (kinds.length > 0 && !kinds.some(({ group, kind }) => group === GATEWAY_GROUP && kind === "HTTPRoute")) {
    return false;
  }
  if (namespaces.from === "Selector" && namespaces.selector) {
    return matchesSelector(namespaces.selector, context.namespaceLabels(route.namespace));
  }
  return namespaces.from === "All" || (namespaces.from === "Same" && route.namespace === gateway.namespace);
}

function effectiveHosts(route: RouteNode, listeners: readonly Listener[]): Map<string, Listener[]> {
  const hosts = new Map<string, Listener[]>();
  for (const hostname of route.spec.hostnames) {
    for (const listener of listeners) {
      for (const host of intersectHosts([hostname], [listener.hostname])) {
        if (!hosts.get(host)?.includes(listener)) append(hosts, host, listener);
      }
    }
  }
  return hosts;
}
