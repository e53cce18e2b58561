/** ServiceRole and ServiceRoleBinding: the access control that Istio had until 1.6. */
import { defineKind, isKind, typeMeta } from "../../../shared/cluster/kind.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import type { Grant } from "../access/grant.ts";
import type { HttpRequests } from "../access/http-match.ts";
import type { Warn } from "../access/warnings.ts";
import { generatedFor, TARGET_ANNOTATION } from "../labels.ts";
import { isTemplate } from "../regex/path.ts";
import { TrafficTarget } from "../smi/kinds.ts";

export const ServiceRole = defineKind({
  group: "rbac.istio.io",
  versions: ["v1alpha1"],
  kind: "ServiceRole",
  plural: "serviceroles",
});

export const ServiceRoleBinding = defineKind({
  ...ServiceRole,
  kind: "ServiceRoleBinding",
  plural: "servicerolebindings",
});

/** Reads the target's name. smi-adapter-istio's objects have only an owner, and are taken over so that their grants can end. */
export function readSource({ metadata }: KubeObject): string | undefined {
  const owner = metadata.ownerReferences?.find((reference) => reference.controller && isKind(reference, TrafficTarget));
  return metadata.annotations?.[TARGET_ANNOTATION] ?? owner?.name;
}

/** Returns `undefined` when nothing of the grant can be expressed. */
export function serviceRole(target: KubeObject, account: string, grant: Grant, warn: Warn): KubeObject | undefined {
  const constraints = [
    { key: "destination.user", values: [account] },
    { key: "destination.namespace", values: [target.metadata.namespace] },
    ...(grant.ports ? [{ key: "destination.port", values: grant.ports }] : []),
  ];
  const limits = grant.http?.filter((requests) => isExpressible(requests, warn)).map(buildLimits) ?? [{}];
  if (limits.length === 0) return undefined;
  return {
    ...typeMeta(ServiceRole),
    metadata: generatedFor(target, target.metadata.name),
    spec: { rules: limits.map((limit) => ({ services: ["*"], ...limit, constraints })) },
  };
}

export function serviceRoleBinding(target: KubeObject, role: string, principals: readonly string[]): KubeObject {
  return {
    ...typeMeta(ServiceRoleBinding),
    metadata: generatedFor(target, target.metadata.name),
    spec: { subjects: principals.map((user) => ({ user })), roleRef: { kind: ServiceRole.kind, name: role } },
  };
}

function buildLimits({ methods, paths }: HttpRequests) {
  return paths ? { methods, paths } : { methods };
}

function isExpressible({ origin, paths, headers }: HttpRequests, warn: Warn): boolean {
  if (headers.length === 0 && !paths?.some(isTemplate)) return true;
  warn("UnsupportedRule", `${origin} grants nothing in a ServiceRole, which has no headers or path templates.`);
  return false;
}
