/**
 * The narrow pass of a route's v1 policies. They merge, so its unit is all the policies on the route and its rules, with
 * every AuthConfig to which one of them contributes. The policies of the route's gateways are read and never written.
 */
import * as z from "zod";
import { isPathSegment } from "../../../shared/cluster/address.ts";
import { isKind } from "../../../shared/cluster/kind.ts";
import { type KubeObject, type ObjectName, objectKey, qualifiedName } from "../../../shared/cluster/object.ts";
import { ifServed, type Reader } from "../../../shared/cluster/reader.ts";
import type { ObjectEvent } from "../../../shared/events/knative.ts";
import { AuthConfig, hostsOf, readinessOf } from "../../../shared/mesh/authorino/auth-config.ts";
import { AuthPolicy } from "../../../shared/mesh/kuadrant/kinds.ts";
import { readSources, type Source, type TargetReference } from "../../../shared/mesh/kuadrant/sources.ts";
import { listTargets } from "../../../shared/mesh/kuadrant/targets.ts";
import { Gateway, GatewayClass, GRPCRoute, HTTPRoute, ReferenceGrant } from "../../../shared/mesh/routing/kinds.ts";
import { equalJson } from "../../../shared/patch/json.ts";
import type { Plan } from "../../../shared/reconcile/plan.ts";
import type { NarrowPass, PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { POLICY_HOME_LABEL, readMergedKey } from "../labels.ts";
import type { AuthSettings } from "../settings.ts";
import { isV1 } from "../v1/read.ts";
import { hasLostKey, orderSliceWrites, planSlice, readAroundRoute, type Slice } from "./slice.ts";

interface V1Slice extends Slice {
  /** Those of `policies` that are on the route's gateways. */
  gatewayPolicies: readonly KubeObject[];
}

export function narrowToV1Route(settings: AuthSettings): NarrowPass<V1Slice> {
  return {
    focus: (event) => findPolicyName(event, settings),
    observe: (reader, policy) => observeRoute(reader, policy, settings),
    plan: (slice, context) => planRoute(slice, context, settings),
  };
}

const NAMESPACE = /^[a-z0-9][-a-z0-9]{0,62}$/;

/** Beside Kuadrant's operator the statuses are not ours, so they do not tell whether a policy has trouble. */
function findPolicyName(event: ObjectEvent, settings: AuthSettings): ObjectName | undefined {
  const { action, object } = event;
  if (action !== "update" || settings.besideKuadrant) return undefined;
  const isMergedConfig = object && isKind(event, AuthConfig) && readMergedKey(object) !== undefined;
  const policy = isKind(event, AuthPolicy) && isV1(event) ? event : isMergedConfig && readSources(object).at(-1);
  if (!policy || !NAMESPACE.test(policy.namespace ?? "") || !settings.manages(policy.namespace)) return undefined;
  return { namespace: policy.namespace, name: policy.name };
}

async function observeRoute(reader: Reader, { namespace = "", name }: ObjectName, settings: AuthSettings) {
  const [configs, classes] = await Promise.all([
    reader.list(AuthConfig, { labelSelector: `${POLICY_HOME_LABEL}=${namespace}` }),
    reader.list(GatewayClass),
  ]);
  const listLocalSources = (config: KubeObject) => readSources(config).filter((each) => each.namespace === namespace);
  const sources = configs.flatMap(listLocalSources);
  const target = sources.find((source) => source.name === name)?.target;
  // A Gateway's policy is not narrow, since it bears on every route.
  if (!target || target.kind === Gateway.kind || !isPathSegment(target.name)) return undefined;

  const [local, route] = await Promise.all([
    reader.list(AuthPolicy, { namespace }),
    ifServed(reader.get(target.kind === HTTPRoute.kind ? HTTPRoute : GRPCRoute, { namespace, name: target.name })),
  ]);
  // A policy whose `targetRef` is mistyped stays on the route that its AuthConfigs name.
  const isRoute = (other: TargetReference) => other.kind === target.kind && other.name === target.name;
  const recorded = sources.filter((source) => isRoute(source.target)).map((source) => source.name);
  const own = local.filter((policy) => listTargets(policy).some(isRoute) || recorded.includes(policy.metadata.name));
  const names = new Set([...recorded, ...own.map(({ metadata }) => metadata.name)]);
  const outputs = configs.filter((config) => listLocalSources(config).some((source) => names.has(source.name)));
  if (!route || !own.every(isUntroubled) || outputs.some(hasLostKey)) return undefined;

  const around = await readAroundRoute(reader, route, settings);
  if (!around) return undefined;
  const neighbours = [...local, ...around.otherPolicies].filter(
    (policy) => !own.includes(policy) && around.gatewayNamespaces.includes(policy.metadata.namespace ?? ""),
  );
  if (!neighbours.every((policy) => settings.manages(policy.metadata.namespace) && isOnNamedTarget(policy)))
    return undefined;
  const gatewayKeys = around.objects.gateways.map(({ metadata }) => qualifiedName(metadata));
  const gatewayPolicies = neighbours.filter((policy) =>
    listTargets(policy).some(
      ({ kind, name }) => kind === Gateway.kind && gatewayKeys.includes(qualifiedName({ ...policy.metadata, name })),
    ),
  );

  const policies = [...gatewayPolicies, ...own];
  if (!policies.every(isV1)) return undefined;
  const grants = policies.some(mayNameSecret)
    ? await ifServed(reader.list(ReferenceGrant, { namespace: settings.sharedNamespace }))
    : [];
  return {
    outputs,
    observed: { ...around.objects, classes, policies, gatewayPolicies, grants: grants ?? [], foreign: [] },
  };
}

/** If this missed a Secret, the plan would find no grant for it, and a wide pass would take over. */
function mayNameSecret({ spec }: KubeObject): boolean {
  return /SecretRef"|"credentialsRef"|"signingKeyRefs"/.test(JSON.stringify(spec));
}

const storedStatus = z.object({
  observedGeneration: z.number().optional(),
  conditions: z.array(z.object({ type: z.string(), reason: z.string(), message: z.string() })),
});

function findCondition({ status }: KubeObject, wanted: "Accepted" | "Enforced") {
  return storedStatus.safeParse(status).data?.conditions.find(({ type }) => type === wanted);
}

/** Any other policy may be on a gateway that it no longer names, which only the objects of other routes would tell. */
function isOnNamedTarget(policy: KubeObject): boolean {
  const isCurrent = storedStatus.safeParse(policy.status).data?.observedGeneration === policy.metadata.generation;
  return isCurrent && findCondition(policy, "Accepted")?.reason === "Accepted";
}

const WAITS_FOR_AUTHORINO = /to sync: \[AuthConfig \([^\s)]+\)(?:; AuthConfig \([^\s)]+\))*\]$/;

