/** What the two phases share: choosing policies and rules, and saying which of them is at fault. */
import { setImmediate as nextTurn } from "node:timers/promises";
import { Denial } from "../../../shared/admission/denial.ts";
import type { ReviewContext, ReviewedObject } from "../../../shared/admission/request.ts";
import type { LogFields } from "../../../shared/runtime/logger.ts";
import { CueError } from "../cue/cue.ts";
import { NotAllowedError, OutboundError } from "../outbound/outbound.ts";
import type { Policy, Rule } from "../policy/compile.ts";
import type { PolicyIndex } from "../policy/policy-index.ts";
import type { Subject } from "../policy/selector.ts";
import type { RuleContext, Services } from "../rules/context.ts";
import { RuleError } from "../values/rule-error.ts";
import { describeMiss } from "./trace.ts";

const STEPS_BETWEEN_YIELDS = 16;

/** One review, with what its rules may use. */
export interface Session extends Services {
  review: ReviewContext;
  /** Files are being rendered, so a call that is not allowed from here is reported instead of denied. */
  preview: boolean;
  /** How many parts of rules have run, in all its policies. */
  steps: number;
  /** The overrides have run on this object already, in the same write. */
  isRepeat?: boolean;
}

/** The same session, with some fields of its review replaced. The review's other fields are getters, and stay lazy. */
export function withReview(session: Session, fields: Partial<ReviewContext>): Session {
  return { ...session, review: Object.create(session.review, Object.getOwnPropertyDescriptors(fields)) };
}

/** Awaited before each part of a rule. Now and then other reviews get the thread, and this one notices its deadline. */
export async function yieldPeriodically(session: Session): Promise<void> {
  if (++session.steps % STEPS_BETWEEN_YIELDS !== 0) return;
  await nextTurn();
  session.review.signal.throwIfAborted();
}

/** One rule of one policy, selected to run in a review. */
export interface RuleInvocation<Part> {
  policy: Policy<Part>;
  index: number;
  rule: Rule<Part>;
}

export const describeRule = ({ policy, index }: RuleInvocation<unknown>) => `${policy.title}, rule ${index}`;
export const ruleLogFields = ({ policy, index }: RuleInvocation<unknown>): LogFields => ({
  policy: policy.title,
  rule: index,
});

/** A new object may leave its namespace to the request. */
export function withRequestNamespace(object: Readonly<ReviewedObject>, { namespace }: ReviewContext): Subject {
  return object.metadata.namespace || !namespace ? object : { ...object, metadata: { ...object.metadata, namespace } };
}

/** The rules to run, in order. It is lazy so that a trace reads in that order too. */
export function* selectRules<Part>(
  policies: PolicyIndex<Policy<Part>>,
  object: Subject,
  { operation, trace }: ReviewContext,
): Generator<RuleInvocation<Part>> {
  const selecting = policies.selecting(object);
  for (const policy of trace ? policies.all : selecting) {
    if (trace && !selecting.includes(policy)) {
      trace(`${policy.title}: ${describeMiss(policy, object)}`);
      continue;
    }
    if (policy.fault) {
      const fields = { policy: policy.title, problem: policy.fault };
      throw Denial.ruleError(`${policy.title} is invalid: ${policy.fault}`, fields);
    }
    for (const [index, rule] of policy.rules.entries()) {
      const invocation = { policy, index, rule };
      if (rule.operations.length === 0 || rule.operations.includes(operation)) yield invocation;
      else trace?.(`${describeRule(invocation)}: not for ${operation}`);
    }
  }
}

/** Denies when the rule is at fault. Any other error is ours, and is left to `failurePolicy`. */
export async function runOrDeny<Result>(
  invocation: RuleInvocation<unknown>,
  { review, preview, cue, tokens, isRepeat }: Session,
  work: (context: RuleContext) => Promise<Result>,
): Promise<Result | undefined> {
  const oldObject = review.operation === "UPDATE" ? review.oldObject : undefined;
  const warn = (message: string) => review.warn(`${describeRule(invocation)}: ${message}`);
  try {
    if (invocation.rule.fault) throw new RuleError(invocation.rule.fault);
    return await work({ cue, tokens, review, oldObject, isRepeat, warn, policy: invocation.policy.stored });
  } catch (error) {
    const problem = describeRuleError(error);
    if (problem === undefined) throw error;
    const skipped = preview && error instanceof NotAllowedError;
    review.trace?.(`${describeRule(invocation)}: ${skipped ? "skipped" : "failed"}: ${problem}`);
    if (!skipped)
      throw Denial.ruleError(`${describeRule(invocation)}: ${problem}`, { ...ruleLogFields(invocation), problem });
    warn(`skipped, and its service not called: ${problem}`);
    return undefined;
  }
}

function describeRuleError(error: unknown): string | undefined {
  if (error instanceof RuleError || error instanceof CueError || error instanceof OutboundError) return error.message;
  // As our own failure, an object that overflows the stack would get past a webhook that is set to `Ignore`.
  return error instanceof RangeError ? "a value is nested too deeply" : undefined;
}
