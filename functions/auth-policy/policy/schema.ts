/** A v1beta2 AuthPolicy as the API server stores it. The CRD is generated from this. */
import * as z from "zod";
import { hasOneBody, statusSchema, withValidations } from "../../../shared/mesh/kuadrant/schema.ts";
import { GATEWAY_GROUP } from "../../../shared/mesh/routing/kinds.ts";
import { dnsLabel } from "../../../shared/runtime/dns-names.ts";
import { comparison, V1BETA2_RULES } from "./rules-schema.ts";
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

/** `path` leads from `spec` to a body, or to a map of rules. */
function lacksSelectors(path: readonly string[], isMap: boolean): string {
  const steps = path.map((_, index) => `self.${path.slice(0, index + 1).join(".")}`);
  const place = steps.at(-1) ?? "self";
  const hasSelectors = isMap
    ? `${place}.exists(name, has(${place}[name].routeSelectors))`
    : `has(${place}.routeSelectors)`;
  return [...steps.map((step) => `!has(${step})`), `!${hasSelectors}`].join(" || ");
}

/** The function checks these against the target, so that it can also close it. */
const noSelectorsOnGateway = [[], ["defaults"], ["overrides"]]
  .flatMap((place) => [
    lacksSelectors(place, false),
    ...V1BETA2_RULES.sections.map(({ path }) => lacksSelectors([...place, "rules", ...path], true)),
  ])
  .map((rule) => ({
    rule: `self.targetRef.kind != 'Gateway' || ${rule}`,
    message: NO_SELECTORS_ON_GATEWAY,
    holds: () => true,
  }));

const body = z.object({
  routeSelectors,
  patterns: z.record(z.string(), z.array(comparison)).describe("Conditions that patternRef can name.").optional(),
  when: V1BETA2_RULES.conditions.describe("The policy applies only to requests that meet all of these.").optional(),
  rules: V1BETA2_RULES.schema.optional(),
});

export const specSchema = withValidations(
  z.object({
    targetRef,
    ...body.shape,
    defaults: body.describe("Rules that a route's own policy replaces.").optional(),
    overrides: body.describe("Rules that replace those of a route's own policy.").optional(),
  }),
  [...noSelectorsOnGateway, hasOneBody(Object.keys(body.shape))],
);

export const authPolicySchema = z
  .object({
    spec: specSchema.optional(),
    status: statusSchema,
  })
  .describe("Authentication and authorization for the requests of an HTTPRoute or a Gateway.");

export type PolicyBody = z.output<typeof body>;
export type TargetRef = z.output<typeof targetRef>;
