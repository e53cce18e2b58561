/** The graph that `topologyOf` builds: Gateways and routes, joined by attachments. */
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

export interface GatewayNode extends Node, GatewayFields {
  /** That of its GatewayClass, if the class exists. */
  controllerName: string | undefined;
}

export interface RouteNode extends Node, RouteFields {
  /** The keys of the Gateways that it names. */
  parents: string[];
  /** Why it is not attached, for each of them that it is not attached to. */
  detached: string[];
}

export interface Topology {
  gateways: ReadonlyMap<string, GatewayNode>;
  routes: ReadonlyMap<string, RouteNode>;
  /** By `objectKey`. These are not in the graph, but they are not absent either. */
  unreadable: ReadonlyMap<string, { object: KubeObject; problem: string }>;
}

export interface Attachment {
  route: RouteNode;
  gateway: GatewayNode;
  /** `accepted` by the gateway's controller, `assumed` from files without a status, or `pending` its verdict. */
  verdict: "accepted" | "assumed" | "pending";
  /** The route's effective hosts, in its own order, each with the listeners that serve it. */
  hosts: ReadonlyMap<string, readonly Listener[]>;
}
