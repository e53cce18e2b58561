/**
 * The narrow pass of a route's v1 policies. They merge, so its unit is all the policies on the route and its rules, with
 * every AuthConfig to which one of them contributes. The policies of the route's gateways are read and never written.
 *
 * The AuthConfigs of all tenants share a namespace, where even a list by label has the API server decode every one. So
 * they are read by name. The event suggests one name, which is right for a policy that merges with no other:
 *
 *     round 1   that AuthConfig, and the route
 *     round 2   the policies, the gateways, and the route's filters
 *     round 3   any other AuthConfigs that those filters name
 *     round 4   the policies again, if there were such AuthConfigs, since inputs must be read after outputs
 */

import { isPathSegment } from "../../../shared/cluster/address.ts";
import { isKind, type Kind } from "../../../shared/cluster/kind.ts";
import { type KubeObject, type ObjectName, objectKey, qualifiedName } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import type { ObjectEvent } from "../../../shared/events/knative.ts";
import { AuthConfig, listConfigHosts, readReadiness } from "../../../shared/mesh/authorino/auth-config.ts";
import { KEY_PREFIX } from "../../../shared/mesh/authorino/route-keys.ts";
import { listLookupKeys } from "../../../shared/mesh/istio/route-patches.ts";
import { AuthPolicy } from "../../../shared/mesh/kuadrant/kinds.ts";
import { readSources, type Source, type TargetReference } from "../../../shared/mesh/kuadrant/sources.ts";
import { listTargets, placePolicy, toSource } from "../../../shared/mesh/kuadrant/targets.ts";
import { Gateway, GRPCRoute, HTTPRoute, ReferenceGrant } from "../../../shared/mesh/routing/kinds.ts";
import { NO_GATEWAY_OBJECTS } from "../../../shared/mesh/routing/read-objects.ts";
import { buildTopology } from "../../../shared/mesh/routing/topology.ts";
import { equalJson } from "../../../shared/patch/json.ts";
import type { Plan } from "../../../shared/reconcile/plan.ts";
import type { NarrowPass, PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { readMergedKey } from "../labels.ts";
import type { AuthSettings } from "../settings.ts";
import { hashContributors, nameMergedConfig } from "../v1/merged-policy.ts";
import { isV1, SECRETS_ANNOTATION } from "../v1/read.ts";
import { hasLostKey, orderSliceWrites, planSlice, readAroundRoute, type Slice } from "./slice.ts";
import { findCondition, isAccepted, isStatusOf, isUntroubled } from "./v1-status.ts";

interface V1Slice extends Slice {
  /** Those of `policies` that are on the route's gateways. */
  gatewayPolicies: readonly KubeObject[];
}

/** A route, by its namespace and name. */
interface Unit extends Required<ObjectName> {
  kind: Kind;
  /** The policy that the event is about. */
  policy: string;
  likelyConfig: ObjectName;
}

/** A route with more AuthConfigs than this, or a namespace with more policies in doubt, is left to a wide pass. */
const MAX_READS = 20;

export function narrowToV1Route(settings: AuthSettings): NarrowPass<V1Slice, Unit> {
  return {
    focus: (event) => findRoute(event, settings),
    observe: (reader, unit) => observeRoute(reader, unit, settings),
    plan: (slice, context) => planRoute(slice, context, settings),
  };
}

/** Beside Kuadrant's operator the statuses are not ours, so they do not tell whether a policy has trouble. */
function findRoute(event: ObjectEvent, settings: AuthSettings): Unit | undefined {
  const { action, object } = event;
  if (action !== "update" || !object || settings.besideKuadrant) return undefined;
  const toUnit = ({ namespace, name, target }: Source, likelyConfig: ObjectName) => {
    const kind = findRouteKind(target);
    const canBeRead = [namespace, target.name, likelyConfig.namespace ?? ""].every(isPathSegment);
    if (!kind || !canBeRead || !settings.manages(namespace)) return undefined;
    return { kind, namespace, name: target.name, policy: name, likelyConfig };
  };
  if (isKind(event, AuthConfig)) {
    const lowest = readMergedKey(object) === undefined ? undefined : readSources(object).at(-1);
    return lowest && toUnit(lowest, { namespace: event.namespace, name: event.name });
  }
  const [target] = isKind(event, AuthPolicy) && isV1(event) ? listTargets(object) : [];
  if (!target) return undefined;
  const namespace = findSecretsHome(object) ?? settings.sharedNamespace;
  const name = nameMergedConfig(hashContributors(namespace, [{ object, target }]));
  return toUnit(toSource(object, target), { namespace, name });
}

/** A Gateway's policy is not narrow, since it bears on every route. */
function findRouteKind(target: TargetReference | undefined): Kind | undefined {
  return [HTTPRoute, GRPCRoute].find(({ kind }) => kind === target?.kind);
}

function findSecretsHome({ metadata }: KubeObject): string | undefined {
  return metadata.annotations?.[SECRETS_ANNOTATION] === undefined ? undefined : metadata.namespace;
}

async function observeRoute(reader: Reader, unit: Unit, settings: AuthSettings) {
  const { namespace, name, likelyConfig } = unit;
  const [likely, route] = await Promise.all([
    reader.get(AuthConfig, likelyConfig),
    ifServed(reader.get(unit.kind, { namespace, name })),
  ]);
  if (!route) return undefined;
  const [local, around] = await Promise.all([
    reader.list(AuthPolicy, { namespace }),
    readAroundRoute(reader, route, settings),
  ]);
  if (!around) return undefined;

  let nearby = [...local, ...around.otherPolicies];
  const configs = likely ? [likely] : [];
  const unread = unique(around.objects.filters.flatMap(listLookupKeys)).filter(
    (key) => !likely || key !== readMergedKey(likely),
  );
  if (unread.length > MAX_READS) return undefined;
  if (unread.length > 0) {
    const homes = unique([settings.sharedNamespace, ...nearby.flatMap((policy) => findSecretsHome(policy) ?? [])]);
    configs.push(...(await readConfigs(reader, unread, homes)));
    const namespaces = unique([namespace, ...around.gatewayNamespaces]);
    nearby = (await Promise.all(namespaces.map((each) => reader.list(AuthPolicy, { namespace: each })))).flat();
  }

  // An AuthConfig of the gateways' policies alone serves other routes too, whose filters its new rules may have to follow.
  const outputs = configs.filter((config) => !readSources(config).every(isOfGateway));
  const own = nearby.filter((policy) => namesTarget(policy, route));
  const gatewayPolicies = nearby.filter((policy) => around.objects.gateways.some((each) => namesTarget(policy, each)));
  const policies = [...gatewayPolicies, ...own];
  const isSound =
    own.some(({ metadata }) => metadata.name === unit.policy) &&
    own.every((policy) => isUntroubled(policy) && isStatusOf(policy, outputs)) &&
    gatewayPolicies.every((policy) => settings.manages(policy.metadata.namespace) && isAccepted(policy)) &&
    policies.every(isV1) &&
    !outputs.some(hasLostKey);
  if (!isSound) return undefined;

  const [areElsewhere, grants] = await Promise.all([
    areOnNamedTargets(
      reader,
      nearby.filter((policy) => !policies.includes(policy)),
    ),
    policies.some(mayNameSecret) ? ifServed(reader.list(ReferenceGrant, { namespace: settings.sharedNamespace })) : [],
  ]);
  // A gateway whose class is unknown counts as Istio's, and the stored filters show that it is.
  const observed = { ...around.objects, classes: [], policies, gatewayPolicies, grants: grants ?? [], foreign: [] };
  return areElsewhere ? { outputs, observed } : undefined;
}

async function readConfigs(reader: Reader, keys: readonly string[], namespaces: readonly string[]) {
  const names = keys.map((key) => nameMergedConfig(key.slice(KEY_PREFIX.length))).filter(isPathSegment);
  const reads = namespaces.flatMap((namespace) => names.map((name) => reader.get(AuthConfig, { namespace, name })));
  return (await Promise.all(reads)).filter((config) => config !== undefined);
}

function namesTarget(policy: KubeObject, { kind, metadata }: KubeObject): boolean {
  if (policy.metadata.namespace !== metadata.namespace) return false;
  return listTargets(policy).some((target) => target.kind === kind && target.name === metadata.name);
}

/**
 * A policy that names nothing stays on its last target, which may be this route or its gateway, and only objects that
 * were not read would tell. The status shows that a policy has what it names, and after an edit a read of that does.
 */
async function areOnNamedTargets(reader: Reader, policies: readonly KubeObject[]): Promise<boolean> {
  const doubtful = policies.filter((policy) => !isAccepted(policy));
  if (doubtful.length > MAX_READS) return false;
  const checks = doubtful.map(async (policy) => {
    const [target] = listTargets(policy);
    const kind = findRouteKind(target);
    if (!target || !kind || !isPathSegment(target.name)) return false;
    const route = await ifServed(reader.get(kind, { namespace: policy.metadata.namespace, name: target.name }));
    const topology = buildTopology({ ...NO_GATEWAY_OBJECTS, routes: route ? [route] : [] }, { offline: false });
    return placePolicy(policy, topology).target !== undefined;
  });
  return (await Promise.all(checks)).every(Boolean);
}

/** If this missed a Secret, the plan would find no grant for it, and a wide pass would take over. */
function mayNameSecret({ spec }: KubeObject): boolean {
  return /SecretRef"|"credentialsRef"|"signingKeyRefs"/.test(JSON.stringify(spec));
}

function planRoute(slice: V1Slice, context: PlanContext<unknown>, settings: AuthSettings): Plan | undefined {
  const planned = planSlice(slice, context, settings);
  if (!planned || planned.findings.some(({ severity }) => severity === "error")) return undefined;
  const isOwn = ({ object }: { object: KubeObject }) => !slice.gatewayPolicies.includes(object);
  const findings = planned.findings.filter(isOwn);
  if (findings.some(({ reason }) => reason === "NotEnforced")) return undefined;

  const configs = planned.configs.filter(({ object }) => !readSources(object).every(isOfGateway));
  const stored = new Map(context.existing.map((config) => [objectKey(config), config]));
  if (configs.some(({ object }) => changesGatewayStatus(object, stored.get(objectKey(object)), slice)))
    return undefined;
  return { writes: orderSliceWrites(configs, planned.policies.filter(isOwn)), findings };
}

const isOfGateway = ({ target }: Source) => target.kind === Gateway.kind;

/**
 * The status of a gateway's policy speaks of every route, so only a wide pass can write it. That is needed if the policy
 * gains or loses a part here, or may have been waiting for Authorino to load this AuthConfig. It is not needed for the
 * moment in which Authorino loads a route's edit, since the gateway's parts stay in force throughout.
 */
function changesGatewayStatus(wanted: KubeObject, stored: KubeObject | undefined, slice: V1Slice): boolean {
  const [next, earlier] = [wanted, stored ?? wanted].map((config) => readSources(config).filter(isOfGateway));
  if (!equalJson(next, earlier)) return true;
  const contributors = next?.map(qualifiedName) ?? [];
  const isLoaded = readReadiness(stored).linked.has(listConfigHosts(wanted)[1] ?? "");
  const mayWait = (policy: KubeObject) =>
    contributors.includes(qualifiedName(policy.metadata)) && findCondition(policy, "Enforced")?.reason !== "Enforced";
  return isLoaded && slice.gatewayPolicies.some(mayWait);
}
