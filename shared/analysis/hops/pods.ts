/** A request from inside the cluster: to an account's or a workload's pods, to a Service, or to an address outside. */
import { isIP } from "node:net";
import { Service } from "../../cluster/core-kinds.ts";
import { isFinishedPod, qualifiedName } from "../../cluster/object.ts";
import { ACCOUNT_LABEL } from "../../desired/smi.ts";
import type { RuleChoice } from "../../mesh/istio/destination-rule.ts";
import { readPortProtocol } from "../../mesh/istio/port-protocol.ts";
import { IS_HTTP } from "../../mesh/istio/rule.ts";
import type { Protocol } from "../../mesh/network/network-policy.ts";
import { all, any, not } from "../../mesh/predicate/predicate.ts";
import { cached, groupBy, unique } from "../../runtime/collections.ts";
import { isWithinTypos } from "../../runtime/spelling.ts";
import { findService, type KnownService, listServicePorts, readBackend, type ServicePort } from "../backends.ts";
import { type Model, perModel } from "../model.ts";
import { type Destination, parseName } from "../query.ts";
import { findPodWaypoint, findServiceWaypoint, type Waypoint } from "../waypoints.ts";
import { findPodPort, formatAccount, type Workload } from "../workloads.ts";
import { arriveAt, byDestinationRule, listRuleChoices, toOneOf } from "./arrival.ts";
import { type CallerMode, fromEachCaller } from "./callers.ts";
import { allow, always, anyOneOf, type Case, cannotTell, changing, deny, firstMatch, type Hop } from "./hop.ts";
import { onPort } from "./layers.ts";
import { addressHops, networkHops } from "./network.ts";
import { listUnreachablePaths } from "./paths.ts";
import { serviceHops, serviceWaypointHops, waypointHops } from "./service.ts";

/** One port of a Service that leads to a pod, with what using that Service does to a request. */
interface Entrance extends ServicePort {
  waypoint?: Waypoint;
  rules: readonly RuleChoice[];
}

interface Ways {
  entrances: readonly Entrance[];
  /** The waypoint for requests to the pod's own address. */
  podWaypoint?: Waypoint;
  /** The DestinationRules for a Service that is not in the files, which only wildcards can name. */
  usualRules: readonly RuleChoice[];
}

const waysByWorkload = perModel(() => new Map<Workload, Ways>());

function findWays(model: Model, workload: Workload): Ways {
  return cached(waysByWorkload(model), workload, () => {
    const { namespace } = workload;
    const entrances = listServicePorts(model, workload).map((each) => ({
      ...each,
      waypoint: findServiceWaypoint(model, each.service),
      rules: listRuleChoices(model, { namespace, name: each.service.metadata.name, port: each.port }),
    }));
    const usualRules = listRuleChoices(model, { namespace, name: "-" });
    const podWaypoint = findPodWaypoint(model, workload);
    const matters = podWaypoint || entrances.some(({ waypoint, rules }) => waypoint || rules.length > 0);
    return { entrances: matters ? entrances : [], podWaypoint, usualRules };
  });
}

/** Whether a request for the pod's own address fares otherwise than one for its Service. */
export function isBehindWaypoint(model: Model, workload: Workload): boolean {
  const { entrances, podWaypoint } = findWays(model, workload);
  return entrances.some(({ waypoint }) => waypoint ?? podWaypoint);
}

/** Groups the workloads that every layer treats alike. */
export function groupAlike(model: Model, workloads: readonly Workload[]): Workload[][] {
  if (workloads.length === 1) return [[...workloads]];
  const identify = (workload: Workload) => {
    const { entrances, podWaypoint } = findWays(model, workload);
    const services = entrances.map(({ service, port, podPort }) => `${service.metadata.name} ${port} ${podPort}`);
    const signatures = (["sidecar", "none"] as const).map((caller) => arriveAt(model, workload, caller).signature);
    return [workload.mesh.mode, podWaypoint?.key, ...signatures, ...services].join("\n");
  };
  return [...groupBy(workloads, identify).values()];
}

/** A request for a pod's port goes through a Service that leads there. With `direct`, it is for the pod's own address. */
function podHops(model: Model, workload: Workload, direct: boolean): readonly Hop[] {
  const { entrances, podWaypoint, usualRules } = findWays(model, workload);
  const arrive = (caller: CallerMode, rules: readonly RuleChoice[] = []) =>
    byDestinationRule(rules, (choice) => arriveAt(model, workload, caller, choice?.tls).hops);

  const withoutService = (caller: CallerMode): readonly Hop[] => {
    // A sidecar knows no pod by its address, and passes such a request through as it is.
    if (caller === "sidecar") return direct ? arrive("none") : arrive(caller, usualRules);
    if (caller === "none" || !podWaypoint) return arrive(caller);
    return [...waypointHops(model, podWaypoint), ...arrive(caller)];
  };
  const through = (caller: CallerMode, { service, spec, port, podPort, waypoint, rules }: Entrance): readonly Hop[] => {
    if (caller === "sidecar") return arrive(caller, rules);
    if (!waypoint) return arrive(caller);
    const atPod = changing({ port: String(podPort), proxy: "backend" });
    return [...serviceWaypointHops(model, waypoint, { object: service, spec }, port), atPod, ...arrive(caller)];
  };
  const hopsFor = (caller: CallerMode) => {
    if (direct || caller === "none" || entrances.length === 0) return withoutService(caller);
    const cases = [...groupBy(entrances, ({ podPort }) => podPort)].flatMap(([podPort, alike]): Case[] => {
      const ways = alike.map((entrance) => ({ when: true, next: through(caller, entrance) }));
      const next = [anyOneOf("the Service that is called; --to Service/NAMESPACE/NAME picks one", ways)];
      return podPort === undefined ? [] : [{ when: onPort(podPort), next }];
    });
    return [firstMatch([...cases, { when: true, next: withoutService(caller) }])];
  };
  const isAmbient = workload.mesh.mode === "ambient" || podWaypoint || entrances.some(({ waypoint }) => waypoint);
  return fromEachCaller(model, isAmbient ? "ambient" : "sidecar", hopsFor);
}

