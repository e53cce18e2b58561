/** The Limitador, as the commands that operate a cluster see it. */
import * as z from "zod";
import type { Fault } from "../../../shared/app/fault.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { requireLimitador } from "../../../shared/mesh/limitador/instance.ts";
import { defineReconciler, type Reconciler } from "../../../shared/reconcile/reconciler.ts";
import { isManaged } from "../../../shared/runtime/settings.ts";
import { readIntent } from "../labels.ts";
import { limitsReconciler } from "../limits/reconciler.ts";
import type { RouteSettings } from "../settings.ts";
import { isLegacyFilter } from "./legacy.ts";

const withLimits = z.object({ limits: z.array(z.unknown()) });

/** The `spec.limits` of a Limitador or a RateLimitPolicy. */
export function limitsIn(object: KubeObject | undefined): unknown[] {
  return withLimits.safeParse(object?.spec).data?.limits ?? [];
}

export function checkLimitador(reader: Reader, routes: readonly KubeObject[], settings: RouteSettings) {
  const limited = routes.filter((route) => readIntent(route).policy !== undefined);
  return requireLimitador(reader, settings.limitador, limited, "the rate limits of these are not in force");
}

/** Without a Limitador, a sweep takes away the filter that connects a namespace's sidecars to the old one. */
export async function limitadorObstacles(reader: Reader, settings: RouteSettings): Promise<Fault[]> {
  const filters = (await ifServed(reader.list(EnvoyFilter))) ?? [];
  const legacy = filters.filter((filter) => isLegacyFilter(filter) && isManaged(settings, filter.metadata.namespace));
  return requireLimitador(reader, settings.limitador, legacy, "nothing could take over the rate limits of these");
}

/** The usual reconciler, on a cluster that seems to have no policy: it takes our entries out of the list. */
export function limitsWithdrawal(settings: RouteSettings): Reconciler {
  const usual = limitsReconciler(settings);
  return defineReconciler({
    ...usual,
    observe: async (reader, context) => ({
      ...(await usual.observe(reader, context)),
      policies: [],
      deletedInUse: new Set<string>(),
    }),
  });
}
