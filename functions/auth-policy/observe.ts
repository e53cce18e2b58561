import * as z from "zod";
import { CustomResourceDefinition, Namespace, Service } from "../../shared/cluster/core-kinds.ts";
import { KindNotServedError } from "../../shared/cluster/errors.ts";
import { type Kind, resourceName } from "../../shared/cluster/kind.ts";
import { type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../shared/cluster/reader.ts";
import { servicesInAddresses } from "../../shared/mesh/routing/gateway-pods.ts";
import {
  Gateway,
  GatewayClass,
  GRPCRoute,
  HTTPRoute,
  ListenerSet,
  XListenerSet,
} from "../../shared/mesh/routing/kinds.ts";
import { gatewaySchema } from "../../shared/mesh/routing/schema.ts";
import type { GatewayObjects } from "../../shared/mesh/routing/topology.ts";
import type { ObserveContext } from "../../shared/reconcile/reconciler.ts";
import { mayConfigure } from "./gateway/guards.ts";
import { AuthPolicy } from "./policy/kind.ts";
import type { AuthSettings } from "./settings.ts";

export interface Observed extends Required<GatewayObjects> {
  policies: readonly KubeObject[];
  /** Other people's AuthConfigs, AuthorizationPolicies and EnvoyFilters. */
  foreign: readonly KubeObject[];
}

const withRuleNames = z.object({ rules: z.array(z.object({ name: z.unknown().optional() })) });

export async function observe(reader: Reader, context: ObserveContext, settings: AuthSettings): Promise<Observed> {
  const listOptional = async (kind: Kind) => (await ifServed(reader.list(kind))) ?? [];
  const [policies, classes, gateways, httpRoutes, grpcRoutes, ...setLists] = await Promise.all([
    listPolicies(reader),
    reader.list(GatewayClass),
    reader.list(Gateway),
    reader.list(HTTPRoute),
    ...[GRPCRoute, ListenerSet, XListenerSet].map(listOptional),
  ]);
  const routes = [...httpRoutes, ...(grpcRoutes ?? [])];
  const listenerSets = setLists.flat();

  const isInUse = policies.length > 0;
  const selectsNamespaces = [...gateways, ...listenerSets].some(({ spec }) =>
    JSON.stringify(spec ?? {}).includes('"from":"Selector"'),
  );
  const [services, namespaces] = await Promise.all([
    isInUse ? readServices(reader, gateways, routes, settings) : [],
    isInUse && selectsNamespaces ? reader.list(Namespace) : [],
  ]);
  return { policies, classes, gateways, routes, listenerSets, services, namespaces, foreign: context.foreign };
}

/**
 * Taking the policies for gone opens every route. So it is not enough that the API server does not serve them, which it
 * also does not if their CRD has only other versions. The CRD itself must be gone.
 */
async function listPolicies(reader: Reader): Promise<KubeObject[]> {
  const policies = await ifServed(reader.list(AuthPolicy));
  if (policies) return policies;
  if (await reader.get(CustomResourceDefinition, { name: resourceName(AuthPolicy) })) {
    throw new KindNotServedError(AuthPolicy);
  }
  return [];
}

/** The Services in gateways' addresses. The patch of a named rule also depends on the types of its backends. */
export async function readServices(
  reader: Reader,
  gateways: readonly KubeObject[],
  routes: readonly KubeObject[],
  settings: AuthSettings,
): Promise<KubeObject[]> {
  const hasNamedRule = ({ spec }: KubeObject) => withRuleNames.safeParse(spec).data?.rules.some(({ name }) => name);
  if (routes.some(hasNamedRule)) return reader.list(Service);

  const addresses = gateways.flatMap((object) => {
    const spec = gatewaySchema.safeParse(object).data?.spec;
    const gateway = spec && { spec, namespace: object.metadata.namespace ?? "" };
    return gateway ? servicesInAddresses(gateway).filter((service) => mayConfigure(gateway, service, settings)) : [];
  });
  const distinct = new Map(addresses.map((address) => [qualifiedName(address), address]));
  const services = await Promise.all([...distinct.values()].map((address) => reader.get(Service, address)));
  return services.filter((service) => service !== undefined);
}
