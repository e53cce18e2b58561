/** The pods behind a Service, and so behind a route. */

import * as z from "zod";
import { Service } from "../cluster/core-kinds.ts";
import { type KubeObject, qualifiedName } from "../cluster/object.ts";
import { indexDestinationRules } from "../mesh/istio/destination-rule.ts";
import { DestinationRule } from "../mesh/istio/kinds.ts";
import { type PortProtocol, readPortProtocol } from "../mesh/istio/port-protocol.ts";
import { hasLabels, type Labels } from "../mesh/istio/workload.ts";
import type { FactChanges } from "../mesh/predicate/fields.ts";
import { unknown } from "../mesh/predicate/truth.ts";
import { REWRITE_ANNOTATION } from "../mesh/routing/openshift-route.ts";
import { podPorts, readService, type ServiceSpec } from "../mesh/routing/service.ts";
import { canonicalJson } from "../patch/canonical-json.ts";
import { isJsonObject } from "../patch/json.ts";
import { cached, groupBy } from "../runtime/collections.ts";
import { type Model, type OpenShiftRoute, perModel } from "./model.ts";
import { changePath } from "./request-facts.ts";
import { type Backend, findPodPort, type Workload } from "./workloads.ts";

export interface KnownService {
  object: KubeObject;
  spec: ServiceSpec;
  /** This is absent if no selector chooses its pods. */
  selector?: Labels;
}

const indexServices = perModel((model) => {
  const services = model.ofKind(Service).flatMap((object): KnownService[] => {
    const spec = readService(object);
    if (!spec.ok) return [];
    const { selector = {} } = spec.value;
    // Kubernetes ignores the selector of an alias.
    const selects =
      Object.keys(selector).length > 0 && !(isJsonObject(object.spec) && object.spec.type === "ExternalName");
    return [{ object, spec: spec.value, selector: selects ? selector : undefined }];
  });
  const byLabel = groupBy(
    services,
    ({ object, selector = {} }) => `${object.metadata.namespace} ${Object.entries(selector).at(-1)}`,
  );
  return { byName: new Map(services.map((each) => [qualifiedName(each.object.metadata), each])), byLabel };
});

export function findService(model: Model, name: { namespace?: string; name: string }): KnownService | undefined {
  return indexServices(model).byName.get(qualifiedName(name));
}

export const findRuleChoices = perModel((model) => indexDestinationRules(model.ofKind(DestinationRule), model.mesh));

/** Keeps the pods that some caller's DestinationRule gives to the subset. With none, the request is refused anyway. */
export function narrowToSubset(model: Model, backend: Backend, subset: string): Backend {
  const [namespace = "", name = ""] = backend.service.split("/");
  const choices = findRuleChoices(model)({ namespace, name, port: Number(backend.port), subset });
  const selectors = choices.flatMap(({ labels }) => (labels ? [labels] : []));
  const workloads = backend.workloads.flatMap((each) => {
    if (each.object) return selectors.some((labels) => hasLabels(each, labels)) ? each : [];
    return selectors.map((labels) => model.workloads.synthesize(namespace, undefined, { ...each.labels, ...labels }));
  });
  if (workloads.length === 0) return { ...backend, subset };
  return { ...backend, subset, workloads, selector: { ...backend.selector, ...selectors[0] } };
}

/** One TCP port of a Service that selects a pod. */
export interface ServicePort {
  service: KubeObject;
  spec: ServiceSpec;
  port: number;
  /** This is absent if the Service names a port that the pod is not known to have. */
  podPort?: number;
  protocol: PortProtocol;
}

function listSelectingServices(model: Model, workload: Workload): KnownService[] {
  const { byLabel } = indexServices(model);
  if (byLabel.size === 0) return [];
  return Object.entries(workload.labels)
    .flatMap((label) => byLabel.get(`${workload.namespace} ${label}`) ?? [])
    .filter(({ selector }) => selector && hasLabels(workload, selector));
}

/** Several layers ask for the ports of each pod. */
const portsByWorkload = perModel(() => new Map<Workload, ServicePort[]>());

export function listServicePorts(model: Model, workload: Workload): readonly ServicePort[] {
  return cached(portsByWorkload(model), workload, () => readServicePorts(model, workload));
}

function readServicePorts(model: Model, workload: Workload): ServicePort[] {
  return listSelectingServices(model, workload).flatMap(({ object, spec }) =>
    spec.ports
      .filter(({ protocol }) => protocol === "TCP")
      .map((each) => {
        const podPort = findPodPort(workload, each.targetPort || each.port);
        return { service: object, spec, port: each.port, podPort, protocol: readPortProtocol(each) };
      }),
  );
}

/** Lists the UDP and SCTP ports of the Services that select a pod. */
export function listDatagramPorts(model: Model, workload: Workload) {
  return listSelectingServices(model, workload).flatMap(({ object, spec }) =>
    spec.ports.flatMap(({ port, targetPort, protocol: written }) => {
      const protocol = (["UDP", "SCTP"] as const).find((each) => each === written);
      return protocol ? { service: object, port, podPort: findPodPort(workload, targetPort || port), protocol } : [];
    }),
  );
}

