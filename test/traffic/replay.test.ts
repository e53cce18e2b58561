import { expect, test } from "bun:test";
import { compare, recordedScenarios } from "./recording.ts";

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
