import { byAge, type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { ifServed } from "../../../shared/cluster/reader.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { countBytes, fitInto, LIST_IS_FULL } from "../../../shared/mesh/limitador/budget.ts";
import { ourEntries, policyOf } from "../../../shared/mesh/limitador/entries.ts";
import { findLimitador, watchLimitador } from "../../../shared/mesh/limitador/instance.ts";
import { Limitador, RateLimitPolicy } from "../../../shared/mesh/limitador/kinds.ts";
import { readListSection } from "../../../shared/mesh/limitador/list.ts";
import { Route } from "../../../shared/mesh/routing/openshift-route.ts";
import { invalid, type Plan } from "../../../shared/reconcile/plan.ts";
import { defineReconciler } from "../../../shared/reconcile/reconciler.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { isManaged } from "../../../shared/runtime/settings.ts";
import type { RouteSettings } from "../settings.ts";
import { buildEntries, byPolicy, type PolicyEntries, readEntryNamespace } from "./entries.ts";
import { findDeletedPoliciesInUse } from "./still-used.ts";

interface Observed {
  limitador: KubeObject | undefined;
  policies: KubeObject[];
  /** The deleted policies whose entries stay, each as `namespace/name`. */
  deletedInUse: ReadonlySet<string>;
}

export function limitsReconciler(settings: RouteSettings) {
  return defineReconciler({
    name: "route-limits",
    scope: "cluster",
    watches: [{ kind: RateLimitPolicy, optional: true }, watchLimitador(settings.limitador, [{}])],
    reads: [Route, EnvoyFilter],
    edits: [{ kind: Limitador }],
    async observe(reader): Promise<Observed> {
      // The Limitador is read first, so that our write conflicts with that of a replica which has seen newer policies.
      const { object: limitador } = await findLimitador(reader, settings.limitador);
      const policies = (await ifServed(reader.list(RateLimitPolicy))) ?? [];
      const entries = ourEntries(readListSection(limitador, "OpenShift routes").stored);
      const managed = entries.filter((entry) => isManaged(settings, readEntryNamespace(entry)));
      return { limitador, policies, deletedInUse: await findDeletedPoliciesInUse(reader, managed, policies) };
    },
    plan: (observed) => planLimits(observed, settings),
  });
}

function planLimits({ limitador, policies, deletedInUse }: Observed, settings: RouteSettings): Plan {
  const section = readListSection(limitador, "OpenShift routes");
  const ours = ourEntries(section.stored);
  const previous = groupBy(ours, policyOf);
  // Namespaces that a trial leaves out keep what they have, and so do Routes whose policy was deleted.
  const retained = ours.filter(
    (entry) => !isManaged(settings, readEntryNamespace(entry)) || deletedInUse.has(policyOf(entry)),
  );

  const claims = policies
    .filter(({ metadata }) => isManaged(settings, metadata.namespace))
    .sort(byAge)
    .map((policy) => ({
      namespace: policy.metadata.namespace,
      ...buildEntries(policy, previous.get(qualifiedName(policy.metadata)) ?? []),
    }));
  const counts = fitInto(section.room - countBytes(retained), claims);
  const fitted = claims.map((claim) => keepFirst(claim, counts.get(claim) ?? 0));
  const { write, findings } = section.replace(
    [...retained, ...fitted.flatMap(({ entries }) => entries)].sort(byPolicy),
  );
  return { writes: write ? [write] : [], findings: [...fitted.flatMap((policy) => policy.findings), ...findings] };
}

function keepFirst(wanted: PolicyEntries, count: number): PolicyEntries {
  const { policy, entries, findings } = wanted;
  if (count === entries.length) return wanted;
  const message =
    `${LIST_IS_FULL} and this namespace has used its share, so ` +
    `${entries[count]?.name} and the limits after it are not in force. Remove or shorten limits in this namespace.`;
  return {
    policy,
    entries: entries.slice(0, count),
    findings: [...findings, invalid(policy, "TooManyLimits", message)],
  };
}
