/** Tolerations as Kubernetes validates and stores them. */
import { isLabelKey, isLabelValue } from "../../../shared/cluster/selector.ts";
import type { Checks } from "../policy/checks.ts";
import type { Toleration } from "../policy/schema.ts";
import { valueAt } from "../values/path.ts";

const EFFECTS = ["NoSchedule", "PreferNoSchedule", "NoExecute"];

/** Without empty fields, which the API server drops. */
export function compileTolerations(tolerations: readonly Toleration[], checks: Checks): Toleration[] {
  return tolerations.map((toleration, index) => {
    check(toleration, checks.at(index));
    return Object.fromEntries(Object.entries(toleration).filter(([, value]) => value !== ""));
  });
}

function check({ key, operator, value = "", effect, tolerationSeconds }: Toleration, checks: Checks): void {
  if (key && !isLabelKey(key)) checks.at("key").refuse("expected a label key");
  if (operator) checks.at("operator").oneOf(operator, ["Equal", "Exists"]);
  if (!key && operator !== "Exists") checks.at("operator").refuse("must be Exists when key is empty");
  if (operator === "Exists" && value) checks.at("value").refuse("must be empty when operator is Exists");
  else if (!isLabelValue(value)) checks.at("value").refuse("expected a label value");
  if (effect) checks.at("effect").oneOf(effect, EFFECTS);
  if (tolerationSeconds !== undefined && effect !== "NoExecute") {
    checks.at("effect").refuse("must be NoExecute when tolerationSeconds is set");
  }
}

/** Every field of a listed or an existing toleration, with the meaning that Kubernetes gives to an absent one. */
export function spelledOut(toleration: unknown) {
  const field = (name: keyof Toleration) => valueAt(toleration, [name]);
  return {
    key: field("key") ?? "",
    operator: field("operator") === "Exists" ? "Exists" : "Equal",
    value: field("value") ?? "",
    effect: field("effect") ?? "",
    seconds: field("tolerationSeconds") ?? "forever",
  };
}
