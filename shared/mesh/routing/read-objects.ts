/** Reads from a cluster all that `buildTopology` needs. */
import * as z from "zod";
import { Namespace, Service } from "../../cluster/core-kinds.ts";
import type { Kind } from "../../cluster/kind.ts";
import { type KubeObject, qualifiedName } from "../../cluster/object.ts";
import { ifServed, type Reader } from "../../cluster/reader.ts";
import type { Watch } from "../../reconcile/reconciler.ts";
import { mayConfigure } from "../istio/gateway-filter.ts";
import type { MeshSettings } from "../settings.ts";
import { servicesInAddresses } from "./gateway-pods.ts";
import { Gateway, GatewayClass, GRPCRoute, HTTPRoute, ListenerSet, XListenerSet } from "./kinds.ts";
import { gatewaySchema } from "./schema.ts";
import type { GatewayObjects } from "./topology.ts";

const OPTIONAL_KINDS = [GRPCRoute, ListenerSet, XListenerSet];

/** A reconciler that calls `readGatewayObjects` declares these. */
export const GATEWAY_WATCHES: readonly Watch[] = [
  { kind: Gateway },
  { kind: HTTPRoute },
  ...OPTIONAL_KINDS.map((kind) => ({ kind, optional: true })),
];
export const GATEWAY_READS: readonly Kind[] = [GatewayClass, Namespace, Service];

export const NO_GATEWAY_OBJECTS: Required<GatewayObjects> = {
  classes: [],
  gateways: [],
  routes: [],
  listenerSets: [],
  services: [],
  namespaces: [],
};

export interface ReadOptions {
  /** Services and Namespaces are read only if there is a policy. */
  isInUse: boolean;
  /** The plan also depends on the types of the backends of named rules. */
  readsBackends?: boolean;
}

const withRuleNames = z.object({ rules: z.array(z.object({ name: z.unknown().optional() })) });

export function hasNamedRule({ spec }: KubeObject): boolean {
  return withRuleNames.safeParse(spec).data?.rules.some(({ name }) => name) ?? false;
}

export async function readGatewayObjects(
  reader: Reader,
  settings: MeshSettings,
  { isInUse, readsBackends = false }: ReadOptions,
): Promise<Required<GatewayObjects>> {
  const [classes, gateways, httpRoutes, grpcRoutes = [], ...setLists] = await Promise.all([
    reader.list(GatewayClass),
    reader.list(Gateway),
    reader.list(HTTPRoute),
    ...OPTIONAL_KINDS.map(async (kind) => (await ifServed(reader.list(kind))) ?? []),
  ]);
  const routes = [...httpRoutes, ...grpcRoutes];
  const listenerSets = setLists.flat();
  if (!isInUse) return { ...NO_GATEWAY_OBJECTS, classes, gateways, routes, listenerSets };

  const selectsNamespaces = [...gateways, ...listenerSets].some(({ spec }) =>
    JSON.stringify(spec ?? {}).includes('"from":"Selector"'),
  );
  const [services, namespaces] = await Promise.all([
    readsBackends && routes.some(hasNamedRule) ? reader.list(Service) : readAddressServices(reader, gateways, settings),
    selectsNamespaces ? reader.list(Namespace) : [],
  ]);
  return { classes, gateways, routes, listenerSets, services, namespaces };
}

export async function readAddressServices(reader: Reader, gateways: readonly KubeObject[], settings: MeshSettings) {
  const addresses = gateways.flatMap((object) => {
    const spec = gatewaySchema.safeParse(object).data?.spec;
    const gateway = spec && { spec, namespace: object.metadata.namespace ?? "" };
    return gateway ? servicesInAddresses(gateway).filter((service) => mayConfigure(gateway, service, settings)) : [];
  });
  const distinct = new Map(addresses.map((address) => [qualifiedName(address), address]));
  const services = await Promise.all([...distinct.values()].map((address) => reader.get(Service, address)));
  return services.filter((service) => service !== undefined);
}
