/** Every scenario, on one rig. traffic.test.ts starts this file. */

import { afterAll, afterEach, beforeAll, describe } from "bun:test";
import { Rig } from "./rig/rig.ts";
import { acceptanceScenarios } from "./scenarios/acceptance.ts";
import { agreementScenarios } from "./scenarios/agreement.ts";
import { authPolicyScenarios } from "./scenarios/auth-policy.ts";
import { celScenarios } from "./scenarios/cel.ts";
import { costScenarios } from "./scenarios/cost.ts";
import { gatewayLayoutScenarios } from "./scenarios/gateway-layouts.ts";
import { guardScenarios } from "./scenarios/guard.ts";
import { kuadrantV1Scenarios } from "./scenarios/kuadrant-v1.ts";
import { routeScenarios } from "./scenarios/route.ts";
import { sharedHostnameScenarios } from "./scenarios/shared-hostnames.ts";
import { takeoverScenarios } from "./scenarios/takeover.ts";
import { trafficTargetScenarios } from "./scenarios/traffic-target.ts";

const rig = new Rig();
beforeAll(() => rig.start());
afterEach(() => rig.reset());
afterAll(() => rig.stop());

describe("TrafficTarget", () => trafficTargetScenarios(rig));
describe("AuthPolicy", () => authPolicyScenarios(rig));
describe("AuthPolicy on random layouts", () => gatewayLayoutScenarios(rig));
describe("AuthPolicy on shared hostnames", () => sharedHostnameScenarios(rig));
describe("AuthPolicy: a guarded gateway", () => guardScenarios(rig));
describe("AuthPolicy: a takeover", () => takeoverScenarios(rig));
describe("cost", () => costScenarios(rig));
describe("Route", () => routeScenarios(rig));
describe("acceptance", () => acceptanceScenarios(rig));
describe("the evaluator agrees with Envoy", () => agreementScenarios(rig));
describe("CEL", celScenarios);
// These leave the cluster with the CRDs of v1, so they come last.
describe("Kuadrant v1", () => kuadrantV1Scenarios(rig));