/** Whether the policy's status says that it is enforced or overridden, or that it waits only for Authorino. */
function isUntroubled(policy: KubeObject): boolean {
  const { reason, message = "" } = findCondition(policy, "Enforced") ?? {};
  return reason === "Enforced" || reason === "Overridden" || WAITS_FOR_AUTHORINO.test(message);
}

function planRoute(slice: V1Slice, context: PlanContext<unknown>, settings: AuthSettings): Plan | undefined {
  const planned = planSlice(slice, context, settings);
  if (!planned || planned.findings.some(({ severity }) => severity === "error")) return undefined;
  const isOwn = ({ object }: { object: KubeObject }) => !slice.gatewayPolicies.includes(object);
  const findings = planned.findings.filter(isOwn);
  if (findings.some(({ reason }) => reason === "NotEnforced")) return undefined;

  // An AuthConfig of the gateways' policies alone serves other routes too, whose filters its new rules may have to follow.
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
  const isLoaded = readinessOf(stored).linked.has(hostsOf(wanted)[1] ?? "");
  const mayWait = (policy: KubeObject) =>
    contributors.includes(qualifiedName(policy.metadata)) && findCondition(policy, "Enforced")?.reason !== "Enforced";
  return isLoaded && slice.gatewayPolicies.some(mayWait);
}
