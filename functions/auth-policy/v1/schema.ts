/** A v1 AuthPolicy as the API server stores it. The CRD is generated from this. */
import * as z from "zod";
import {
  findBody,
  hasOneBody,
  statusSchema,
  strategySchema,
  targetRefSchema,
  whenSchema,
  withValidations,
} from "../../../shared/mesh/kuadrant/schema.ts";
import { comparison, V1_RULES } from "../policy/rules-schema.ts";
import { listRules } from "../policy/sections.ts";

export const DENIAL_RESPONSES = ["unauthenticated", "unauthorized"] as const;

const bodyFields = {
  patterns: z
    .record(z.string(), z.object({ allOf: z.array(comparison) }))
    .describe("Conditions that patternRef can name.")
    .optional(),
  when: whenSchema,
  rules: V1_RULES.schema.optional(),
};
const block = z.object({ strategy: strategySchema, ...bodyFields });

/** In CEL, that the body at this place has a rule or a denial response. */
function hasRule(body: string): string {
  const has = (path: readonly string[]) =>
    ["rules", ...path].map((_, index, steps) => `has(${body}.${steps.slice(0, index + 1).join(".")})`).join(" && ");
  const maps = V1_RULES.sections.map(({ path }) => `${has(path)} && size(${body}.rules.${path.join(".")}) > 0`);
  return `(${[...maps, ...DENIAL_RESPONSES.map((name) => has(["response", name]))].join(" || ")})`;
}

export const specSchema = withValidations(
  z.object({
    targetRef: targetRefSchema,
    defaults: block.describe("Rules that a more specific policy may replace.").optional(),
    overrides: block.describe("Rules that no more specific policy can replace.").optional(),
    ...bodyFields,
  }),
  [
    hasOneBody(Object.keys(bodyFields)),
    {
      rule: `has(self.overrides) ? ${hasRule("self.overrides")} : has(self.defaults) ? ${hasRule("self.defaults")} : ${hasRule("self")}`,
      message: "rules has no rule, so it would admit everyone; check its spelling",
      holds(spec) {
        const { rules } = findBody(spec).body;
        return (
          listRules(rules, "", V1_RULES.sections).length > 0 || DENIAL_RESPONSES.some((name) => rules?.response?.[name])
        );
      },
    },
  ],
);

export const authPolicyV1Schema = z
  .object({ spec: specSchema.optional(), status: statusSchema })
  .describe("Authentication and authorization for the requests of a Gateway, an HTTPRoute or a GRPCRoute.");

export type V1Spec = z.output<typeof specSchema>;
