/** Once nothing sets the account label, no target's policy selects a new Pod. This says what each namespace then does. */

import type { Removal } from "../../../shared/app/operations.ts";
import { objectKey } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { readPolicies } from "../../../shared/mesh/istio/policy-index.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { readSource } from "../authorization-policy/policies.ts";

export async function newPods(reader: Reader, { deleted }: Removal, rootNamespace: string): Promise<string[]> {
  const policies = (await ifServed(reader.list(AuthorizationPolicy))) ?? [];
  const gone = new Set(deleted.map(objectKey));
  const remaining = readPolicies(
    policies.filter((policy) => !gone.has(objectKey(policy))),
    { rootNamespace },
  );
  const listNamespaces = (objects: typeof deleted) =>
    unique(objects.flatMap(({ metadata }) => metadata.namespace ?? []));
  const stripped = new Set(listNamespaces(deleted));

  return listNamespaces(policies.filter((policy) => readSource(policy) !== undefined))
    .sort()
    .map((namespace) => {
      const pods = stripped.has(namespace) ? "all Pods" : "new Pods";
      const closing = remaining.at({ namespace, labels: {} }).find(({ action }) => action === "ALLOW");
      return closing
        ? `Namespace ${namespace}: ${pods} will be cut off, since AuthorizationPolicy ${closing.object.metadata.name} selects them and no target's grant does.`
        : `Namespace ${namespace}: ${pods} will be open to all traffic, unless a policy of your own selects them.`;
    });
}
