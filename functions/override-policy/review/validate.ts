/** The validating phase. The first denial ends it. */
import { Denial } from "../../../shared/admission/denial.ts";
import type { ReviewedObject } from "../../../shared/admission/request.ts";
import type { Policy } from "../policy/compile.ts";
import type { PolicyIndex } from "../policy/policy-index.ts";
import type { Test } from "../rules/context.ts";
import {
  describeRule,
  ruleLogFields,
  runOrDeny,
  type Session,
  selectRules,
  withRequestNamespace,
  yieldPeriodically,
} from "./runner.ts";

export async function validate(
  object: Readonly<ReviewedObject>,
  policies: PolicyIndex<Policy<Test>>,
  session: Session,
): Promise<void> {
  const { review } = session;
  const subject = withRequestNamespace(object, review);
  for (const invocation of selectRules(policies, subject, review)) {
    await runOrDeny(invocation, session, async (context) => {
      for (const test of invocation.rule.parts) {
        await yieldPeriodically(session);
        const reason = await test(subject, context);
        if (reason === undefined) continue;
        review.trace?.(`${describeRule(invocation)}: denies`);
        throw Denial.forbidden(`${reason || "denied"} (${describeRule(invocation)})`, ruleLogFields(invocation));
      }
      review.trace?.(`${describeRule(invocation)}: passes`);
    });
  }
}
