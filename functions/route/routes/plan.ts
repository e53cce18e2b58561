/** Puts a namespace's writes in order: new protection is written, old protection is deleted, and finalizers come off. */

import { isKind } from "../../../shared/cluster/kind.ts";
import { byName, isTerminating } from "../../../shared/cluster/object.ts";
import { AuthorizationPolicy } from "../../../shared/desired/authorization-policy.ts";
import { EnvoyFilter } from "../../../shared/desired/envoy-filter.ts";
import { hasFinalizer } from "../../../shared/reconcile/finalizer-remover.ts";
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
import { FINALIZER, readRouteName } from "../labels.ts";
import type { RouteSettings } from "../settings.ts";
import { checkAmbientMode, isInAmbientMode } from "./ambient.ts";
import { planAuthorization } from "./authorization.ts";
import { filterCoverage, policyCoverage } from "./coverage.ts";
import { handOver } from "./handover.ts";
import type { Observed, ObservedRoute } from "./observe.ts";
import { Existing } from "./outputs.ts";
import { planRateLimits, type RateLimitOutcome } from "./rate-limits.ts";
import { resolveRoutes } from "./resolve.ts";
import { SHARED_FILTER_NAME, sharedFilter } from "./shared-filter.ts";

export function planNamespace(observed: Observed, context: PlanContext, settings: RouteSettings): Plan {
  const { existing, scope, offline, refusalOf } = context;
  const resolved = resolveRoutes(observed, settings.istioRootNamespace);

  const managed =
    scope.namespace === settings.istioRootNamespace ? [] : observed.routes.filter(({ intent }) => intent.managed);
  // No write waits for a finalizer, because a Route that cannot be patched must not stay open.
  const finalizers = managed.map(({ object }) => addFinalizer(object, FINALIZER));

  const policies = new Existing(existing.filter((object) => isKind(object, AuthorizationPolicy)));
  const authorization = planAuthorization(resolved, policies, {
    refusalOf: (object) => refusalOf(ensure(object)),
    isAmbient: isInAmbientMode(observed),
  });
  const policyWrites = handOver(authorization, { existing: policies, readCoverage: policyCoverage, refusalOf });

  const allFilters = existing.filter((object) => isKind(object, EnvoyFilter));
  const shared = allFilters.find(({ metadata }) => metadata.name === SHARED_FILTER_NAME);
  const filters = new Existing(allFilters.filter((object) => object !== shared));
  const rateLimits = planRateLimits(resolved, filters, observed.rateLimits, {
    limitadorName: settings.limitador,
    offline,
  });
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
  // A deleted Route is released with its objects in place. The pass that finds the Route gone deletes them.
  const releases = observed.routes.filter(isReleased).map(({ object: route }) => {
    const { name } = route.metadata;
    // If its last owner went first, the garbage collector would take the shared filter from the Routes that now need it.
    const sharedWrites = sharedOwners.has(name) ? [...connect, ...disconnect] : [];
    return removeFinalizer(route, FINALIZER, { after: [...(removesByRoute.get(name) ?? []), ...sharedWrites] });
  });

  const ensures = [...policyWrites.ensures, ...connect, ...filterWrites.ensures];
  const keep = [...authorization.kept, ...rateLimits.kept].map(({ object }) => object);
  if (shared && sharedIsNeeded && connect.length === 0) keep.push(shared);
  return {
    writes: [...ensures, ...finalizers, ...removes, ...disconnect, ...releases],
    keep,
    findings: [...observed.routes.map(({ intent }) => intent), ...resolved, authorization, rateLimits]
      .flatMap(({ findings }) => findings)
      .concat(checkAmbientMode(observed)),
  };
}

function ensureSharedFilter({ wanted, kept, address }: RateLimitOutcome): Write[] {
  const users = [...new Set([...wanted, ...kept].map(({ route }) => route))];
  const [oldest] = users;
  if (!oldest || !address) return [];
  const owners = users.filter((route) => !isTerminating(route));
  const filter = sharedFilter(oldest.metadata.namespace, owners.sort(byName), address);
  return [ensure(filter, { subject: oldest })];
}

function isReleased({ object, intent }: ObservedRoute): boolean {
  return (!intent.managed || isTerminating(object)) && hasFinalizer(object, FINALIZER);
}
