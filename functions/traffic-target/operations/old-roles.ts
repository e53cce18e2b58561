/** smi-adapter-istio's ServiceRoles and bindings. Each goes once its target has an AuthorizationPolicy. */
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { invalid } from "../../../shared/reconcile/plan.ts";
import { defineReconciler } from "../../../shared/reconcile/reconciler.ts";
import { TARGET_ANNOTATION } from "../marks.ts";
import { ServiceRole, ServiceRoleBinding, sourceOf } from "../service-role/roles.ts";

const KINDS = [ServiceRoleBinding, ServiceRole];

const targetOf = ({ metadata }: KubeObject) => metadata.annotations?.[TARGET_ANNOTATION];

/** The adapter named its objects after the target that owns them, and set no annotation. */
function legacySourceOf(object: KubeObject): string | undefined {
  return targetOf(object) === undefined && sourceOf(object) === object.metadata.name ? object.metadata.name : undefined;
}

export function oldRolesRemover() {
  return defineReconciler({
    name: "traffic-target-adoption",
    scope: "namespace",
    watches: KINDS.map((kind) => ({ kind, seeds: true as const })),
    reads: [AuthorizationPolicy],
    owns: KINDS.map((kind) => ({ kind, sourceOf: legacySourceOf })),
    observe: (reader, { scope }) => reader.list(AuthorizationPolicy, scope),
    plan(policies, { existing }) {
      const replaced = new Set(policies.map(targetOf));
      const keep = existing.filter(({ metadata }) => !replaced.has(metadata.name));
      const message = "It stays, because its TrafficTarget has no AuthorizationPolicy. Resolve that, and adopt again.";
      return { writes: [], keep, findings: keep.map((object) => invalid(object, "NotAdopted", message)) };
    },
  });
}
