/** Keeps every RateLimitPolicy's limits in the Limitador's one list, after other people's entries. */
import * as z from "zod";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { ifServed } from "../../../shared/cluster/reader.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { isOurs, ourEntries, policyOf } from "../../../shared/mesh/limitador/entries.ts";
import { Limitador, RateLimitPolicy } from "../../../shared/mesh/limitador/kinds.ts";
import { Route } from "../../../shared/mesh/routing/openshift-route.ts";
import { equalJson, hasUnsafeInteger } from "../../../shared/patch/json.ts";
import { edit, invalid, type Plan } from "../../../shared/reconcile/plan.ts";
import { defineReconciler } from "../../../shared/reconcile/reconciler.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { parse } from "../../../shared/runtime/parse.ts";
import { isManaged } from "../../../shared/runtime/settings.ts";
import { findLimitador, watchLimitador } from "../inputs/limitador.ts";
import type { RouteSettings } from "../settings.ts";
import { countBytes, fitInto, MAX_LIST_BYTES } from "./budget.ts";
import { buildEntries, byPolicy, readEntryNamespace } from "./entries.ts";
import { findDeletedPoliciesInUse } from "./still-used.ts";

interface Observed {
  limitador: KubeObject | undefined;
  policies: KubeObject[];
  /** The deleted policies whose entries stay, each as `namespace/name`. */
  deletedInUse: ReadonlySet<string>;
}

const storedList = z
  .object({ spec: z.object({ limits: z.array(z.unknown()).optional() }).optional() })
  .transform(({ spec }) => spec?.limits ?? []);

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
      const entries = ourEntries(storedList.safeParse(limitador).data ?? []);
      const managed = entries.filter((entry) => isManaged(settings, readEntryNamespace(entry)));
      return { limitador, policies, deletedInUse: await findDeletedPoliciesInUse(reader, managed, policies) };
    },
    plan: (observed) => planLimits(observed, settings),
  });
}

function planLimits({ limitador, policies, deletedInUse }: Observed, settings: RouteSettings): Plan {
  const list = parse(storedList, limitador ?? {});
  const stored = list.ok ? list.value : [];
  const foreign = stored.filter((entry) => !isOurs(entry));
  const ours = ourEntries(stored);
  const previous = groupBy(ours, policyOf);
  // Namespaces that a trial leaves out keep what they have, and so do Routes whose policy was deleted.
  const retained = ours.filter(
    (entry) => !isManaged(settings, readEntryNamespace(entry)) || deletedInUse.has(policyOf(entry)),
  );

  const wanted = policies
    .filter(({ metadata }) => isManaged(settings, metadata.namespace))
    .map((policy) => buildEntries(policy, previous.get(qualifiedName(policy.metadata)) ?? []));
  const fitted = fitInto(MAX_LIST_BYTES - countBytes(foreign) - countBytes(retained), wanted);
  const findings = fitted.flatMap((policy) => policy.findings);
  const limits = [...foreign, ...[...retained, ...fitted.flatMap((policy) => policy.entries)].sort(byPolicy)];
  if (!limitador || equalJson(limits, stored)) return { writes: [], findings };

  if (!list.ok || hasUnsafeInteger(foreign)) {
    const problem = list.ok ? "spec.limits holds a number above 2^53, which a rewrite would round" : list.problem;
    const message = `${problem}. No RateLimitPolicy's limits are updated until it is corrected.`;
    return { writes: [], findings: [...findings, invalid(limitador, "InvalidLimitador", message)] };
  }
  return { writes: [edit(limitador, { spec: { limits: limits.length > 0 ? limits : null } })], findings };
}
