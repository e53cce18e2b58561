/** Admission of the policies themselves. It calls none of the services that they name. */
import { Denial } from "../../../shared/admission/denial.ts";
import type { ReviewContext, ReviewedObject } from "../../../shared/admission/request.ts";
import { isKind, type Kind } from "../../../shared/cluster/kind.ts";
import { equalJson } from "../../../shared/patch/json.ts";
import { summarize } from "../../../shared/runtime/parse.ts";
import type { Outbound } from "../outbound/outbound.ts";
import { describeProblem } from "../policy/checks.ts";
import { compileOverridePolicy, compileValidatePolicy, type Policy } from "../policy/compile.ts";
import { ClusterValidatePolicy } from "../policy/kinds.ts";
import type { Problem } from "../policy/read.ts";
import { isPlausibleKind, type Selector } from "../policy/selector.ts";
import type { FindKind } from "../policy/served-kinds.ts";
import { UNKNOWN_VERDICT_FIELD, VERDICT_FIELDS } from "../rules/program.ts";
import { setAt, valueAt } from "../values/path.ts";
import type { Session } from "./runner.ts";

/** A policy that predates a check can still be relabelled, and lose its finalizers. */
export function changesSpec(policy: Readonly<ReviewedObject>, { oldObject }: ReviewContext): boolean {
  return !oldObject || !equalJson(policy.spec, oldObject.spec);
}

/** Writes `renderedCue` and the default `affectMode`. A broken rule is left for `checkPolicy` to refuse. */
export function completePolicy(object: ReviewedObject, readable: readonly Kind[], review: ReviewContext): void {
  const validates = isKind(object, ClusterValidatePolicy);
  let completed = object;
  for (const [index, { render, fault }] of compile(object, readable, review).rules.entries()) {
    if (!render || fault) continue;
    const rule = validates
      ? ["spec", "validateRules", `${index}`]
      : ["spec", "overrideRules", `${index}`, "overriders"];
    const mode = [...rule, "template", "condition", "affectMode"];
    completed = setAt(completed, [...rule, "renderedCue"], render());
    if (validates && !valueAt(completed, mode)) completed = setAt(completed, mode, "reject");
  }
  if (completed !== object) object.spec = completed.spec;
}

export async function checkPolicy(
  object: Readonly<ReviewedObject>,
  { readable, outbound, findKind }: { readable: readonly Kind[]; outbound: Outbound; findKind: FindKind },
  { review, cue, preview }: Session,
): Promise<void> {
  const { title, namespace, selectors, report } = compile(object, readable, review);
  const { problems, warnings, urls } = report;
  const output = isKind(object, ClusterValidatePolicy) ? "validate" : "patches";
  for (const { field, text } of report.programs) {
    const {
      problem,
      fields,
      verdictFields = [],
      url,
    } = await cue.check(text, { namespace, objectNamespace: namespace, signal: review.signal });
    if (problem || !fields.includes(output)) problems.push({ field, message: problem ?? `has no field ${output}` });
    const unknown = output === "validate" && verdictFields.find((name) => !VERDICT_FIELDS.includes(name));
    if (unknown) problems.push({ field, message: `validate ${UNKNOWN_VERDICT_FIELD}, and has ${unknown}` });
    if (url !== undefined) urls.push({ field, text: url });
  }
  for (const { field, text } of urls) {
    const message = outbound.findRefusal(text, namespace);
    // The cluster's allow-list may hold what the one on this machine does not.
    if (message && preview) warnings.push({ field, message: `will not be called from here: ${message}` });
    else if (message) problems.push({ field, message });
  }

  warnings.push(...(await findAbsentKinds(selectors, findKind)));
  for (const warning of warnings) review.warn(describeProblem(warning));
  if (problems.length === 0) return;
  throw Denial.invalid(problems, { policy: title, fields: summarize(problems.map(({ field }) => field)) });
}

/** Each API version costs a call to the API server. */
const MAX_SELECTORS_LOOKED_UP = 50;

async function findAbsentKinds(selectors: readonly Selector[], findKind: FindKind): Promise<Problem[]> {
  const warnings = selectors.slice(0, MAX_SELECTORS_LOOKED_UP).map(async (selector, index) => {
    if (!isPlausibleKind(selector) || (await findKind(selector)) !== "absent") return [];
    const message = `matches nothing, because there is no kind ${selector.kind} in ${selector.apiVersion}`;
    return { field: `spec.resourceSelectors[${index}]`, message };
  });
  return (await Promise.all(warnings)).flat();
}

function compile(object: Readonly<ReviewedObject>, readable: readonly Kind[], review: ReviewContext): Policy<unknown> {
  const { name = object.metadata.generateName ?? "", namespace } = object.metadata;
  const policy = { ...object, metadata: { ...object.metadata, name, namespace: namespace || review.namespace } };
  return (isKind(object, ClusterValidatePolicy) ? compileValidatePolicy : compileOverridePolicy)(policy, readable);
}
