/** Gateways, routes and the attachments between them, as one indexed graph. */
import { byName, type KubeObject, objectKey, qualifiedName } from "../cluster/object.ts";
import { unique } from "../collections.ts";
import { parse } from "../schema/parse.ts";
import { type Attachment, type AttachmentContext, attach, gatewayKeyOf } from "./attachment.ts";
import { type GatewayFields, gatewayClassSchema, gatewaySchema, httpRouteSchema, type RouteFields } from "./schema.ts";

export interface GatewayObjects {
  classes: readonly KubeObject[];
  gateways: readonly KubeObject[];
  routes: readonly KubeObject[];
  /** Needed only for listeners that select namespaces by label. */
  namespaces: readonly KubeObject[];
}

interface Node {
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

export function topologyOf(objects: GatewayObjects, { offline }: { offline: boolean }): Topology {
  const controllers = new Map(
    objects.classes.map((object) => [
      object.metadata.name,
      gatewayClassSchema.safeParse(object).data?.spec.controllerName,
    ]),
  );
  const labels = new Map(objects.namespaces.map(({ metadata }) => [metadata.name, metadata.labels]));
  const context: AttachmentContext = {
    offline,
    namespaceLabels: (name) => ({ ...labels.get(name), "kubernetes.io/metadata.name": name }),
  };
  const gateways = new Map<string, GatewayNode>();
  const routes = new Map<string, RouteNode>();
  const unreadable = new Map<string, { object: KubeObject; problem: string }>();

  for (const object of objects.gateways.toSorted(byName)) {
    const parsed = parse(gatewaySchema, object);
    if (!parsed.ok) {
      unreadable.set(objectKey(object), { object, problem: parsed.problem });
      continue;
    }
    const controllerName = controllers.get(parsed.value.spec.gatewayClassName);
    gateways.set(qualifiedName(object.metadata), { ...nodeOf(object), ...parsed.value, controllerName });
  }

  for (const object of objects.routes.toSorted(byName)) {
    const parsed = parse(httpRouteSchema, object);
    if (!parsed.ok) {
      unreadable.set(objectKey(object), { object, problem: parsed.problem });
      continue;
    }
    const route: RouteNode = { ...nodeOf(object), ...parsed.value, parents: [], detached: [] };
    route.parents = unique(route.spec.parentRefs.flatMap((parent) => gatewayKeyOf(parent, route) ?? []));
    routes.set(route.key, route);
    for (const key of route.parents) {
      const gateway = gateways.get(key);
      const attachment = gateway ? attach(route, gateway, context) : `Gateway ${key} does not exist`;
      if (typeof attachment === "string") route.detached.push(attachment);
      else for (const node of [route, attachment.gateway]) node.attachments.push(attachment);
    }
  }
  return { gateways, routes, unreadable };
}

function nodeOf(object: KubeObject): Node {
  return { object, key: qualifiedName(object.metadata), namespace: object.metadata.namespace ?? "", attachments: [] };
}
