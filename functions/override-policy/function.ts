/** OverridePolicy, ClusterOverridePolicy and ClusterValidatePolicy, as kinitiras defines them. */
import { excludedNamespaces } from "../../shared/admission/matching.ts";
import type { FunctionFactory } from "../../shared/app/function.ts";
import { ifServed } from "../../shared/cluster/reader.ts";
import { createCue } from "./cue/evaluator.ts";
import { readAllowList } from "./outbound/allow-list.ts";
import { createOutbound } from "./outbound/guarded.ts";
import { createPolicyStores } from "./policy/store.ts";
import { overrideSettings } from "./settings.ts";
import { createTokenSource } from "./tokens/bearer.ts";
import { tokenReconciler } from "./tokens/reconciler.ts";
import { policyWebhook } from "./webhook.ts";

export const overridePolicy: FunctionFactory = (runtime, env) => {
  const settings = overrideSettings(env);
  const outbound = createOutbound(readAllowList(env), runtime.clock);
  const cue = createCue(outbound, runtime.clock);
  const tokens = createTokenSource(runtime, outbound);
  const stores = createPolicyStores(runtime, settings, () => cue.warmUp());
  return {
    name: "override-policy",
    webhook: policyWebhook({ runtime, settings, stores, outbound, cue, tokens }),
    reconcilers: [tokenReconciler(runtime, outbound, env)],
    crds: async () => (await import("./crds.ts")).crds,
    operations: async () =>
      (await import("./operations/operations.ts")).overrideOperations(settings.readable, excludedNamespaces(env)),
    async prepare() {
      await Promise.all(Object.values(stores).map((store) => ifServed<unknown>(store.read())));
      await cue.untilWarm();
    },
    async close() {
      for (const store of Object.values(stores)) store.close();
      await cue.close();
    },
  };
};
