/** The record of which overrides ran on an object. */
import type { ReviewContext } from "../../../shared/admission/request.ts";
import { POLICY_GROUP } from "../policy/kinds.ts";
import type { Subject } from "../policy/selector.ts";
import { dropKeys, setAt, valueAt } from "../values/path.ts";
import type { RuleInvocation } from "./runner.ts";

const KEYS = { cluster: "applied-cluster-overrides", namespaced: "applied-overrides" };
const SCOPES = ["cluster", "namespaced"] as const;

export const APPLIED_ANNOTATIONS = SCOPES.map((scope) => ["metadata", "annotations", `${POLICY_GROUP}/${KEYS[scope]}`]);

export type Applied = Record<keyof typeof KEYS, RuleInvocation<unknown>[]>;

/** Names the policies in the audit annotations of the write. */
export function audit(applied: Applied, review: ReviewContext): void {
  for (const scope of SCOPES) {
    const names = new Set(applied[scope].map(({ policy }) => policy.name));
    if (names.size > 0) review.audit(KEYS[scope], [...names].join(","));
  }
}

/** Lists the rules in the annotations of the object, as pidalio does. */
export function annotated(object: Subject, applied: Applied): Subject {
  return SCOPES.reduce((result, scope) => {
    if (applied[scope].length === 0) return result;
    const key = `${POLICY_GROUP}/${KEYS[scope]}`;
    return setAt(result, ["metadata", "annotations", key], JSON.stringify(applied[scope].map(describeApplied)));
  }, object);
}

/** Whoever can read the object can read this, so it leaves out CUE, and all of an HTTP call but its method, host and path. */
function describeApplied({ policy, index }: RuleInvocation<unknown>) {
  const overriders = valueAt(policy.stored, ["spec", "overrideRules", String(index), "overriders"]);
  const entry = dropKeys({ policyName: policy.name, overriders }, ["overriders"], ["cue", "renderedCue"]);
  const http = ["overriders", "template", "valueRef", "http"];
  const shown = dropKeys(entry, http, ["auth", "header", "params", "body"]);
  const url = valueAt(shown, [...http, "url"]);
  return typeof url === "string" ? setAt(shown, [...http, "url"], url.replace(/[?#].*/s, "")) : shown;
}
