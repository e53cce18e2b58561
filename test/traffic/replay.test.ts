import { expect, test } from "bun:test";
import { AuthorizationPolicy } from "../../shared/desired/authorization-policy.ts";
import { compare, recordedScenarios } from "./recording.ts";
import { everyCase, render, workloadsOf } from "./scenarios/render.ts";

const scenarios = recordedScenarios();

test("the evaluator contradicts none of the verdicts that the real Envoy gave", () => {
  for (const scenario of scenarios) expect(compare(scenario).disagreements, scenario.name).toEqual([]);
});

test("it leaves under one in twenty of them undecided, and each verdict is there hundreds of times", () => {
  const calls = scenarios.flatMap(({ calls }) => calls);
  const undecided = scenarios.reduce((sum, scenario) => sum + compare(scenario).undecided, 0);
  expect(undecided).toBeLessThan(calls.length / 20);
  for (const outcome of ["allow", "deny", "external"]) {
    expect(calls.filter(({ verdict }) => verdict === outcome).length, outcome).toBeGreaterThan(300);
  }
});

test("a guard's policies without its filters are held to one verdict, which is to deny", async () => {
  const { factory, sample } = everyCase().find(({ title }) => title === "auth-policy/route-basic");
  const policies = await (await render(factory, sample)).list(AuthorizationPolicy);
  const mesh = { pathNormalization: "BASE", providers: ["kuadrant-authorization"] };
  const calls = [{ port: 80, http: { method: "GET", host: "app.test", path: "/" }, verdict: "deny" }];
  const [workload] = workloadsOf(policies);
  expect(compare({ mesh, workload, policies, calls })).toEqual({ disagreements: [], undecided: 0 });
});
