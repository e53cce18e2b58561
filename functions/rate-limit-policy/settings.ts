import * as z from "zod";
import { kuadrantSettings } from "../../shared/mesh/kuadrant/settings.ts";
import { readLimitadorName } from "../../shared/mesh/limitador/settings.ts";
import { meshSettings } from "../../shared/mesh/settings.ts";
import { type CoreSettings, type Env, isManaged, readSettings } from "../../shared/runtime/settings.ts";

export function limitSettings(env: Env, core: CoreSettings) {
  const values = readSettings(env, { RATELIMIT_SERVICE_FAILURE_MODE: z.enum(["deny", "allow"]).default("deny") });
  return {
    manages: (namespace?: string) => isManaged(core, namespace),
    ...meshSettings(env),
    ...kuadrantSettings(env),
    rootNamespace: core.istioRootNamespace,
    limitador: readLimitadorName(env),
    /** A limited route answers 500 while Limitador cannot be reached. */
    failsClosed: values.RATELIMIT_SERVICE_FAILURE_MODE === "deny",
    /** Only `sync --adopt` sets this. The limits are written although Kuadrant's operator still has filters. */
    isAdopting: false,
    /** Only `uninstall` sets this. The limits are taken out although their policies may still exist. */
    isWithdrawing: false,
  };
}

export type LimitSettings = ReturnType<typeof limitSettings>;
