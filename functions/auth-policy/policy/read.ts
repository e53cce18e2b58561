/** Reads as much of a policy as can be read, since even an invalid one closes its scope if that is known. */
import * as z from "zod";
import { type KubeObject, qualifiedName } from "../../../shared/cluster/object.ts";
import { isJsonObject, member } from "../../../shared/patch/json.ts";
import { fieldPath, type Parsed, parse } from "../../../shared/runtime/parse.ts";
import { labelKey } from "../marks.ts";
import { problemsOf } from "./checks.ts";
import { type PolicySpec, specSchema, type TargetRef, targetRef } from "./schema.ts";
import { type RouteSelector, routeSelectors } from "./selector-schema.ts";

export interface Policy {
  object: KubeObject;
  /** `namespace/name`. */
  key: string;
  namespace: string;
  /** How its generated objects name it. */
  source: string;
  targetRef: Parsed<TargetRef>;
  selectors: Parsed<RouteSelector[]>;
  /** Absent when it does not fit the schema. */
  spec: PolicySpec | undefined;
  /** What is wrong with it, whatever its target holds. */
  problems: string[];
  /** Fields of a file that the API server would prune. */
  unknownFields: string[];
}

const whole = z.object({ spec: specSchema });
const targetPart = z.object({ spec: z.object({ targetRef }) }).transform(({ spec }) => spec.targetRef);
const scopePart = z.object({ spec: z.object({ routeSelectors }) }).transform(({ spec }) => spec.routeSelectors ?? []);

export function readPolicy(object: KubeObject): Policy {
  const input = { spec: withoutNulls(object.spec) };
  const parsed = parse(whole, input);
  const dropped = parsed.ok ? droppedFields(input, parsed.value, []) : [];
  // The API server keeps this key in a map and the parser does not, which could lose a rule.
  const reserved = dropped
    .filter((field) => field.endsWith(".__proto__"))
    .map((field) => `${field} needs another name`);
  return {
    object,
    key: qualifiedName(object.metadata),
    namespace: object.metadata.namespace ?? "",
    source: labelKey(object.metadata),
    targetRef: parse(targetPart, input),
    selectors: parse(scopePart, input),
    spec: parsed.ok ? parsed.value.spec : undefined,
    problems: parsed.ok ? [...reserved, ...problemsOf(parsed.value.spec)] : [parsed.problem],
    unknownFields: dropped,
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
