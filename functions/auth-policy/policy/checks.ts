/** The mistakes that the CRD lets through, and that Authorino would answer by allowing requests. */
import * as z from "zod";
import { type Comparison, OPERATORS } from "../../../shared/mesh/authorino/patterns.ts";
import { isRe2 } from "../../../shared/mesh/re2.ts";
import { isJsonObject, member } from "../../../shared/patch/json.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { findMethodProblem, findSelectorProblem } from "./attributes.ts";
import type { PolicySpec } from "./schema.ts";
import { listRules } from "./sections.ts";

const MAX_DEPTH = 32;

const conditionForms = z.union([
  z.strictObject({ selector: z.string().min(1), operator: z.enum(OPERATORS), value: z.string().optional() }),
  z.strictObject({ patternRef: z.string() }),
  z.strictObject({ all: z.array(z.unknown()) }),
  z.strictObject({ any: z.array(z.unknown()) }),
]);

/** Where a condition is used. A named pattern is checked once by itself, and again for each place that refers to it. */
type Use = "definition" | "policy when" | "rule when" | "authorization";

export function findProblems(spec: PolicySpec): string[] {
  const { patterns = {} } = spec;
  const problems: string[] = [];
  const checkedPatterns = new Set<string>();

  function checkGroup(conditions: readonly unknown[], field: string, use: Use, depth = 0): void {
    if (conditions.length === 0) problems.push(`${field} is empty, and needs at least one condition`);
    else if (depth > MAX_DEPTH) problems.push(`${field} is nested more than ${MAX_DEPTH} levels deep`);
    else for (const [index, item] of conditions.entries()) checkCondition(item, `${field}[${index}]`, use, depth);
  }

  function checkCondition(item: unknown, field: string, use: Use, depth: number): void {
    const condition = conditionForms.safeParse(item).data;
    if (!condition) {
      problems.push(`${field} needs exactly one of: patternRef, all, any, or a selector, operator and string value`);
    } else if ("all" in condition) {
      checkGroup(condition.all, `${field}.all`, use, depth + 1);
    } else if ("any" in condition) {
      checkGroup(condition.any, `${field}.any`, use, depth + 1);
    } else if ("patternRef" in condition) {
      checkReference(condition.patternRef, field, use);
    } else {
      problems.push(...checkComparison({ ...condition, value: condition.value ?? "" }, field, use));
    }
  }

  function checkReference(name: string, field: string, use: Use): void {
    const group = member(patterns, name);
    if (!Array.isArray(group)) {
      problems.push(`${field}.patternRef names ${JSON.stringify(name)}, which spec.patterns lacks`);
    } else if (!checkedPatterns.has(`${use} ${name}`)) {
      checkedPatterns.add(`${use} ${name}`);
      checkGroup(group, `spec.patterns.${name}`, use);
    }
  }

  for (const [name, group] of Object.entries(patterns)) checkGroup(group, `spec.patterns.${name}`, "definition");
  if (spec.when?.length) checkGroup(spec.when, "spec.when", "policy when");

  const rules = listRules(spec.rules);
  if (rules.length === 0) problems.push("spec.rules has no rule, so it would admit everyone; check its spelling");
  for (const { rule, field, section } of rules) {
    if (section.methods.filter((method) => rule[method] !== undefined).length !== 1) {
      problems.push(`${field} needs exactly one of: ${section.methods.join(", ")}`);
    }
    if (rule.when?.length) checkGroup(rule.when, `${field}.when`, "rule when");
    if (isJsonObject(rule.patternMatching) && Array.isArray(rule.patternMatching.patterns)) {
      checkGroup(rule.patternMatching.patterns, `${field}.patternMatching.patterns`, "authorization");
    }
  }
  return unique(problems);
}

function checkComparison({ selector, operator, value }: Comparison, field: string, use: Use): string[] {
  if (operator === "matches" && !isRe2(value)) {
    return [`${field}.value is not valid RE2, which has no lookaround or backreference`];
  }
  // An authorization rule that requires what no request has denies them all, and is a usual way to write that.
  const isNegative = operator === "neq" || operator === "excl";
  if (use === "definition" || (use === "authorization" && !isNegative)) return [];

  const selectorProblem = findSelectorProblem(selector, { beforeAuth: use === "policy when" });
  if (selectorProblem) return [`${field}.selector ${selectorProblem}`];
  const methodProblem = findMethodProblem(selector, operator, value);
  return methodProblem ? [`${field}.value ${methodProblem}`] : [];
}
