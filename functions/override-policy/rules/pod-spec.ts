import { isJsonObject } from "../../../shared/patch/json.ts";
import type { Subject } from "../policy/selector.ts";
import { type Path, valueAt } from "../values/path.ts";
import type { RuleContext } from "./context.ts";

export const POD_SPEC_PATHS = {
  Pod: ["spec"],
  CronJob: ["spec", "jobTemplate", "spec", "template", "spec"],
  other: ["spec", "template", "spec"],
} as const;

export type PodSpecEdit = (object: Subject, podSpec: Path, context: RuleContext) => Subject;

/**
 * Leaves alone an object that has no Pod spec, and a Pod that exists: nearly all of its spec is immutable, and a
 * refused update would keep its finalizers from being removed.
 */
export function onPodSpec(edit: PodSpecEdit): (object: Subject, context: RuleContext) => Subject {
  return (object, context) => {
    const { kind } = object;
    if (kind === "Pod" && context.oldObject) return object;
    const path = POD_SPEC_PATHS[kind === "Pod" || kind === "CronJob" ? kind : "other"];
    return isJsonObject(valueAt(object, path)) ? edit(object, path, context) : object;
  };
}
