/**
 * Finds the deleted RateLimitPolicies whose limits a Route still relies on.
 *
 * A Route whose policy is missing keeps its EnvoyFilter, and the filter keeps naming the old policy in each descriptor.
 * That limits nothing unless the old policy's entries stay in the Limitador too.
 */
import { isPathSegment } from "../../../shared/cluster/address.ts";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { type Entry, policyOf } from "../../../shared/mesh/limitador/entries.ts";
import { Route } from "../../../shared/mesh/routing/openshift-route.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { readIntent, readRouteName } from "../labels.ts";
import { usePolicy } from "../policy/usable.ts";
import { readDescribedPolicy } from "../routes/coverage.ts";
import { readEntryNamespace } from "./entries.ts";

/** Returns each as `namespace/name`. It reads nothing while every entry has its policy. */
export async function findDeletedPoliciesInUse(
  reader: Reader,
  entries: readonly Entry[],
  policies: readonly KubeObject[],
): Promise<Set<string>> {
  const policyByName = new Map(policies.map((policy) => [qualifiedName(policy.metadata), policy]));
  const orphans = entries.filter((entry) => !policyByName.has(policyOf(entry)));

  function keepsItsFilters(route: KubeObject): boolean {
    const intent = readIntent(route, true);
    if (intent.policy === undefined) return intent.unclear ?? false;
    const policy = policyByName.get(qualifiedName({ namespace: route.metadata.namespace, name: intent.policy }));
    return !policy || !usePolicy(policy).ok;
  }

  const inUse = new Set<string>();
  // An entry's name may have been edited by hand, so its namespace may not be one that can be listed.
  for (const namespace of unique(orphans.map(readEntryNamespace)).filter(isPathSegment)) {
    const routes = (await ifServed(reader.list(Route, { namespace }))) ?? [];
    const keeping = new Set(routes.filter(keepsItsFilters).map(({ metadata }) => metadata.name));
    const filters = keeping.size > 0 ? await reader.list(EnvoyFilter, { namespace }) : [];
    for (const filter of filters) {
      const policy = keeping.has(readRouteName(filter) ?? "") ? readDescribedPolicy(filter) : undefined;
      if (policy?.startsWith(`${namespace}/`) && !policyByName.has(policy)) inUse.add(policy);
    }
  }
  return inUse;
}
