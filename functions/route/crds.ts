import { crdOf } from "../../shared/schema/crd.ts";
import { RateLimitPolicy } from "./kinds.ts";
import { rateLimitPolicySchema } from "./policy/schema.ts";

export const crds = [crdOf({ kind: RateLimitPolicy, schema: rateLimitPolicySchema })];
