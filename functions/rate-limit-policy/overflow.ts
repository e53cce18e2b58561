/**
 * Decides what limits a route whose own limits do not all fit in the Limitador's list, or in a patch that it shares.
 *
 * Take a gateway's default, and a namespace that has used its share of the list. The limit of its newest route is cut, and
 * that limit had replaced the default. The route now *yields*: its policies replace no other, so the default applies
 * again. If the default's entry does not fit either, the route is *pooled*: it counts together with the namespace's other
 * pooled routes, which takes one entry however many they are.
 */
import type { KubeObject } from "../../shared/cluster/object.ts";
import { LIST_IS_FULL } from "../../shared/mesh/limitador/budget.ts";
import type { RouteNode } from "../../shared/mesh/routing/nodes.ts";
import { warning } from "../../shared/reconcile/plan.ts";
import { type FindLimits, indexEffectiveLimits, isOnGateway } from "./effective-limits.ts";
import { type FittedEntries, fitEntries } from "./entries.ts";
import { type PatchInputs, type PlannedPatches, planPatches, type RouteLimit } from "./patches.ts";
import type { LimitPolicy } from "./policy.ts";

interface Inputs extends Pick<PatchInputs, "topology" | "settings"> {
  /** The bytes of the list that the planned domains may take. */
  room: number;
  isLeftAlone(domain: string): boolean;
}

export interface FittedLimits extends PlannedPatches, FittedEntries {
  findLimits: FindLimits;
}

export function fitLimits(policies: readonly LimitPolicy[], inputs: Inputs): FittedLimits {
  const yielding = new Set<RouteNode>();
  const pooled = new Set<RouteNode>();
  const findLimits = indexEffectiveLimits(policies, yielding);

  // Lower numbers are served first. What a yielding route gains comes last, or it would make one route yield after another.
  function rank(limit: RouteLimit): number {
    const yields = yielding.has(limit.route);
    if (!isOnGateway(limit)) return yields ? 4 : 2;
    if (pooled.has(limit.route)) return 0;
    return yields && !limit.policy.isOverride ? 3 : 1;
  }

  for (;;) {
    const planned: PlannedPatches =
      policies.length > 0 ? planPatches({ ...inputs, findLimits, pooled }) : { byPods: [], unshared: [], findings: [] };
    const patches = planned.byPods.flatMap((each) => each.patches).filter(({ domain }) => !inputs.isLeftAlone(domain));
    const fitted = fitEntries(patches, inputs.room, rank);

    const before = yielding.size + pooled.size;
    for (const { route } of [...planned.unshared, ...fitted.cut]) yielding.add(route);
    for (const { route } of fitted.cut.filter(isOnGateway)) pooled.add(route);
    if (yielding.size + pooled.size > before) continue;

    const findings = [...planned.findings, ...[...pooled].map(({ object }) => warnOfPool(object))];
    return { ...planned, ...fitted, findLimits, findings };
  }
}

function warnOfPool(route: KubeObject) {
  const message = `${LIST_IS_FULL} and this namespace has used its share, so the gateway's limits count this route together with others of the namespace. Remove limits or routes here.`;
  return warning(route, "TooManyLimits", message);
}
