import { crdOf } from "../../shared/cluster/crd.ts";
import { RateLimitPolicy } from "../../shared/mesh/limitador/kinds.ts";
import { rateLimitPolicySchema } from "./policy/schema.ts";

export const crds = [crdOf({ kind: RateLimitPolicy, schema: rateLimitPolicySchema })];
