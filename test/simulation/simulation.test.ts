/** A quick fixed set. `npm run simulate` plays as many as asked. */
import { describe, expect, test } from "bun:test";
import { join } from "node:path";
import { historyOf } from "./history.ts";
import { search } from "./search.ts";
import { play } from "./simulation.ts";
import { WORLDS } from "./worlds/all.ts";

const HISTORIES = 40;

for (const [name, world] of Object.entries(WORLDS)) {
  test(`${name} stays safe, converges, falls quiet and leaks nothing under faults`, async () => {
    const { failure, writes } = await search(world, 1, HISTORIES);
    expect(failure?.story).toBeUndefined();
    expect(writes).toBeGreaterThan(HISTORIES);
  }, 180_000);
}

test.each([
  ["passes to the filter of a new route with that rule's name", 2307],
  ["is traded for another between two filters", 4402],
  ["passes to a filter that gives up another", 4946],
])("a rule's limits stay while its patch %s", async (_, seed) => {
  const { failure, passed } = await search(WORLDS["rate-limit-policy"], seed, 1);
  expect([failure?.story, passed]).toEqual([undefined, 1]);
});

test.each([
  ["loses its name", 4703],
  ["has shared another route's patch and now has a policy of its own", 9571],
])("a rule that %s is denied before the patch's new rules are written", async (_, seed) => {
  const { failure, passed } = await search(WORLDS["auth-policy-v1"], seed, 1);
  expect([failure?.story, passed]).toEqual([undefined, 1]);
});

test("a seed replays to the letter", async () => {
  const story = async () => (await play(WORLDS.together, historyOf(WORLDS.together, 7))).trace.map((line) => line());
  expect(await story()).toEqual(await story());
});

describe("each check fails when its guard is taken out", () => {
  test.each([
    ["safety", "write-order", "route"],
    ["convergence", "sweep-for-inputs", "traffic-target"],
    ["quiet", "compare-first", "route"],
    ["no leak or theft", "ownership-mark", "route"],
    ["no leak or theft", "sweep-for-orphans", "traffic-target"],
    ["fairness", "bounded-runs", "route"],
    ["narrow equals wide", "narrow-reads-all-inputs", "traffic-target", 22],
    ["narrow equals wide", "narrow-compares-filters", "auth-policy"],
    ["narrow equals wide", "narrow-compares-filters", "auth-policy-v1"],
    ["narrow equals wide", "narrow-reads-gateway-policies", "auth-policy-v1", 279],
    ["narrow equals wide", "narrow-falls-back", "traffic-target"],
  ])(
    "%s, without %s",
    async (check, guard, world, firstSeed = 1) => {
      const command = [
        process.execPath,
        join(import.meta.dir, "main.ts"),
        world,
        "--without",
        guard,
        `--seed=${firstSeed}`,
      ];
      const output = await new Response(Bun.spawn(command).stdout).text();
      expect(output).toContain(`fails the check "${check}"`);
    },
    180_000,
  );
});
