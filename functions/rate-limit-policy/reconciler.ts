import * as z from "zod";
import { CustomResourceDefinition } from "../../shared/cluster/core-kinds.ts";
import { isTerminating, type KubeObject, qualifiedName, withoutContent } from "../../shared/cluster/object.ts";
import { ifServed } from "../../shared/cluster/reader.ts";
import { ownedEnvoyFilters } from "../../shared/desired/envoy-filter.ts";
import { AFFECTED_EDITS } from "../../shared/mesh/kuadrant/affected.ts";
import { AuthPolicy, RateLimitPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { isOperatorObject } from "../../shared/mesh/kuadrant/operator.ts";
import { readSources } from "../../shared/mesh/kuadrant/sources.ts";
import { listTargets } from "../../shared/mesh/kuadrant/targets.ts";
import { watchLimitador } from "../../shared/mesh/limitador/instance.ts";
import { Limitador } from "../../shared/mesh/limitador/kinds.ts";
import { GATEWAY_READS, GATEWAY_WATCHES } from "../../shared/mesh/routing/read-objects.ts";
import { defineReconciler, type Watch } from "../../shared/reconcile/reconciler.ts";
import { NAME_PREFIX, readPodsKey } from "./filters.ts";
import { type Observed, observe } from "./observe.ts";
import { plan } from "./plan.ts";
import type { LimitSettings } from "./settings.ts";

const withObservedGeneration = z.object({ observedGeneration: z.number() });

/**
 * A limit that reads `auth` is in force only under an AuthPolicy, and its status says so. The API of `v1` is there
 * wherever a RateLimitPolicy is. A v1beta2 policy is noticed by the annotation that it puts on its target.
 */
const AUTH_POLICY_WATCH: Watch = {
  kind: { ...AuthPolicy, versions: ["v1"] },
  optional: "resource",
  // Only the spec matters, and this one has had an event of its own before it got its status.
  ignores: ({ action, object }) =>
    action === "update" &&
    object !== undefined &&
    !isTerminating(object) &&
    withObservedGeneration.safeParse(object.status).data?.observedGeneration === (object.metadata.generation ?? -1),
  matters: async (reader) => (await ifServed(reader.exists(RateLimitPolicy))) ?? false,
};

export function limitReconciler(settings: LimitSettings) {
  return defineReconciler<Observed>({
    name: "rate-limit-policy",
    // One Limitador holds the limits of every gateway, and a gateway serves the routes of many namespaces.
    scope: "cluster",
    watches: [
      { kind: RateLimitPolicy, optional: true },
      watchLimitador(settings.limitador, [{}]),
      ...GATEWAY_WATCHES,
      AUTH_POLICY_WATCH,
    ],
    reads: [...GATEWAY_READS, CustomResourceDefinition],
    readsIfServed: [AuthPolicy],
    inputs: [{ kind: RateLimitPolicy, mark: (policy) => qualifiedName(policy.metadata), targets: listTargets }],
    owns: [
      {
        ...ownedEnvoyFilters(readFilterSource),
        // An object under one of our names always matters: it may have lost our label, or be freeing the name.
        ignores: ({ name, object }) => object !== undefined && !readPodsKey(object) && !name.startsWith(NAME_PREFIX),
        trim: (filter) => (readPodsKey(filter) || isOperatorObject(filter) ? filter : withoutContent(filter)),
      },
    ],
    edits: [{ kind: RateLimitPolicy, status: "only" }, { kind: Limitador }, ...AFFECTED_EDITS],
    observe: (reader, context) => observe(reader, context, settings),
    plan: (observed, context) => plan(observed, context, settings),
  });
}

/** The policy that one of our filters was made for, if that is one policy, and else its pods. */
function readFilterSource(filter: KubeObject): string | undefined {
  const podsKey = readPodsKey(filter);
  const [only, ...others] = podsKey === undefined ? [] : readSources(filter);
  return only && others.length === 0 ? qualifiedName(only) : podsKey;
}
