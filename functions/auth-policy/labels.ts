/** The labels, annotations and finalizer that mark our objects. Clusters store them, so they never change. */
import * as z from "zod";
import { fitLabelValue } from "../../shared/cluster/generated-names.ts";
import { type KubeObject, type ObjectName, parseGroup } from "../../shared/cluster/object.ts";
import type { GatewayPods } from "../../shared/mesh/routing/nodes.ts";
import { AuthPolicy } from "./policy/kind.ts";

export const FINALIZER = "authpolicy.kuadrant.io/finalizer";

/** On a target, it names the policy that holds the target. */
export const OWNER_ANNOTATION = "kuadrant.io/authpolicy";

/** On a Gateway, it lists every policy that affects the Gateway. */
export const AFFECTED_ANNOTATION = "kuadrant.io/authpolicies";

/** On each Istio object, it names the Gateway or the Service whose pods the object configures. */
export const GUARD_LABEL = "meshwright.io/guard";

/** On a route's EnvoyFilter, it names the route. */
export const ROUTE_ANNOTATION = "meshwright.io/route";

/** On an AuthConfig and on a route's EnvoyFilter, it lists the policies that the object comes from. */
export const SOURCES_ANNOTATION = "meshwright.io/sources";

const POLICY_LABEL = "kuadrant.io/authpolicy";
const POLICY_NAMESPACE_LABEL = "kuadrant.io/authpolicy-namespace";

const source = z.object({
  namespace: z.string(),
  name: z.string(),
  target: z.object({ kind: z.enum(["Gateway", "HTTPRoute"]), name: z.string() }),
});

/** A policy, and the target in its namespace that it held when the object was written. */
export type Source = z.output<typeof source>;

export function readSources({ metadata }: KubeObject): Source[] {
  try {
    return z.array(source).parse(JSON.parse(metadata.annotations?.[SOURCES_ANNOTATION] ?? "[]"));
  } catch {
    // Only a hand edit gives such an annotation, and this pass reverts it.
    return [];
  }
}

/** `namespace/name`, with the name cut as a label's value would be. */
export function labelKey({ namespace, name }: ObjectName): string {
  return `${namespace}/${fitLabelValue(name)}`;
}

export function buildPolicyLabels({ namespace = "", name }: ObjectName): Record<string, string> {
  return { [POLICY_LABEL]: fitLabelValue(name), [POLICY_NAMESPACE_LABEL]: namespace };
}

/** The `labelKey` of the policy that an object's labels name. */
export function readPolicyLabels({ metadata: { labels = {} } }: KubeObject): string | undefined {
  const [namespace, name] = [labels[POLICY_NAMESPACE_LABEL], labels[POLICY_LABEL]];
  return namespace && name ? labelKey({ namespace, name }) : undefined;
}

/** An AuthConfig is ours by its owner, or by its labels, since a restore from a backup drops the owner. */
export function readConfigSource(config: KubeObject): string | undefined {
  const { namespace, ownerReferences } = config.metadata;
  const owner = ownerReferences?.find(
    ({ apiVersion, kind }) => kind === AuthPolicy.kind && parseGroup(apiVersion) === AuthPolicy.group,
  );
  if (owner) return labelKey({ namespace, name: owner.name });
  const labelled = readPolicyLabels(config);
  return labelled?.startsWith(`${namespace}/`) ? labelled : undefined;
}

export function formatGuardLabel({ source: { kind, name } }: Pick<GatewayPods, "source">): string {
  return fitLabelValue(`${kind.toLowerCase()}.${name}`);
}

/** Identifies the pods in the cluster, as `readGuardKey` does from an object that configures them. */
export function formatGuardKey(pods: Pick<GatewayPods, "namespace" | "source">): string {
  return `${pods.namespace}/guard/${formatGuardLabel(pods)}`;
}

export function readGuardKey({ metadata: { namespace, labels } }: KubeObject): string | undefined {
  const label = labels?.[GUARD_LABEL];
  return label === undefined ? undefined : `${namespace}/guard/${label}`;
}

/** The policy that an EnvoyFilter or an AuthorizationPolicy was made for, if that is one policy, and else its pods. */
export function readIstioSource(object: KubeObject): string | undefined {
  const guardKey = readGuardKey(object);
  if (guardKey === undefined) return readPolicyLabels(object);
  const [only, ...others] = readSources(object);
  return only && others.length === 0 ? labelKey(only) : guardKey;
}
