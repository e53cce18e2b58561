/** Which objects a policy selects. */
import { isLabelKey, type LabelRequirement, matchesSelector } from "../../../shared/cluster/selector.ts";
import { isJsonObject, type JsonObject, member } from "../../../shared/patch/json.ts";
import { isMetadataMap, type Path } from "../values/path.ts";
import type { Checks } from "./checks.ts";
import type { FieldSelector, LabelSelector, ResourceSelector } from "./schema.ts";

/** An object under review. Unlike a stored one, it may have no name yet. */
export interface Subject extends JsonObject {
  apiVersion: string;
  kind: string;
  metadata: { name?: string; namespace?: string; labels?: Record<string, string> };
}

export interface Selector {
  apiVersion: string;
  kind: string;
  namespace?: string;
  name?: string;
  labels: readonly LabelRequirement[];
  fields: readonly FieldRequirement[];
}

interface FieldRequirement extends LabelRequirement {
  path: Path;
}

const OPERATORS = ["In", "NotIn", "Exists", "DoesNotExist"] as const;

export function isPlausibleKind({ apiVersion, kind }: { apiVersion: string; kind: string }): boolean {
  return /^[A-Z]/.test(kind) && !`${apiVersion}${kind}`.includes("*");
}

/** A term that is refused is left out, so the selector still covers every object that its author can have meant. */
export function compileSelector(selector: ResourceSelector, checks: Checks): Selector {
  const { apiVersion, kind, namespace, name, labelSelector = {}, fieldSelector = {} } = selector;
  const labels = compileLabelSelector(labelSelector, checks.at("labelSelector"));
  const fields = compileFieldSelector(fieldSelector, checks.at("fieldSelector"));
  if (!isPlausibleKind(selector)) {
    checks.warn("apiVersion and kind are compared exactly, as in apps/v1 and Deployment, so this may match nothing");
  }
  const type = { apiVersion, kind, namespace: namespace || undefined };
  if (!name) return { ...type, labels, fields };
  if (labels.length + fields.length > 0) checks.warn("has a name, so its label and field selectors are ignored");
  return { ...type, name, labels: [], fields: [] };
}

export function compileLabelSelector(selector: LabelSelector, checks: Checks): LabelRequirement[] {
  const { matchLabels = {}, matchExpressions = [] } = selector;
  const terms = [
    ...Object.entries(matchLabels).map(([key, value]) => ({
      term: { key, operator: "In", values: [value] },
      at: checks.at("matchLabels", key),
    })),
    ...matchExpressions.map((term, index) => ({ term, at: checks.at("matchExpressions", index) })),
  ];
  return terms.flatMap(({ term, at }) => {
    if (!isLabelKey(term.key)) return at.refuse("expected a label key") ?? [];
    return requirement(term, at, "values") ?? [];
  });
}

function compileFieldSelector(selector: FieldSelector, checks: Checks): FieldRequirement[] {
  const { matchFields = {}, matchExpressions = [] } = selector;
  const terms = [
    ...Object.entries(matchFields).map(([key, value]) => ({
      term: { key, operator: "In", values: [value] },
      at: checks.at("matchFields", key),
    })),
    ...matchExpressions.map(({ field, operator, value }, index) => ({
      term: { key: field, operator, values: value },
      at: checks.at("matchExpressions", index),
    })),
  ];
  return terms.flatMap(({ term, at }) => {
    const path = fieldSteps(term.key) ?? at.refuse("expected a field such as spec.nodeName, with no list index");
    const checked = requirement(term, at, "value");
    return path && checked ? { ...checked, path } : [];
  });
}

function requirement(
  { key, operator: given, values = [] }: { key: string; operator: string; values?: string[] },
  checks: Checks,
  valuesField: string,
): LabelRequirement | undefined {
  const operator = checks.at("operator").oneOf(given, OPERATORS);
  if (!operator) return undefined;
  const needsValues = operator === "In" || operator === "NotIn";
  if (needsValues && values.length === 0) return checks.at(valuesField).refuse(`required with ${operator}`);
  if (!needsValues && values.length > 0) return checks.at(valuesField).refuse(`not allowed with ${operator}`);
  return { key, operator, values };
}

/** All that follows `.labels.` or `.annotations.` is one key. */
function fieldSteps(field: string): Path | undefined {
  const steps = field.split(".");
  const keyAt = steps.findIndex((_, at) => at > 1 && isMetadataMap(steps[at - 1]));
  const path = keyAt < 0 ? steps : [...steps.slice(0, keyAt), steps.slice(keyAt).join(".")];
  return path.some((step) => step === "" || step.includes("[")) ? undefined : path;
}

/** The first part of the selector that the object fails, in the policy's own words; `undefined` when it matches. */
export function findMismatch(selector: Selector, object: Subject): string | undefined {
  const { namespace, name, labels } = object.metadata;
  if (selector.apiVersion !== object.apiVersion || selector.kind !== object.kind) {
    return `kind ${selector.apiVersion} ${selector.kind}`;
  }
  if (selector.namespace && selector.namespace !== namespace) return `namespace ${selector.namespace}`;
  if (selector.name && selector.name !== name) return `name ${selector.name}`;
  const label = selector.labels.find((term) => !matchesSelector({ matchExpressions: [term] }, labels ?? {}));
  if (label) return `label ${describeTerm(label)}`;
  const field = selector.fields.find((term) => !holds(term, object));
  return field && `field ${describeTerm(field)}`;
}

/** Unlike a reference's path, a selector's leads through no list. Null is absent. */
export function fieldAt(object: Subject, path: Path): unknown {
  return path.reduce<unknown>((node, key) => (isJsonObject(node) ? member(node, key) : undefined), object) ?? undefined;
}

function holds({ path, operator, values = [] }: FieldRequirement, object: Subject): boolean {
  const value = fieldAt(object, path);
  const present = value !== undefined;
  const listed = present && typeof value !== "object" && values.includes(String(value));
  return { In: listed, NotIn: !listed, Exists: present, DoesNotExist: !present }[operator];
}

function describeTerm({ key, operator, values = [] }: LabelRequirement): string {
  return values.length > 0 ? `${key} ${operator} (${values.join(", ")})` : `${key} ${operator}`;
}
