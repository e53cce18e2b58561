/** Protects the Routes of one namespace. */
import { EndpointSlice, Namespace, Service } from "../../../shared/cluster/core-kinds.ts";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { ownedAuthorizationPolicies } from "../../../shared/desired/authorization-policy.ts";
import { ownedEnvoyFilters } from "../../../shared/desired/envoy-filter.ts";
import { watchLimitador } from "../../../shared/mesh/limitador/instance.ts";
import { RateLimitPolicy } from "../../../shared/mesh/limitador/kinds.ts";
import { Route } from "../../../shared/mesh/routing/openshift-route.ts";
import { defineReconciler, type LocalReference } from "../../../shared/reconcile/reconciler.ts";
import { readIntent, readRouteName } from "../labels.ts";
import type { RouteSettings } from "../settings.ts";
import {
  hasLabelledRoute,
  mayChangePorts,
  mayHaveManagedRoute,
  skipOthersObjects,
  withoutEndpoints,
} from "./filters.ts";
import { observeNamespace } from "./observe.ts";
import { planNamespace } from "./plan.ts";
import { SHARED_FILTER_NAME } from "./shared-filter.ts";

/** The source of the shared filter. No Route can have this name. */
const EVERY_ROUTE = "*";

export function routesReconciler(settings: RouteSettings) {
  return defineReconciler({
    name: "route",
    scope: "namespace",
    watches: [
      // Unlabelled Routes seed sweeps too: one that has lost its label may still hold the finalizer.
      { kind: Route, seeds: true },
      { kind: Service, matters: mayHaveManagedRoute },
      { kind: EndpointSlice, matters: mayChangePorts, trim: withoutEndpoints },
      { kind: RateLimitPolicy, optional: true },
      { ...watchLimitador(settings.limitador, "all"), matters: hasLabelledRoute },
    ],
    reads: [Namespace],
    inputs: [
      { kind: Route, mark: (route) => route.metadata.name, uses: rateLimitPolicyInUse },
      { kind: RateLimitPolicy },
    ],
    owns: [ownedAuthorizationPolicies(readRouteName), ownedEnvoyFilters(readFilterSource)].map(skipOthersObjects),
    // OpenShift demands this right for every update of a Route that has `externalCertificate`, even of its finalizers:
    // https://github.com/openshift/library-go/blob/93ac9206ae34/pkg/route/hostassignment/assignment.go#L125
    edits: [{ kind: Route, rights: { "custom-host": ["create"] } }],
    observe: (reader, context) => observeNamespace(reader, context, settings.limitador),
    plan: (observed, context) => planNamespace(observed, context, settings),
  });
}

function rateLimitPolicyInUse(route: KubeObject): LocalReference[] {
  const name = readIntent(route).policy;
  return name ? [{ kind: RateLimitPolicy.kind, name }] : [];
}

function readFilterSource(filter: KubeObject): string | undefined {
  return filter.metadata.name === SHARED_FILTER_NAME ? EVERY_ROUTE : readRouteName(filter);
}
