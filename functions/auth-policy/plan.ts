/** The whole cluster's plan: who owns what, what each should have, and which of those writes are safe to make now. */
import { describeObject, isTerminating, type KubeObject, qualifiedName } from "../../shared/cluster/object.ts";
import { stampConditions } from "../../shared/desired/conditions.ts";
import { topologyOf } from "../../shared/mesh/routing/topology.ts";
import { editStatus, type Plan, removeFinalizer, type Write } from "../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../shared/reconcile/reconciler.ts";
import { append } from "../../shared/runtime/collections.ts";
import { backReferences, policiesNamedOn } from "./back-references.ts";
import { policyFindings, topologyFindings } from "./findings.ts";
import { FINALIZER, labelKey, OWNER_ANNOTATION } from "./marks.ts";
import type { Observed } from "./observe.ts";
import { outputsOf } from "./outputs/outputs.ts";
import { rollOut } from "./rollout/rollout.ts";
import type { AuthSettings } from "./settings.ts";
import type { Standing } from "./standing.ts";
import { conditionsOf, shortfallOf } from "./status.ts";
import { Stored } from "./stored.ts";
import { standingsOf } from "./targets.ts";

export function plan(observed: Observed, context: PlanContext, settings: AuthSettings): Plan {
  const { offline, now, refusalOf } = context;
  const stored = new Stored(context.existing, settings);
  const topology = topologyOf(observed, { offline });
  const standings = standingsOf(observed.policies, topology, { stored, settings, offline });
  const outputs = outputsOf(standings, { observed, stored, settings, refusalOf });
  const isManaged = ({ metadata }: KubeObject) => settings.manages(metadata.namespace);
  const rollout = rollOut(outputs, stored, refusalOf);

  // What has been refused is reported, and not waited for.
  const writesOf = ({ policy }: Standing) => rollout.writes.get(policy.source) ?? [];
  const settledBy = (standing: Standing) => untilRefused(writesOf(standing), context);

  const leaving = observed.policies.filter(isTerminating).filter(isManaged);
  const hasObjects = (policy: KubeObject) => stored.of(labelKey(policy.metadata)).some((each) => !isTerminating(each));
  const stillInForce = new Set(leaving.filter(hasObjects).map(({ metadata }) => qualifiedName(metadata)));
  const annotations = backReferences(observed, standings, settledBy).filter(
    ({ object }) => isManaged(object) && !stillInForce.has(object.metadata.annotations?.[OWNER_ANNOTATION] ?? ""),
  );

  const findings = topologyFindings(topology, standings, offline);
  const statuses = outputs.flatMap((each) => {
    const { object, source } = each.standing.policy;
    const refusals = writesOf(each.standing).flatMap((write) => {
      const refusal = refusalOf(write);
      return refusal ? `The API server refused the write to ${describeObject(write.object)}: ${refusal.message}` : [];
    });
    const shortfall = each.rejection ? undefined : shortfallOf(each, refusals, offline);
    findings.push(...policyFindings(each, shortfall));
    if (rollout.waiting.has(source)) return [];

    const conditions = stampConditions(object, conditionsOf(each, shortfall, stored.configOf(source)), now);
    const status = { observedGeneration: object.metadata.generation, conditions };
    return editStatus(object, status, { after: settledBy(each.standing) });
  });

  const released = leaving.filter((policy) => !hasObjects(policy));
  return {
    writes: [
      ...[...rollout.writes.values()].flat(),
      ...annotations,
      ...statuses,
      ...release(released, annotations, context),
    ],
    keep: [...rollout.keep, ...stored.unmanaged],
    findings,
  };
}

/** The writes that can still succeed: those that were not refused, and that follow none that was. */
function untilRefused(writes: readonly Write[], { refusalOf }: PlanContext): Write[] {
  const doomed = new Set<Write>();
  for (const write of writes) if (refusalOf(write) || write.after?.some((each) => doomed.has(each))) doomed.add(write);
  return writes.filter((write) => !doomed.has(write));
}

/** A deleted policy is let go once its objects are gone and no annotation names it. */
function release(policies: readonly KubeObject[], annotations: readonly Write[], { refusalOf }: PlanContext): Write[] {
  if (policies.length === 0) return [];
  const naming = new Map<string, Write[]>();
  for (const write of annotations.filter((each) => !refusalOf(each))) {
    for (const key of policiesNamedOn(write.object)) append(naming, key, write);
  }
  return policies.map((policy) =>
    removeFinalizer(policy, FINALIZER, { after: naming.get(qualifiedName(policy.metadata)) }),
  );
}
