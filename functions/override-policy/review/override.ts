/** The mutating phase: cluster policies, and then those of the object's namespace on their result. */

import { Denial } from "../../../shared/admission/denial.ts";
import type { ReviewedObject } from "../../../shared/admission/request.ts";
import { Pod } from "../../../shared/cluster/core-kinds.ts";
import { isKind } from "../../../shared/cluster/kind.ts";
import { ACCOUNT_LABEL } from "../../../shared/desired/smi.ts";
import { equalJson, isJsonObject, isTextMap } from "../../../shared/patch/json.ts";
import type { Policy } from "../policy/compile.ts";
import { OPT_IN_LABEL } from "../policy/opt-in.ts";
import type { PolicyIndex } from "../policy/policy-index.ts";
import type { Subject } from "../policy/selector.ts";
import type { RuleContext, Step } from "../rules/context.ts";
import { dropKeys, type Path, restore, toPointer, valueAt } from "../values/path.ts";
import { RuleError } from "../values/rule-error.ts";
import { APPLIED_ANNOTATIONS, type Applied, annotated, audit } from "./applied.ts";
import { findCompounding } from "./compounding.ts";
import { findImmutableChanges } from "./immutable.ts";
import {
  describeRule,
  type RuleInvocation,
  runOrDeny,
  type Session,
  selectRules,
  withRequestNamespace,
  withReview,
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
  const { oldObject } = review;
  if (isCleanUp(object, oldObject)) return object;

  const incoming = withRequestNamespace(object, review);
  let { result, applied } = await applyPolicies(incoming, overrides, session);
  if (oldObject && !equalJson(result, incoming)) {
    const twice = await tryQuietly(result, overrides, session);
    // What an update leaves as it was has been through the rules already.
    const isUnchanged = (path: Path) => equalJson(valueAt(incoming, path), valueAt(oldObject, path));
    const repeats = twice ? findCompounding(incoming, result, twice).filter(isUnchanged) : [];
    const immutable = findImmutableChanges(result, oldObject).filter(
      (path) => !equalJson(valueAt(result, path), valueAt(incoming, path)),
    );
    for (const path of repeats)
      review.trace?.(`${toPointer(path)} stays: the rules would change it again on every update`);
    for (const path of immutable) review.trace?.(`${toPointer(path)} stays: it is immutable`);
    result = restore(result, incoming, [...repeats, ...immutable]);
  }
  audit(applied, review);
  if (overrides.annotate) result = annotated(result, applied);
  return withOwnNamespace(object, incoming, result);
}

/**
 * Runs the rules on an object that they have changed already, for the sake of what a later webhook has injected. Only
 * changes that a further run would leave alone are kept, and a rule that fails now denies nothing.
 */
export async function overrideAgain(
  object: ReviewedObject,
  overrides: Overrides,
  first: Session,
): Promise<ReviewedObject> {
  const { oldObject } = first.review;
  if (isCleanUp(object, oldObject)) return object;
  const session = { ...first, isRepeat: true };
  const incoming = withRequestNamespace(object, session.review);
  const once = await tryQuietly(incoming, overrides, session);
  if (!once || equalJson(once, incoming)) return object;
  const twice = await tryQuietly(once, overrides, session);
  if (!twice) return object;

  const immutable = oldObject ? findImmutableChanges(once, oldObject) : [];
  // A rule that replaces all annotations would otherwise take away the record that the first run left.
  const recorded = overrides.annotate ? APPLIED_ANNOTATIONS : [];
  const result = restore(once, incoming, [...findCompounding(incoming, once, twice), ...immutable, ...recorded]);
  return withOwnNamespace(object, incoming, result);
}

/** No rule, not even one that fails, may keep an object from losing a finalizer or from being deleted. */
function isCleanUp(object: ReviewedObject, stored: ReviewedObject | undefined): boolean {
  if (!stored) return false;
  if (stored.metadata.deletionTimestamp) return true;
  const countFinalizers = ({ metadata }: ReviewedObject) => metadata.finalizers?.length ?? 0;
  const rest = (version: ReviewedObject) =>
    dropKeys(version, ["metadata"], ["finalizers", "managedFields", "resourceVersion"]);
  return countFinalizers(object) < countFinalizers(stored) && equalJson(rest(object), rest(stored));
}

async function applyPolicies(object: Subject, overrides: Overrides, session: Session) {
  const { review } = session;
  const applied: Applied = { cluster: [], namespaced: [] };
  let result = object;
  for (const scope of review.namespace ? (["cluster", "namespaced"] as const) : (["cluster"] as const)) {
    for (const invocation of selectRules(overrides[scope], result, review)) {
      const before = result;
      result =
        (await runOrDeny(invocation, session, (context) => runRule(invocation, before, context, session))) ?? before;
      applied[scope].push(invocation);
    }
  }
  return { result, applied };
}

/** A run that leaves no warning and no trace. It gives `undefined` when a rule fails. */
async function tryQuietly(object: Subject, overrides: Overrides, session: Session): Promise<Subject | undefined> {
  try {
    return (await applyPolicies(object, overrides, withReview(session, { warn() {}, trace: undefined }))).result;
  } catch (error) {
    if (error instanceof Denial) return undefined;
    throw error;
  }
}

/** The namespace that the rules saw may have come from the request, and must then stay out of the patch. */
function withOwnNamespace(object: ReviewedObject, incoming: Subject, result: Subject): ReviewedObject {
  if (result === incoming) return object;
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
  const after = keepProtectedLabels(before, object, context);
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
    if (!isTextMap(map)) {
      throw new RuleError(`metadata.${field} must stay a map of strings; quote numbers and booleans`);
    }
  }
}

/** Rules that replace all labels keep working, around these two. */
function keepProtectedLabels(before: Subject, after: Subject, context: RuleContext): Subject {
  const protectedLabels = [
    // Without this label, the object would skip the validations that need it.
    ...(before.metadata.labels?.[OPT_IN_LABEL] === undefined ? [] : [OPT_IN_LABEL]),
    // This label decides which TrafficTargets protect a Pod.
    ...(isKind(before, Pod) ? [ACCOUNT_LABEL] : []),
  ];
  const changed = protectedLabels.filter((key) => after.metadata.labels?.[key] !== before.metadata.labels?.[key]);
  for (const key of changed) context.warn(`the label ${key} cannot be overridden, and stays as it was`);
  return restore(
    after,
    before,
    changed.map((key) => ["metadata", "labels", key]),
  );
}