/** The hops to each workload, which every request to it asks for again. */
const hopsByWorkload = perModel(() => ({
  direct: new Map<Workload, readonly Hop[]>(),
  usual: new Map<Workload, readonly Hop[]>(),
}));

/** A caller in the cluster sends the request to any one of these workloads' pods. */
export function podsHop(model: Model, workloads: readonly Workload[], direct = false): Hop {
  const known = hopsByWorkload(model)[direct ? "direct" : "usual"];
  return toOneOf("the pod that gets it; --workload picks one", groupAlike(model, workloads), (each) =>
    cached(known, each, () => podHops(model, each, direct)),
  );
}

const isPolicyAccount = perModel((model) => {
  const selected = model.policies.all.map(
    ({ namespace, scope }) => `${namespace}/${"labels" in scope && scope.labels[ACCOUNT_LABEL]}`,
  );
  const declared = model.objects
    .filter(({ kind }) => kind === "ServiceAccount")
    .map(({ metadata }) => qualifiedName(metadata));
  return new Set([...selected, ...declared]);
});

/** A name that is no account's but a Service's stands for that Service's pods. */
export function findNamesakePods(model: Model, { to, workload, labels }: Destination): Workload[] {
  const { kind, namespace, name } = parseName(to);
  if (kind || labels || workload || model.workloads.of(to)[0]?.object || isPolicyAccount(model).has(to)) return [];
  return readBackend(model, { namespace, name }, () => []).workloads.filter(({ object }) => object);
}

/** The result is empty for an address, and for a workload or a Service that is not known. */
export function findWorkloads(model: Model, destination: Destination): Workload[] {
  const { to, workload, labels } = destination;
  if (isIP(to)) return [];
  const { kind, namespace, name } = parseName(to);
  if (kind === "Service") return readBackend(model, { namespace, name }, () => []).workloads;
  if (kind) return model.workloads.named(namespace, name).filter(({ object }) => object?.kind === kind);
  if (labels) return [model.workloads.synthesize(namespace, name, labels)];
  const named =
    workload === undefined ? findNamesakePods(model, destination) : model.workloads.named(namespace, workload);
  if (named.length > 0) return named;

  const own = model.workloads.of(to);
  const [standIn] = own[0]?.object ? [] : readBackend(model, { namespace, name }, () => []).workloads;
  // With no workload for either, an account and a Service of one name are taken to be one program's.
  return standIn && !standIn.object ? [model.workloads.synthesize(namespace, name, standIn.labels)] : own;
}

const NO_NETWORK_POLICY = always({
  next: allow("nothing protects this: no NetworkPolicy isolates either end", { byDefault: true }),
});

export function destinationHops(model: Model, destination: Destination): Hop[] {
  const { to, direct, protocol = "TCP" } = destination;
  if (isIP(to)) {
    const assumes = () => (protocol === "TCP" ? ["the mesh lets its pods reach addresses outside it"] : []);
    return [always({ assumes, next: [...addressHops(model, to, protocol), NO_NETWORK_POLICY] })];
  }
  const { kind } = parseName(to);
  if (kind === "Service") return [...listUnreachablePaths(model), toService(model, destination)];
  const workloads = findWorkloads(model, destination);
  if (workloads.length === 0)
    return [
      toMissing(
        model,
        to,
        model.workloads.all.flatMap(({ object }) => object ?? []),
      ),
    ];

  const pods =
    protocol === "TCP"
      ? podsHop(model, workloads, direct)
      : toOneOf("the pod that gets it; --workload picks one", groupAlike(model, workloads), (each) =>
          datagramHops(model, each, protocol),
        );
  return [
    ...listUnreachablePaths(model),
    always({ next: [pods], notes: () => (kind ? [] : noteOtherTarget(model, destination, workloads)) }),
  ];
}

/** The mesh's proxies carry only TCP, so other protocols meet only network policies. */
function datagramHops(model: Model, pod: Workload, protocol: Protocol): Hop[] {
  return [...networkHops(model, pod, protocol), NO_NETWORK_POLICY];
}

