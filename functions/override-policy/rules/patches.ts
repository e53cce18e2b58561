/** The overriders that are JSON Patches: `plaintext` as it is written, and `cue` as it is computed. */
import * as z from "zod";
import { hasUnsafeInteger } from "../../../shared/patch/json.ts";
import { parse } from "../../../shared/runtime/parse.ts";
import type { Checks } from "../policy/checks.ts";
import type { Plaintext } from "../policy/schema.ts";
import { applyPatch, type PatchOperation } from "../values/patch.ts";
import { parsePointer } from "../values/path.ts";
import { RuleError } from "../values/rule-error.ts";
import { withinSizeLimit } from "../values/size.ts";
import type { Step } from "./context.ts";
import { evaluate } from "./program.ts";

const IDENTITY = ["/apiVersion", "/kind", "/metadata/namespace"];

export function compilePlaintext(entries: readonly Plaintext[], checks: Checks): Step {
  const patch = entries.flatMap(({ op, path: pointer, value = null }, index): PatchOperation[] => {
    const path = checks.at(index, "path").accept(parsePointer(pointer));
    if (IDENTITY.includes(pointer)) checks.at(index, "path").warn("denies every object in which it would be a change");
    return path ? [{ op, path, value }] : [];
  });
  return (object, { oldObject }) => applyPatch(object, patch, "plaintext", oldObject !== undefined);
}

const pointer = z.string().transform((text, context) => {
  const path = parsePointer(text);
  if (path.ok) return path.value;
  context.addIssue(path.problem);
  return z.NEVER;
});

const cueOutput = z.object({
  patches: z.array(
    z.discriminatedUnion("op", [
      z.object({ op: z.enum(["add", "replace", "test"]), path: pointer, value: z.unknown().default(null) }),
      z.object({ op: z.literal("remove"), path: pointer }),
      z.object({ op: z.enum(["copy", "move"]), path: pointer, from: pointer }),
    ]),
  ),
});

export function compileCuePatches(source: string, checks: Checks): Step {
  checks.defer("programs", source);
  return async (object, context) => {
    const patches = await evaluate(source, "patches", object, context);
    if (hasUnsafeInteger(patches)) throw new RuleError("patches holds an integer above 2^53, which would be rounded");
    const output = parse(cueOutput, { patches });
    if (!output.ok) throw new RuleError(output.problem);
    return withinSizeLimit(applyPatch(object, output.value.patches, "patches", context.oldObject !== undefined));
  };
}
