/** Rules that are written in CUE. */
import * as z from "zod";
import { parse } from "../../../shared/runtime/parse.ts";
import type { Checks } from "../policy/checks.ts";
import type { Subject } from "../policy/selector.ts";
import { RuleError } from "../values/rule-error.ts";
import type { RuleContext, Test } from "./context.ts";

export async function evaluate(
  source: string,
  output: string,
  object: Subject,
  context: RuleContext,
): Promise<unknown> {
  const { cue, oldObject, policy, review } = context;
  const caller = { namespace: policy.metadata.namespace, objectNamespace: review.namespace, signal: review.signal };
  const result = await cue.evaluate(source, { object, ...(oldObject && { oldObject }) }, output, caller);
  if (result === undefined) throw new RuleError(`the CUE has no field ${output}`);
  return result;
}

const verdict = { valid: z.boolean().default(true), reason: z.string().optional() };

export const VERDICT_FIELDS = Object.keys(verdict);
export const UNKNOWN_VERDICT_FIELD = "may hold only valid and reason";

/** A misspelt `valid` would allow everything. zod's own message would quote the key, which may come from the object. */
const cueOutput = z.object({
  validate: z.strictObject(verdict, {
    error: ({ code }) => (code === "unrecognized_keys" ? UNKNOWN_VERDICT_FIELD : undefined),
  }),
});

export function compileCueTest(source: string, checks: Checks): Test {
  checks.defer("programs", source);
  return async (object, context) => {
    const output = parse(cueOutput, { validate: await evaluate(source, "validate", object, context) });
    if (!output.ok) throw new RuleError(output.problem);
    const { valid, reason = "" } = output.value.validate;
    return valid ? undefined : reason;
  };
}
