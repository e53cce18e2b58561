import * as z from "zod";
import { meshSettings } from "../../shared/mesh/settings.ts";
import { dnsLabel } from "../../shared/runtime/dns-names.ts";
import { type CoreSettings, commaList, type Env, isManaged, readSettings } from "../../shared/runtime/settings.ts";

export function authSettings(env: Env, core: CoreSettings) {
  const values = readSettings(env, {
    MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES: commaList(dnsLabel),
    // The wait must fit within the time that an event is given.
    MESHWRIGHT_ISTIO_PUSH_SECONDS: z.coerce.number().min(0).max(15).default(2),
  });
  return {
    manages: (namespace?: string) => isManaged(core, namespace),
    ...meshSettings(env),
    rootNamespace: core.istioRootNamespace,
    serviceNamespaces: values.MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES,
    /** The time that istiod is given to bring a write to the gateways, where the next write depends on that. */
    pushMs: values.MESHWRIGHT_ISTIO_PUSH_SECONDS * 1000,
  };
}

export type AuthSettings = ReturnType<typeof authSettings>;
