/** The labels and annotations that this function reads and sets. They are stored in clusters, so they never change. */
import { readSwitch } from "../../shared/cluster/near-miss.ts";
import type { KubeObject, ObjectMeta } from "../../shared/cluster/object.ts";
import { controllerReference } from "../../shared/cluster/ownership.ts";

/** On a Namespace, this label closes whatever no target opens. */
export const DEFAULT_DENY_LABEL = "access.smi-spec.io/default-deny";

/** On an object that is generated for a TrafficTarget, this annotation holds the target's name. */
export const TARGET_ANNOTATION = "access.smi-spec.io/traffic-target";

/** On a policy that only closes, this annotation holds the account that it selects, or `*` for its whole namespace. */
export const CLOSES_ANNOTATION = "access.smi-spec.io/closes";

/** On the default-deny policy, this annotation lists the accounts that must stay closed when default deny ends. */
export const ACCOUNTS_ANNOTATION = "access.smi-spec.io/accounts";

/** On a policy that closes one account, this label repeats the account, so that a label selector can find the policy. */
export const CLOSED_ACCOUNT_LABEL = "access.smi-spec.io/closed-account";

/** A label that is neither a yes nor a no counts as a yes, because a mistake must close. */
export function hasDefaultDeny(namespace: KubeObject): boolean {
  const { state } = readSwitch(namespace.metadata, DEFAULT_DENY_LABEL);
  return state === "on" || state === "unclear";
}

/** The owner reference makes Kubernetes end a deleted target's grants at once, even while this function is down. */
export function generatedFor(target: KubeObject, name: string): ObjectMeta {
  return {
    name,
    namespace: target.metadata.namespace,
    annotations: { [TARGET_ANNOTATION]: target.metadata.name },
    ownerReferences: [controllerReference(target)],
  };
}
