import { buildCrd } from "../../shared/cluster/crd.ts";
import { RateLimitPolicy } from "../../shared/mesh/limitador/kinds.ts";
import { rateLimitPolicySchema } from "./policy/schema.ts";

export const crds = [buildCrd({ kind: RateLimitPolicy, schema: rateLimitPolicySchema })];
