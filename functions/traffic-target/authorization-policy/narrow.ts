/**
 * The two changes that need no read of their whole namespace: an edit to what one target grants, and one Pod's label.
 *
 * A target's rules depend only on the target and on the routes that it names. Everything else in a namespace, such as its
 * closing policies, its default deny and its Pods' labels, depends on which accounts have targets. So a change is narrow
 * as long as the target's policy stays on the same account.
 */
import { isPathSegment } from "../../../shared/cluster/address.ts";
import { Pod } from "../../../shared/cluster/core-kinds.ts";
import { fallbackName } from "../../../shared/cluster/generated-names.ts";
import { isKind } from "../../../shared/cluster/kind.ts";
import type { KubeObject, ObjectName } from "../../../shared/cluster/object.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import type { ObjectEvent } from "../../../shared/events/knative.ts";
import type { Finding } from "../../../shared/reconcile/plan.ts";
import type { NarrowPass } from "../../../shared/reconcile/reconciler.ts";
import { resolveAccesses } from "../access/access.ts";
import { TARGET_ANNOTATION } from "../labels.ts";
import { relabel } from "../pod-label/label.ts";
import { TrafficTarget } from "../smi/kinds.ts";
import { listRouteNames, observeTarget, type RouteName, type SmiObjects } from "../smi/observe.ts";
import { type PolicySettings, planTargetPolicy } from "./plan.ts";
import { formatPolicyName, PolicyIndex } from "./policies.ts";

interface Unit extends ObjectName {
  /** The routes that the target named in the event. */
  likelyRoutes: readonly RouteName[];
}

export function narrowToTarget({ narrow, istioRootNamespace }: PolicySettings): NarrowPass<SmiObjects, Unit> {
  return {
    focus(event) {
      const name = findTargetName(event);
      if (!name || event.namespace === istioRootNamespace) return undefined;
      const target = isKind(event, TrafficTarget) ? event.object : undefined;
      return { namespace: event.namespace, name, likelyRoutes: (target && listRouteNames(target)) ?? [] };
    },

    async observe(reader, { likelyRoutes, ...target }) {
      // The policy is under its fallback name if someone else's has the usual one, and may briefly be under both.
      const usualName = formatPolicyName(target.name);
      const reads = [usualName, fallbackName(usualName)].map((name) =>
        reader.get(AuthorizationPolicy, { ...target, name }),
      );
      const outputs = (await Promise.all(reads)).filter((policy) => policy !== undefined);
      const observed = outputs.length > 0 ? await observeTarget(reader, target, likelyRoutes) : undefined;
      return observed && { outputs, observed };
    },

    plan(observed, { existing }) {
      const findings: Finding[] = [];
      const stored = new PolicyIndex(existing);
      const [access] = resolveAccesses(observed, narrow, findings);
      const write = access?.valid ? planTargetPolicy(access, stored) : undefined;
      if (!write || !stored.agreesWith(write.object)) return undefined;
      return { writes: [write], findings };
    },
  };
}

/** A new target needs its policy created and its Pods labelled, so trying a narrow pass first would only cost reads. */
function findTargetName(event: ObjectEvent): string | undefined {
  if (isKind(event, TrafficTarget)) return event.action === "update" ? event.name : undefined;
  if (!isKind(event, AuthorizationPolicy) || event.action === "delete") return undefined;
  const name = event.object?.metadata.annotations?.[TARGET_ANNOTATION];
  // A copy made by hand has the same mark under another name, and only a wide pass deletes it.
  return name && isPathSegment(name) && event.name === formatPolicyName(name) ? name : undefined;
}

/** The watch's `matters` has already found that the namespace's Pods need their labels. */
export const narrowToPod: NarrowPass<KubeObject[]> = {
  focus: (event) => (isKind(event, Pod) ? { namespace: event.namespace, name: event.name } : undefined),
  async observe(reader, name) {
    const pod = await reader.get(Pod, name);
    return { outputs: [], observed: pod ? [pod] : [] };
  },
  plan: (pods) => ({ writes: relabel(pods) }),
};
