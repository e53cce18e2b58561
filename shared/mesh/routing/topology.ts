/** Gateways, routes and the attachments between them, as one indexed graph. */
import { byName, type KubeObject, objectKey, qualifiedName } from "../../cluster/object.ts";
import { unique } from "../../runtime/collections.ts";
import { parse } from "../../runtime/parse.ts";
import { type AttachmentContext, attach, gatewayKeyOf } from "./attachment.ts";
import type { GatewayNode, Node, RouteNode, Topology } from "./nodes.ts";
import { gatewayClassSchema, gatewaySchema, httpRouteSchema } from "./schema.ts";

export interface GatewayObjects {
  classes: readonly KubeObject[];
  gateways: readonly KubeObject[];
  routes: readonly KubeObject[];
  /** Needed only for listeners that select namespaces by label. */
  namespaces: readonly KubeObject[];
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
