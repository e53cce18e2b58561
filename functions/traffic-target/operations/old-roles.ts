/** smi-adapter-istio's ServiceRoles and bindings. Each goes once its target has an AuthorizationPolicy. */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { invalid } from "../../../shared/reconcile/plan.ts";
import { defineReconciler } from "../../../shared/reconcile/reconciler.ts";
import { TARGET_ANNOTATION } from "../labels.ts";
import { readSource, ServiceRole, ServiceRoleBinding } from "../service-role/roles.ts";

const KINDS = [ServiceRoleBinding, ServiceRole];

const readTargetName = ({ metadata }: KubeObject) => metadata.annotations?.[TARGET_ANNOTATION];

/** The adapter named its objects after the target that owns them, and set no annotation. */
function readLegacySource(object: KubeObject): string | undefined {
  return readTargetName(object) === undefined && readSource(object) === object.metadata.name
    ? object.metadata.name
    : undefined;
}

export function oldRolesRemover() {
  return defineReconciler({
    name: "traffic-target-adoption",
    scope: "namespace",
    watches: KINDS.map((kind) => ({ kind, seeds: true as const })),
    reads: [AuthorizationPolicy],
    owns: KINDS.map((kind) => ({ kind, sourceOf: readLegacySource })),
    observe: (reader, { scope }) => reader.list(AuthorizationPolicy, scope),
    plan(policies, { existing }) {
      const replaced = new Set(policies.map(readTargetName));
      const keep = existing.filter(({ metadata }) => !replaced.has(metadata.name));
      const message = "It stays, because its TrafficTarget has no AuthorizationPolicy. Resolve that, and adopt again.";
      return { writes: [], keep, findings: keep.map((object) => invalid(object, "NotAdopted", message)) };
    },
  });
}
