/** Kuadrant RateLimitPolicies, enforced by Envoy's own filter and Limitador. */
import type { FunctionFactory } from "../../shared/app/function.ts";
import { limitReconciler } from "./reconciler.ts";
import { limitSettings } from "./settings.ts";

export const rateLimitPolicy: FunctionFactory = (runtime, env) => {
  const settings = limitSettings(env, runtime.settings);
  return {
    name: "rate-limit-policy",
    reconcilers: [limitReconciler(settings)],
    crds: async () => (await import("./crds.ts")).crds,
    operations: async () => (await import("./operations.ts")).limitOperations(settings),
  };
};
