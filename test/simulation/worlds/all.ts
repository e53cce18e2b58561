import { together } from "../world.ts";
import { authPolicyWorld } from "./auth-policy.ts";
import { authPolicyV1World, rateLimitPolicyWorld } from "./kuadrant-v1.ts";
import { overridePolicyWorld } from "./override-policy.ts";
import { routeWorld } from "./route.ts";
import { trafficTargetWorld } from "./traffic-target.ts";

const FUNCTIONS = {
  "traffic-target": trafficTargetWorld,
  "auth-policy": authPolicyWorld,
  route: routeWorld,
  "override-policy": overridePolicyWorld,
};

/** A cluster serves one version of AuthPolicy, and the worlds of v1 share their names with that of v1beta2. */
export const WORLDS = {
  ...FUNCTIONS,
  "auth-policy-v1": authPolicyV1World,
  "rate-limit-policy": rateLimitPolicyWorld,
  together: together(...Object.values(FUNCTIONS)),
};
