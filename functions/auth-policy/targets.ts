/** Gives each target to its oldest policy, and each route without a working policy to its gateways' policies. */
import { typeMeta } from "../../shared/cluster/kind.ts";
import { byAge, describeObject, isTerminating, type KubeObject, objectKey } from "../../shared/cluster/object.ts";
import { Gateway, HTTPRoute } from "../../shared/mesh/routing/kinds.ts";
import type { GatewayNode, Topology } from "../../shared/mesh/routing/nodes.ts";
import { type Policy, readPolicy } from "./policy/read.ts";
import { NO_SELECTORS_ON_GATEWAY } from "./policy/schema.ts";
import { type CoverageContext, gatewayStanding, routeStanding } from "./scope/coverage.ts";
import { type Standing, standing, withoutScope } from "./standing.ts";

/** A policy that is being deleted has no standing, so the others are planned as if it were gone. */
export function standingsOf(objects: readonly KubeObject[], topology: Topology, context: CoverageContext): Standing[] {
  const owners = new Map<string, Policy>();
  const routePolicies = new Map<string, Standing>();
  const gatewayPolicies: [Policy, GatewayNode][] = [];

  const unreadable = (kind: string, key: string) => {
    const [namespace, name = ""] = key.split("/");
    const type = typeMeta(kind === "Gateway" ? Gateway : HTTPRoute);
    const found = topology.unreadable.get(objectKey({ ...type, metadata: { namespace, name } }));
    return found && `${describeObject(found.object)} cannot be read: ${found.problem}`;
  };

  function judge(policy: Policy): Standing | [] {
    const { targetRef, selectors } = policy;
    if (!targetRef.ok) return withoutScope(policy, targetRef.problem);
    const { kind, name, namespace = policy.namespace } = targetRef.value;
    if (namespace !== policy.namespace) {
      return withoutScope(policy, `spec.targetRef.namespace is ${namespace}, but a policy reaches only its own`);
    }

    const key = `${namespace}/${name}`;
    const target = `${kind} ${key}`;
    const gateway = kind === "Gateway" ? topology.gateways.get(key) : undefined;
    const route = kind === "HTTPRoute" ? topology.routes.get(key) : undefined;
    const object = (gateway ?? route)?.object;
    const unread = unreadable(kind, key) ?? route?.parents.map((key) => unreadable("Gateway", key)).find(Boolean);
    if (!object && !unread) {
      const message = `${target} does not exist. Create it, or correct spec.targetRef.`;
      return standing(policy, { rejection: { reason: "TargetNotFound", message } });
    }

    const owner = owners.get(target);
    if (owner) {
      const message = `${target} belongs to the older AuthPolicy ${owner.key}. Merge the two, or delete one.`;
      return standing(policy, { rejection: { reason: "Conflicted", message } });
    }
    owners.set(target, policy);

    if (!context.settings.manages(namespace)) {
      // Another controller serves it. Its route leaves the gateway's policy only once that one has written something.
      const gateways = gateway ? [gateway] : (route?.attachments.map((attachment) => attachment.gateway) ?? []);
      const result = standing(policy, { target: object, frozen: true, gateways });
      if (route && context.stored.policiesOf(policy.source).length > 0) routePolicies.set(key, result);
      return result;
    }
    if (unread) return withoutScope(policy, unread, object);
    if (!selectors.ok) return withoutScope(policy, selectors.problem, object);
    if (route) {
      const result = routeStanding(policy, selectors.value, route, context);
      if (result.covers.length > 0) routePolicies.set(key, result);
      return result;
    }
    if (selectors.value.length > 0) return withoutScope(policy, NO_SELECTORS_ON_GATEWAY, object);
    if (gateway) gatewayPolicies.push([policy, gateway]);
    return [];
  }

  const policies = objects.filter((object) => !isTerminating(object)).sort(byAge);
  return [
    ...policies.map(readPolicy).flatMap(judge),
    ...gatewayPolicies.map(([policy, gateway]) => gatewayStanding(policy, gateway, routePolicies, context)),
  ];
}