function toDatagramPort(model: Model, { object, spec }: KnownService, protocol: Protocol): Hop {
  const name = `Service/${qualifiedName(object.metadata)}`;
  const pods = findWorkloads(model, { to: name });
  const toPods = (target: number | string) => {
    if (pods.length === 0) return cannotTell("missing-pods", `${name} selects no pods`);
    const ways = pods.map((pod) => {
      const port = findPodPort(pod, target);
      const next = port
        ? [changing({ port: String(port) }), ...datagramHops(model, pod, protocol)]
        : cannotTell("missing-pods", `a pod of ${name} is not known to have the port ${target}`);
      return { when: true, next };
    });
    return [anyOneOf("the pod that gets it", ways)];
  };
  return firstMatch([
    ...spec.ports
      .filter((each) => each.protocol === protocol)
      .map(({ port, targetPort }) => ({ when: onPort(port), next: toPods(targetPort || port) })),
    { when: true, next: deny(`${name} has no such ${protocol} port`) },
  ]);
}

function toService(model: Model, { to, protocol = "TCP" }: Destination): Hop {
  const service = findService(model, parseName(to));
  if (!service) return toMissing(model, to, model.ofKind(Service));
  if (protocol !== "TCP") return toDatagramPort(model, service, protocol);
  const { object, spec } = service;
  const pods = findWorkloads(model, { to });
  const isAmbient = findServiceWaypoint(model, object) || pods.some(({ mesh }) => mesh.mode === "ambient");
  const ports = spec.ports.filter((each) => each.protocol === "TCP");
  const name = `Service ${qualifiedName(object.metadata)}`;

  return firstMatch([
    // A query for such a port is given a method, so only the solver could ask this.
    {
      when: all([
        not(IS_HTTP),
        any(ports.filter((each) => readPortProtocol(each) === "http").map(({ port }) => onPort(port))),
      ]),
      next: deny("the port takes only HTTP"),
    },
    ...ports.map(({ port }) => ({
      when: onPort(port),
      next: fromEachCaller(model, isAmbient ? "ambient" : "sidecar", (caller) =>
        serviceHops(model, service, port, caller),
      ),
    })),
    {
      when: true,
      next: deny(`${name} has no such port; its TCP ports are ${ports.map(({ port }) => port).join(", ") || "none"}`),
    },
  ]);
}

function toMissing(
  model: Model,
  to: string,
  candidates: readonly { kind: string; metadata: { namespace?: string; name: string } }[],
): Hop {
  const leftOut = model.objects.find(({ kind, metadata }) => `${kind}/${qualifiedName(metadata)}` === to);
  if (leftOut && isFinishedPod(leftOut)) {
    const summary = `${to} has finished`;
    return always({ next: model.offline ? cannotTell("missing-pods", summary) : deny(summary) });
  }
  if (leftOut) {
    const summary = `${to} is left out, since it has an owner that stands for it or cannot be read`;
    return always({ next: cannotTell("missing-pods", summary) });
  }
  const suggestion = suggest(
    to,
    candidates.map(({ kind, metadata }) => `${kind}/${qualifiedName(metadata)}`),
  );
  return always({
    next: model.offline ? cannotTell("missing-pods", `${to} is not in these files`) : deny(`there is no ${to}`),
    notes: () => (suggestion ? [suggestion] : []),
  });
}

const MOST_TYPOS = 3;

/** Names what a mistyped name may have meant: one that is a few typos away, or else one that begins or ends like it. */
function suggest(written: string, names: readonly string[]): string {
  const lastPart = (name: string) => name.replace(/.*\//, "");
  const tests = [
    ...Array.from({ length: MOST_TYPOS }, (_, fewer) => (name: string) => isWithinTypos(written, name, fewer + 1)),
    (name: string) => lastPart(name).includes(lastPart(written)) || lastPart(written).includes(lastPart(name)),
  ];
  const nearest = tests.map((isNear) => names.find(isNear)).find(Boolean);
  return nearest ? `Did you mean ${nearest}?` : "";
}

/** Says so where the verdict is not about what the query seems to name. */
function noteOtherTarget(
  model: Model,
  { to, workload, labels }: Destination,
  workloads: readonly Workload[],
): string[] {
  const [first] = workloads;
  if (labels || !first) return [];
  if (!first.object) {
    const namesake = model.workloads.named(first.namespace, first.account ?? "")[0];
    const hint = namesake
      ? `The workload of that name runs as ${formatAccount(namesake)}.`
      : suggest(to, model.workloads.accounts());
    return [`Warning: no workload runs as ${to}, so the verdict is for a pod that may not exist. ${hint}`.trim()];
  }
  if (workload === undefined) {
    const accounts = unique(workloads.map(formatAccount));
    return accounts.includes(to)
      ? []
      : [`${to} is a Service and no account, so its pods are judged, which run as ${accounts.join(" and ")}.`];
  }
  if (first.object.metadata.name !== workload) return [`No workload is named ${workload}, so all of ${to} is judged.`];
  return formatAccount(first) === to ? [] : [`${workload} runs as ${formatAccount(first)}, not as ${to}.`];
}
