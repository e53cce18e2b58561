/** The mutating phase: cluster policies, and then those of the object's namespace on their result. */
import type { ReviewedObject } from "../../../shared/admission/request.ts";
import { Pod } from "../../../shared/cluster/core-kinds.ts";
import { isKind } from "../../../shared/cluster/kind.ts";
import { ACCOUNT_LABEL } from "../../../shared/desired/smi.ts";
import { isJsonObject } from "../../../shared/patch/json.ts";
import type { Policy } from "../policy/compile.ts";
import type { PolicyIndex } from "../policy/policy-index.ts";
import type { Subject } from "../policy/selector.ts";
import type { RuleContext, Step } from "../rules/context.ts";
import { dropKeys, setAt, valueAt } from "../values/path.ts";
import { RuleError } from "../values/rule-error.ts";
import { type Applied, annotated, audit } from "./applied.ts";
import {
  describeRule,
  type RuleInvocation,
  runOrDeny,
  type Session,
  selectRules,
  withRequestNamespace,
  yieldPeriodically,
} from "./runner.ts";
import { describeChanges } from "./trace.ts";

export interface Overrides {
  cluster: PolicyIndex<Policy<Step>>;
  namespaced: PolicyIndex<Policy<Step>>;
  /** Whether to list the rules that ran in the object's annotations. */
  annotate: boolean;
}

/** The result shares what no rule changed with `object`, and what the rules added with the compiled policies. */
export async function override(
  object: ReviewedObject,
  overrides: Overrides,
  session: Session,
): Promise<ReviewedObject> {
  const { review } = session;
  const incoming = withRequestNamespace(object, review);
  const applied: Applied = { cluster: [], namespaced: [] };
  let result = incoming;
  for (const scope of review.namespace ? (["cluster", "namespaced"] as const) : (["cluster"] as const)) {
    for (const invocation of selectRules(overrides[scope], result, review)) {
      const before = result;
      result =
        (await runOrDeny(invocation, session, (context) => runRule(invocation, before, context, session))) ?? before;
      applied[scope].push(invocation);
    }
  }
  audit(applied, review);
  if (overrides.annotate) result = annotated(result, applied);
  if (result === incoming) return object;
  // The namespace may have been lent by the request.
  return { ...result, metadata: { ...result.metadata, namespace: object.metadata.namespace } };
}

async function runRule(
  invocation: RuleInvocation<Step>,
  before: Subject,
  context: RuleContext,
  session: Session,
): Promise<Subject> {
  let object = before;
  for (const step of invocation.rule.parts) {
    await yieldPeriodically(session);
    object = await step(object, context);
    requireSound(before, object);
  }
  const after = withAccountLabelOf(before, object, context);
  const { trace } = context.review;
  if (trace) for (const change of describeChanges(before, after)) trace(`${describeRule(invocation)}: ${change}`);
  return after;
}

const IDENTITY = [["apiVersion"], ["kind"], ["metadata", "namespace"]];

/** The API server would refuse such a result too, but without naming the policy. */
function requireSound(before: Subject, after: Subject): void {
  const changed = IDENTITY.find((path) => valueAt(before, path) !== valueAt(after, path));
  if (changed) throw new RuleError(`it may not change ${changed.join(".")}`);
  if (!isJsonObject(after.metadata)) throw new RuleError("metadata must stay a map");
  if (Object.hasOwn(after, "__proto__")) throw new RuleError("it may not add a field named __proto__");
  for (const field of ["labels", "annotations"]) {
    const map = valueAt(after, ["metadata", field]);
    if (map === undefined || map === valueAt(before, ["metadata", field])) continue;
    if (!isJsonObject(map) || Object.values(map).some((value) => typeof value !== "string")) {
      throw new RuleError(`metadata.${field} must stay a map of strings; quote numbers and booleans`);
    }
  }
}

/** The label decides which TrafficTargets protect a Pod. Rules that replace all labels keep working, around it. */
function withAccountLabelOf(before: Subject, after: Subject, context: RuleContext): Subject {
  const labels = ["metadata", "labels"];
  const path = [...labels, ACCOUNT_LABEL];
  const label = valueAt(before, path);
  if (!isKind(before, Pod) || valueAt(after, path) === label) return after;
  context.warn(`the label ${ACCOUNT_LABEL} cannot be overridden, and stays as it was`);
  return label === undefined ? dropKeys(after, labels, [ACCOUNT_LABEL]) : setAt(after, path, label);
}
