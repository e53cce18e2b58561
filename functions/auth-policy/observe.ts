import { Namespace, Service } from "../../shared/cluster/core-kinds.ts";
import { isKind } from "../../shared/cluster/kind.ts";
import { type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import type { Reader } from "../../shared/cluster/reader.ts";
import { EnvoyFilter } from "../../shared/desired/envoy-filter.ts";
import { AuthConfig } from "../../shared/mesh/authorino/auth-config.ts";
import { servicesInAddresses } from "../../shared/mesh/routing/gateway-pods.ts";
import { Gateway, GatewayClass, HTTPRoute } from "../../shared/mesh/routing/kinds.ts";
import { gatewaySchema } from "../../shared/mesh/routing/schema.ts";
import type { GatewayObjects } from "../../shared/mesh/routing/topology.ts";
import type { ObserveContext } from "../../shared/reconcile/reconciler.ts";
import { mayUseService } from "./outputs/workload.ts";
import { AuthPolicy } from "./policy/kind.ts";
import type { AuthSettings } from "./settings.ts";

export interface Observed extends GatewayObjects {
  policies: readonly KubeObject[];
  /** Those of gateways that were deployed by hand. */
  services: readonly KubeObject[];
  /** Other people's AuthConfigs. */
  foreignConfigs: readonly KubeObject[];
  /** Whether the cluster has their CRD. */
  hasEnvoyFilters: boolean;
}

export async function observe(
  reader: Reader,
  { foreign, unserved }: ObserveContext,
  settings: AuthSettings,
): Promise<Observed> {
  const [policies, classes, gateways, routes] = await Promise.all([
    reader.list(AuthPolicy),
    reader.list(GatewayClass),
    reader.list(Gateway),
    reader.list(HTTPRoute),
  ]);

  const inUse = (policies.length > 0 ? gateways : []).flatMap((object) => {
    const spec = gatewaySchema.safeParse(object).data?.spec;
    return spec ? { spec, namespace: object.metadata.namespace ?? "" } : [];
  });
  const serviceNames = inUse.flatMap((gateway) =>
    servicesInAddresses(gateway).filter((service) => mayUseService(gateway, service, settings)),
  );
  const distinctNames = new Map(serviceNames.map((name) => [qualifiedName(name), name]));
  const selectsNamespaces = inUse.some(({ spec }) =>
    spec.listeners.some(({ allowedRoutes }) => allowedRoutes.namespaces.from === "Selector"),
  );

  const [services, namespaces] = await Promise.all([
    Promise.all([...distinctNames.values()].map((name) => reader.get(Service, name))),
    selectsNamespaces ? reader.list(Namespace) : [],
  ]);
  return {
    policies,
    classes,
    gateways,
    routes,
    namespaces,
    services: services.flatMap((service) => service ?? []),
    foreignConfigs: foreign.filter((object) => isKind(object, AuthConfig)),
    hasEnvoyFilters: !unserved.includes(EnvoyFilter),
  };
}
