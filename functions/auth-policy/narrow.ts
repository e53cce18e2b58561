/**
 * The changes that need no read of the whole cluster: an edit to the rules of a route's v1beta2 policy, and Authorino's report on
 * them. Both change the policy's AuthConfig and its status at most.
 *
 * The pass gives the usual plan a slice of the cluster: the policy, its route and that route's gateways. A route's
 * EnvoyFilter also depends on what no query can find, such as another tenant's rule of the same name. So the pass never
 * writes one. It goes ahead only if the slice yields the very filters that are stored, and if the status that a wide pass
 * left names no trouble. Together these show that nothing outside the slice bore on the policy.
 *
 * That argument does not cover the AuthConfig. Every object that bears on its content must be in the slice, or the pass
 * could write rules that such an object forbids.
 */

import * as z from "zod";
import { isPathSegment } from "../../shared/cluster/address.ts";
import { isKind, type Kind } from "../../shared/cluster/kind.ts";
import { type KubeObject, type ObjectName, objectKey, qualifiedName } from "../../shared/cluster/object.ts";
import type { Reader } from "../../shared/cluster/reader.ts";
import { EnvoyFilter, ownedEnvoyFilters } from "../../shared/desired/envoy-filter.ts";
import type { ObjectEvent } from "../../shared/events/knative.ts";
import { AuthConfig, hostsOf, readinessOf } from "../../shared/mesh/authorino/auth-config.ts";
import { AuthPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { ROUTE_ANNOTATION, readSources } from "../../shared/mesh/kuadrant/sources.ts";
import { Gateway, GatewayClass, HTTPRoute } from "../../shared/mesh/routing/kinds.ts";
import { readAddressServices } from "../../shared/mesh/routing/read-objects.ts";
import { httpRouteSchema } from "../../shared/mesh/routing/schema.ts";
import { type GatewayObjects, topologyOf } from "../../shared/mesh/routing/topology.ts";
import { isJsonObject } from "../../shared/patch/json.ts";
import { changeToEnsure } from "../../shared/reconcile/change.ts";
import type { Plan, Write } from "../../shared/reconcile/plan.ts";
import type { NarrowPass, PlanContext } from "../../shared/reconcile/reconciler.ts";
import { unique } from "../../shared/runtime/collections.ts";
import { formatRouteFilterName } from "./gateway/objects.ts";
import { labelKey, readConfigSource, readIstioSource } from "./labels.ts";
import type { Observed } from "./observe.ts";
import { plan } from "./plan.ts";
import type { AuthSettings } from "./settings.ts";
import { isHostBased } from "./takeover.ts";
import { isV1 } from "./v1/read.ts";

interface Slice extends Observed {
  /** The route's EnvoyFilters as they are stored. */
  filters: readonly KubeObject[];
}

export function narrowToPolicy(settings: AuthSettings): NarrowPass<Slice> {
  return {
    focus: (event) => findPolicyName(event, settings),
    observe: (reader, policy) => observeSlice(reader, policy, settings),
    plan: (slice, context) => planSlice(slice, context, settings),
  };
}

function findPolicyName(event: ObjectEvent, settings: AuthSettings): ObjectName | undefined {
  const { action, namespace, object } = event;
  if (action !== "update" || !settings.manages(namespace)) return undefined;
  if (isKind(event, AuthPolicy)) return { namespace, name: event.name };
  if (!object || !isKind(event, AuthConfig)) return undefined;
  const policy = { namespace, name: readSources(object)[0]?.name ?? "" };
  return readConfigSource(object) === labelKey(policy) ? policy : undefined;
}

async function observeSlice(reader: Reader, { namespace, name }: ObjectName, settings: AuthSettings) {
  const configs = await reader.list(AuthConfig, { namespace });
  const outputs = configs.filter((config) => readConfigSource(config) === labelKey({ namespace, name }));
  const [config] = outputs;
  const routeName = config && readRouteName(config);
  if (!routeName || isHostBased(config) || hasLostKey(config)) return undefined;

  const [policies, route, classes] = await Promise.all([
    reader.list(AuthPolicy, { namespace }),
    reader.get(HTTPRoute, { namespace, name: routeName }),
    reader.list(GatewayClass),
  ]);
  // Another policy that names the route, or that has held it, may be the older one and take it away.
  const holders = configs.filter((each) => readRouteName(each) === routeName).map(readConfigSource);
  const claimants = policies.filter(
    ({ metadata, spec }) => namesRoute(spec, routeName) || holders.includes(labelKey(metadata)),
  );
  const [policy, rival] = claimants;
  if (!route || rival || policy?.metadata.name !== name || !isUntroubled(policy)) return undefined;

  const gateways = await readGateways(reader, route);
  const others = unique(gateways.map(({ metadata }) => metadata.namespace)).filter((each) => each !== namespace);
  const lists = await Promise.all(others.map((each) => reader.list(AuthPolicy, { namespace: each })));
  if ([policies, ...lists].flat().some(mayBearOnOthers)) return undefined;
  const services = await readAddressServices(reader, gateways, settings);
  const objects = { classes, gateways, routes: [route], listenerSets: [], services, namespaces: [] };
  const filters = await readFilters(reader, objects, route);
  const foreign = configs.filter((each) => each !== config);
  return { outputs, observed: { ...objects, policies: [policy], grants: [], foreign, filters } };
}

/** An override replaces a route's own policy, and v1 policies merge. The stored filter may not show that yet. */
function mayBearOnOthers(policy: KubeObject): boolean {
  return isV1(policy) || (isJsonObject(policy.spec) && Boolean(policy.spec.overrides));
}

/** The route that an AuthConfig was written for. A Gateway's policy is not narrow, as its status names every route. */
function readRouteName(config: KubeObject): string | undefined {
  const target = readSources(config)[0]?.target;
  return target?.kind === HTTPRoute.kind && isPathSegment(target.name) ? target.name : undefined;
}

/** A key that Authorino does not have may fall to an AuthConfig in any namespace. While it reconciles, it lists none. */
function hasLostKey(config: KubeObject): boolean {
  const { explanation, linked } = readinessOf(config);
  const [key = ""] = hostsOf(config);
  return explanation !== undefined && explanation !== "Reconciling" && !linked.has(key);
}

const withRouteTarget = z.object({ targetRef: z.object({ kind: z.literal(HTTPRoute.kind), name: z.string() }) });

function namesRoute(spec: unknown, name: string): boolean {
  return withRouteTarget.safeParse(spec).data?.targetRef.name === name;
}

const withConditions = z.object({ conditions: z.array(z.object({ type: z.string(), reason: z.string() })) });

/** Whether the policy's status says that it is enforced, or waits only for Authorino. */
function isUntroubled({ status }: KubeObject): boolean {
  const available = withConditions.safeParse(status).data?.conditions.find(({ type }) => type === "Available");
  return available?.reason === "HTTPRouteProtected" || available?.reason === "AuthSchemeNotReady";
}

/** A route with another sort of parent counts as detached in the slice, and so gets a wide pass. */
async function readGateways(reader: Reader, route: KubeObject): Promise<KubeObject[]> {
  const names = (httpRouteSchema.safeParse(route).data?.spec.parentRefs ?? [])
    .filter(({ kind, name }) => kind === Gateway.kind && isPathSegment(name))
    .map(({ namespace = route.metadata.namespace, name }) => ({ namespace, name }));
  const distinct = new Map(names.map((name) => [qualifiedName(name), name]));
  const gateways = await Promise.all([...distinct.values()].map((name) => reader.get(Gateway, name)));
  return gateways.filter((gateway) => gateway !== undefined);
}

async function readFilters(reader: Reader, objects: GatewayObjects, route: KubeObject): Promise<KubeObject[]> {
  const allPods = [...topologyOf(objects, { offline: false }).gateways.values()].flatMap(({ pods }) => pods);
  const filters = await Promise.all(
    allPods.map((pods) => reader.get(EnvoyFilter, { ...pods, name: formatRouteFilterName(pods, route) })),
  );
  return filters.filter((filter) => filter !== undefined);
}

function planSlice(slice: Slice, context: PlanContext<unknown>, settings: AuthSettings): Plan | undefined {
  const { writes, findings = [] } = plan(slice, { ...context, calls: new Map() }, settings);
  const select = (kind: Kind) => writes.filter(({ object }) => isKind(object, kind));
  const filters = select(EnvoyFilter).filter(({ object }) => object.metadata.annotations?.[ROUTE_ANNOTATION]);
  const isStored = ({ object }: Write) => slice.filters.some((stored) => isUpToDate(stored, object));
  const isSettled = filters.length === slice.filters.length && filters.every(isStored);
  if (!isSettled || findings.length > 0 || select(HTTPRoute).length > 0) return undefined;

  // The writes for guards and Gateways are dropped, since they depend on the policies that the slice lacks.
  const configs = select(AuthConfig).map((write) => ({ ...write, after: [] }));
  return { writes: [...configs, ...select(AuthPolicy).map((write) => ({ ...write, after: configs }))] };
}

function isUpToDate(stored: KubeObject, wanted: KubeObject): boolean {
  return objectKey(stored) === objectKey(wanted) && !changeToEnsure(wanted, stored, ownedEnvoyFilters(readIstioSource));
}
