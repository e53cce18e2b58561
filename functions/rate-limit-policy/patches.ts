/** Turns the limits of each route rule into the patches of its Envoy routes. */
import { byAge, compareText, describeObject } from "../../shared/cluster/object.ts";
import { conjunction, type Expression, literal } from "../../shared/mesh/cel/expression.ts";
import { printCel } from "../../shared/mesh/cel/text.ts";
import { formatPatchKey, formatPodsLabel, mayBeIstio, mayConfigure } from "../../shared/mesh/istio/gateway-filter.ts";
import { emitActions, type LimitPatch } from "../../shared/mesh/istio/limit-patches.ts";
import { countBytes, fitInto } from "../../shared/mesh/limitador/budget.ts";
import { scopeLimitId } from "../../shared/mesh/limitador/gateway-entries.ts";
import type { GatewayNode, GatewayPods, RouteNode, Topology } from "../../shared/mesh/routing/nodes.ts";
import { buildRouteTables, type RouteEntry } from "../../shared/mesh/routing/route-table.ts";
import { type Finding, warning } from "../../shared/reconcile/plan.ts";
import { cached, groupBy, unique } from "../../shared/runtime/collections.ts";
import { type EffectiveLimit, type FindLimits, isOnGateway, MAX_RULE_BYTES } from "./effective-limits.ts";
import { describeOwnRequests } from "./namesakes.ts";
import type { LimitSettings } from "./settings.ts";

/** The rules that share a name share this room. */
const MAX_PATCH_BYTES = 2 * MAX_RULE_BYTES;

/** A limit, with the route whose requests it counts. That route's namespace pays for the room that it takes. */
export interface RouteLimit extends EffectiveLimit {
  route: RouteNode;
}

export interface RoutePatch extends LimitPatch {
  /** The route in whose EnvoyFilter the patch goes. */
  route: RouteNode;
  limits: readonly RouteLimit[];
  gateways: readonly GatewayNode[];
}

export interface PatchInputs {
  topology: Topology;
  findLimits: FindLimits;
  /** The routes that count in one domain for their whole namespace. See overflow.ts. */
  pooled: ReadonlySet<RouteNode>;
  settings: LimitSettings;
}

export interface PlannedPatches {
  byPods: { pods: GatewayPods; patches: readonly RoutePatch[] }[];
  /** The limits that are not in force, since they do not fit in a patch that their rule shares with others. */
  unshared: RouteLimit[];
  findings: Finding[];
}

export function planPatches(inputs: PatchInputs): PlannedPatches {
  const { topology, settings } = inputs;
  const planned: PlannedPatches = { byPods: [], unshared: [], findings: [] };
  const gateways = [...topology.gateways.values()].filter((gateway) => mayBeIstio(gateway, settings));
  for (const peers of groupBy(gateways, (gateway) => gateway.peers).values()) {
    const all = peers.slice(0, 1).flatMap((gateway) => buildPatches(gateway, inputs, planned));
    const served = peers.flatMap((gateway) =>
      gateway.pods.filter((pods) => mayConfigure(gateway, pods, settings)).map((pods) => ({ gateway, pods })),
    );
    for (const sharing of groupBy(served, ({ pods }) => `${pods.namespace}/${formatPodsLabel(pods)}`).values()) {
      const patches = all.filter((patch) => sharing.some(({ gateway }) => patch.gateways.includes(gateway)));
      const pods = sharing[0]?.pods;
      if (pods && patches.length > 0) planned.byPods.push({ pods, patches });
    }
  }
  return planned;
}

function buildPatches(gateway: GatewayNode, inputs: PatchInputs, planned: PlannedPatches): RoutePatch[] {
  // A rule that a catch-all hides gets its patch too, so that it does not depend on another tenant's route.
  const placed = buildRouteTables(gateway).flatMap(({ virtualHosts }) =>
    virtualHosts.flatMap((host) =>
      [...host.entries, ...host.unreachable].map((entry) => ({ ...entry, virtualHost: host.envoyName })),
    ),
  );
  const byName = [...groupBy(placed, ({ virtualHost, envoyName }) => formatPatchKey(virtualHost, envoyName))];
  return byName
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([, namesakes]) => {
      const [holder] = namesakes.toSorted(byClaimToName);
      if (!holder) return [];
      const { route, virtualHost, envoyName: routeName } = holder;
      const { limits, unshared } = listSharedLimits(namesakes, route, inputs);
      planned.unshared.push(...unshared);

      const guests = unique(namesakes.map((each) => each.route)).filter((each) => each !== route);
      for (const guest of limits.length > 0 ? guests : []) {
        const message = `Its rule ${routeName} has the name of a rule of ${describeObject(route.object)} on ${virtualHost}. So a gateway's override counts the two together, and other limits count this rule apart from the rest of its route. Rename the rule.`;
        planned.findings.push(warning(guest.object, "RuleNameShared", message));
      }
      const gateways = unique(namesakes.map((each) => each.gateway));
      const domain = inputs.pooled.has(route) ? namePool(route.namespace) : nameDomain(route, inputs.topology);
      return [false, true].flatMap((isAfterAuth) => {
        const staged = limits.filter((limit) => limit.isAfterAuth === isAfterAuth);
        return staged.length > 0
          ? { route, gateways, virtualHost, routeName, domain, isAfterAuth, limits: staged }
          : [];
      });
    });
}

