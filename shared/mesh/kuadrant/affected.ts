/**
 * The condition `kuadrant.io/KINDAffected`, by which a Gateway, a listener or a route names its policies. No decision
 * reads it. Istio and the other kind of policy write beside it, so only this one condition is ever changed.
 */
import * as z from "zod";
import type { Kind } from "../../cluster/kind.ts";
import type { KubeObject } from "../../cluster/object.ts";
import { equalJson } from "../../patch/json.ts";
import { type Edit, editStatus } from "../../reconcile/plan.ts";
import { defineReconciler, type Edited } from "../../reconcile/reconciler.ts";
import { timestamp } from "../../runtime/clock.ts";
import { unique } from "../../runtime/collections.ts";
import { GATEWAY_GROUP, Gateway, GRPCRoute, HTTPRoute } from "../routing/kinds.ts";
import type { GatewayNode, RouteNode, Topology } from "../routing/nodes.ts";
import { GATEWAY_READS, GATEWAY_WATCHES, readGatewayObjects } from "../routing/read-objects.ts";
import { POLICY_CONTROLLER } from "../routing/schema.ts";
import { buildTopology } from "../routing/topology.ts";
import type { MeshSettings } from "../settings.ts";
import { type Attached, formatPolicyList, listPaths, PolicyIndex } from "./targets.ts";

export const AFFECTED_EDITS: readonly Edited[] = [Gateway, HTTPRoute, GRPCRoute].map((kind) => ({
  kind,
  status: "only",
}));

/** A condition's message holds 32,768 characters. */
const MAX_LISTED = 100;

const conditions = z.array(z.looseObject({ type: z.string() })).optional();
const gatewayStatus = z.object({
  conditions,
  listeners: z.array(z.looseObject({ name: z.string(), conditions })).optional(),
});
const routeParent = z.looseObject({
  controllerName: z.string().optional(),
  parentRef: z.looseObject({ namespace: z.string().optional(), name: z.string() }),
  conditions,
});
const routeStatus = z.object({ parents: z.array(routeParent).default([]) });

type Conditions = z.output<typeof conditions>;

/** Returns the stored conditions with ours added, changed or taken out. */
type Marker = (stored: Conditions, policies: readonly Attached[], object: KubeObject) => Conditions;

/** `accepted` are the accepted policies of one kind, even the overridden ones. With none, every such condition goes. */
export function planAffected(kind: Kind, accepted: readonly Attached[], topology: Topology, now: number): Edit[] {
  const type = `kuadrant.io/${kind.kind}Affected`;
  const mark: Marker = (stored, policies, { metadata }) => {
    const current = stored?.find((condition) => condition.type === type);
    if (policies.length === 0) return stored?.filter((condition) => condition !== current);
    const wanted = {
      type,
      status: "True",
      reason: "Accepted",
      message: `Object affected by ${kind.kind} ${formatPolicyList(unique(policies).slice(0, MAX_LISTED))}`,
      observedGeneration: metadata.generation,
      lastTransitionTime: current?.lastTransitionTime ?? timestamp(now),
    };
    return current
      ? stored?.map((condition) => (condition === current ? wanted : condition))
      : [...(stored ?? []), wanted];
  };
  const index = new PolicyIndex(accepted);
  return [
    ...[...topology.gateways.values()].flatMap((gateway) => markGateway(gateway, index, mark)),
    ...[...topology.routes.values(), ...topology.grpcRoutes.values()].flatMap((route) => markRoute(route, index, mark)),
  ];
}

/** A listener's entry has fields that only the gateway's controller knows, so none is added. */
function markGateway({ object }: GatewayNode, index: PolicyIndex<Attached>, mark: Marker): Edit[] {
  const stored = gatewayStatus.safeParse(object.status ?? {}).data;
  if (!stored) return [];
  const own = index.on(object);
  const wanted = {
    conditions: mark(stored.conditions, own, object),
    listeners: stored.listeners?.map((listener) => ({
      ...listener,
      conditions: mark(listener.conditions, [...own, ...index.on(object, listener.name)], object),
    })),
  };
  return equalJson(wanted, stored) ? [] : [editStatus(object, wanted)];
}

function markRoute({ object, attachments }: RouteNode, index: PolicyIndex<Attached>, mark: Marker): Edit[] {
  const stored = routeStatus.safeParse(object.status ?? {}).data?.parents;
  if (!stored) return [];
  const byGateway = new Map(
    attachments.map((attachment) => [
      attachment.gateway.key,
      listPaths(attachment).flatMap((path) => index.along(path)),
    ]),
  );
  const kept = stored.flatMap((parent) => {
    if (parent.controllerName !== POLICY_CONTROLLER) return parent;
    const key = `${parent.parentRef.namespace ?? object.metadata.namespace}/${parent.parentRef.name}`;
    const marked = mark(parent.conditions, byGateway.get(key) ?? [], object);
    byGateway.delete(key);
    return marked?.length ? { ...parent, conditions: marked } : [];
  });
  const added = [...byGateway].flatMap(([key, policies]) => {
    const [namespace, name] = key.split("/");
    const parentRef = { group: GATEWAY_GROUP, kind: "Gateway", namespace, name };
    return policies.length > 0
      ? { controllerName: POLICY_CONTROLLER, parentRef, conditions: mark([], policies, object) }
      : [];
  });
  const parents = [...kept, ...added];
  return equalJson(parents, stored) ? [] : [editStatus(object, { parents })];
}

/** For `uninstall`: takes the condition of one kind of policy off every target. */
export function affectedRemover(kind: Kind, settings: MeshSettings & { manages(namespace?: string): boolean }) {
  return defineReconciler({
    name: `remove-${kind.plural}-conditions`,
    scope: "cluster",
    watches: GATEWAY_WATCHES.map((watch) => (watch.kind === Gateway ? { ...watch, seeds: true } : watch)),
    reads: GATEWAY_READS,
    edits: AFFECTED_EDITS,
    observe: (reader) => readGatewayObjects(reader, settings, { isInUse: false }),
    plan: (objects, { now, offline }) => ({
      writes: planAffected(kind, [], buildTopology(objects, { offline }), now).filter(({ object }) =>
        settings.manages(object.metadata.namespace),
      ),
    }),
  });
}
