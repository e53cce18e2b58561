import { describeObject } from "../cluster/object.ts";
import { type Finding, invalid } from "./plan.ts";
import type { WriteFailure } from "./retry-tracker.ts";
import type { Step } from "./steps.ts";

/** Tells the owner of a write's subject why it was set aside. */
export function describeWriteFailure({ write, target, current }: Step, failure: WriteFailure): Finding {
  const subject = write.subject ?? current ?? target;
  const what = `${write.type === "remove" ? "The deletion of" : "The write to"} ${describeObject(target)}`;
  switch (failure.type) {
    case "refused":
      return invalid(subject, "WriteRefused", `${what} was refused: ${failure.refusal.message}`);
    case "failed":
      return invalid(subject, "WriteFailed", `${what} keeps failing, and each sweep tries again: ${failure.problem}`);
    case "undone":
      return invalid(
        subject,
        "WriteUndone",
        `${what} was accepted and changed nothing. Look for a mutating webhook, or a CRD that drops the field.`,
      );
    case "contested":
      return invalid(
        subject,
        "WriteContested",
        `${what} keeps being reverted, and now waits for the next sweep. Look for another controller that writes it.`,
      );
  }
}
