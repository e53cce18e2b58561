/** The validating phase. The first denial ends it. */
import { Denial } from "../../../shared/admission/denial.ts";
import type { ReviewedObject } from "../../../shared/admission/request.ts";
import type { Policy } from "../policy/compile.ts";
import type { PolicyIndex } from "../policy/policy-index.ts";
import type { Test } from "../rules/scene.ts";
import { attempt, giveWay, logFieldsOf, type Session, subjectOf, titleOf, turns } from "./runner.ts";

export async function validate(
  object: Readonly<ReviewedObject>,
  policies: PolicyIndex<Policy<Test>>,
  session: Session,
): Promise<void> {
  const { review } = session;
  const subject = subjectOf(object, review);
  for (const turn of turns(policies, subject, review)) {
    await attempt(turn, session, async (scene) => {
      for (const test of turn.rule.parts) {
        await giveWay(session);
        const reason = await test(subject, scene);
        if (reason === undefined) continue;
        review.trace?.(`${titleOf(turn)}: denies`);
        throw Denial.forbidden(`${reason || "denied"} (${titleOf(turn)})`, logFieldsOf(turn));
      }
      review.trace?.(`${titleOf(turn)}: passes`);
    });
  }
}
