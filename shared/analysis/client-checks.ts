/** What a way in asks of a client before any policy sees its request. No request that `explain` takes answers it. */
import * as z from "zod";
import type { GatewayNode } from "../mesh/routing/nodes.ts";
import type { Listener } from "../mesh/routing/schema.ts";
import { canonicalJson } from "../patch/canonical-json.ts";
import type { OpenShiftRoute } from "./model.ts";

export interface ClientCheck {
  summary: string;
  /** Equal for two checks that admit the same clients. */
  terms: string;
}

const ALLOW_LISTS = ["haproxy.router.openshift.io/ip_allowlist", "haproxy.router.openshift.io/ip_whitelist"];
const TERMINATE_MODE = "gateway.istio.io/tls-terminate-mode";

const validating = z.object({ validation: z.looseObject({ mode: z.string().nullish() }).nullish() }).nullish();
const frontend = z.object({
  default: validating,
  perPort: z.array(z.object({ port: z.int(), tls: validating })).nullish(),
});
const listenerTls = z.looseObject({
  options: z.record(z.string(), z.string()).nullish(),
  frontendValidation: z.unknown().optional(),
});
const gatewayTls = z.object({
  tls: z.object({ frontend: frontend.nullish() }).nullish(),
  listeners: z.array(z.object({ name: z.string(), tls: listenerTls.nullish() })),
});
const read = new WeakMap<GatewayNode, z.output<typeof gatewayTls> | undefined>();

export function certificateCheck(gateway: GatewayNode, { name, port, protocol }: Listener): ClientCheck | undefined {
  if (protocol !== "HTTPS") return undefined;
  if (!read.has(gateway)) read.set(gateway, gatewayTls.safeParse(gateway.object.spec).data);
  const spec = read.get(gateway);
  const own = spec?.listeners.find((each) => each.name === name)?.tls;
  const shared = spec?.tls?.frontend;
  const validation = (shared?.perPort?.find((each) => each.port === port)?.tls ?? shared?.default)?.validation;
  const isMutual = ["MUTUAL", "ISTIO_MUTUAL"].includes(own?.options?.[TERMINATE_MODE] ?? "");
  if (!isMutual && !own?.frontendValidation && (!validation || validation.mode === "AllowInsecureFallback")) {
    return undefined;
  }
  return {
    summary: "the listener admits only clients with a certificate that it trusts",
    terms: canonicalJson([own, validation]),
  };
}

export function addressCheck({ object }: OpenShiftRoute): ClientCheck | undefined {
  const terms = ALLOW_LISTS.flatMap((key) => object.metadata.annotations?.[key] || []).join(" ");
  return terms ? { summary: `the router admits only the addresses ${terms}`, terms } : undefined;
}
