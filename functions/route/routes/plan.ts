/** Puts a namespace's writes in order: new protection, old protection away, finalizers off. */

import { isKind } from "../../../shared/cluster/kind.ts";
import { byName, type KubeObject } from "../../../shared/cluster/object.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import {
  addFinalizer,
  ensure,
  type Plan,
  remove,
  removeFinalizer,
  type Write,
} from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { FINALIZER, isManaged, readRouteName } from "../labels.ts";
import type { RouteSettings } from "../settings.ts";
import { planAuthorization } from "./authorization.ts";
import { filterCoverage, policyCoverage } from "./coverage.ts";
import { handOver } from "./handover.ts";
import type { Observed } from "./observe.ts";
import { Existing } from "./outputs.ts";
import { planRateLimits, type RateLimitOutcome } from "./rate-limits.ts";
import { resolveRoutes } from "./resolve.ts";
import { SHARED_FILTER_NAME, sharedFilter } from "./shared-filter.ts";

export function planNamespace(observed: Observed, context: PlanContext, settings: RouteSettings): Plan {
  const { existing, scope, refusalOf } = context;
  const routes = observed.routes.map(({ object }) => object);
  const resolved = resolveRoutes(observed, settings.istioRootNamespace);

  const managed = scope.namespace === settings.istioRootNamespace ? [] : routes.filter(isManaged);
  // Nothing waits for these: a Route that cannot be patched must not stay open, and owner references clean up after it.
  const finalizers = managed.map((route) => addFinalizer(route, FINALIZER));

  const policies = new Existing(existing.filter((object) => isKind(object, AuthorizationPolicy)));
  const authorization = planAuthorization(resolved, policies, (object) => refusalOf(ensure(object)));
  const policyWrites = handOver(authorization, { existing: policies, readCoverage: policyCoverage, refusalOf });

  const allFilters = existing.filter((object) => isKind(object, EnvoyFilter));
  const shared = allFilters.find(({ metadata }) => metadata.name === SHARED_FILTER_NAME);
  const filters = new Existing(allFilters.filter((object) => object !== shared));
  const rateLimits = planRateLimits(resolved, filters, observed.rateLimits, settings.limitador);
  const connect = ensureSharedFilter(rateLimits);
  const filterWrites = handOver(rateLimits, {
    existing: filters,
    readCoverage: filterCoverage,
    prerequisites: shared ? [] : connect,
    refusalOf,
  });
  const sharedIsNeeded = rateLimits.wanted.length + rateLimits.kept.length > 0;
  const disconnect = shared && !sharedIsNeeded ? [remove(shared, { after: filterWrites.removes })] : [];

  const removes = [...policyWrites.removes, ...filterWrites.removes];
  const removesByRoute = groupBy(removes, ({ object }) => readRouteName(object));
  const sharedOwners = new Set(shared?.metadata.ownerReferences?.map(({ name }) => name));
  const releases = routes.filter(isReleased).map((route) => {
    const { name } = route.metadata;
    // Were its last owner to go first, the garbage collector would take the shared filter from those who now need it.
    const sharedWrites = sharedOwners.has(name) || filters.of(route).length > 0 ? [...connect, ...disconnect] : [];
    return removeFinalizer(route, FINALIZER, { after: [...(removesByRoute.get(name) ?? []), ...sharedWrites] });
  });

  const ensures = [...policyWrites.ensures, ...connect, ...filterWrites.ensures];
  const keep = [...authorization.kept, ...rateLimits.kept].map(({ object }) => object);
  if (shared && sharedIsNeeded && connect.length === 0) keep.push(shared);
  return {
    writes: [...ensures, ...finalizers, ...removes, ...disconnect, ...releases],
    keep,
    findings: [...resolved, authorization, rateLimits].flatMap(({ findings }) => findings),
  };
}

function ensureSharedFilter({ wanted, kept, address }: RateLimitOutcome): Write[] {
  const owners = [...new Set([...wanted, ...kept].map(({ route }) => route))];
  const [oldest] = owners;
  if (!oldest || !address) return [];
  const filter = sharedFilter(oldest.metadata.namespace, owners.sort(byName), address);
  return [ensure(filter, { subject: oldest })];
}

function isReleased(route: KubeObject): boolean {
  return !isManaged(route) && (route.metadata.finalizers?.includes(FINALIZER) ?? false);
}
