/** Which objects a reference may read. Whatever it can read, a policy can copy into an annotation. */
import {
  ConfigMap,
  CronJob,
  DaemonSet,
  Deployment,
  Job,
  Namespace,
  Pod,
  ReplicaSet,
  StatefulSet,
} from "../../../shared/cluster/core-kinds.ts";
import { formatApiVersion, isKind, type Kind } from "../../../shared/cluster/kind.ts";
import type { ObjectName } from "../../../shared/cluster/object.ts";
import type { PolicyScope } from "../rules/context.ts";

export const DEFAULT_READABLE: readonly Kind[] = [
  ConfigMap,
  Namespace,
  Pod,
  Deployment,
  ReplicaSet,
  StatefulSet,
  DaemonSet,
  Job,
  CronJob,
];

export function readableKind(type: { apiVersion: string; kind: string }, { readable }: PolicyScope): Kind | undefined {
  return readable.find((kind) => isKind(type, kind) && formatApiVersion(kind) === type.apiVersion);
}

export function describeReadableKinds({ readable }: PolicyScope): string {
  return `policies may read only ${readable.map((kind) => `${formatApiVersion(kind)} ${kind.kind}`).join(", ")}`;
}

/** Why the policy may not read there. What is left out of `where` is taken to be the policy's own. */
export function findScopeViolation(
  kind: Kind,
  where: Partial<ObjectName>,
  { namespace: own }: PolicyScope,
): string | undefined {
  if (own === undefined) return undefined;
  const within = kind.namespaced ? (where.namespace ?? own) === own : kind === Namespace && (where.name ?? own) === own;
  return within ? undefined : `an OverridePolicy may read only in its own namespace, ${own}`;
}
