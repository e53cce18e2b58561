/** SMI TrafficTargets, enforced by Istio. */
import * as z from "zod";
import type { FunctionFactory } from "../../shared/app/function.ts";
import { commaList, flag, readSettings } from "../../shared/runtime/settings.ts";
import { policyReconciler } from "./authorization-policy/reconciler.ts";
import { podLabelWebhook } from "./pod-label/webhook.ts";
import { serviceRoleReconciler } from "./service-role/reconciler.ts";

const output = z.enum(["authorization-policy", "service-role"]);

export const trafficTarget: FunctionFactory = (runtime, env) => {
  const { MESHWRIGHT_SMI_OUTPUT: outputs, MESHWRIGHT_SMI_NARROW: narrow } = readSettings(env, {
    MESHWRIGHT_SMI_OUTPUT: commaList(output, "authorization-policy").refine(
      (list) => list.length > 0,
      "expected at least one output",
    ),
    MESHWRIGHT_SMI_NARROW: flag(false),
  });
  const settings = { narrow, istioRootNamespace: runtime.settings.istioRootNamespace };
  const writesPolicies = outputs.includes("authorization-policy");
  const writesRoles = outputs.includes("service-role");

  return {
    name: "traffic-target",
    reconcilers: [
      ...(writesPolicies ? [policyReconciler(settings)] : []),
      ...(writesRoles ? [serviceRoleReconciler(settings)] : []),
    ],
    webhook: writesPolicies ? podLabelWebhook() : undefined,
    operations: async () =>
      (await import("./operations/operations.ts")).trafficOperations({ ...settings, writesRoles }),
  };
};
