import * as z from "zod";
import { type CoreSettings, commaList, type Env, isManaged, readSettings } from "../../shared/runtime/settings.ts";
import { dnsLabel } from "../../shared/schema/names.ts";

export function authSettings(env: Env, core: CoreSettings) {
  const values = readSettings(env, {
    AUTH_PROVIDER: z.string().default("kuadrant-authorization"),
    MESHWRIGHT_GATEWAY_CONTROLLERS: commaList(z.string(), "istio.io/gateway-controller").refine(
      (names) => names.length > 0,
      "expected at least one controller name",
    ),
    MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES: commaList(dnsLabel),
  });
  return {
    manages: (namespace?: string) => isManaged(core, namespace),
    provider: values.AUTH_PROVIDER,
    controllers: values.MESHWRIGHT_GATEWAY_CONTROLLERS,
    serviceNamespaces: values.MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES,
  };
}

export type AuthSettings = ReturnType<typeof authSettings>;
