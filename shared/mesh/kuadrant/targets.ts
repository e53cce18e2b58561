/** What each policy is attached to, and so which policies lie on each path from a Gateway to a route's rule. */

import * as z from "zod";
import { byAge, describeObject, type KubeObject, qualifiedName } from "../../cluster/object.ts";
import { isJsonObject } from "../../patch/json.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { parse } from "../../runtime/parse.ts";
import { GATEWAY_GROUP } from "../routing/kinds.ts";
import type { Attachment, GatewayNode, ListenerNode, RouteNode, Topology } from "../routing/nodes.ts";
import { withoutNulls } from "./read-spec.ts";
import { targetRefSchema } from "./schema.ts";
import type { Source, TargetReference } from "./sources.ts";

export interface Path {
  gateway: GatewayNode;
  listener: ListenerNode;
  route: RouteNode;
  /** The index in the route's `spec.rules`. */
  rule: number;
}

export interface Target {
  reference: TargetReference;
  object: KubeObject;
  /** One of these two is present, unless the object cannot be read. */
  gateway?: GatewayNode;
  route?: RouteNode;
}

export interface Rejection {
  reason: "Invalid" | "Conflicted" | "TargetNotFound";
  message: string;
}

export interface Placement {
  /** What `spec.targetRef` says, if it can be read. */
  named?: TargetReference;
  /** Where the policy is in force. That is where it was, if `spec.targetRef` has been edited to name nothing. */
  target?: Target;
  /** The target that it had and no longer names, while what it names is missing. This one may be missing too. */
  kept?: TargetReference;
  /** The object that it names, if that exists and lacks the section. */
  lacksSection?: Target;
  rejection?: Rejection;
}

/** The object that a reference names, whether or not it has the section. */
export function findTarget(reference: TargetReference, namespace: string, topology: Topology): Target | undefined {
  const { kind, name } = reference;
  const key = `${namespace}/${name}`;
  const gateway = kind === "Gateway" ? topology.gateways.get(key) : undefined;
  const route =
    kind === "Gateway" ? undefined : (kind === "HTTPRoute" ? topology.routes : topology.grpcRoutes).get(key);
  const object = (gateway ?? route ?? topology.unreadable.get(`${GATEWAY_GROUP}/${kind}/${key}`))?.object;
  return object && { reference, object, gateway, route };
}

/** A rule that has a name cannot be named by its position. */
function nameRule(route: RouteNode, index: number): string {
  return route.spec.rules[index]?.name ?? `rule-${index + 1}`;
}

function hasSection({ reference: { sectionName }, gateway, route }: Target): boolean {
  if (sectionName === undefined) return true;
  if (route) return route.spec.rules.some((_, index) => nameRule(route, index) === sectionName);
  return gateway?.spec.listeners.some(({ name }) => name === sectionName) ?? false;
}

const withTargetRef = z
  .object({ spec: z.object({ targetRef: targetRefSchema }) })
  .transform(({ spec }): TargetReference => {
    const { group: _, ...reference } = spec.targetRef;
    return reference;
  });

export function readTargetRef({ spec }: KubeObject) {
  // The rest of a policy may be large, and is not needed here.
  return parse(withTargetRef, { spec: withoutNulls(isJsonObject(spec) ? { targetRef: spec.targetRef } : spec) });
}

/** `last` is the target that the policy had when its objects were written. A typo must not take it off that. */
export function placePolicy(policy: KubeObject, topology: Topology, last?: TargetReference): Placement {
  const { namespace = "" } = policy.metadata;
  const reference = readTargetRef(policy);
  const named = reference.ok ? reference.value : undefined;
  const found = named && findTarget(named, namespace, topology);
  if (found && hasSection(found)) return { named, target: found };

  const earlier = last && findTarget(last, namespace, topology);
  const target = earlier && hasSection(earlier) ? earlier : undefined;
  const stays = target ? `. Until that is corrected, the policy stays on ${describeTarget(target)}` : "";
  const rejection: Rejection = reference.ok
    ? {
        reason: "TargetNotFound",
        message: `${policy.kind} target ${formatSection(reference.value)} was not found${stays}`,
      }
    : { reason: "Invalid", message: `${reference.problem}${stays}` };
  return { named, target, kept: isSameTarget(named, last) ? undefined : last, lacksSection: found, rejection };
}

export function isSameTarget(a: TargetReference | undefined, b: TargetReference | undefined): boolean {
  return a?.kind === b?.kind && a?.name === b?.name && a?.sectionName === b?.sectionName;
}

function formatSection({ name, sectionName }: TargetReference): string {
  return sectionName === undefined ? name : `${name}#${sectionName}`;
}

function describeTarget({ object, reference: { sectionName } }: Target): string {
  return describeObject(object) + (sectionName === undefined ? "" : `#${sectionName}`);
}

export interface Attached {
  object: KubeObject;
  target?: Target;
}

export function toSource({ metadata }: KubeObject, { kind, name, sectionName }: TargetReference): Source {
  return { namespace: metadata.namespace ?? "", name: metadata.name, target: { kind, name, sectionName } };
}

export class PolicyIndex<Policy extends Attached> {
  readonly #byTarget: ReadonlyMap<KubeObject | undefined, readonly Policy[]>;

  constructor(policies: readonly Policy[]) {
    const oldestFirst = policies.toSorted((a, b) => byAge(a.object, b.object));
    this.#byTarget = groupBy(oldestFirst, ({ target }) => target?.object);
  }

  /** The policies on an object as a whole, or on one section of it. The oldest comes first. */
  on(object: KubeObject, section?: string): Policy[] {
    return this.#byTarget.get(object)?.filter(({ target }) => target?.reference.sectionName === section) ?? [];
  }

  /** The policies of a path, in the order that `mergePolicies` takes. A ListenerSet's listener has none of its own. */
  along({ gateway, listener, route, rule }: Path): Policy[] {
    return [
      ...this.on(gateway.object),
      ...(listener.parent === gateway.object ? this.on(gateway.object, listener.name) : []),
      ...this.on(route.object),
      ...this.on(route.object, nameRule(route, rule)),
    ];
  }
}

export function listPaths({ gateway, route, bindings }: Attachment): Path[] {
  const listeners = unique(bindings.map(({ listener }) => listener));
  return listeners.flatMap((listener) => route.spec.rules.map((_, rule) => ({ gateway, listener, route, rule })));
}

/** As Kuadrant writes a list of policies: `[shop/a shop/b]`. */
export function formatPolicyList(policies: readonly Attached[]): string {
  return `[${unique(policies.map(({ object }) => qualifiedName(object.metadata))).join(" ")}]`;
}

/** For a reconciler's declaration of its inputs. */
export function listTargets(policy: KubeObject): TargetReference[] {
  const reference = readTargetRef(policy);
  return reference.ok ? [reference.value] : [];
}
