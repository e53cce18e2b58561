/**
 * The requests that do not take a sidecar's usual way: a caller's annotation keeps a port from its sidecar, its Sidecar
 * object hides the destination, or the port is one that the destination's sidecar serves itself.
 *
 * Only `explain` follows these. A caller can undo its own settings, so the solver must not count on them, and it searches
 * the plaintext that they lead to anyway. A sidecar's own ports would be an exception in every line of a report.
 */
import { isIP } from "node:net";
import type { KubeObject } from "../../cluster/object.ts";
import { Sidecar } from "../../mesh/istio/kinds.ts";
import { findSidecarScope } from "../../mesh/istio/sidecar.ts";
import { findService, listServicePorts } from "../backends.ts";
import type { Model } from "../model.ts";
import { type MeshQuery, parseName } from "../query.ts";
import { SIDECAR_PORTS, type Workload } from "../workloads.ts";
import { toOneOf } from "./arrival.ts";
import { allow, always, cannotTell, deny, type Hop, type Outcome } from "./hop.ts";
import { addressHops, networkHops } from "./network.ts";
import { destinationHops, findWorkloads } from "./pods.ts";
import { serviceHops } from "./service.ts";

export interface Detour {
  /** Says why the request takes it, as a clause. */
  reason: string;
  hops: Hop[];
}

export function findDetour(model: Model, query: MeshQuery, caller?: Workload): Detour | undefined {
  if ((query.protocol ?? "TCP") !== "TCP") return undefined;
  const ofCaller = caller?.mesh.mode === "sidecar" ? findCallersDetour(model, query, caller) : undefined;
  return findOwnPortDetour(model, query) ?? ofCaller;
}

function findOwnPortDetour(model: Model, query: MeshQuery): Detour | undefined {
  if (!SIDECAR_PORTS.includes(query.port) || query.to.startsWith("Service/")) return undefined;
  const pods = findWorkloads(model, query);
  if (pods.length === 0 || pods.some(({ mesh }) => mesh.mode !== "sidecar")) return undefined;
  const reason = `the sidecar itself serves port ${query.port}, and applies no policy there`;
  const served = always({ next: allow(reason) });
  const groups = pods.map((pod) => [pod]);
  const hopsAt = (pod: Workload) => [...networkHops(model, pod, "TCP"), served];
  return { reason, hops: [toOneOf("the pod that gets it; --workload picks one", groups, hopsAt)] };
}

const readOutbound = ({ annotations }: Workload, name: string) => annotations?.[`traffic.sidecar.istio.io/${name}`];

function findCallersDetour(model: Model, query: MeshQuery, caller: Workload): Detour | undefined {
  const service = query.to.startsWith("Service/") ? findService(model, parseName(query.to)) : undefined;
  if (query.to.startsWith("Service/") && !service?.spec.ports.some(({ port }) => port === query.port)) return undefined;
  const called = service ? [{ ...service.object.metadata, port: query.port }] : listCalledServices(model, query);
  const take = (reason: string, object: KubeObject | undefined, outcome?: Outcome): Detour => {
    const inPlaintext = service
      ? serviceHops(model, service, query.port, "none")
      : destinationHops(model, { ...query, direct: true });
    const steps = () => [{ stage: "caller", object, text: reason }];
    return { reason, hops: [always({ steps, next: outcome ?? inPlaintext })] };
  };

  const excluded = readOutbound(caller, "excludeOutboundPorts")?.split(",").map(Number) ?? [];
  const ports = called.length > 0 ? called.map(({ port }) => port) : [query.port];
  if (ports.every((port) => excluded.includes(port))) return take("the port bypasses its sidecar", caller.object);

  const { object, registryOnly, knows } = findSidecarScope(model.ofKind(Sidecar), caller, model.mesh);
  const refusal = deny(`the caller's sidecar does not know ${query.to}, and its mode is REGISTRY_ONLY`);
  if (isIP(query.to)) {
    if (!registryOnly) return undefined;
    const mayBeLetOut =
      !model.offline ||
      model.objects.some(({ kind }) => kind === "ServiceEntry") ||
      ["includeOutboundIPRanges", "excludeOutboundIPRanges"].some((name) => readOutbound(caller, name) !== undefined);
    const doubt = cannotTell("unmodelled-kind", "the sidecar lets out only what a ServiceEntry or an annotation names");
    const detour = take("REGISTRY_ONLY", object ?? model.meshConfig, mayBeLetOut ? doubt : refusal);
    return { ...detour, hops: [...detour.hops, ...addressHops(model, query.to, "TCP")] };
  }
  const isKnown = called.length > 0 ? called.some(knows) : knows({ namespace: parseName(query.to).namespace });
  if (isKnown || query.direct || !object) return undefined;
  return take("its Sidecar hides the destination", object, registryOnly ? refusal : undefined);
}

/** The Services through which a request for a pod's port may be sent, each with its own port. */
function listCalledServices(model: Model, query: MeshQuery) {
  return (query.direct ? [] : findWorkloads(model, query))
    .flatMap((pod) => listServicePorts(model, pod))
    .flatMap(({ service, port, podPort }) => (podPort === query.port ? { ...service.metadata, port } : []));
}
