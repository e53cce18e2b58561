import * as z from "zod";
import { Namespace, Service } from "../../shared/cluster/core-kinds.ts";
import { ownedAuthorizationPolicies } from "../../shared/desired/authorization-policy.ts";
import { ownedEnvoyFilters } from "../../shared/desired/envoy-filter.ts";
import { AuthConfig, withoutServerDefaults } from "../../shared/mesh/authorino/auth-config.ts";
import { Gateway, GatewayClass, HTTPRoute } from "../../shared/mesh/routing/kinds.ts";
import { defineReconciler } from "../../shared/reconcile/reconciler.ts";
import { labelKey, sourceByLabels, sourceByOwner, WAITING_ANNOTATION } from "./marks.ts";
import { type Observed, observe } from "./observe.ts";
import { plan } from "./plan.ts";
import { AuthPolicy } from "./policy/kind.ts";
import type { AuthSettings } from "./settings.ts";

const withTarget = z.object({ targetRef: z.object({ kind: z.string(), name: z.string() }) });

export function authReconciler(settings: AuthSettings) {
  return defineReconciler<Observed>({
    name: "auth-policy",
    // Authorino has one table of hostnames for the whole cluster, so any policy may bear on any other.
    scope: "cluster",
    watches: [{ kind: AuthPolicy, seeds: true }, { kind: Gateway }, { kind: HTTPRoute }],
    reads: [GatewayClass, Namespace, Service],
    inputs: [
      {
        kind: AuthPolicy,
        mark: (policy) => labelKey(policy.metadata),
        targets: ({ spec }) => [withTarget.safeParse(spec).data?.targetRef ?? []].flat(),
      },
    ],
    owns: [
      { ...ownedEnvoyFilters(sourceByLabels), optional: "resource" },
      ownedAuthorizationPolicies(sourceByLabels),
      {
        kind: AuthConfig,
        sourceOf: sourceByOwner,
        normalize: withoutServerDefaults,
        reserved: { annotations: [WAITING_ANNOTATION] },
      },
    ],
    edits: [{ kind: AuthPolicy, status: true }, { kind: Gateway }, { kind: HTTPRoute }],
    observe: (reader, context) => observe(reader, context, settings),
    plan: (observed, context) => plan(observed, context, settings),
  });
}
