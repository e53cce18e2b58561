/** The label and annotations by which a Route asks for protection, and the marks on what is generated for it. */

import { fitName } from "../../shared/cluster/generated-names.ts";
import { isTerminating, type KubeObject, type ObjectMeta } from "../../shared/cluster/object.ts";
import { controllerReference } from "../../shared/cluster/ownership.ts";

export const MANAGED_LABEL = "kuadrant.io/managed";
export const PROVIDER_ANNOTATION = "kuadrant.io/auth-provider";
export const POLICY_ANNOTATION = "kuadrant.io/ratelimitpolicy";
export const FINALIZER = "kuadrant.io/route";
const SOURCE_ANNOTATION = "kuadrant.io/route";

export function isManaged(route: KubeObject): boolean {
  return route.metadata.labels?.[MANAGED_LABEL] === "true" && !isTerminating(route);
}

export function readProvider(route: KubeObject): string | undefined {
  return route.metadata.annotations?.[PROVIDER_ANNOTATION];
}

export function readPolicyName(route: KubeObject): string | undefined {
  return route.metadata.annotations?.[POLICY_ANNOTATION];
}

export function asksForProtection(route: KubeObject): boolean {
  return isManaged(route) && (readProvider(route) !== undefined || readPolicyName(route) !== undefined);
}

export function outputMetadata(route: KubeObject, name: string): ObjectMeta {
  return {
    name: fitName(name),
    namespace: route.metadata.namespace,
    annotations: { [SOURCE_ANNOTATION]: route.metadata.name },
    ownerReferences: [controllerReference(route)],
  };
}

/** The name of the Route that the object was generated for. */
export function readRouteName(output: KubeObject): string | undefined {
  return output.metadata.annotations?.[SOURCE_ANNOTATION] || undefined;
}
