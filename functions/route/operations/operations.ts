/** Taking over from Kuadrant's Route controller, checking a cluster, and leaving it. */

import type { Operations } from "../../../shared/app/operations.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { checkProviders } from "../../../shared/mesh/istio/providers.ts";
import { RateLimitPolicy } from "../../../shared/mesh/limitador/kinds.ts";
import { Route } from "../../../shared/mesh/routing/openshift-route.ts";
import { finalizerRemover } from "../../../shared/reconcile/finalizer-remover.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { isManaged } from "../../../shared/runtime/settings.ts";
import { asksForProtection, FINALIZER, readIntent } from "../labels.ts";
import { limitsReconciler } from "../limits/reconciler.ts";
import type { RouteSettings } from "../settings.ts";
import { claimReconciler } from "./claim.ts";
import { LEGACY_FINALIZER } from "./legacy.ts";
import { checkLimitador, limitadorObstacles, limitsWithdrawal } from "./limitador.ts";
import { oldLimitsRemover } from "./old-limits.ts";

export function routeOperations(settings: RouteSettings): Operations {
  const manages = (namespace?: string) => isManaged(settings, namespace);
  const protectedRoutes = async (reader: Reader) =>
    ((await ifServed(reader.list(Route))) ?? []).filter(
      (route) => asksForProtection(readIntent(route)) && manages(route.metadata.namespace),
    );

  return {
    predecessor: {
      name: "kuadrant-controller",
      image: "kuadrant-controller",
      deployment: "kuadrant-controller-manager",
    },
    finalizers: [{ kind: Route, finalizer: FINALIZER }],
    withdrawal: limitsWithdrawal(settings),
    hasPolicies: async (reader) => (await protectedRoutes(reader)).length > 0,
    checks: {
      async provider(reader) {
        const users = groupBy(await protectedRoutes(reader), (route) => readIntent(route).provider ?? "");
        users.delete("");
        return checkProviders(reader, settings.istioRootNamespace, users);
      },
      limitador: async (reader) => checkLimitador(reader, await protectedRoutes(reader), settings),
    },
    adoption: {
      obstacles: (reader) => limitadorObstacles(reader, settings),
      // The limits must be in the Limitador before the sweep points the sidecars at it.
      before: [limitsReconciler(settings), claimReconciler(settings)],
      after: [
        oldLimitsRemover(settings),
        finalizerRemover({ kind: RateLimitPolicy, finalizer: LEGACY_FINALIZER }, manages),
      ],
    },
    async uninstallWarnings(reader, { deleted }) {
      const count = (await protectedRoutes(reader)).length;
      if (count === 0) return [];
      return deleted.length > 0
        ? [`Routes lose their authorization and rate limits, and are open: ${count} in all.`]
        : ["Routes keep the protection that they have. A new Route, host or backend gets none."];
    },
  };
}
