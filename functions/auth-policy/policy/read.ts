/** Reads as much of a policy as can be read, since even an invalid one closes its target if that is known. */
import * as z from "zod";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { isJsonObject, member } from "../../../shared/patch/json.ts";
import { fieldPath, type Parsed, parse } from "../../../shared/runtime/parse.ts";
import { labelKey } from "../labels.ts";
import { findProblems } from "./checks.ts";
import { type PolicySpec, specSchema, type TargetRef, targetRef } from "./schema.ts";

export interface Policy {
  object: KubeObject;
  /** `namespace/name`. */
  key: string;
  namespace: string;
  /** How the labels of its generated objects name it. */
  labelKey: string;
  targetRef: Parsed<TargetRef>;
  /** Absent when it does not fit the schema. */
  spec: PolicySpec | undefined;
  /** What is wrong with it, whatever its target holds. */
  problems: string[];
  /** Fields that the cluster's CRD has and we do not know, which are left out of the AuthConfig. */
  ignoredFields: string[];
}

const whole = z.object({ spec: specSchema });
const targetPart = z.object({ spec: z.object({ targetRef }) }).transform(({ spec }) => spec.targetRef);

export function readPolicy(object: KubeObject, { offline }: { offline: boolean }): Policy {
  const input = { spec: withoutNulls(object.spec) };
  const parsed = parse(whole, input);
  const dropped = parsed.ok ? droppedFields(input, parsed.value, []) : [];
  // The API server keeps the key `__proto__` in a map and the parser does not, which could lose a rule.
  const reserved = dropped.filter((field) => field.endsWith(".__proto__"));
  const unknown = dropped.filter((field) => !reserved.includes(field));
  // In a file, a misspelt `authentication` can still be caught before the API server drops it and the check with it.
  const misspelt = offline ? unknown : [];
  const problems = [
    ...reserved.map((field) => `${field} needs another name`),
    ...misspelt.map((field) => `${field} is not a field of an AuthPolicy, and the API server would drop it`),
    ...(parsed.ok ? findProblems(parsed.value.spec) : [parsed.problem]),
  ];
  return {
    object,
    key: qualifiedName(object.metadata),
    namespace: object.metadata.namespace ?? "",
    labelKey: labelKey(object.metadata),
    targetRef: parse(targetPart, input),
    spec: parsed.ok ? parsed.value.spec : undefined,
    problems,
    ignoredFields: offline ? [] : unknown,
  };
}

/** The API server takes a key without a value for an absent one, except within a literal `value`. */
function withoutNulls(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(withoutNulls);
  if (!isJsonObject(node)) return node;
  const entries = Object.entries(node).filter(([, child]) => child !== null);
  return Object.fromEntries(entries.map(([key, child]) => [key, key === "value" ? child : withoutNulls(child)]));
}

function droppedFields(given: unknown, kept: unknown, path: PropertyKey[]): string[] {
  if (Array.isArray(given) && Array.isArray(kept)) {
    return given.flatMap((item, index) => droppedFields(item, kept[index], [...path, index]));
  }
  if (given === kept || !isJsonObject(given) || !isJsonObject(kept)) return [];
  return Object.entries(given).flatMap(([key, child]) =>
    Object.hasOwn(kept, key) ? droppedFields(child, member(kept, key), [...path, key]) : fieldPath([...path, key]),
  );
}
