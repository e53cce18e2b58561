/**
 * Reading an SMI object by its own `apiVersion`. The schemas are strict throughout, since in SMI an absent field sets
 * no limit: skipping a misspelt `pathRegex` would grant every path.
 */
import * as z from "zod";
import { type KubeObject, parseVersion } from "../../../shared/cluster/object.ts";
import { type Parsed, parse } from "../../../shared/runtime/parse.ts";

/** The API server drops a field that is `null`, so the same holds for one in a file. */
export function optional<Schema extends z.ZodType>(schema: Schema) {
  return schema.nullish().transform((value) => value ?? undefined);
}

export function list<Item extends z.ZodType>(item: Item) {
  return optional(z.array(item)).transform((items) => items ?? []);
}

/** Each schema describes the fields beside `apiVersion`, `kind`, `metadata` and `status`. */
export function versionedReader<T>(schemas: Record<string, z.ZodType<T>>): (object: KubeObject) => Parsed<T> {
  const byVersion = new Map(Object.entries(schemas));
  return ({ apiVersion, kind, metadata, status, ...fields }) => {
    const schema = byVersion.get(parseVersion(apiVersion));
    if (schema) return parse(schema, fields);
    return { ok: false, problem: `apiVersion: expected one of the versions ${[...byVersion.keys()].join(", ")}` };
  };
}

export function underSpec<T>(schema: z.ZodType<T>): z.ZodType<T> {
  return z.strictObject({ spec: schema }).transform(({ spec }) => spec);
}
