/** The `affinity` template, which works on six lists of terms. */
import { canonicalJson } from "../../../../shared/patch/canonical-json.ts";
import { equalJson, isJsonObject } from "../../../../shared/patch/json.ts";
import type { Checks } from "../../policy/checks.ts";
import type { Affinity, Operation } from "../../policy/schema.ts";
import type { Subject } from "../../policy/selector.ts";
import { renderAffinity, type TermList } from "../../rendered/scheduling.ts";
import { dropKeys, listAt, type Path, setAt, valueAt } from "../../values/path.ts";
import type { Rendered, Step } from "../context.ts";
import { onPodSpec } from "../pod-spec.ts";
import { distinct, withInFront } from "./lists.ts";

const REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution";

const LISTS = ["nodeAffinity", "podAffinity", "podAntiAffinity"].flatMap((group) =>
  [REQUIRED, PREFERRED].map((strength) => {
    const whole = ["affinity", group, strength];
    return { whole, path: group === "nodeAffinity" && strength === REQUIRED ? [...whole, "nodeSelectorTerms"] : whole };
  }),
);

export function compileAffinity(
  operation: Operation,
  affinity: Affinity | undefined,
  checks: Checks,
): Rendered<Step> | undefined {
  const lists = LISTS.filter(({ path }) => valueAt({ affinity }, path) !== undefined)
    .map((list) => ({ ...list, terms: distinct(listAt({ affinity }, list.path).map(asStored), canonicalJson) }))
    .filter(({ terms }) => terms.length > 0 || operation === "remove");
  if (lists.length === 0) return checks.refuse("required: at least one list of terms");
  return {
    run: onPodSpec((object, podSpec) => lists.reduce((result, list) => edit(result, podSpec, operation, list), object)),
    render: () => renderAffinity(operation, lists),
  };
}

function edit(object: Subject, podSpec: Path, operation: Operation, { path, whole, terms }: TermList): Subject {
  if (operation === "remove") return dropKeys(object, [...podSpec, ...whole.slice(0, -1)], whole.slice(-1));
  const at = [...podSpec, ...path];
  return setAt(object, at, operation === "add" ? withInFront(terms, listAt(object, at), canonicalJson) : terms);
}

/** The API server drops empty lists, after which the term would look new on every update. */
function asStored(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(asStored);
  if (!isJsonObject(value)) return value;
  const kept = Object.entries(value).filter(([key, child]) => !equalJson(child, key === "matchLabels" ? {} : []));
  return Object.fromEntries(kept.map(([key, child]) => [key, asStored(child)]));
}
