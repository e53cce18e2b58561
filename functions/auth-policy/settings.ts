import * as z from "zod";
import { kuadrantSettings } from "../../shared/mesh/kuadrant/settings.ts";
import { meshSettings } from "../../shared/mesh/settings.ts";
import { type CoreSettings, type Env, isManaged, readSettings } from "../../shared/runtime/settings.ts";

export function authSettings(env: Env, core: CoreSettings) {
  const values = readSettings(env, {
    // The wait must fit within the time that an event is given.
    MESHWRIGHT_ISTIO_PUSH_SECONDS: z.coerce.number().min(0).max(15).default(2),
  });
  return {
    manages: (namespace?: string) => isManaged(core, namespace),
    ...meshSettings(env),
    ...kuadrantSettings(env),
    /** Only `sync --adopt` sets this. The policies are served although Kuadrant's operator still has filters. */
    isAdopting: false,
    rootNamespace: core.istioRootNamespace,
    /** The time that istiod is given to bring a write to the gateways, where the next write depends on that. */
    pushMs: values.MESHWRIGHT_ISTIO_PUSH_SECONDS * 1000,
  };
}

export type AuthSettings = ReturnType<typeof authSettings>;
