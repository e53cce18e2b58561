/** The narrow pass of a route's v1beta2 policy. Its unit is that policy and its one AuthConfig. */

import * as z from "zod";
import { isPathSegment } from "../../../shared/cluster/address.ts";
import { isKind } from "../../../shared/cluster/kind.ts";
import type { KubeObject, ObjectName } from "../../../shared/cluster/object.ts";
import type { Reader } from "../../../shared/cluster/reader.ts";
import type { ObjectEvent } from "../../../shared/events/knative.ts";
import { AuthConfig } from "../../../shared/mesh/authorino/auth-config.ts";
import { AuthPolicy } from "../../../shared/mesh/kuadrant/kinds.ts";
import { readSources } from "../../../shared/mesh/kuadrant/sources.ts";
import { GatewayClass, HTTPRoute } from "../../../shared/mesh/routing/kinds.ts";
import { isJsonObject } from "../../../shared/patch/json.ts";
import type { Plan } from "../../../shared/reconcile/plan.ts";
import type { NarrowPass, PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { labelKey, readConfigSource, readMergedKey } from "../labels.ts";
import type { AuthSettings } from "../settings.ts";
import { isHostBased } from "../takeover.ts";
import { isV1 } from "../v1/read.ts";
import { hasLostKey, orderSliceWrites, planSlice, readAroundRoute, type Slice } from "./slice.ts";

export function narrowToV1beta2Policy(settings: AuthSettings): NarrowPass<Slice> {
  return {
    focus: (event) => findPolicyName(event, settings),
    observe: (reader, policy) => observeSlice(reader, policy, settings),
    plan: (slice, context) => planPolicy(slice, context, settings),
  };
}

function findPolicyName(event: ObjectEvent, settings: AuthSettings): ObjectName | undefined {
  const { action, namespace, object } = event;
  if (action !== "update" || !settings.manages(namespace)) return undefined;
  if (isKind(event, AuthPolicy)) return isV1(event) ? undefined : { namespace, name: event.name };
  if (!object || !isKind(event, AuthConfig) || readMergedKey(object) !== undefined) return undefined;
  const policy = { namespace, name: readSources(object)[0]?.name ?? "" };
  return readConfigSource(object) === labelKey(policy) ? policy : undefined;
}

async function observeSlice(reader: Reader, { namespace, name }: ObjectName, settings: AuthSettings) {
  const [configs, classes] = await Promise.all([reader.list(AuthConfig, { namespace }), reader.list(GatewayClass)]);
  const outputs = configs.filter((config) => readConfigSource(config) === labelKey({ namespace, name }));
  const [config] = outputs;
  const routeName = config && readRouteName(config);
  if (!routeName || isHostBased(config) || hasLostKey(config)) return undefined;

  const [policies, route] = await Promise.all([
    reader.list(AuthPolicy, { namespace }),
    reader.get(HTTPRoute, { namespace, name: routeName }),
  ]);
  // Another policy that names the route, or that has held it, may be the older one and take it away.
  const holders = configs.filter((each) => readRouteName(each) === routeName).map(readConfigSource);
  const claimants = policies.filter(
    ({ metadata, spec }) => namesRoute(spec, routeName) || holders.includes(labelKey(metadata)),
  );
  const [policy, rival] = claimants;
  if (!route || rival || policy?.metadata.name !== name || !isUntroubled(policy)) return undefined;

  const around = await readAroundRoute(reader, route, settings);
  if (!around || [...policies, ...around.otherPolicies].some(mayBearOnOthers)) return undefined;
  const foreign = configs.filter((each) => each !== config);
  return { outputs, observed: { ...around.objects, classes, policies: [policy], grants: [], foreign } };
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

function planPolicy(slice: Slice, context: PlanContext<unknown>, settings: AuthSettings): Plan | undefined {
  const planned = planSlice(slice, context, settings);
  if (!planned || planned.findings.length > 0) return undefined;
  return { writes: orderSliceWrites(planned.configs, planned.policies) };
}