/** The backend for one port of a Service. In a cluster, a Service that is missing does not exist. */
export function readServiceBackend(
  model: Model,
  name: { namespace: string; name: string },
  port: number | undefined,
): Backend {
  const backend = { ...readBackend(model, name, (spec) => targetPorts(spec, port)), port };
  const ports = findService(model, name)?.spec.ports ?? [];
  if (!model.find(Service, name.namespace, name.name)) {
    return model.offline
      ? { ...backend, assumption: `Service ${backend.service} exists` }
      : { ...backend, refusal: `there is no Service ${backend.service}, so the proxy answers with an error` };
  }
  const lacksPort = backend.selector && port !== undefined && ports.length > 0 && backend.ports.length === 0;
  return lacksPort
    ? {
        ...backend,
        workloads: [],
        refusal: `Service ${backend.service} has no port ${port}, so the proxy answers with an error`,
      }
    : backend;
}

export function readBackend(
  model: Model,
  name: { namespace: string; name: string },
  findPorts: (service: ServiceSpec) => Backend["ports"],
): Backend {
  const { spec, selector } = findService(model, name) ?? {};
  const service = qualifiedName(name);
  if (!spec || !selector) return { service, workloads: [], ports: [] };
  const selected = model.workloads.selectedBy(name.namespace, selector);
  const workloads = selected.length > 0 ? selected : [model.workloads.synthesize(name.namespace, undefined, selector)];
  return { service, workloads, selector, ports: findPorts(spec) };
}

/** Returns a backend for each of the Service's ports. */
export function backendsOfService(model: Model, name: { namespace: string; name: string }): Backend[] {
  return (findService(model, name)?.spec.ports ?? []).map(({ port, protocol, targetPort }) => ({
    ...readBackend(model, name, () => [targetPort || port]),
    port: protocol === "TCP" ? port : `${port}/${protocol}`,
  }));
}

export function targetPorts(service: ServiceSpec, port: number | undefined): Backend["ports"] {
  return service.ports
    .filter((each) => each.port === port && each.protocol === "TCP")
    .map((each) => each.targetPort || each.port);
}

/** The rewrites of OpenShift's router are not followed, so the backend sees unknown values. Any Route that changes a request may change its headers. */
function mayRewrite(fields: { path: boolean; host: boolean }): FactChanges {
  return {
    header: unknown("the route may rewrite the header"),
    ...(fields.path && changePath(unknown("the route may rewrite the path"))),
    ...(fields.host && { host: unknown("the route may rewrite the host") }),
  };
}

const withHeaders = z.object({
  httpHeaders: z.object({ actions: z.object({ request: z.array(z.unknown()).nonempty() }) }),
});
const weighted = z.object({ name: z.string(), weight: z.int().nullish() });
const withWeights = z.object({ to: weighted, alternateBackends: z.array(weighted).nullish() });

/** The Services to which a Route gives a share of its requests. */
export function servicesInUse(route: KubeObject): string[] {
  const { to = [], alternateBackends } = withWeights.safeParse(route.spec).data ?? {};
  return [to, alternateBackends ?? []].flat().flatMap(({ name, weight }) => (weight === 0 ? [] : name));
}

/** The backends of each Route, which every request through it asks for again. */
const backendsByRoute = perModel(() => new Map<KubeObject, Backend[]>());

export function backendsOfRoute(model: Model, route: OpenShiftRoute): readonly Backend[] {
  return cached(backendsByRoute(model), route.object, () => readRouteBackends(model, route));
}

function readRouteBackends(model: Model, { object, spec }: OpenShiftRoute): Backend[] {
  const { namespace = "" } = object.metadata;
  const findPorts = (service: ServiceSpec) => {
    const numbers = podPorts(spec, service, []);
    const inUse = service.ports.filter(({ name }) => spec.targetPort === undefined || name === spec.targetPort);
    return numbers.length > 0 ? numbers : inUse.map(({ port, targetPort }) => targetPort || port);
  };
  const headers = withHeaders.safeParse(object.spec).data;
  const path = object.metadata.annotations?.[REWRITE_ANNOTATION];
  const rewrite =
    spec.rewritesPath || headers ? canonicalJson([path, spec.rewritesPath && spec.path, headers]) : undefined;
  const rewritten =
    rewrite === undefined ? undefined : mayRewrite({ path: spec.rewritesPath, host: spec.rewritesHost });
  const inUse = servicesInUse(object);
  return spec.services
    .filter((name) => inUse.length === 0 || inUse.includes(name))
    .map((name) => ({
      ...readBackend(model, { namespace, name }, findPorts),
      port: spec.targetPort,
      rewrite,
      rewritten,
    }));
}
