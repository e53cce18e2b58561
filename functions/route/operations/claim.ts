/**
 * Marks kuadrant-controller's objects as ours. A mark changes no verdict: the sweep then replaces each object in its
 * usual order, new protection first. Those objects cover their whole namespace and ours only a Route's backends, so one
 * is left unmarked wherever that difference would open something.
 */
import { describeObject, isTerminating, type KubeObject } from "../../../shared/cluster/object.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import type { RouteSpec } from "../../../shared/mesh/routing/openshift-route.ts";
import { Route } from "../../../shared/mesh/routing/openshift-route.ts";
import { edit, type Finding, invalid, type Plan, type Write, warning } from "../../../shared/reconcile/plan.ts";
import { defineReconciler, listKinds } from "../../../shared/reconcile/reconciler.ts";
import { append } from "../../../shared/runtime/collections.ts";
import { summarize } from "../../../shared/runtime/parse.ts";
import { outputMetadata } from "../labels.ts";
import { DESCRIPTORS_PREFIX } from "../routes/descriptors.ts";
import { type Observed, type ObservedRoute, observeNamespace } from "../routes/observe.ts";
import { routesReconciler } from "../routes/reconciler.ts";
import { type ResolvedRoute, resolveRoutes } from "../routes/resolve.ts";
import type { RouteSettings } from "../settings.ts";
import { isLegacyFilter, readLegacyPolicy } from "./legacy.ts";

interface Found extends Observed {
  policies: KubeObject[];
  filters: KubeObject[];
}

export function claimReconciler(settings: RouteSettings) {
  return defineReconciler<Found>({
    name: "route-adoption",
    scope: "namespace",
    watches: [{ kind: Route, seeds: true }],
    reads: listKinds(routesReconciler(settings)),
    edits: [{ kind: AuthorizationPolicy }, { kind: EnvoyFilter }],
    async observe(reader, { scope }) {
      const [policies, filters] = await Promise.all([
        reader.list(AuthorizationPolicy, scope),
        reader.list(EnvoyFilter, scope),
      ]);
      return { policies, filters, ...(await observeNamespace(reader, { scope, existing: [] }, settings.limitador)) };
    },
    plan: (found) => planClaims(found, settings),
  });
}

function planClaims(found: Found, settings: RouteSettings): Plan {
  const routes = new Map(found.routes.map((route) => [route.object.metadata.name, route]));
  const resolved = new Map(resolveRoutes(found, settings.istioRootNamespace).map((each) => [each.route, each]));
  const unguarded = unguardedByHost(found.routes);
  const writes: Write[] = [];
  const findings: Finding[] = [];

  function claim(object: KubeObject, route: KubeObject, findObstacle: (route: ResolvedRoute) => string | undefined) {
    // The objects of a Route that is being deleted go with it, so nothing has to take their place.
    const resolvedRoute = isTerminating(route) ? undefined : resolved.get(route);
    const obstacle = resolvedRoute && (unknownPods(resolvedRoute) ?? findObstacle(resolvedRoute));
    if (obstacle) {
      findings.push(invalid(object, "NotAdopted", `It is left in force, because ${obstacle}`));
    } else {
      const { annotations } = outputMetadata(route, object.metadata.name);
      writes.push(edit(object, { metadata: { annotations } }, { subject: route }));
    }
  }

  for (const policy of found.policies) {
    const legacy = readLegacyPolicy(policy);
    if (!legacy) continue;
    const { object, spec, intent } = routes.get(policy.metadata.name) ?? {};
    const host = legacy.host.toLowerCase();
    if (object && intent?.provider === legacy.provider && spec?.ok && spec.value.hosts.includes(host)) {
      claim(policy, object, (resolvedRoute) =>
        explainExposedNeighbours(resolvedRoute, spec.value, unguarded.get(host) ?? []),
      );
    } else {
      findings.push(lookalike(policy, policy.metadata.name));
    }
  }

  for (const filter of found.filters) {
    if (!filter.metadata.name.startsWith(DESCRIPTORS_PREFIX) || !isLegacyFilter(filter)) continue;
    const name = filter.metadata.name.slice(DESCRIPTORS_PREFIX.length);
    const { object: route, intent } = routes.get(name) ?? {};
    if (route && intent?.policy !== undefined) claim(filter, route, () => undefined);
    else findings.push(lookalike(filter, name));
  }
  return { writes, findings };
}

function lookalike(object: KubeObject, route: string): Finding {
  const message = `It has the form of kuadrant-controller's objects, but no Route ${route} asks for what it holds, so it is left alone. Delete it if it is not yours.`;
  return warning(object, "NotRecognized", message);
}

function unknownPods({ route, backends, findings }: ResolvedRoute): string | undefined {
  if (backends?.every(({ match }) => match)) return undefined;
  const causes = summarize(findings.map(({ reason }) => reason));
  return `nothing can take its place for every backend of ${describeObject(route)} (${causes}). Resolve that, and adopt again.`;
}

type Unguarded = { route: KubeObject; spec: RouteSpec };

function unguardedByHost(routes: readonly ObservedRoute[]): Map<string, Unguarded[]> {
  const byHost = new Map<string, Unguarded[]>();
  for (const { object: route, spec, intent } of routes) {
    if (!spec.ok || isTerminating(route) || intent.provider !== undefined) continue;
    for (const host of spec.value.hosts) append(byHost, host, { route, spec: spec.value });
  }
  return byHost;
}

/** The old policy also guarded every other Route on its host, so this names those that would be left open. */
function explainExposedNeighbours({ backends = [] }: ResolvedRoute, own: RouteSpec, neighbours: readonly Unguarded[]) {
  const covered = backends.filter(({ match }) => match?.path === undefined).map(({ service }) => service);
  const exposed = neighbours.filter(
    ({ spec }) => spec.targetPort !== own.targetPort || !spec.services.every((service) => covered.includes(service)),
  );
  if (exposed.length === 0) return undefined;
  const names = summarize(exposed.map(({ route }) => describeObject(route)));
  return `it alone protects others on its host: ${names}. Give them the label and a provider, and adopt again; or, if they should be open, delete it.`;
}
