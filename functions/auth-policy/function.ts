/** Kuadrant AuthPolicies, enforced by Istio and Authorino. */
import type { FunctionFactory } from "../../shared/app/function.ts";
import { authReconciler } from "./reconciler.ts";
import { authSettings } from "./settings.ts";

export const authPolicy: FunctionFactory = (runtime, env) => {
  const settings = authSettings(env, runtime.settings);
  return {
    name: "auth-policy",
    reconcilers: [authReconciler(settings)],
    async crds() {
      const { crds, v1Crds } = await import("./crds.ts");
      return [...crds, ...v1Crds];
    },
    operations: async () => (await import("./operations.ts")).authOperations(settings),
  };
};
