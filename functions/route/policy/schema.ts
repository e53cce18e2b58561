/** The shape of a RateLimitPolicy. Values that fit the shape but not Envoy or Limitador are judged one by one, later. */
import * as z from "zod";
import type { KubeObject } from "../../../shared/cluster/object.ts";
import { type Parsed, parse } from "../../../shared/runtime/parse.ts";

// This is not `z.int()`, because the API server stores 64 bits,
// and one number past 2^53 must not make the whole policy unreadable.
const integer = z.number().meta({ type: "integer" });

const actionKinds = {
  generic_key: z
    .object({ descriptor_key: z.string().optional(), descriptor_value: z.string() })
    .describe("A fixed value. The key is generic_key unless given.")
    .optional(),
  metadata: z
    .object({
      descriptor_key: z.string(),
      metadata_key: z.object({ key: z.string(), path: z.array(z.object({ key: z.string() })) }),
      default_value: z.string().optional(),
      source: z.enum(["DYNAMIC", "ROUTE_ENTRY"]).optional(),
    })
    .describe("A value from Envoy's metadata, such as one that the authorizer returned.")
    .optional(),
  remote_address: z.object({}).describe("The client's address, under the key remote_address.").optional(),
  request_headers: z
    .object({
      descriptor_key: z.string(),
      header_name: z.string(),
      skip_if_absent: z.boolean().describe("Always treated as true.").optional(),
    })
    .describe("The value of a request header.")
    .optional(),
};

export const action = z
  .object(actionKinds)
  .meta({ oneOf: Object.keys(actionKinds).map((kind) => ({ required: [kind] })) });

const rateLimits = z.array(
  z.object({
    stage: z.enum(["PREAUTH", "POSTAUTH", "BOTH"]).describe("Before authorization, after it, or both."),
    actions: z.array(action).describe("Each gives a request one key and value.").optional(),
  }),
);

const limit = z.object({
  namespace: z.string().describe("The stage that counts: preauth or postauth."),
  max_value: integer.describe("Requests allowed in one window."),
  seconds: integer.describe("The length of the window."),
  conditions: z.array(z.string()).describe("Each is key == value or key != value. All must hold."),
  variables: z.array(z.string()).describe("Keys. Each combination of their values has its own counter."),
});

const spec = z.object({
  rateLimits: rateLimits.describe("How requests are described to Limitador.").optional(),
  limits: z.array(limit).describe("How many of the described requests may pass.").optional(),
  routes: z
    .array(z.object({ name: z.string(), rateLimits: rateLimits.optional() }))
    .meta({
      description: "Meant for the routes of a VirtualService. No effect on an OpenShift Route.",
      "x-kubernetes-list-type": "map",
      "x-kubernetes-list-map-keys": ["name"],
    })
    .optional(),
});

const gateway = z.object({ name: z.string(), namespace: z.string() });
const status = z
  .object({
    virtualservices: z.array(z.object({ name: z.string(), gateways: z.array(gateway).optional() })).optional(),
  })
  .describe("Not written. Findings are reported as Events.");

export const rateLimitPolicySchema = z
  .object({ spec: spec.optional(), status: status.optional() })
  .describe("Rate limits for the OpenShift Routes that name this policy.");

export type Action = z.output<typeof action>;
export type Limit = z.output<typeof limit>;
export type PolicySpec = z.output<typeof spec>;

const withoutStatus = rateLimitPolicySchema.pick({ spec: true }).transform((policy) => policy.spec ?? {});

export function readPolicy(policy: KubeObject): Parsed<PolicySpec> {
  return parse(withoutStatus, policy);
}
