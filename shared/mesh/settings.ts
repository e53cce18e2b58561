/** The settings that describe the mesh itself. The functions and the offline analysis must agree on them. */
import * as z from "zod";
import { dnsLabel } from "../runtime/dns-names.ts";
import { commaList, type Env, readSettings } from "../runtime/settings.ts";

export function meshSettings(env: Env) {
  const values = readSettings(env, {
    MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES: commaList(dnsLabel),
    AUTH_PROVIDER: z.string().default("kuadrant-authorization"),
    MESHWRIGHT_GATEWAY_CONTROLLERS: commaList(z.string(), "istio.io/gateway-controller").refine(
      (names) => names.length > 0,
      "expected at least one controller name",
    ),
  });
  return {
    /** The name of Authorino among Istio's extension providers. */
    provider: values.AUTH_PROVIDER,
    /** The `controllerName` of each GatewayClass whose gateways are Istio's. */
    controllers: values.MESHWRIGHT_GATEWAY_CONTROLLERS,
    /** A Gateway of any namespace may name a Service in these as its address. */
    serviceNamespaces: values.MESHWRIGHT_GATEWAY_SERVICE_NAMESPACES,
  };
}

export type MeshSettings = ReturnType<typeof meshSettings>;
