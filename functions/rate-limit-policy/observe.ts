import type { KubeObject } from "../../shared/cluster/object.ts";
import { confirmUninstalled, ifServed, type Reader } from "../../shared/cluster/reader.ts";
import { AuthPolicy, RateLimitPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { awaitsAdoption } from "../../shared/mesh/kuadrant/operator.ts";
import { findLimitador } from "../../shared/mesh/limitador/instance.ts";
import { readListSection } from "../../shared/mesh/limitador/list.ts";
import { NO_GATEWAY_OBJECTS, readGatewayObjects } from "../../shared/mesh/routing/read-objects.ts";
import type { GatewayObjects } from "../../shared/mesh/routing/topology.ts";
import type { ObserveContext } from "../../shared/reconcile/reconciler.ts";
import type { LimitSettings } from "./settings.ts";

export interface Observed extends GatewayObjects {
  policies: readonly KubeObject[];
  /** Only a status depends on these. */
  authPolicies: readonly KubeObject[];
  limitador: KubeObject | undefined;
  /** Kuadrant's operator enforces the limits, so nothing is written. */
  isOperatorInCharge: boolean;
}

export async function observe(reader: Reader, context: ObserveContext, settings: LimitSettings): Promise<Observed> {
  // The Limitador is read first, so that our write conflicts with that of a replica which has seen newer policies.
  const { object: limitador } = await findLimitador(reader, settings.limitador);
  const served = await ifServed(reader.list(RateLimitPolicy));
  const policies = served ?? [];
  const isOperatorInCharge =
    !settings.isAdopting && (settings.besideKuadrant || awaitsAdoption(context.existing, context.foreign));
  const hasLeftovers = context.existing.length > 0 || readListSection(limitador, "gateways").stored.length > 0;
  const isIdle = isOperatorInCharge || (!served && !hasLeftovers);
  if (isIdle) return { ...NO_GATEWAY_OBJECTS, policies, authPolicies: [], limitador: undefined, isOperatorInCharge };

  if (!served && !settings.isWithdrawing) await confirmUninstalled(reader, RateLimitPolicy);

  const isInUse = policies.length > 0;
  const [gatewayObjects, authPolicies] = await Promise.all([
    readGatewayObjects(reader, settings, { isInUse }),
    isInUse ? ifServed(reader.list(AuthPolicy)) : [],
  ]);
  return { ...gatewayObjects, policies, authPolicies: authPolicies ?? [], limitador, isOperatorInCharge };
}
