/** Reads a policy's `spec` as the API server would store it, and notes what the server would drop. */
import * as z from "zod";
import type { KubeObject } from "../../cluster/object.ts";
import { isJsonObject, member } from "../../patch/json.ts";
import { fieldPath, parse } from "../../runtime/parse.ts";

export interface ReadSpec<Spec> {
  /** Absent when it does not fit the schema. */
  spec: Spec | undefined;
  problems: string[];
  /** Fields that the cluster's CRD has and we do not know. They have no effect. */
  ignoredFields: string[];
}

const TOP_LEVEL_FIELDS = ["apiVersion", "kind", "metadata", "spec", "status"];

export function createSpecReader<Schema extends z.ZodType>(schema: Schema) {
  const whole = z.object({ spec: schema as z.ZodType<z.output<Schema>> });
  return (object: KubeObject, { offline }: { offline: boolean }): ReadSpec<z.output<Schema>> => {
    const input = { spec: withoutNulls(object.spec) };
    const parsed = parse(whole, input);
    if (!parsed.ok) return { spec: undefined, problems: [parsed.problem], ignoredFields: [] };
    const dropped = listDroppedFields(input, parsed.value, []);
    // The API server keeps the key `__proto__` in a map and the parser does not, which could lose a rule.
    const reserved = dropped.filter((field) => field.endsWith(".__proto__"));
    const unknown = dropped.filter((field) => !reserved.includes(field));
    // In a file, a misspelt `authentication` can still be caught before the API server drops it and the check with it.
    // So can a block that has lost its indentation, and stands beside `spec`.
    const besideSpec = Object.keys(object).filter((field) => !TOP_LEVEL_FIELDS.includes(field));
    const misspelt = offline ? [...besideSpec, ...unknown] : [];
    const kind = `${/^[AEIOU]/.test(object.kind) ? "an" : "a"} ${object.kind}`;
    const problems = [
      ...reserved.map((field) => `${field} needs another name`),
      ...misspelt.map((field) => `${field} is not a field of ${kind}, and the API server would drop it`),
    ];
    return { spec: parsed.value.spec, problems, ignoredFields: offline ? [] : unknown };
  };
}

/** The API server takes a key without a value for an absent one, except within a literal `value`. */
export function withoutNulls(node: unknown): unknown {
  if (Array.isArray(node)) return node.map(withoutNulls);
  if (!isJsonObject(node)) return node;
  const entries = Object.entries(node).filter(([, child]) => child !== null);
  return Object.fromEntries(entries.map(([key, child]) => [key, key === "value" ? child : withoutNulls(child)]));
}

function listDroppedFields(given: unknown, kept: unknown, path: PropertyKey[]): string[] {
  if (Array.isArray(given) && Array.isArray(kept)) {
    return given.flatMap((item, index) => listDroppedFields(item, kept[index], [...path, index]));
  }
  if (given === kept || !isJsonObject(given) || !isJsonObject(kept)) return [];
  return Object.entries(given).flatMap(([key, child]) =>
    Object.hasOwn(kept, key) ? listDroppedFields(child, member(kept, key), [...path, key]) : fieldPath([...path, key]),
  );
}
