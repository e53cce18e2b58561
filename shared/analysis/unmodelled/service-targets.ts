/** Finds Services that carry requests from outside, and now hand them to other pods or ports. */

import * as z from "zod";
import { EndpointSlice, Service } from "../../cluster/core-kinds.ts";
import { isKind } from "../../cluster/kind.ts";
import { describeObject, type KubeObject, qualifiedName } from "../../cluster/object.ts";
import { SERVICE_NAME_LABEL } from "../../mesh/routing/service.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { backendsOfRoute, backendsOfService } from "../backends.ts";
import { list } from "../diff/wording.ts";
import { listVirtualServices } from "../istio-gateways.ts";
import { isGatewayRoute } from "../kinds.ts";
import { listGatewayRoutes, type Model } from "../model.ts";
import { backendsOfRule, forwardByVirtualRoute } from "../route-backends.ts";
import { describeEndpoint, listNewEndpoints, type Predecessors } from "../workload-history.ts";
import type { Backend } from "../workloads.ts";
import { isExposed } from "./network-exposure.ts";
import { valuesAt } from "./values-at.ts";

interface Use {
  /** What brings requests to the Service, which may be the Service itself. */
  entry: KubeObject;
  backend: Backend;
}

/** A route that names another Service or port is the search's to find. This compares what one name stands for. */
export function findMovedServices(before: Model, after: Model, predecessors: Predecessors) {
  const [earlier, later] = [listUses(before), listUses(after)];
  const [wereManual, areManual] = [describeManualTargets(before), describeManualTargets(after)];
  const moves = [...later].flatMap(([key, uses]) => {
    const [was, is] = [earlier.get(key)?.[0]?.backend, uses[0]?.backend];
    if (!was || !is) return [];
    const manual = areManual.get(is.service);
    const targets =
      manual && manual !== wereManual.get(is.service)
        ? ["other addresses, which no selector chooses"]
        : listNewEndpoints([was], is, predecessors).map(describeEndpoint);
    return targets.length > 0 ? { service: is.service, targets, entries: uses.map(({ entry }) => entry) } : [];
  });

  return [...groupBy(moves, ({ service }) => service)].map(([service, alike]) => {
    const routes = alike.flatMap(({ entries }) => entries).filter((entry) => !isKind(entry, Service));
    const origin = routes.length > 0 ? list(unique(routes.map(describeObject))) : "outside the cluster";
    const targets = list(unique(alike.flatMap(({ targets }) => targets)));
    return { name: `Service ${service}`, reason: `requests from ${origin} now reach ${targets}` };
  });
}

function listUses(model: Model): Map<string, Use[]> {
  const through = (entry: KubeObject, backends: readonly Backend[]) => backends.map((backend) => ({ entry, backend }));
  const uses = [
    ...listGatewayRoutes(model).flatMap((route) =>
      route.spec.rules.flatMap((_, index) => through(route.object, backendsOfRule(model, route, index))),
    ),
    ...model.routes.flatMap((route) => through(route.object, backendsOfRoute(model, route))),
    ...listVirtualServices(model).flatMap(({ routes }) =>
      routes.flatMap((placed) => {
        const { backends } = forwardByVirtualRoute(model, { ...placed, match: {}, when: true }, 80);
        return through(
          placed.object,
          backends.filter(({ subset }) => subset),
        );
      }),
    ),
    ...model.objects.flatMap((entry) =>
      listServicesBehind(entry).flatMap((name) => through(entry, backendsOfService(model, name))),
    ),
  ];
  // A Route's number is a pod's port, and any other's is a Service's.
  return groupBy(
    uses,
    ({ entry, backend }) => `${entry.kind === "Route"} ${backend.service} ${backend.port} ${backend.subset}`,
  );
}

const ROUTING_KINDS = ["Ingress", "VirtualService", "HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute"];
const reference = z.object({ name: z.string(), namespace: z.string().optional() });
const destination = z.object({ host: z.string() });

/** This covers the ways in that `explain` does not follow: the Service's own address, a mirror, and routes of other kinds. */
function listServicesBehind(entry: KubeObject): { namespace: string; name: string }[] {
  const { namespace = "", name } = entry.metadata;
  if (isExposed(entry)) return [{ namespace, name }];
  if (!ROUTING_KINDS.includes(entry.kind)) return [];
  const keys = isGatewayRoute(entry) ? ["backendRef"] : ["backendRefs", "backendRef", "service", "destination"];
  return valuesAt(entry.spec, keys).flatMap((value) => {
    const [name, within = namespace] = destination.safeParse(value).data?.host.split(".") ?? [];
    const named = name ? { name, namespace: within } : reference.safeParse(value).data;
    return named ? { namespace, ...named } : [];
  });
}

const addressing = z.object({
  selector: z.record(z.string(), z.unknown()).nullish(),
  externalName: z.string().nullish(),
  ports: z.unknown().optional(),
});

/** Returns, for each Service with no selector, a text that is equal while it leads to the same addresses. */
function describeManualTargets(model: Model): Map<string, string> {
  const endpoints = model.objects.filter((each) => isKind(each, EndpointSlice) || each.kind === "Endpoints");
  const byService = groupBy(endpoints, ({ metadata: { namespace, name, labels } }) =>
    qualifiedName({ namespace, name: labels?.[SERVICE_NAME_LABEL] ?? name }),
  );
  return new Map(
    model.ofKind(Service).flatMap(({ metadata, spec }): [string, string][] => {
      const { selector, externalName, ports } = addressing.safeParse(spec).data ?? {};
      if (!externalName && Object.keys(selector ?? {}).length > 0) return [];
      const key = qualifiedName(metadata);
      const addresses = (byService.get(key) ?? []).map(({ metadata: _, ...content }) => canonicalJson(content));
      return [[key, canonicalJson([externalName, valuesAt(ports, ["targetPort"]), addresses.sort()])]];
    }),
  );
}
