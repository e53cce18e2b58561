import { buildCrd } from "../../shared/cluster/crd.ts";
import { RateLimitPolicy } from "../../shared/mesh/kuadrant/kinds.ts";
import { rateLimitPolicySchema } from "../../shared/mesh/kuadrant/rate-limit-policy.ts";
import { V1_CRD_OPTIONS } from "../../shared/mesh/kuadrant/schema.ts";

export const crds = [buildCrd({ kind: RateLimitPolicy, schema: rateLimitPolicySchema, ...V1_CRD_OPTIONS })];
