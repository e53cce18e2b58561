/** Services that carry requests from outside, and now hand them to other pods or ports. */
import * as z from "zod";
import { EndpointSlice, Service } from "../../cluster/core-kinds.ts";
import { isKind } from "../../cluster/kind.ts";
import { describeObject, type KubeObject, qualifiedName } from "../../cluster/object.ts";
import { SERVICE_NAME_LABEL } from "../../mesh/routing/service.ts";
import { canonicalJson } from "../../patch/canonical-json.ts";
import { groupBy, unique } from "../../runtime/collections.ts";
import { type Backend, backendsOfRoute, backendsOfRule, backendsOfService } from "../backends.ts";
import type { Model } from "../model.ts";
import { isExposed } from "./openings.ts";
import { describeEndpoint, freshEndpoints, type Predecessors } from "./reach.ts";
import { valuesAt } from "./values-at.ts";
import { list } from "./wording.ts";

interface Use {
  /** What brings requests to the Service, which may be the Service itself. */
  door: KubeObject;
  backend: Backend;
}

/** A route that names another Service or port is the search's to find. This compares what one name stands for. */
export function serviceMoves(before: Model, after: Model, predecessors: Predecessors) {
  const [earlier, later] = [usesOf(before), usesOf(after)];
  const [wereManual, areManual] = [manualTargets(before), manualTargets(after)];
  const moves = [...later].flatMap(([key, uses]) => {
    const [was, is] = [earlier.get(key)?.[0]?.backend, uses[0]?.backend];
    if (!was || !is) return [];
    const manual = areManual.get(is.service);
    const targets =
      manual && manual !== wereManual.get(is.service)
        ? ["other addresses, which no selector chooses"]
        : freshEndpoints([was], is, predecessors).map(describeEndpoint);
    return targets.length > 0 ? { service: is.service, targets, doors: uses.map(({ door }) => door) } : [];
  });

  return [...groupBy(moves, ({ service }) => service)].map(([service, alike]) => {
    const routes = alike.flatMap(({ doors }) => doors).filter((door) => !isKind(door, Service));
    const origin = routes.length > 0 ? list(unique(routes.map(describeObject))) : "outside the cluster";
    const targets = list(unique(alike.flatMap(({ targets }) => targets)));
    return { name: `Service ${service}`, doubt: `requests from ${origin} now reach ${targets}` };
  });
}

function usesOf(model: Model): Map<string, Use[]> {
  const through = (door: KubeObject, backends: readonly Backend[]) => backends.map((backend) => ({ door, backend }));
  const uses = [
    ...[...model.topology.routes.values()].flatMap((route) =>
      route.spec.rules.flatMap((_, index) => through(route.object, backendsOfRule(model, route, index))),
    ),
    ...model.routes.flatMap((route) => through(route.object, backendsOfRoute(model, route))),
    ...model.objects.flatMap((door) =>
      servicesBehind(door).flatMap((name) => through(door, backendsOfService(model, name))),
    ),
  ];
  // A Route's number is a pod's port, and any other's is a Service's.
  return groupBy(uses, ({ door, backend }) => `${door.kind === "Route"} ${backend.service} ${backend.port}`);
}

const ROUTING_KINDS = ["Ingress", "VirtualService", "HTTPRoute", "GRPCRoute", "TCPRoute", "TLSRoute", "UDPRoute"];
const reference = z.object({ name: z.string(), namespace: z.string().optional() });
const destination = z.object({ host: z.string() });

/** By the ways in that `explain` does not follow: the Service's own address, a mirror, and routes of other kinds. */
function servicesBehind(door: KubeObject): { namespace: string; name: string }[] {
  const { namespace = "", name } = door.metadata;
  if (isExposed(door)) return [{ namespace, name }];
  if (!ROUTING_KINDS.includes(door.kind)) return [];
  const keys = door.kind === "HTTPRoute" ? ["backendRef"] : ["backendRefs", "backendRef", "service", "destination"];
  return valuesAt(door.spec, keys).flatMap((value) => {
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

/** For each Service with no selector, a text that is equal while it leads to the same addresses. */
function manualTargets(model: Model): Map<string, string> {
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
