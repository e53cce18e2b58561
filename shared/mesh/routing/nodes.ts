/** The graph that `buildTopology` builds: Gateways and routes, joined by attachments. */
import type { KubeObject } from "../../cluster/object.ts";
import type { GatewayFields, Listener, RouteFields } from "./schema.ts";

export interface Node {
  object: KubeObject;
  /** `namespace/name`. */
  key: string;
  namespace: string;
  /** A gateway's are sorted by route. */
  attachments: Attachment[];
}

export interface ListenerNode extends Listener {
  /** The Gateway or the ListenerSet that declares it. */
  parent: KubeObject;
}

/** The pods that Istio deploys for a Gateway, or those that a Service in its `spec.addresses` selects. */
export interface GatewayPods {
  namespace: string;
  selector: Readonly<Record<string, string>>;
  /** The object that gives the selector. It is in the pods' namespace. */
  source: { kind: "Gateway" | "Service"; name: string };
}

export interface GatewayNode extends Node, GatewayFields {
  /** That of its GatewayClass, if the class exists. */
  controllerName: string | undefined;
  /** Its own listeners, and then those of the ListenerSets that it admits. */
  listeners: ListenerNode[];
  /** A Service that is missing, or that has no selector, gives no entry. */
  pods: readonly GatewayPods[];
  /** The Gateways that Istio merges into one configuration, since they share pods: oldest first, with this one. */
  peers: readonly GatewayNode[];
}

export interface RouteNode extends Node, RouteFields {
  /** The keys of the Gateways that it names, itself or through a ListenerSet. */
  parents: string[];
  /** Why it is not served, for each parent that does not serve it. */
  detached: string[];
}

export interface Topology {
  gateways: ReadonlyMap<string, GatewayNode>;
  /** The HTTPRoutes. */
  routes: ReadonlyMap<string, RouteNode>;
  grpcRoutes: ReadonlyMap<string, RouteNode>;
  /** By `objectKey`. These are not in the graph, but they are not absent either. */
  unreadable: ReadonlyMap<string, { object: KubeObject; problem: string }>;
  /** Whether the listener's `allowedRoutes` admit routes from the namespace. */
  admitsNamespace(listener: ListenerNode, namespace: string): boolean;
}

/** One of a route's hostnames on one listener. */
export interface Binding {
  listener: ListenerNode;
  /** The hostname as the route declares it. */
  declared: string;
  /** The narrower of that and the listener's hostname. */
  host: string;
}

export interface Attachment {
  route: RouteNode;
  gateway: GatewayNode;
  /** `accepted` by the gateway's controller, `assumed` from files without a status, or `pending` its verdict. */
  verdict: "accepted" | "assumed" | "pending";
  bindings: readonly Binding[];
  /** The hosts of the bindings, in the route's order, each with the listeners that serve it. */
  hosts: ReadonlyMap<string, readonly ListenerNode[]>;
}
