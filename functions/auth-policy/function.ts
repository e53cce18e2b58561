/** Kuadrant AuthPolicies, enforced by Istio and Authorino. */
import type { FunctionFactory } from "../../shared/app/function.ts";
import { authReconciler } from "./reconciler.ts";
import { authSettings } from "./settings.ts";

export const authPolicy: FunctionFactory = (runtime, env) => ({
  name: "auth-policy",
  reconcilers: [authReconciler(authSettings(env, runtime.settings))],
});
