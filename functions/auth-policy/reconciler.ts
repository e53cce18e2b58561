import * as z from "zod";
import { CustomResourceDefinition } from "../../shared/cluster/core-kinds.ts";
import { ownedAuthorizationPolicies } from "../../shared/desired/authorization-policy.ts";
import { ownedEnvoyFilters } from "../../shared/desired/envoy-filter.ts";
import { AuthConfig, withoutServerDefaults } from "../../shared/mesh/authorino/auth-config.ts";
import { AFFECTED_EDITS } from "../../shared/mesh/kuadrant/affected.ts";
import { AuthPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { Gateway, HTTPRoute, ReferenceGrant } from "../../shared/mesh/routing/kinds.ts";
import { GATEWAY_READS, GATEWAY_WATCHES } from "../../shared/mesh/routing/read-objects.ts";
import { defineReconciler } from "../../shared/reconcile/reconciler.ts";
import { configFilters, istioFilters } from "./filters.ts";
import { labelKey, readConfigSource, readIstioSource } from "./labels.ts";
import { narrowToV1Route } from "./narrow/v1.ts";
import { narrowToV1beta2Policy } from "./narrow/v1beta2.ts";
import { type Observed, observe } from "./observe.ts";
import { plan } from "./plan.ts";
import { REJECTED_ANNOTATION } from "./rejection.ts";
import type { AuthSettings } from "./settings.ts";
import { RETIRED_ANNOTATION } from "./takeover.ts";

const withTarget = z.object({
  targetRef: z.object({ kind: z.string(), name: z.string(), sectionName: z.string().optional() }),
});

export function authReconciler(settings: AuthSettings) {
  return defineReconciler<Observed>({
    name: "auth-policy",
    // A gateway serves the routes of many namespaces, and a route can be attached to the gateways of many.
    scope: "cluster",
    watches: [
      { kind: AuthPolicy, seeds: true, sweepsLeftovers: true },
      ...GATEWAY_WATCHES,
      {
        kind: ReferenceGrant,
        optional: "resource",
        scopes: ({ namespace }) => (namespace === settings.sharedNamespace ? [{}] : []),
      },
    ],
    reads: [...GATEWAY_READS, CustomResourceDefinition],
    inputs: [
      {
        kind: AuthPolicy,
        mark: (policy) => labelKey(policy.metadata),
        targets: ({ spec }) => [withTarget.safeParse(spec).data?.targetRef ?? []].flat(),
      },
    ],
    // An uninstall deletes in this order. A DENY policy that outlived the EnvoyFilters would close its gateway.
    owns: [
      { ...ownedAuthorizationPolicies(readIstioSource), ...istioFilters },
      { ...ownedEnvoyFilters(readIstioSource), ...istioFilters },
      {
        kind: AuthConfig,
        sourceOf: readConfigSource,
        normalize: withoutServerDefaults,
        reserved: { annotations: [RETIRED_ANNOTATION, REJECTED_ANNOTATION] },
        ...configFilters,
      },
    ],
    edits: [{ kind: AuthPolicy, status: true }, { kind: Gateway }, { kind: HTTPRoute }, ...AFFECTED_EDITS],
    observe: (reader, context) => observe(reader, context, settings),
    plan: (observed, context) => plan(observed, context, settings),
    narrow: [narrowToV1Route(settings), narrowToV1beta2Policy(settings)],
  });
}
