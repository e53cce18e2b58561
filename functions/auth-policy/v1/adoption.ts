/**
 * Taking gateways over from Kuadrant's operator. By now our guards and limits are in force beside its Wasm module, so
 * what is left is to delete its objects: each gateway's module, then the clusters that the module called, and last the
 * AuthConfigs. A gateway keeps them if anything would be lost.
 */

import * as z from "zod";
import { type Fault, risky } from "../../../shared/app/fault.ts";
import { isKind } from "../../../shared/cluster/kind.ts";
import { describeObject, isTerminating, type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { AuthConfig } from "../../../shared/mesh/authorino/auth-config.ts";
import { explainUnreachable } from "../../../shared/mesh/istio/gateway-filter.ts";
import { readLimitPatches } from "../../../shared/mesh/istio/limit-patches.ts";
import { AuthPolicy, RateLimitPolicy, UNENFORCED_KINDS } from "../../../shared/mesh/kuadrant/kinds.ts";
import { isOperatorObject, listUnenforcedPolicies, WasmPlugin } from "../../../shared/mesh/kuadrant/operator.ts";
import { isMistake } from "../../../shared/mesh/kuadrant/status.ts";
import { type Attached, listPaths, PolicyIndex, placePolicy } from "../../../shared/mesh/kuadrant/targets.ts";
import { isUnder } from "../../../shared/mesh/routing/hostnames.ts";
import { mayOverlap } from "../../../shared/mesh/routing/matches.ts";
import type { GatewayNode } from "../../../shared/mesh/routing/nodes.ts";
import { GATEWAY_READS, GATEWAY_WATCHES, readGatewayObjects } from "../../../shared/mesh/routing/read-objects.ts";
import { buildRouteTables, type RouteEntry } from "../../../shared/mesh/routing/route-table.ts";
import { buildTopology } from "../../../shared/mesh/routing/topology.ts";
import { invalid, type Plan, remove, type Write, warning } from "../../../shared/reconcile/plan.ts";
import { defineReconciler, type PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { summarize } from "../../../shared/runtime/parse.ts";
import { listDeniedVirtualServices, VIRTUAL_SERVICE_KINDS } from "../doctor.ts";
import { formatGuardKey, readGuardKey } from "../labels.ts";
import type { AuthSettings } from "../settings.ts";
import { isV1 } from "./read.ts";

const OPERATOR_CONFIG_LABEL = "kuadrant.io/auth";
const MODULE_PREFIX = "kuadrant-";
const CLUSTER_PREFIXES = ["kuadrant-auth-", "kuadrant-ratelimiting-"];

interface OperatorGateway {
  gateway: GatewayNode;
  modules: KubeObject[];
  clusters: KubeObject[];
  /** The policies of both kinds on its paths. */
  policies: KubeObject[];
  /** What would be lost, as the inputs alone tell. */
  losses: string[];
  /** The routes that have a RateLimitPolicy, and no filter of ours. */
  unlimited: string[];
}

/**
 * The gateways that the operator may still serve. Returns `undefined` if that cannot be told, since a Gateway, a route or
 * a whole kind of policy cannot be read.
 */
async function listOperatorGateways(reader: Reader, settings: AuthSettings): Promise<OperatorGateway[] | undefined> {
  const [authPolicies, limitPolicies] = await Promise.all(
    [AuthPolicy, RateLimitPolicy].map((kind) => ifServed(reader.list(kind))),
  );
  if (!authPolicies?.every(isV1) || !limitPolicies) return undefined;
  const listLive = async (kind: typeof AuthPolicy) =>
    ((await ifServed(reader.list(kind))) ?? []).filter((each) => !isTerminating(each));
  const [filters, plugins] = await Promise.all([listLive(EnvoyFilter), listLive(WasmPlugin)]);
  const operatorObjects = [...filters, ...plugins].filter(isOperatorObject);
  const hasConfigs = await ifServed(reader.exists(AuthConfig, { labelSelector: OPERATOR_CONFIG_LABEL }));
  if (operatorObjects.length === 0 && !hasConfigs) return [];

  const topology = buildTopology(await readGatewayObjects(reader, settings, { isInUse: true }), { offline: false });
  if (topology.unreadable.size > 0) return undefined;
  const index = (objects: readonly KubeObject[]) =>
    new PolicyIndex(
      objects
        .filter((object) => !isTerminating(object))
        .map((object) => ({ object, ...placePolicy(object, topology) })),
    );
  const auth = index(authPolicies);
  const limits = index(limitPolicies);
  const unenforced = index(await listUnenforcedPolicies(reader));
  const guards = await listDeniedVirtualServices(reader);
  const limited = new Set(
    filters.flatMap((filter) => readLimitPatches(filter).map(({ domain }) => `${filter.metadata.namespace} ${domain}`)),
  );

  return [...topology.gateways.values()].flatMap((gateway) => {
    const findObjects = (prefix: string) =>
      operatorObjects.filter(
        ({ metadata }) => qualifiedName(metadata) === `${gateway.namespace}/${prefix}${gateway.object.metadata.name}`,
      );
    const [modules, clusters] = [findObjects(MODULE_PREFIX), CLUSTER_PREFIXES.flatMap(findObjects)];

    const paths = gateway.attachments.flatMap(listPaths);
    const listOn = (policies: PolicyIndex<Attached>) =>
      unique(paths.flatMap((path) => policies.along(path).map(({ object }) => object)));
    const policies = [...listOn(auth), ...listOn(limits)];
    // On a gateway that is not Istio's, the operator has objects of other kinds, which use its AuthConfigs too.
    const unreachable = policies.length > 0 ? explainUnreachable(gateway, settings) : undefined;
    if (modules.length + clusters.length === 0 && !unreachable) return [];
    const losses = [
      ...(unreachable ? [unreachable] : []),
      ...listOn(unenforced).map((policy) => `${describeObject(policy)} would no longer be enforced`),
      ...policies
        .filter(({ metadata }) => !settings.manages(metadata.namespace))
        .map((policy) => `${describeObject(policy)} is outside MESHWRIGHT_ONLY_NAMESPACES`),
      ...guards
        .filter(({ filter }) => gateway.pods.some((pods) => formatGuardKey(pods) === readGuardKey(filter)))
        .flatMap(({ denied }) => denied.map((object) => `${describeObject(object)} is denied`)),
      ...listOpenedRules(gateway, auth),
    ];
    const isLimited = (domain: string) => gateway.pods.some(({ namespace }) => limited.has(`${namespace} ${domain}`));
    const unlimited = paths.filter((path) => limits.along(path).length > 0 && !isLimited(path.route.key));
    return {
      gateway,
      modules,
      clusters,
      policies,
      losses,
      unlimited: unique(unlimited.map(({ route }) => describeObject(route.object))),
    };
  });
}

/**
 * The Wasm module matches each request again, against only the rules that have a policy. So a rule with none gets that of
 * a broader neighbour. We follow Envoy's choice of route, which leaves that rule open.
 */
function listOpenedRules(gateway: GatewayNode, policies: PolicyIndex<Attached>): string[] {
  const catches = ({ match: broad }: RouteEntry, { match: narrow }: RouteEntry) =>
    mayOverlap(broad, narrow) || (broad.path.type === "PathPrefix" && narrow.path.value.startsWith(broad.path.value));
  const hasPolicy = (entry: RouteEntry) => policies.along(entry).length > 0;
  const opened = buildRouteTables(gateway).flatMap(({ virtualHosts }) =>
    virtualHosts.flatMap(({ hostname, entries }) => {
      const broaderHosts = virtualHosts.filter(
        (other) => other.hostname !== hostname && isUnder(hostname, other.hostname),
      );
      const fromBroaderHosts = broaderHosts.flatMap((host) => host.entries);
      return entries.flatMap((entry, position) => {
        if (hasPolicy(entry)) return [];
        const neighbour = [...entries.slice(position + 1), ...fromBroaderHosts].find(
          (other) => hasPolicy(other) && catches(other, entry),
        );
        const rule = `spec.rules[${entry.rule}] of ${describeObject(entry.route.object)}`;
        return neighbour
          ? `${rule} has no AuthPolicy, and would lose that of ${describeObject(neighbour.route.object)}`
          : [];
      });
    }),
  );
  return unique(opened);
}

/** For `doctor`, which can tell this before anything is installed. */
export async function checkAdoption(reader: Reader, settings: AuthSettings): Promise<Fault[]> {
  return ((await listOperatorGateways(reader, settings)) ?? [])
    .filter(({ losses }) => losses.length > 0)
    .map(({ gateway, losses }) =>
      risky(
        "NotAdopted",
        `sync --adopt would leave Gateway ${gateway.key} with Kuadrant's operator: ${summarize(losses)}.`,
        "Resolve that, or adopt it with --force. For mistakes in policies, run: meshwright sync --adopt --dry-run",
      ),
    );
}

const withConditions = z.object({
  conditions: z.array(z.object({ type: z.string(), status: z.string(), reason: z.string(), message: z.string() })),
});

/** The adoption has just written these conditions. */
function listFailures(policy: KubeObject) {
  const conditions = withConditions.safeParse(policy.status).data?.conditions ?? [];
  return conditions
    .filter(({ status }) => status === "False")
    .map(({ reason, message }) => ({
      reason,
      text: `${describeObject(policy)}: ${message}`,
      isWaiting: message.includes("waiting for"),
    }));
}

export function operatorRemover(settings: AuthSettings, { force }: { force: boolean }) {
  const sourceOf = (object: KubeObject) => (isOperatorObject(object) ? "operator" : undefined);
  return defineReconciler({
    name: "remove-kuadrant",
    scope: "cluster",
    watches: GATEWAY_WATCHES,
    reads: [...GATEWAY_READS, AuthPolicy, RateLimitPolicy, ...UNENFORCED_KINDS, ...VIRTUAL_SERVICE_KINDS],
    owns: [
      { kind: EnvoyFilter, sourceOf },
      { kind: WasmPlugin, sourceOf, optional: true },
      {
        kind: AuthConfig,
        sourceOf: (config) => (config.metadata.labels?.[OPERATOR_CONFIG_LABEL] ? "operator" : undefined),
      },
    ],
    observe: (reader) => listOperatorGateways(reader, settings),
    plan: (gateways, context) =>
      gateways ? planRemoval(gateways, context, { force, delayMs: settings.pushMs }) : keepAll(context),
  });
}

function keepAll({ existing }: PlanContext): Plan {
  const message =
    "Kuadrant's objects are kept, since a Gateway or a route cannot be read, or its policies are not kuadrant.io/v1.";
  return {
    writes: [],
    keep: existing,
    findings: existing.slice(0, 1).map((object) => warning(object, "NotAdopted", message)),
  };
}

function planRemoval(
  gateways: readonly OperatorGateway[],
  { existing, dryRun }: PlanContext,
  { force, delayMs }: { force: boolean; delayMs: number },
): Plan {
  const judged = gateways.map((each) => {
    const failures = each.policies.flatMap(listFailures);
    const losses = [
      ...each.losses,
      ...failures.filter(({ reason }) => isMistake(reason)).map(({ text }) => text),
      ...each.unlimited.map((route) => `${route} has no limits of ours, so adopt rate-limit-policy first`),
    ];
    const pending = failures.filter(({ isWaiting }) => isWaiting && !dryRun).map(({ text }) => text);
    const remedy = pending.length > 0 ? "Adopt again when it is ready" : "Resolve that, or adopt with --force";
    return { ...each, reasons: [...pending, ...(force ? [] : losses)], remedy };
  });
  const staying = judged.filter(({ reasons }) => reasons.length > 0);
  // The gateways `auth-edge` and `edge` both claim the name `kuadrant-auth-edge`.
  const spared = new Set(staying.flatMap(({ modules, clusters }) => [...modules, ...clusters]).map(describeObject));
  const stored = new Map(existing.map((object) => [describeObject(object), object]));
  const removeAll = (objects: readonly KubeObject[], after: readonly Write[]) =>
    unique(objects.map(describeObject)).flatMap((name) => {
      const object = spared.has(name) ? undefined : stored.get(name);
      spared.add(name);
      return object ? remove(object, { after, delayMs: after.length > 0 ? delayMs : undefined }) : [];
    });

  const modules = removeAll(
    judged.flatMap((each) => each.modules),
    [],
  );
  const clusters = removeAll(
    judged.flatMap((each) => each.clusters),
    modules,
  );
  const configs =
    staying.length > 0
      ? []
      : removeAll(
          existing.filter((object) => isKind(object, AuthConfig)),
          [...modules, ...clusters],
        );
  const writes = [...modules, ...clusters, ...configs];
  const removed = new Set(writes.map(({ object }) => object));
  return {
    writes,
    keep: existing.filter((object) => !removed.has(object)),
    findings: staying.map(({ gateway, reasons, remedy }) =>
      invalid(
        gateway.object,
        "NotAdopted",
        `It keeps the objects of Kuadrant's operator: ${summarize(reasons)}. ${remedy}.`,
      ),
    ),
  };
}
