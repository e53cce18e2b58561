import { meshSettings } from "../../shared/mesh/settings.ts";
import { dnsLabel } from "../../shared/runtime/dns-names.ts";
import { type CoreSettings, commaList, type Env, isManaged, readSettings } from "../../shared/runtime/settings.ts";

export function authSettings(env: Env, core: CoreSettings) {
  const values = readSettings(env, {
    MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES: commaList(dnsLabel),
  });
  return {
    manages: (namespace?: string) => isManaged(core, namespace),
    ...meshSettings(env),
    serviceNamespaces: values.MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES,
  };
}

export type AuthSettings = ReturnType<typeof authSettings>;
