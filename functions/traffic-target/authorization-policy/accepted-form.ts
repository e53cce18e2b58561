import type { KubeObject } from "../../../shared/cluster/object.ts";
import { type Ensure, type Finding, warning } from "../../../shared/reconcile/plan.ts";
import type { PlanContext } from "../../../shared/reconcile/reconciler.ts";
import { closed, readClosedCoverage } from "./policies.ts";

/**
 * Returns the write itself, unless the API server has refused it. Old grants must not outlive a refusal, so the policy
 * is then written with no rules: for its new account, or failing that, for the one that it has.
 */
export function acceptedForm(
  write: Ensure,
  stored: KubeObject | undefined,
  refusalOf: PlanContext["refusalOf"],
  findings: Finding[],
): Ensure {
  const refusal = refusalOf(write);
  if (!refusal || !write.subject || readClosedCoverage(write.object) !== undefined) return write;

  const fallback = (stored ? [write.object, stored] : [write.object])
    .map((policy) => ({ ...write, object: closed(policy, write.object.metadata) }))
    .find((candidate) => !refusalOf(candidate));
  // The engine reports a refused write that stays in the plan.
  if (!fallback) return write;

  const message = `Nothing is granted, because the API server refused the AuthorizationPolicy: ${refusal.message}`;
  findings.push(warning(write.subject, "PolicyRefused", message));
  return fallback;
}
