/** What AuthPolicy and RateLimitPolicy have in common. Their CRDs are generated from these schemas. */
import * as z from "zod";
import { GATEWAY_GROUP } from "../routing/kinds.ts";

export const TARGET_KINDS = ["Gateway", "HTTPRoute", "GRPCRoute"] as const;

export const targetRefSchema = z
  .object({
    group: z.enum([GATEWAY_GROUP]),
    kind: z.enum(TARGET_KINDS),
    name: z.string().min(1).max(253),
    sectionName: z
      .string()
      .min(1)
      .max(253)
      .regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/)
      .describe("A listener or a rule. A rule with no name is rule-N, counted from 1.")
      .optional(),
  })
  .describe("The Gateway or the route that the policy is for, in the policy's own namespace.");

export const whenSchema = z
  .array(z.object({ predicate: z.string().min(1) }))
  .describe("CEL conditions, all of which must hold.")
  .optional();

export const strategySchema = z
  .enum(["atomic", "merge"])
  .describe("Whether the block counts as a whole, or is merged with the policies below it part by part.")
  .default("atomic");

const generation = z.int().meta({ format: "int64" }).optional();

const statusCondition = z.object({
  type: z.string().max(316),
  status: z.enum(["True", "False", "Unknown"]),
  reason: z.string().min(1).max(1024),
  message: z.string().max(32768),
  observedGeneration: generation,
  lastTransitionTime: z.string().meta({ format: "date-time" }),
});

export const statusSchema = z
  .object({
    observedGeneration: generation,
    conditions: z
      .array(statusCondition)
      .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] })
      .optional(),
  })
  .optional();

/** A rule that the API server checks in CEL, and that `holds` checks for objects from files. */
export interface Validation<Value> {
  rule: string;
  message: string;
  holds(value: Value): boolean;
}

export function withValidations<Schema extends z.ZodType>(
  schema: Schema,
  validations: readonly Validation<z.output<Schema>>[],
): Schema {
  return schema
    .superRefine((value, context) => {
      for (const { holds, message } of validations) if (!holds(value)) context.addIssue(message);
    })
    .meta({ "x-kubernetes-validations": validations.map(({ rule, message }) => ({ rule, message })) });
}

/** A policy's body stands in `defaults`, in `overrides`, or bare in `spec` under one of `bareFields`. */
export function hasOneBody(bareFields: readonly string[]): Validation<Record<string, unknown>> {
  const places = [["defaults"], ["overrides"], bareFields];
  const counts = places.map((fields) => `(${fields.map((field) => `has(self.${field})`).join(" || ")} ? 1 : 0)`);
  return {
    rule: `${counts.join(" + ")} <= 1`,
    message: `only one of these may be given: defaults, overrides, or ${bareFields.join(", ")} directly in spec`,
    holds: (spec) => places.filter((fields) => fields.some((field) => spec[field] !== undefined)).length <= 1,
  };
}

/** A policy's body, and its field. */
export function findBody<Bare, Block>(spec: Bare & { defaults?: Block; overrides?: Block }) {
  const body: Bare | Block = spec.overrides ?? spec.defaults ?? spec;
  return { body, field: spec.overrides ? "spec.overrides" : spec.defaults ? "spec.defaults" : "spec" };
}

const conditionColumn = (type: string) => ({
  name: type,
  type: "string",
  jsonPath: `.status.conditions[?(@.type=="${type}")].status`,
});

export const PRINTER_COLUMNS = [
  { name: "Kind", type: "string", jsonPath: ".spec.targetRef.kind" },
  { name: "Target", type: "string", jsonPath: ".spec.targetRef.name" },
  conditionColumn("Accepted"),
  conditionColumn("Enforced"),
  { name: "Age", type: "date", jsonPath: ".metadata.creationTimestamp" },
];

export const V1_CRD_OPTIONS = {
  labels: { "gateway.networking.k8s.io/policy": "inherited" },
  printerColumns: PRINTER_COLUMNS.toSpliced(2, 0, {
    name: "Section",
    type: "string",
    jsonPath: ".spec.targetRef.sectionName",
  }),
};
