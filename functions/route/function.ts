import type { FunctionFactory } from "../../shared/app/function.ts";
import { limitsReconciler } from "./limits/reconciler.ts";
import { routesReconciler } from "./routes/reconciler.ts";
import { routeSettings } from "./settings.ts";

/** External authorization and rate limits on the sidecars behind labelled OpenShift Routes. */
export const route: FunctionFactory = (runtime, env) => {
  const settings = routeSettings(runtime, env);
  return {
    name: "route",
    reconcilers: [routesReconciler(settings), limitsReconciler(settings)],
    crds: async () => (await import("./crds.ts")).crds,
    operations: async () => (await import("./operations/operations.ts")).routeOperations(settings),
  };
};
