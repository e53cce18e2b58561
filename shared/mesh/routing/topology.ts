/** Gateways, routes and the attachments between them, as one indexed graph. */
import type * as z from "zod";
import { isKind } from "../../cluster/kind.ts";
import { byAge, byName, describeObject, type KubeObject, objectKey, qualifiedName } from "../../cluster/object.ts";
import { matchesSelector } from "../../cluster/selector.ts";
import { append, unique } from "../../runtime/collections.ts";
import { parseShared } from "../../runtime/parse.ts";
import { type AttachmentContext, attach, resolveParentKey } from "./attachment.ts";
import { explainDroppedRoute } from "./dropped-routes.ts";
import { findPods, linkPeers } from "./gateway-pods.ts";
import { Gateway, GRPCRoute, ListenerSet, XListenerSet } from "./kinds.ts";
import type { GatewayNode, Node, RouteNode, Topology } from "./nodes.ts";
import {
  gatewayClassSchema,
  gatewaySchema,
  grpcRouteSchema,
  httpRouteSchema,
  listenerSetSchema,
  type NamespaceChoice,
  type ParentRef,
} from "./schema.ts";

export interface GatewayObjects {
  classes: readonly KubeObject[];
  gateways: readonly KubeObject[];
  /** HTTPRoutes and GRPCRoutes. */
  routes: readonly KubeObject[];
  /** ListenerSets and XListenerSets. */
  listenerSets?: readonly KubeObject[];
  /** Needed only for Gateways that name a Service as their address. */
  services?: readonly KubeObject[];
  /** Needed only where namespaces are selected by label. */
  namespaces: readonly KubeObject[];
}

/** A Gateway or a ListenerSet, with the gateway that serves its listeners or the reason why none does. */
interface Parent {
  object: KubeObject;
  gateway: GatewayNode | string;
}

export function buildTopology(objects: GatewayObjects, { offline }: { offline: boolean }): Topology {
  const unreadable = new Map<string, { object: KubeObject; problem: string }>();
  function read<Schema extends z.ZodType>(schema: Schema, object: KubeObject): z.output<Schema> | undefined {
    const parsed = parseShared(schema, object);
    if (!parsed.ok) unreadable.set(objectKey(object), { object, problem: parsed.problem });
    return parsed.ok ? parsed.value : undefined;
  }

  const namespaceLabels = new Map(objects.namespaces.map(({ metadata }) => [metadata.name, metadata.labels]));
  function isChosen({ from, selector }: NamespaceChoice, chooser: KubeObject, namespace = ""): boolean {
    if (from === "Selector" && selector) {
      return matchesSelector(selector, { ...namespaceLabels.get(namespace), "kubernetes.io/metadata.name": namespace });
    }
    return from === "All" || (from === "Same" && namespace === chooser.metadata.namespace);
  }

  const classes = new Map(objects.classes.map((object) => [object.metadata.name, object]));
  const services = new Map(objects.services?.map((object) => [qualifiedName(object.metadata), object]));
  const gateways = new Map<string, GatewayNode>();
  const parents = new Map<string, Parent>();
  for (const object of objects.gateways.toSorted(byName)) {
    const fields = read(gatewaySchema, object);
    if (!fields) continue;
    const node = { ...createNode(object), ...fields };
    const listeners = node.spec.listeners.map((listener) => ({ ...listener, parent: object }));
    const gateway: GatewayNode = {
      ...node,
      spec: { ...node.spec, listeners },
      controllerName: gatewayClassSchema.safeParse(classes.get(node.spec.gatewayClassName)).data?.spec.controllerName,
      listeners: [...listeners],
      pods: findPods(node, object.metadata.name, services),
      peers: [],
    };
    gateways.set(gateway.key, gateway);
    parents.set(objectKey(object), { object, gateway });
  }
  linkPeers([...gateways.values()]);

  for (const object of objects.listenerSets?.toSorted(byAge) ?? []) {
    const spec = read(listenerSetSchema, object)?.spec;
    if (!spec) continue;
    const { namespace = "" } = object.metadata;
    const isOnGateway = spec.parentRef.kind === Gateway.kind;
    const gateway = isOnGateway ? parents.get(resolveParentKey(spec.parentRef, namespace))?.gateway : undefined;
    if (typeof gateway === "object" && isChosen(gateway.spec.allowedListeners.namespaces, gateway.object, namespace)) {
      gateway.listeners.push(...spec.listeners.map((listener) => ({ ...listener, parent: object })));
      parents.set(objectKey(object), { object, gateway });
    } else {
      parents.set(objectKey(object), { object, gateway: `no Gateway admits ${describeObject(object)}` });
    }
  }

  const context: AttachmentContext = {
    offline,
    admitsNamespace: ({ allowedRoutes, parent }, namespace) => isChosen(allowedRoutes.namespaces, parent, namespace),
  };
  const routes = new Map<string, RouteNode>();
  const grpcRoutes = new Map<string, RouteNode>();
  for (const object of objects.routes.toSorted(byName)) {
    const isGrpc = isKind(object, GRPCRoute);
    const fields = read(isGrpc ? grpcRouteSchema : httpRouteSchema, object);
    if (!fields) continue;
    const route: RouteNode = { ...createNode(object), ...fields, parents: [], detached: [] };
    (isGrpc ? grpcRoutes : routes).set(route.key, route);
    attachToParents(route, parents, context);
  }
  return { gateways, routes, grpcRoutes, unreadable, admitsNamespace: context.admitsNamespace };
}

function attachToParents(route: RouteNode, parents: ReadonlyMap<string, Parent>, context: AttachmentContext): void {
  const byGateway = new Map<GatewayNode, KubeObject[]>();
  const gatewayKeys: string[] = [];
  const problems: string[] = [];
  for (const reference of route.spec.parentRefs.filter(namesListeners)) {
    const key = qualifiedName({ namespace: reference.namespace ?? route.namespace, name: reference.name });
    const parent = parents.get(resolveParentKey(reference, route.namespace));
    if (!parent) {
      problems.push(`${reference.kind} ${key} does not exist`);
      if (reference.kind === Gateway.kind) gatewayKeys.push(key);
    } else if (typeof parent.gateway === "string") {
      problems.push(parent.gateway);
    } else {
      append(byGateway, parent.gateway, parent.object);
      gatewayKeys.push(parent.gateway.key);
    }
  }
  route.parents = unique(gatewayKeys);
  route.detached = unique(problems);

  const dropped = byGateway.size > 0 ? explainDroppedRoute(route) : undefined;
  if (dropped) {
    route.detached.push(dropped);
    return;
  }
  for (const [gateway, objects] of byGateway) {
    const attachment = attach(route, gateway, unique(objects), context);
    if (attachment) for (const node of [route, gateway]) node.attachments.push(attachment);
  }
}

/** A route can also name a Service, for traffic inside the mesh. */
function namesListeners(reference: ParentRef): boolean {
  return [Gateway, ListenerSet, XListenerSet].some(
    ({ group, kind }) => reference.group === group && reference.kind === kind,
  );
}

function createNode(object: KubeObject): Node {
  return { object, key: qualifiedName(object.metadata), namespace: object.metadata.namespace ?? "", attachments: [] };
}
