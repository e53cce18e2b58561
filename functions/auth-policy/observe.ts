import type { KubeObject } from "../../shared/cluster/object.ts";
import { confirmUninstalled, ifServed, type Reader } from "../../shared/cluster/reader.ts";
import { AuthPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { ReferenceGrant } from "../../shared/mesh/routing/kinds.ts";
import { readGatewayObjects } from "../../shared/mesh/routing/read-objects.ts";
import type { GatewayObjects } from "../../shared/mesh/routing/topology.ts";
import type { ObserveContext } from "../../shared/reconcile/reconciler.ts";
import type { AuthSettings } from "./settings.ts";
import { isV1 } from "./v1/read.ts";

export interface Observed extends Required<GatewayObjects> {
  policies: readonly KubeObject[];
  /** The ReferenceGrants of the namespace that holds the Secrets of v1 policies. */
  grants: readonly KubeObject[];
  /** Other people's AuthConfigs, AuthorizationPolicies and EnvoyFilters. */
  foreign: readonly KubeObject[];
}

export async function observe(reader: Reader, context: ObserveContext, settings: AuthSettings): Promise<Observed> {
  const policies = await listPolicies(reader);
  const [gatewayObjects, grants] = await Promise.all([
    readGatewayObjects(reader, settings, { isInUse: policies.length > 0, readsBackends: true }),
    policies.some(isV1) ? ifServed(reader.list(ReferenceGrant, { namespace: settings.sharedNamespace })) : [],
  ]);
  return { ...gatewayObjects, policies, grants: grants ?? [], foreign: context.foreign };
}

/** Taking the policies for gone opens every route, so it is not enough that the API server does not serve them. */
async function listPolicies(reader: Reader): Promise<KubeObject[]> {
  const policies = await ifServed(reader.list(AuthPolicy));
  if (!policies) await confirmUninstalled(reader, AuthPolicy);
  return policies ?? [];
}
