/** Checking a cluster, taking its limits over from Kuadrant's operator, and leaving it. */
import type { Operations } from "../../shared/app/operations.ts";
import { ifServed, type Reader } from "../../shared/cluster/reader.ts";
import { checkIstioVersion } from "../../shared/mesh/istio/version.ts";
import { RateLimitPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { KUADRANT_OPERATOR } from "../../shared/mesh/kuadrant/operator.ts";
import { requireLimitador } from "../../shared/mesh/limitador/instance.ts";
import { defineReconciler } from "../../shared/reconcile/reconciler.ts";
import { readRouteKey } from "./filters.ts";
import { limitReconciler } from "./reconciler.ts";
import type { LimitSettings } from "./settings.ts";

export function limitOperations(settings: LimitSettings): Operations {
  const { besideKuadrant, manages } = settings;
  const listPolicies = async (reader: Reader) =>
    ((await ifServed(reader.list(RateLimitPolicy))) ?? []).filter(({ metadata }) => manages(metadata.namespace));
  const checkLimitador = async (reader: Reader) =>
    requireLimitador(reader, settings.limitador, await listPolicies(reader), "these are not in force");

  // The usual reconciler, on a cluster that seems to have no policy, takes out our entries and conditions.
  const usual = limitReconciler({ ...settings, isWithdrawing: true });
  const withdrawal = defineReconciler({
    ...usual,
    observe: async (reader, context) => ({ ...(await usual.observe(reader, context)), policies: [] }),
  });

  return {
    predecessor: { ...KUADRANT_OPERATOR, rivalFor: RateLimitPolicy, mayRun: besideKuadrant },
    homeOf: (filter) => (readRouteKey(filter) ?? filter.metadata.namespace)?.split("/")[0],
    withdrawal,
    checks: {
      limitador: checkLimitador,
      istio: async (reader) => ((await listPolicies(reader)).length > 0 ? checkIstioVersion(reader) : []),
    },
    adoption: { obstacles: checkLimitador, before: [limitReconciler({ ...settings, isAdopting: true })] },
    async uninstallWarnings(reader, { deleted }) {
      const count = (await listPolicies(reader)).length;
      if (count === 0 || besideKuadrant) return [];
      return deleted.length > 0
        ? [`RateLimitPolicies are no longer enforced, and their routes have no limits: ${count} in all.`]
        : ["Routes keep the limits that they have. A new route, rule or hostname gets none."];
    },
  };
}
