import type { Constant } from "../policy/schema.ts";

const FIELDS = [
  "string",
  "integer",
  "float",
  "boolean",
  "stringSlice",
  "integerSlice",
  "floatSlice",
  "stringMap",
] as const;

/** Of several fields that are set, the first counts. */
export function firstSetField(constant: Constant | undefined): keyof Constant | undefined {
  return FIELDS.find((field) => constant?.[field] !== undefined);
}
