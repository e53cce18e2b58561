/**
 * Turns a policy into rules that can run, checking it on the way. Admission refuses a policy that has problems. One
 * that is stored regardless denies the objects that its broken rules would have run on.
 */
import * as z from "zod";
import { OPERATIONS } from "../../../shared/admission/request.ts";
import { isKind, type Kind } from "../../../shared/cluster/kind.ts";
import { describeObject, type KubeObject } from "../../../shared/cluster/object.ts";
import { hasUnsafeInteger } from "../../../shared/patch/json.ts";
import { summarize } from "../../../shared/runtime/parse.ts";
import { compileCondition } from "../rules/condition.ts";
import type { PolicyScope, Step, Test } from "../rules/context.ts";
import { compileOrigins } from "../rules/origin.ts";
import { compileCuePatches, compilePlaintext } from "../rules/patches.ts";
import { compileCueTest } from "../rules/program.ts";
import { compileTemplate } from "../rules/templates/template.ts";
import { valueAt } from "../values/path.ts";
import { Checks, describeProblem, type Report } from "./checks.ts";
import { ClusterValidatePolicy, OverridePolicy } from "./kinds.ts";
import type { Selecting } from "./policy-index.ts";
import { type Problem, type Reading, readField, readOverrideSpec, readValidateSpec } from "./read.ts";
import { type OverrideRule, type ResourceSelector, resourceSelector, type ValidateRule } from "./schema.ts";
import { compileSelector, type Selector } from "./selector.ts";

export interface Rule<Part> {
  /** With none, the rule runs on every operation. */
  operations: readonly string[];
  /** In the order in which they run. */
  parts: readonly Part[];
  /** Why the rule cannot run. */
  fault?: string;
  /** Present when the rule has a template. */
  render?(): string;
}

export interface Policy<Part> extends Selecting {
  stored: KubeObject;
  /** `OverridePolicy shop/labels` */
  title: string;
  rules: readonly Rule<Part>[];
  /** Why no rule can run. */
  fault?: string;
  report: Report;
}

/** Whether the policy has anything to do in this operation. One that cannot be read denies every operation. */
export function runsOn({ fault, rules }: Policy<unknown>, operation: string): boolean {
  return (
    fault !== undefined || rules.some(({ operations }) => operations.length === 0 || operations.includes(operation))
  );
}

export function compileOverridePolicy(stored: KubeObject, readable: readonly Kind[]): Policy<Step> {
  const scope = { readable, namespace: isKind(stored, OverridePolicy) ? (stored.metadata.namespace ?? "") : undefined };
  return compilePolicy(stored, scope, readOverrideSpec(stored), (spec, selectors, checks) =>
    compileRules(spec.overrideRules, checks.at("overrideRules"), (rule, at) => {
      if (changesRunningPods(rule, selectors)) at.warn(IMMUTABLE_POD);
      return compileOverriders(rule, scope, at.at("overriders"));
    }),
  );
}

export function compileValidatePolicy(stored: KubeObject, readable: readonly Kind[]): Policy<Test> {
  const scope = { readable };
  return compilePolicy(stored, scope, readValidateSpec(stored), (spec, _, checks) =>
    compileRules(spec.validateRules, checks.at("validateRules"), (rule, at) => compileTests(rule, scope, at)),
  );
}

function compilePolicy<Spec, Part>(
  stored: KubeObject,
  { namespace }: PolicyScope,
  { spec, problems, unknownFields }: Reading<Spec>,
  compileSpec: (spec: Spec, selectors: readonly Selector[], checks: Checks) => Rule<Part>[],
): Policy<Part> {
  const checks = new Checks(["spec"]);
  const { report } = checks;
  report.problems.push(...problems);
  report.warnings.push(...unknownFields.map((field) => ({ field, message: "is not a known field, and is ignored" })));
  const selectors = readSelectors(stored).map((selector, index) => {
    const at = checks.at("resourceSelectors", index);
    if (namespace && selector.namespace && selector.namespace !== namespace) {
      at.at("namespace").warn("never matches: an OverridePolicy applies only in its own namespace");
    }
    return compileSelector(selector, at);
  });
  if (selectors.length === 0) {
    const consequence = isKind(stored, ClusterValidatePolicy)
      ? ", but a writer skips it by leaving off the opt-in label, where one is needed"
      : "";
    checks.at("resourceSelectors").warn(`is empty, so the policy selects every object${consequence}`);
  }
  const fault = summarizeProblems(report.problems);
  const rules = spec ? compileSpec(spec, selectors, checks) : [];
  return {
    stored,
    name: stored.metadata.name,
    namespace,
    title: describeObject(stored),
    selectors,
    rules,
    fault,
    report,
  };
}

