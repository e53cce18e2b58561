/** Whether a workload admits only the callers that its ALLOW rules name. */

import type { Model } from "../../../shared/analysis/model.ts";
import { doubtAt, type Workload } from "../../../shared/analysis/workloads.ts";
import { describeObject } from "../../../shared/cluster/object.ts";
import type { Limit, Policy, Rule } from "../../../shared/mesh/istio/index.ts";
import { unmodelledProxy } from "../../../shared/mesh/istio/workload.ts";
import type { Exposure } from "../graph.ts";

export function allowsOn(model: Model, workload: Workload): Policy[] {
  return model.enforcer(workload).policies.filter(({ action }) => action === "ALLOW");
}

/** Nothing if it surely does. */
export function exposureOf(model: Model, workload: Workload): Exposure | undefined {
  const name = workload.object ? describeObject(workload.object) : "it";
  const allows = allowsOn(model, workload);
  if (allows.length === 0) return { mark: "unprotected", note: `No ALLOW policy selects ${name}.` };

  const open = allows.find(({ rules, doubt }) => !doubt && rules.some((rule) => matchesWhere(rule, isVoid)));
  if (open) return { mark: "unprotected", note: `${describeObject(open.object)} lets anyone do anything.` };

  const bypass = doubtAt(workload) ?? unmodelledProxy(workload);
  if (bypass) return { mark: "unknown", note: `The policies of ${name} may not be enforced: ${bypass}.` };

  const doubted = allows.find(({ doubt }) => doubt);
  return doubted && { mark: "unknown", note: `What ${describeObject(doubted.object)} allows is not known.` };
}

/** Whether the rule matches when these of its limits hold, and no others. */
export function matchesWhere({ sources, operations, conditions }: Rule, holds: (limit: Limit) => boolean): boolean {
  return [sources, operations, [conditions]].every((ways) => ways.some((limits) => limits.every(holds)));
}

function isVoid({ attribute, negated, values }: Limit): boolean {
  return !negated && /^request\.(?:host|method|path)$/.test(attribute) && values.some((value) => /^\/?\*$/.test(value));
}
