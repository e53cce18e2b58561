/** Reads a namespace's Routes, and of the other kinds only what those Routes need. */

import { EndpointSlice, Service } from "../../../shared/cluster/core-kinds.ts";
import type { KubeObject, ObjectName } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { RateLimitPolicy } from "../../../shared/mesh/limitador/kinds.ts";
import { Route, type RouteSpec, readRoute } from "../../../shared/mesh/routing/openshift-route.ts";
import {
  needsEndpoints,
  readService,
  SERVICE_NAME_LABEL,
  type ServiceSpec,
} from "../../../shared/mesh/routing/service.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import type { Parsed } from "../../../shared/runtime/parse.ts";
import { type FoundLimitador, findLimitador } from "../inputs/limitador.ts";
import { asksForProtection, readPolicyName } from "../labels.ts";

/** Past this many Services, naming each would make the request's URL too long. */
const MAX_NAMES_IN_SELECTOR = 50;

export interface ObservedRoute {
  object: KubeObject;
  spec: Parsed<RouteSpec>;
}

export interface RateLimitInputs {
  /** By name. `undefined` when the cluster lacks the CRD. */
  policies: Map<string, KubeObject> | undefined;
  limitador: FoundLimitador;
}

export interface Observed {
  /** Managed or not: an open Route narrows the scope of its neighbours. */
  routes: ObservedRoute[];
  services: Map<string, Parsed<ServiceSpec>>;
  /** By the name of their Service. */
  slices: Map<string | undefined, KubeObject[]>;
  /** Absent when no Route asks for limits. */
  rateLimits?: RateLimitInputs;
}

export async function observeNamespace(
  reader: Reader,
  namespace: string | undefined,
  limitador: ObjectName,
): Promise<Observed> {
  const routes = (await reader.list(Route, { namespace })).map((object) => ({ object, spec: readRoute(object) }));
  const asking = routes.filter(({ object }) => asksForProtection(object));
  const specs = asking.flatMap(({ spec }) => (spec.ok ? spec.value : []));
  const limited = asking.some(({ object }) => readPolicyName(object) !== undefined);

  const [services, rateLimits] = await Promise.all([
    readBackends(reader, namespace, specs),
    limited ? readRateLimitInputs(reader, namespace, limitador) : undefined,
  ]);
  return { routes, services, slices: await readSlices(reader, namespace, specs, services), rateLimits };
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