const selectorList = z.array(resourceSelector).optional();

/** Read apart from the rules, so that an unreadable rule closes no more than the policy selects. */
function readSelectors(stored: KubeObject): ResourceSelector[] {
  return readField(selectorList, valueAt(stored, ["spec", "resourceSelectors"]), []).spec ?? [];
}

type Body<Part> = Pick<Rule<Part>, "parts" | "render">;

function compileRules<Source extends { targetOperations?: string[] }, Part>(
  sources: readonly Source[],
  checks: Checks,
  compileBody: (source: Source, checks: Checks) => Body<Part>,
): Rule<Part>[] {
  const { problems } = checks.report;
  return sources.map((source, index) => {
    const at = checks.at(index);
    const earlier = problems.length;
    const listed = (source.targetOperations ?? []).map((operation, position) =>
      at.at("targetOperations", position).oneOf(operation, [...OPERATIONS, "*"]),
    );
    if (hasUnsafeInteger(source)) at.refuse("holds an integer above 2^53, which would be rounded");
    const body = compileBody(source, at);
    // An operation that cannot be read could be any of them.
    const operations = listed.every((operation) => operation && operation !== "*") ? source.targetOperations : [];
    return { ...body, operations: operations ?? [], fault: summarizeProblems(problems.slice(earlier)) };
  });
}

function compileOverriders({ overriders }: OverrideRule, scope: PolicyScope, checks: Checks): Body<Step> {
  const { cue, origin = [], plaintext = [] } = overriders;
  const template = overriders.template && compileTemplate(overriders.template, scope, checks.at("template"));
  warnOfStrayRendering(overriders, checks);
  const parts = [
    ...(template ? [template.run] : []),
    ...(cue ? [compileCuePatches(cue, checks.at("cue"))] : []),
    ...compileOrigins(origin, checks.at("origin")),
    ...(plaintext.length > 0 ? [compilePlaintext(plaintext, checks.at("plaintext"))] : []),
  ];
  return { parts, render: template?.render };
}

function compileTests(rule: ValidateRule, scope: PolicyScope, checks: Checks): Body<Test> {
  const { template, cue } = rule;
  const at = checks.at("template", "condition");
  if (template) checks.at("template", "type").oneOf(template.type, ["condition"]);
  const condition =
    template && (template.condition ? compileCondition(template.condition, scope, at) : at.refuse("required"));
  warnOfStrayRendering(rule, checks);
  const parts = [...(condition ? [condition.run] : []), ...(cue ? [compileCueTest(cue, checks.at("cue"))] : [])];
  return { parts, render: condition?.render };
}

function warnOfStrayRendering({ template, renderedCue }: { template?: unknown; renderedCue?: string }, checks: Checks) {
  if (renderedCue && !template) checks.at("renderedCue").warn("is never run; CUE that should run goes in cue");
}

const IMMUTABLE_POD = "runs on UPDATE, when a Pod's spec is immutable, so it will change only the images there";

function changesRunningPods({ targetOperations = [], overriders }: OverrideRule, selectors: readonly Selector[]) {
  const { template, origin = [], plaintext = [] } = overriders;
  const onUpdate = targetOperations.length === 0 || targetOperations.some((name) => name === "UPDATE" || name === "*");
  const onPods = selectors.length === 0 || selectors.some(({ kind }) => kind === "Pod");
  const onSpec =
    [...(template ? [template] : []), ...origin].some(({ type }) => type !== "labels" && type !== "annotations") ||
    plaintext.some(({ path }) => /^\/spec(?:\/|$)/.test(path));
  return onUpdate && onPods && onSpec;
}

function summarizeProblems(problems: readonly Problem[]): string | undefined {
  return problems.length > 0 ? summarize(problems.map(describeProblem)) : undefined;
}
