/** Reading a policy's `spec` as the API server would store it. */
import type * as z from "zod";
import { isJsonObject, type JsonObject } from "../../../shared/patch/json.ts";
import { fieldPath } from "../../../shared/runtime/parse.ts";
import { countParts, isDeeperThan } from "../values/size.ts";
import { overrideSpec, validateSpec } from "./schema.ts";

/** What is wrong, and where: `field` is a path such as `spec.overrideRules[0].overriders.cue`. */
export interface Problem {
  field: string;
  message: string;
}

export interface Reading<T> {
  /** Absent when there are problems. */
  spec?: T;
  problems: Problem[];
  /** Fields that the API server would drop. Only files can hold them. */
  unknownFields: string[];
}

const MAX_DEPTH = 100;
const MAX_PARTS = 20_000;

export const readOverrideSpec = (policy: JsonObject) => readSpec(overrideSpec, policy);
export const readValidateSpec = (policy: JsonObject) => readSpec(validateSpec, policy);

/** Policies are compiled and run on the server's one thread, which no tenant's may overflow or occupy. */
function readSpec<T>(schema: z.ZodType<T>, { spec }: JsonObject): Reading<T> {
  const refusal = (message: string) => ({ problems: [{ field: "spec", message }], unknownFields: [] });
  if (isDeeperThan(MAX_DEPTH, spec)) return refusal(`is nested more than ${MAX_DEPTH} levels deep`);
  if (countParts(spec) > MAX_PARTS) return refusal(`has more than ${MAX_PARTS} fields and list items`);
  return readField(schema, spec, ["spec"]);
}

/** Returns the input rather than zod's copy of it, which would lack any key named `__proto__`. */
export function readField<T>(schema: z.ZodType<T>, input: unknown, at: readonly PropertyKey[]): Reading<T> {
  const value = withoutNulls(input);
  const problems: Problem[] = [];
  const unknownFields: string[] = [];
  for (const issue of schema.safeParse(value).error?.issues ?? []) {
    const path = [...at, ...issue.path];
    if (issue.code === "unrecognized_keys") unknownFields.push(...issue.keys.map((key) => fieldPath([...path, key])));
    else problems.push({ field: fieldPath(path), message: issue.message });
  }
  return { spec: problems.length === 0 ? (value as T) : undefined, problems, unknownFields };
}

/** An empty YAML key is null, which the API server takes as unset, except inside the two free-form fields. */
function withoutNulls(value: unknown, parentKey?: string): unknown {
  if (Array.isArray(value)) return value.map((item) => withoutNulls(item, parentKey));
  if (!isJsonObject(value)) return value;
  const isFreeForm = (key: string) =>
    (parentKey === "plaintext" && key === "value") || (parentKey === "http" && key === "body");
  return Object.fromEntries(
    Object.entries(value)
      .filter(([, child]) => child !== null)
      .map(([key, child]) => [key, isFreeForm(key) ? child : withoutNulls(child, key)]),
  );
}
