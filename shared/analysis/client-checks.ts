/** What a listener or a router asks of a client before any policy sees its request. A query has no answer to it. */

import * as z from "zod";
import type { KubeObject } from "../cluster/object.ts";
import type { GatewayNode, ListenerNode } from "../mesh/routing/nodes.ts";
import { canonicalJson } from "../patch/canonical-json.ts";
import { cached } from "../runtime/collections.ts";
import { cannotTell, type Outcome } from "./hops/hop.ts";
import type { OpenShiftRoute } from "./model.ts";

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
const tlsByObject = new WeakMap<KubeObject, ReturnType<typeof gatewayTls.safeParse>>();

/** The object is a Gateway or a ListenerSet. */
const readTls = (object: KubeObject) => cached(tlsByObject, object, () => gatewayTls.safeParse(object.spec)).data;

export function certificateCheck(
  gateway: GatewayNode,
  { name, port, protocol, parent }: ListenerNode,
): Outcome | undefined {
  if (protocol !== "HTTPS") return undefined;
  const own = readTls(parent)?.listeners.find((each) => each.name === name)?.tls;
  const shared = readTls(gateway.object)?.tls?.frontend;
  const validation = (shared?.perPort?.find((each) => each.port === port)?.tls ?? shared?.default)?.validation;
  const isMutual = ["MUTUAL", "ISTIO_MUTUAL"].includes(own?.options?.[TERMINATE_MODE] ?? "");
  if (!isMutual && !own?.frontendValidation && (!validation || validation.mode === "AllowInsecureFallback")) {
    return undefined;
  }
  return cannotTell(
    "client-check",
    "the listener admits only clients with a certificate that it trusts",
    canonicalJson([own, validation]),
  );
}

export function addressCheck({ object }: OpenShiftRoute): Outcome | undefined {
  const addresses = ALLOW_LISTS.flatMap((key) => object.metadata.annotations?.[key] || []).join(" ");
  return addresses ? cannotTell("client-check", `the router admits only the addresses ${addresses}`) : undefined;
}
