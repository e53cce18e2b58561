import { together } from "../world.ts";
import { authPolicyWorld } from "./auth-policy.ts";
import { overridePolicyWorld } from "./override-policy.ts";
import { routeWorld } from "./route.ts";
import { trafficTargetWorld } from "./traffic-target.ts";

const FUNCTIONS = {
  "traffic-target": trafficTargetWorld,
  "auth-policy": authPolicyWorld,
  route: routeWorld,
  "override-policy": overridePolicyWorld,
};

export const WORLDS = { ...FUNCTIONS, together: together(...Object.values(FUNCTIONS)) };
