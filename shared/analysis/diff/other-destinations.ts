/** The destinations that `diff` compares beside a pod's TCP ports, each only where some object gives it a fate of its own. */

import { Service } from "../../cluster/core-kinds.ts";
import { qualifiedName } from "../../cluster/object.ts";
import { type Isolation, PROTOCOLS, type Protocol } from "../../mesh/network/network-policy.ts";
import { decodeAddress, encodeBlock, findUncovered } from "../../mesh/predicate/addresses.ts";
import { unique } from "../../runtime/collections.ts";
import { listDatagramPorts } from "../backends.ts";
import { isEgressPeer, listIsolations } from "../hops/network.ts";
import { findWorkloads, isBehindWaypoint } from "../hops/pods.ts";
import { hasMeshRoutes } from "../hops/service.ts";
import type { Model } from "../model.ts";
import type { Destination } from "../query.ts";
import { findServiceWaypoint } from "../waypoints.ts";

export type NamedDestination = Destination & { name: string };

export function byPodAddress<Pods extends NamedDestination>(pods: Pods): Pods {
  return { ...pods, direct: true, name: `${pods.name} (by pod address)` };
}

export function listOtherDestinations(sides: readonly Model[], pods: readonly NamedDestination[]): NamedDestination[] {
  const policies = sides.flatMap(listIsolations);
  const onSomePod = (destination: Destination, test: Parameters<typeof isSomePod>[2]) =>
    sides.some((model) => isSomePod(model, destination, test));
  const hasWaypoints = sides.some(
    (model) =>
      model.objects.some(({ metadata }) => metadata.labels?.["istio.io/use-waypoint"]) ||
      model.workloads.all.some(({ labels }) => labels["istio.io/use-waypoint"]),
  );

  // A caller can pass a Service's waypoint by, by calling a pod's own address.
  const direct = (hasWaypoints ? pods : []).filter((each) => onSomePod(each, isBehindWaypoint)).map(byPodAddress);
  const addresses = listAddresses(policies);
  const named = listNamedProtocols(policies);
  const protocols = policies.length > 0 ? PROTOCOLS.filter((protocol) => protocol !== "TCP") : [];
  const overOtherProtocols = protocols.flatMap((protocol) => {
    const isNamed = named.includes(protocol);
    const namespaces = new Set(
      policies
        .filter((each) => each.direction === "ingress" && listNamedProtocols([each]).includes(protocol))
        .map(({ namespace }) => namespace),
    );
    const mayListen = (destination: Destination) =>
      onSomePod(
        destination,
        (model, pod) =>
          pod.ports.some((each) => each.protocol === protocol) ||
          listDatagramPorts(model, pod).some((each) => each.protocol === protocol) ||
          (isNamed && (!pod.object || namespaces.has(pod.namespace) || isEgressPeer(model, pod, protocol))),
      );
    return [...pods.filter(mayListen), ...(isNamed ? addresses : [])].map((each) => ({
      ...each,
      protocol,
      name: `${each.name} (over ${protocol})`,
    }));
  });
  return [...direct, ...(hasWaypoints ? sides.flatMap(listWaypointServices) : []), ...addresses, ...overOtherProtocols];
}

function isSomePod(
  model: Model,
  destination: Destination,
  test: (model: Model, pod: ReturnType<typeof findWorkloads>[number]) => boolean,
): boolean {
  return findWorkloads(model, destination).some((pod) => test(model, pod));
}

/** A waypoint's routes can take a request to pods that admit only the waypoint. */
function listWaypointServices(model: Model): NamedDestination[] {
  return model.ofKind(Service).flatMap((service) => {
    const name = qualifiedName(service.metadata);
    const destination = { to: `Service/${name}`, name: `Service ${name}` };
    if (!findServiceWaypoint(model, service)) return [];
    const pods = findWorkloads(model, destination);
    const isCoveredByPods = pods.some(({ object }) => object) && !hasMeshRoutes(model, service);
    return isCoveredByPods ? [] : destination;
  });
}

function listNamedProtocols(policies: readonly Isolation[]): Protocol[] {
  const named = new Set(
    policies.flatMap(({ rules }) => rules.flatMap(({ ports }) => ports.map(({ protocol }) => protocol))),
  );
  return PROTOCOLS.filter((protocol) => protocol !== "TCP" && named.has(protocol));
}

/** Egress rules cut the addresses into parts that each of them treats alike. This lists one address of each part. */
function listAddresses(policies: readonly Isolation[]): NamedDestination[] {
  const egress = policies.filter(({ direction, unknownBecause }) => direction === "egress" && !unknownBecause);
  if (egress.length === 0) return [];
  const named = egress.flatMap(({ rules }) =>
    rules.flatMap(({ peers }) => peers.flatMap(({ ipBlock }) => (ipBlock ? [ipBlock.cidr, ...ipBlock.except] : []))),
  );
  const blocks = unique(["0.0.0.0/0", ...named]);
  const starts = blocks.map(encodeBlock);
  return blocks.flatMap((block) => {
    const start = encodeBlock(block);
    const holes = starts.filter((other) => other !== start && other.startsWith(start));
    const address =
      (start === "4" && findUncovered(encodeBlock("203.0.113.0/24"), holes)) || findUncovered(start, holes);
    const name = start === "4" ? `${holes.length > 0 ? "other " : ""}addresses outside the cluster` : block;
    return address ? { to: decodeAddress(address), name } : [];
  });
}
