import { expect, test } from "bun:test";
import { isContradicted, judge, predictWaypoints, readRecording } from "./recording.ts";

test.each([
  ["envoy", 1000],
  ["ztunnel", 400],
  ["waypoint", 300],
])("explain contradicts none of the verdicts of the real %s, and decides nearly all", (name, fewest) => {
  const judged = readRecording(name).flatMap(judge);
  expect(judged.filter(isContradicted)).toEqual([]);
  expect(judged.filter(({ verdict }) => verdict !== "unknown").length).toBeGreaterThan(
    Math.max(fewest, judged.length * 0.95),
  );
  for (const outcome of ["allow", "deny"]) {
    expect(judged.filter(({ real }) => real === outcome).length, outcome).toBeGreaterThan(judged.length / 5);
  }
});

test("a Service and a pod get the waypoints that the real istiod gave them", () => {
  const scenarios = readRecording("waypoint-bindings");
  for (const { objects, ...told } of scenarios) expect(predictWaypoints(objects)).toEqual(told);
  for (const side of ["service", "pod"])
    expect(new Set(scenarios.map((each) => each[side])).size, side).toBeGreaterThan(1);
});
