/** The mistakes that the CRD lets through, and that Authorino would answer by allowing requests. */
import * as z from "zod";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { type Comparison, OPERATORS } from "../../../shared/mesh/authorino/patterns.ts";
import { isRe2 } from "../../../shared/mesh/re2.ts";
import { isJsonObject, member } from "../../../shared/patch/json.ts";
import { type Finding, warning } from "../../../shared/reconcile/plan.ts";
import { unique } from "../../../shared/runtime/collections.ts";
import { findSelectorProblem, findValueProblem } from "./attributes.ts";
import type { PolicyBody } from "./schema.ts";
import { listRules, type NamedRule } from "./sections.ts";

const MAX_DEPTH = 32;

const conditionForms = z.union([
  z.strictObject({ selector: z.string().min(1), operator: z.enum(OPERATORS), value: z.string().optional() }),
  z.strictObject({ predicate: z.string().min(1) }),
  z.strictObject({ patternRef: z.string() }),
  z.strictObject({ all: z.array(z.unknown()) }),
  z.strictObject({ any: z.array(z.unknown()) }),
]);

/** Where a condition is used. A named pattern is checked once by itself, and again for each place that refers to it. */
type Use = "definition" | "policy when" | "rule when" | "authorization";

export interface PatternReference {
  name: string;
  field: string;
  use: Use;
}

/** Patterns may come from another policy, and CEL has checks of its own, so those two are left to the caller. */
interface Checked {
  problems: string[];
  references: PatternReference[];
  predicates: { text: string; field: string }[];
}

export function checkConditions(conditions: readonly unknown[], place: string, use: Use, allowsCel = false): Checked {
  const checked: Checked = { problems: [], references: [], predicates: [] };
  const { problems, references, predicates } = checked;

  function checkGroup(group: readonly unknown[], field: string, depth: number): void {
    if (group.length === 0) problems.push(`${field} is empty, and needs at least one condition`);
    else if (depth > MAX_DEPTH) problems.push(`${field} is nested more than ${MAX_DEPTH} levels deep`);
    else for (const [index, item] of group.entries()) checkCondition(item, `${field}[${index}]`, depth);
  }

  function checkCondition(item: unknown, field: string, depth: number): void {
    const condition = conditionForms.safeParse(item).data;
    if (!condition || ("predicate" in condition && !allowsCel)) {
      const forms = `${allowsCel ? "predicate, " : ""}patternRef, all, any, or a selector, operator and string value`;
      problems.push(`${field} needs exactly one of: ${forms}`);
    } else if ("all" in condition) {
      checkGroup(condition.all, `${field}.all`, depth + 1);
    } else if ("any" in condition) {
      checkGroup(condition.any, `${field}.any`, depth + 1);
    } else if ("patternRef" in condition) {
      references.push({ name: condition.patternRef, field, use });
    } else if ("predicate" in condition) {
      predicates.push({ text: condition.predicate, field: `${field}.predicate` });
    } else {
      problems.push(...checkComparison({ ...condition, value: condition.value ?? "" }, field, use));
    }
  }

  checkGroup(conditions, place, 0);
  return checked;
}

export function checkRule({ rule, field, section }: NamedRule, { allowsCel }: { allowsCel: boolean }): Checked {
  const hasOneMethod = section.methods.filter((method) => rule[method] !== undefined).length === 1;
  const patterns = isJsonObject(rule.patternMatching) ? rule.patternMatching.patterns : undefined;
  const groups = [
    ...(rule.when?.length ? [checkConditions(rule.when, `${field}.when`, "rule when", allowsCel)] : []),
    ...(Array.isArray(patterns)
      ? [checkConditions(patterns, `${field}.patternMatching.patterns`, "authorization", allowsCel)]
      : []),
  ];
  return {
    problems: [
      ...(hasOneMethod ? [] : [`${field} needs exactly one of: ${section.methods.join(", ")}`]),
      ...groups.flatMap(({ problems }) => problems),
    ],
    references: groups.flatMap(({ references }) => references),
    predicates: groups.flatMap(({ predicates }) => predicates),
  };
}

/** The mistakes in the body of a v1beta2 policy, which is at `place`. */
export function findProblems({ patterns = {}, when, rules }: PolicyBody, place: string): string[] {
  const checkedPatterns = new Set<string>();
  function checkReference({ name, field, use }: PatternReference): string[] {
    const group = member(patterns, name);
    if (!Array.isArray(group))
      return [`${field}.patternRef names ${JSON.stringify(name)}, which ${place}.patterns lacks`];
    if (checkedPatterns.has(`${use} ${name}`)) return [];
    checkedPatterns.add(`${use} ${name}`);
    return checkConditions(group, `${place}.patterns.${name}`, use).problems;
  }

  const named = listRules(rules, place);
  const checked = [
    ...Object.entries(patterns).map(([name, group]) =>
      checkConditions(group, `${place}.patterns.${name}`, "definition"),
    ),
    ...(when?.length ? [checkConditions(when, `${place}.when`, "policy when")] : []),
    ...named.map((rule) => checkRule(rule, { allowsCel: false })),
  ];
  return unique([
    ...checked.flatMap(({ problems, references }) => [...problems, ...references.flatMap(checkReference)]),
    ...(named.length === 0 ? [`${place}.rules has no rule, so it would admit everyone; check its spelling`] : []),
  ]);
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
  const valueProblem = findValueProblem({ selector, operator, value });
  return valueProblem ? [`${field}.value ${valueProblem}`] : [];
}

/** The API server drops a misspelt `matchLabels`, and leaves a selector that picks everything. Some mean that, so it is valid. */
export function warnOfEmptySelectors(policy: KubeObject, rules: readonly NamedRule[]): Finding[] {
  return rules.flatMap(({ rule, field }) =>
    ["apiKey", "x509"].flatMap((method) => {
      const settings = rule[method];
      if (!isJsonObject(settings) || !isJsonObject(settings.selector)) return [];
      if (Object.values(settings.selector).some((terms) => Object.keys(terms ?? {}).length > 0)) return [];
      const message = `${field}.${method}.selector is empty, so every Secret that Authorino watches there is a credential for it. Give it matchLabels, or check their spelling.`;
      return warning(policy, "EmptySelector", message);
    }),
  );
}
