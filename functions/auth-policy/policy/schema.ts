/** An AuthPolicy as the API server stores it. The CRD is generated from this. */
import * as z from "zod";
import { GATEWAY_GROUP } from "../../../shared/mesh/routing/kinds.ts";
import { dnsLabel } from "../../../shared/runtime/dns-names.ts";
import { comparison, conditions, rulesSchema, SECTIONS } from "./rules-schema.ts";
import { routeSelectors } from "./selector-schema.ts";

export const NO_SELECTORS_ON_GATEWAY = "route selectors not supported when targeting a Gateway";

export const targetRef = z
  .object({
    group: z.enum([GATEWAY_GROUP]),
    kind: z.enum(["HTTPRoute", "Gateway"]),
    name: z.string().min(1).max(253),
    namespace: dnsLabel.optional(),
  })
  .describe("The HTTPRoute or Gateway to protect, in the policy's own namespace.");

function lacksSelectors(path: readonly string[]): string {
  const steps = ["rules", ...path].map((_, index, all) => `self.${all.slice(0, index + 1).join(".")}`);
  const rules = steps.at(-1);
  const absent = steps.map((step) => `!has(${step})`).join(" || ");
  return `${absent} || !${rules}.exists(name, has(${rules}[name].routeSelectors))`;
}

export const specSchema = z
  .object({
    targetRef,
    routeSelectors,
    patterns: z.record(z.string(), z.array(comparison)).describe("Conditions that patternRef can name.").optional(),
    when: conditions.describe("The policy applies only to requests that meet all of these.").optional(),
    rules: rulesSchema.optional(),
  })
  .meta({
    "x-kubernetes-validations": ["!has(self.routeSelectors)", ...SECTIONS.map(({ path }) => lacksSelectors(path))].map(
      (rule) => ({ rule: `self.targetRef.kind != 'Gateway' || ${rule}`, message: NO_SELECTORS_ON_GATEWAY }),
    ),
  });

const generation = z.int().meta({ format: "int64" }).optional();

const statusCondition = z.object({
  type: z.string().max(316),
  status: z.enum(["True", "False", "Unknown"]),
  reason: z.string().min(1).max(1024),
  message: z.string().max(32768),
  observedGeneration: generation,
  lastTransitionTime: z.string().meta({ format: "date-time" }),
});

export const authPolicySchema = z
  .object({
    spec: specSchema.optional(),
    status: z
      .object({
        observedGeneration: generation,
        conditions: z
          .array(statusCondition)
          .meta({ "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["type"] })
          .optional(),
      })
      .optional(),
  })
  .describe("Authentication and authorization for the requests of an HTTPRoute or a Gateway.");

export type PolicySpec = z.output<typeof specSchema>;
export type TargetRef = z.output<typeof targetRef>;