/**
 * A patch reaches every route of its name in the virtual host, and anyone can give a rule the name of another's. So each
 * limit is confined to the requests of its own rules, and counts under an id that names its route. A gateway's override
 * binds them all alike and is not confined, so that no choice of matches escapes it.
 */
function listSharedLimits(namesakes: readonly RouteEntry[], holder: RouteNode, { findLimits, topology }: PatchInputs) {
  const effective = unique(namesakes.map(findLimits));
  if (effective.length === 1 && namesakes.every(({ route }) => route === holder)) {
    const byId = groupBy(effective[0]?.limits ?? [], ({ id }) => id);
    return { limits: [...byId.values()].flatMap((alike) => joinLimits(alike, holder)), unshared: [] };
  }

  const uses = namesakes.flatMap((entry) => findLimits(entry).limits.map((limit) => ({ entry, limit })));
  const isOverride = (limit: EffectiveLimit) => isOnGateway(limit) && limit.policy.isOverride;
  const apart = confineLimits(uses, { namesakes, holder, topology, bindsAll: isOverride });
  if (!apart.unshared.some(isOnGateway)) return apart;

  // There is no room to count each route apart. A default that every one of them has can count them together instead.
  const usesById = groupBy(
    uses.filter(({ limit }) => isOnGateway(limit)),
    ({ limit }) => limit.id,
  );
  const isCommon = (limit: EffectiveLimit) => isOnGateway(limit) && usesById.get(limit.id)?.length === namesakes.length;
  return confineLimits(uses, {
    namesakes,
    holder,
    topology,
    bindsAll: (limit) => isOverride(limit) || isCommon(limit),
  });
}

interface Sharing {
  namesakes: readonly RouteEntry[];
  holder: RouteNode;
  topology: Topology;
  /** Picks the limits that are not confined. */
  bindsAll(limit: EffectiveLimit): boolean;
}

function confineLimits(
  uses: readonly { entry: RouteEntry; limit: EffectiveLimit }[],
  { namesakes, holder, topology, bindsAll }: Sharing,
) {
  const byId = groupBy(uses, ({ entry: { route }, limit }) =>
    route === holder || bindsAll(limit) ? limit.id : scopeLimitId(limit.id, nameDomain(route, topology)),
  );
  const conditions = new Map<string, { own: Expression | undefined }>();
  const common: RouteLimit[] = [];
  const confined: RouteLimit[] = [];
  const unshared: RouteLimit[] = [];
  for (const [id, alike] of byId) {
    const limits = unique(alike.map(({ limit }) => limit));
    if (limits.some(bindsAll)) {
      common.push(...joinLimits(limits.filter(bindsAll), holder));
      continue;
    }
    const entries = new Set(alike.map(({ entry }) => entry));
    const places = [...entries].map((entry) => namesakes.indexOf(entry)).join();
    const { own } = cached(conditions, places, () => ({ own: describeOwnRequests(entries, namesakes) }));
    for (const limit of joinLimits(limits, alike[0]?.entry.route ?? holder)) {
      if (own) confined.push({ ...limit, id, when: conjunction([own, limit.when]) });
      else unshared.push(limit);
    }
  }

  const claims = confined
    .toSorted((a, b) => Number(isOnGateway(b)) - Number(isOnGateway(a)))
    .map((limit) => ({ namespace: limit.route.namespace, entries: [emitActions([limit])], limit }));
  const counts = fitInto(MAX_PATCH_BYTES - countBytes(emitActions(common)), claims);
  const select = (count: number) => claims.filter((claim) => counts.get(claim) === count).map(({ limit }) => limit);
  return { limits: [...common, ...select(1)], unshared: [...unshared, ...select(0)] };
}

/**
 * A descriptor has one value for each id. So a limit that comes with two conditions always applies, and a policy
 * whose limit is made to have the id of a higher one cannot switch that off.
 */
function joinLimits(alike: readonly EffectiveLimit[], route: RouteNode): RouteLimit[] {
  return alike.slice(0, 1).map((first) => {
    const hasOneCondition = alike.length === 1 || new Set(alike.map(({ when }) => printCel(when))).size === 1;
    const isAfterAuth = alike.every((limit) => limit.isAfterAuth);
    return { ...first, route, isAfterAuth, when: hasOneCondition ? first.when : literal(true) };
  });
}

/**
 * Limitador keeps the counts of each domain apart. Kuadrant's domain is the route's `namespace/name`, which a GRPCRoute
 * keeps unless an HTTPRoute has it too.
 */
function nameDomain(route: RouteNode, { routes }: Topology): string {
  const isTaken = route.object.kind === "GRPCRoute" && routes.has(route.key);
  return isTaken ? `${route.key}/grpc` : route.key;
}

/** The domain of a namespace's pooled routes. No route can have this name. */
export function namePool(namespace: string): string {
  return `${namespace}/*`;
}

/** The `namespace/name` of the route whose limits count in a domain. */
export function readDomainRoute(domain: string): string {
  return domain.split("/", 2).join("/");
}

/** A rule that Istio has named holds its name, and otherwise the rule of the oldest route does. */
function byClaimToName(a: RouteEntry, b: RouteEntry): number {
  const isNamed = ({ route, rule }: RouteEntry) => Number(route.spec.rules[rule]?.name !== undefined);
  return (
    isNamed(a) - isNamed(b) ||
    byAge(a.route.object, b.route.object) ||
    compareText(b.route.object.kind, a.route.object.kind)
  );
}
