/** Reads a namespace's Routes, and of the other kinds only what those Routes need. */

import { EndpointSlice, Namespace, Service } from "../../../shared/cluster/core-kinds.ts";
import type { KubeObject, ObjectName } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { type FoundLimitador, findLimitador } from "../../../shared/mesh/limitador/instance.ts";
import { RateLimitPolicy } from "../../../shared/mesh/limitador/kinds.ts";
import { Route, type RouteSpec, readRoute } from "../../../shared/mesh/routing/openshift-route.ts";
import {
  needsEndpoints,
  readService,
  SERVICE_NAME_LABEL,
  type ServiceSpec,
} from "../../../shared/mesh/routing/service.ts";
import type { ObserveContext } from "../../../shared/reconcile/reconciler.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import type { Parsed } from "../../../shared/runtime/parse.ts";
import { asksForProtection, type Intent, readIntent, readRouteName } from "../labels.ts";

/** Past this many Services, naming each would make the request's URL too long. */
const MAX_NAMES_IN_SELECTOR = 50;

export interface ObservedRoute {
  object: KubeObject;
  spec: Parsed<RouteSpec>;
  intent: Intent;
}

export interface RateLimitInputs {
  /** The policies by name, or `undefined` when the cluster lacks the CRD. */
  policies: Map<string, KubeObject> | undefined;
  limitador: FoundLimitador;
}

export interface Observed {
  /** Every Route, managed or not, because an open Route narrows the paths on which its neighbours are protected. */
  routes: ObservedRoute[];
  services: Map<string, Parsed<ServiceSpec>>;
  /** The EndpointSlices, by the name of their Service. */
  slices: Map<string | undefined, KubeObject[]>;
  /** It is absent when no Route asks for limits. */
  rateLimits?: RateLimitInputs;
  /** It is read only when a Route asks for protection, and files need not hold it. */
  namespace?: KubeObject;
}

export async function observeNamespace(
  reader: Reader,
  { scope: { namespace }, existing }: Pick<ObserveContext, "scope" | "existing">,
  limitador: ObjectName,
): Promise<Observed> {
  const withOutputs = new Set(existing.map(readRouteName));
  const routes = (await reader.list(Route, { namespace })).map((object) => ({
    object,
    spec: readRoute(object),
    intent: readIntent(object, withOutputs.has(object.metadata.name)),
  }));
  const asking = routes.filter(({ intent }) => asksForProtection(intent));
  const specs = asking.flatMap(({ spec }) => (spec.ok ? spec.value : []));
  const limited = asking.some(({ intent }) => intent.policy !== undefined);

  const [services, rateLimits, namespaceObject] = await Promise.all([
    readBackends(reader, namespace, specs),
    limited ? readRateLimitInputs(reader, namespace, limitador) : undefined,
    asking.length > 0 ? reader.get(Namespace, { name: namespace ?? "" }) : undefined,
  ]);
  return {
    routes,
    services,
    slices: await readSlices(reader, namespace, specs, services),
    rateLimits,
    namespace: namespaceObject,
  };
}

async function readBackends(
  reader: Reader,
  namespace: string | undefined,
  routes: readonly RouteSpec[],
): Promise<Observed["services"]> {
  const names = new Set(routes.flatMap(({ services }) => services));
  const services = names.size > 0 ? await reader.list(Service, { namespace }) : [];
  const backends = services.filter(({ metadata }) => names.has(metadata.name));
  return new Map(backends.map((service) => [service.metadata.name, readService(service)]));
}

async function readSlices(
  reader: Reader,
  namespace: string | undefined,
  routes: readonly RouteSpec[],
  services: Observed["services"],
): Promise<Observed["slices"]> {
  const withNamedPorts = routes.flatMap((route) =>
    route.services.filter((name) => {
      const service = services.get(name);
      return service?.ok && needsEndpoints(route, service.value);
    }),
  );
  const names = [...new Set(withNamedPorts)];
  if (names.length === 0) return new Map();
  const labelSelector = SERVICE_NAME_LABEL + (names.length > MAX_NAMES_IN_SELECTOR ? "" : ` in (${names.join(",")})`);
  const slices = await reader.list(EndpointSlice, { namespace, labelSelector });
  return groupBy(slices, ({ metadata }) => metadata.labels?.[SERVICE_NAME_LABEL]);
}

async function readRateLimitInputs(
  reader: Reader,
  namespace: string | undefined,
  limitadorName: ObjectName,
): Promise<RateLimitInputs> {
  const [policies, limitador] = await Promise.all([
    ifServed(reader.list(RateLimitPolicy, { namespace })),
    findLimitador(reader, limitadorName),
  ]);
  return { policies: policies && new Map(policies.map((policy) => [policy.metadata.name, policy])), limitador };
}
