/** What a webhook makes of a stored object, which it is shown as an UPDATE that changes nothing. */
import type { KubeObject } from "../cluster/object.ts";
import type { Reader } from "../cluster/reader.ts";
import type { Runtime } from "../cluster/runtime.ts";
import { hasUnsafeInteger } from "../patch/json.ts";
import { type MergePatch, mergePatchBetween } from "../patch/merge-patch.ts";
import { requestLogFields } from "./context.ts";
import { beforeTimeout } from "./deadline.ts";
import type { Denial } from "./denial.ts";
import { type MatchContext, matchRegistration } from "./matching.ts";
import type { Phase } from "./request.ts";
import { review } from "./review.ts";
import { describeWrite, requestFor, storable } from "./simulated-request.ts";
import type { Webhook } from "./webhook.ts";

interface Problem {
  reason: string;
  message: string;
}

export interface StoredReview {
  patch?: MergePatch;
  problems: Problem[];
}

interface PhaseResult {
  denial?: Denial;
  mutated?: KubeObject;
}

const UNSTABLE: Problem = {
  reason: "MutationUnstable",
  message:
    "A mutation would change its own result again, so it is not applied to this existing object. " +
    "Make the rule idempotent, or limit it to CREATE.",
};

const INEXACT: Problem = {
  reason: "MutationInexact",
  message: "A mutation would rewrite a list that holds an integer above 2^53, so it is not applied to this object.",
};

/** A patch comes only with an object that the validators accept. Rejects when a handler fails. */
export async function reviewStored(
  webhook: Webhook,
  stored: KubeObject,
  matching: MatchContext,
  runtime: Runtime,
  { reader, signal }: { reader: Reader; signal: AbortSignal },
): Promise<StoredReview> {
  /** Calls each entry that the API server would call, on the result of the one before. */
  async function runPhase(phase: Phase, given: KubeObject, oldObject: KubeObject): Promise<PhaseResult> {
    let object = given;
    for (const entry of webhook.registrations.filter((candidate) => candidate.phase === phase)) {
      const write = { operation: "UPDATE", object, oldObject } as const;
      if (matchRegistration(entry, describeWrite(write), matching) !== "sent") continue;
      const request = { ...requestFor(write), entry: entry.name };
      const { denial, mutation } = await beforeTimeout(runtime.clock, entry.timeoutSeconds, (timeout) => {
        const deadline = { signal: AbortSignal.any([signal, timeout.signal]) };
        return review(webhook, phase, request, { runtime, reader, deadline });
      });
      if (denial) {
        runtime.log.info("existing object denied", { ...denial.fields, ...requestLogFields(request) });
        return { denial };
      }
      if (mutation) object = storable(mutation.object, stored);
    }
    return object === given ? {} : { mutated: object };
  }

  async function validated(object: KubeObject, judgement: StoredReview): Promise<StoredReview> {
    const { denial } = await runPhase("validate", object, stored);
    return denial ? { problems: [...judgement.problems, denied(denial)] } : judgement;
  }

  const { denial, mutated: object } = await runPhase("mutate", stored, stored);
  if (denial) return { problems: [denied(denial)] };
  if (!object) return validated(stored, { problems: [] });

  const patch = mergePatchBetween(stored, object);
  if (hasUnsafeInteger(patch)) return validated(stored, { problems: [INEXACT] });
  const again = await runPhase("mutate", object, object);
  if (again.denial || again.mutated) return validated(stored, { problems: [UNSTABLE] });
  return validated(object, { patch, problems: [] });
}

function denied({ message }: Denial): Problem {
  return { reason: "AdmissionDenied", message: `This object stays as it is, but would now be denied: ${message}` };
}
