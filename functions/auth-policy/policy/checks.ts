/** The mistakes that the CRD lets through, and that Authorino would answer by allowing requests. */
import * as z from "zod";
import { OPERATORS } from "../../../shared/mesh/authorino/patterns.ts";
import { isRe2 } from "../../../shared/mesh/re2.ts";
import { isJsonObject, member } from "../../../shared/patch/json.ts";
import type { PolicySpec } from "./schema.ts";
import { rulesOf } from "./sections.ts";

const MAX_DEPTH = 32;

const conditionForms = z.union([
  z.strictObject({ selector: z.string().min(1), operator: z.enum(OPERATORS), value: z.string().optional() }),
  z.strictObject({ patternRef: z.string() }),
  z.strictObject({ all: z.array(z.unknown()) }),
  z.strictObject({ any: z.array(z.unknown()) }),
]);

export function problemsOf(spec: PolicySpec): string[] {
  const { patterns = {} } = spec;
  const problems: string[] = [];

  function checkGroup(conditions: readonly unknown[], field: string, depth = 0): void {
    if (conditions.length === 0) problems.push(`${field} is empty, and needs at least one condition`);
    else if (depth > MAX_DEPTH) problems.push(`${field} is nested more than ${MAX_DEPTH} levels deep`);
    else for (const [index, item] of conditions.entries()) checkCondition(item, `${field}[${index}]`, depth);
  }

  function checkCondition(item: unknown, field: string, depth: number): void {
    const condition = conditionForms.safeParse(item).data;
    if (!condition) {
      problems.push(`${field} needs exactly one of: patternRef, all, any, or a selector, operator and string value`);
    } else if ("all" in condition) {
      checkGroup(condition.all, `${field}.all`, depth + 1);
    } else if ("any" in condition) {
      checkGroup(condition.any, `${field}.any`, depth + 1);
    } else if ("patternRef" in condition) {
      if (!member(patterns, condition.patternRef)) {
        problems.push(`${field}.patternRef names ${JSON.stringify(condition.patternRef)}, which spec.patterns lacks`);
      }
    } else if (condition.operator === "matches" && !isRe2(condition.value ?? "")) {
      problems.push(`${field}.value is not valid RE2, which has no lookaround or backreference`);
    }
  }

  for (const [name, group] of Object.entries(patterns)) checkGroup(group, `spec.patterns.${name}`);
  if (spec.when?.length) checkGroup(spec.when, "spec.when");

  const rules = rulesOf(spec.rules);
  if (rules.length === 0) problems.push("spec.rules has no rule, so it would admit everyone; check its spelling");
  for (const { rule, field, section } of rules) {
    if (section.methods.filter((method) => rule[method] !== undefined).length !== 1) {
      problems.push(`${field} needs exactly one of: ${section.methods.join(", ")}`);
    }
    if (rule.when?.length) checkGroup(rule.when, `${field}.when`);
    if (isJsonObject(rule.patternMatching) && Array.isArray(rule.patternMatching.patterns)) {
      checkGroup(rule.patternMatching.patterns, `${field}.patternMatching.patterns`);
    }
  }
  return problems;
}
