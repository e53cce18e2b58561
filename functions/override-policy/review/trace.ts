/** Writes the lines of `render --trace`. */
import { jsonPatchBetween } from "../../../shared/patch/json-patch.ts";
import type { Selecting } from "../policy/policy-index.ts";
import { findMismatch, type Subject } from "../policy/selector.ts";

const MAX_VALUE_LENGTH = 80;

export function describeMiss({ namespace, selectors }: Selecting, object: Subject): string {
  if (namespace !== undefined && namespace !== object.metadata.namespace) return `applies only in ${namespace}`;
  return selectors.map((selector, index) => `selector ${index} wants ${findMismatch(selector, object)}`).join("; ");
}

export function describeChanges(before: Subject, after: Subject): string[] {
  const changes = jsonPatchBetween(before, after).map((change) => {
    const shown = "value" in change && before.kind !== "Secret" ? ` = ${brief(change.value)}` : "";
    return `${change.op} ${change.path}${shown}`;
  });
  return changes.length > 0 ? changes : ["no change"];
}

function brief(value: unknown): string {
  const text = JSON.stringify(value);
  return text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text;
}
