/** The RateLimit objects in which kuadrant-controller kept limits. They go once the Limitador holds those limits. */
import * as z from "zod";
import { defineKind } from "../../../shared/cluster/kind.ts";
import { describeObject, isTerminating, type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { ourEntries, policyOf } from "../../../shared/mesh/limitador/entries.ts";
import { findLimitador } from "../../../shared/mesh/limitador/instance.ts";
import { Limitador, RateLimitPolicy } from "../../../shared/mesh/limitador/kinds.ts";
import { type Finding, invalid, type Plan, warning } from "../../../shared/reconcile/plan.ts";
import { defineReconciler } from "../../../shared/reconcile/reconciler.ts";
import { groupBy } from "../../../shared/runtime/collections.ts";
import { isManaged } from "../../../shared/runtime/settings.ts";
import type { RouteSettings } from "../settings.ts";
import { limitsIn } from "./limitador.ts";

const RateLimit = defineKind({ ...Limitador, kind: "RateLimit", plural: "ratelimits" });
const LEGACY_NAMESPACE = "kuadrant-system";

const servesGateways = z.object({ virtualservices: z.array(z.unknown()).min(1) });

interface Observed {
  limitador: KubeObject | undefined;
  policies: KubeObject[];
}

export function oldLimitsRemover(settings: RouteSettings) {
  const within = { namespace: LEGACY_NAMESPACE };
  return defineReconciler<Observed>({
    name: "route-adoption-limits",
    scope: "cluster",
    watches: [
      { kind: RateLimit, seeds: within },
      { kind: RateLimitPolicy, seeds: true },
    ],
    reads: [Limitador],
    owns: [{ kind: RateLimit, within, sourceOf: readSource }],
    async observe(reader) {
      const { object: limitador } = await findLimitador(reader, settings.limitador);
      return { limitador, policies: await reader.list(RateLimitPolicy) };
    },
    plan: (observed, { existing }) => planRemoval(observed, existing, settings),
  });
}

/** They are named `rlp-NAMESPACE-POLICY-POSITION`, so several policies may fit one name. */
function readSource({ metadata }: KubeObject): string | undefined {
  return metadata.ownerReferences?.length ? undefined : /^rlp-(.+)-\d+$/.exec(metadata.name)?.[1];
}

function planRemoval(
  { limitador, policies }: Observed,
  existing: readonly KubeObject[],
  settings: RouteSettings,
): Plan {
  const byName = groupBy(policies, ({ metadata }) => `${metadata.namespace}-${metadata.name}`);
  const moved = new Set(ourEntries(limitsIn(limitador)).map(policyOf));
  const hasMoved = (policy: KubeObject) =>
    isTerminating(policy) || limitsIn(policy).length === 0 || moved.has(qualifiedName(policy.metadata));

  const findings: Finding[] = [];
  const keep = existing.filter((old) => {
    const sources = byName.get(readSource(old) ?? "");
    if (!sources?.every(({ metadata }) => isManaged(settings, metadata.namespace))) return true;
    const onGateway = sources.find(({ status }) => servesGateways.safeParse(status).success);
    const waiting = sources.find((policy) => !hasMoved(policy));
    if (onGateway) {
      const message = `It stays, because ${describeObject(onGateway)} also limits VirtualServices, which Meshwright does not take over.`;
      findings.push(warning(old, "NotAdopted", message));
    } else if (waiting) {
      const message = `It stays, because Limitador ${qualifiedName(settings.limitador)} holds no limit of ${describeObject(waiting)}. Resolve that, and adopt again.`;
      findings.push(invalid(old, "NotAdopted", message));
    }
    return Boolean(onGateway ?? waiting);
  });
  return { writes: [], keep, findings };
}
