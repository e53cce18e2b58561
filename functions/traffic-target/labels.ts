/** The labels and annotations that this function reads and sets. They are stored in clusters, so they never change. */
import type { KubeObject, ObjectMeta } from "../../shared/cluster/object.ts";
import { controllerReference } from "../../shared/cluster/ownership.ts";

/** On a Namespace, as `"true"`: close whatever no target opens. */
export const DEFAULT_DENY_LABEL = "access.smi-spec.io/default-deny";

/** On what is generated for a TrafficTarget: its name. */
export const TARGET_ANNOTATION = "access.smi-spec.io/traffic-target";

/** On a policy that only closes: the account that it selects, or `*` for its whole namespace. */
export const CLOSES_ANNOTATION = "access.smi-spec.io/closes";

export function generatedFor(target: KubeObject, name: string): ObjectMeta {
  return {
    name,
    namespace: target.metadata.namespace,
    annotations: { [TARGET_ANNOTATION]: target.metadata.name },
    ownerReferences: [controllerReference(target)],
  };
}
