import { expect, test } from "bun:test";
import fc from "fast-check";
import { applyPatch } from "../../functions/override-policy/values/patch.ts";
import { RuleError } from "../../functions/override-policy/values/rule-error.ts";
import { op, pod, webhooksOfThisFile } from "./support.ts";

const open = webhooksOfThisFile();

function outcomeOf(work) {
  try {
    return work();
  } catch (error) {
    if (error instanceof RuleError) return "error";
    throw error;
  }
}

test("a patch gives what its operations give one by one, and changes neither the object nor its own values", () => {
  const path = fc.array(fc.constantFrom("a", "a", "b", "b", "0", "-1", "-"), { minLength: 1, maxLength: 3 });
  const operation = fc.record({
    op: fc.constantFrom("add", "replace", "remove", "copy", "move"),
    path,
    from: fc.constantFrom(["a"], ["b"], ["a", "a"]),
    value: fc.constantFrom({ a: {} }, [{}], { b: [[]] }),
  });
  fc.assert(
    fc.property(fc.array(operation, { maxLength: 5 }), (patch) => {
      const object = { a: { a: { b: [] } }, b: [{ a: {} }] };
      const before = JSON.stringify([object, patch]);
      const alone = (result, step) => JSON.parse(JSON.stringify(applyPatch(result, [step], "p")));
      expect(outcomeOf(() => applyPatch(object, patch, "p"))).toEqual(outcomeOf(() => patch.reduce(alone, object)));
      expect(JSON.stringify([object, patch])).toBe(before);
    }),
    { seed: 5, numRuns: 3000 },
  );
});

const valueRef = { from: "current", path: "spec.large" };
test.each([
  ["references", (at) => ({ template: { type: "annotations", operation: "add", path: `k${at}`, valueRef } })],
  ["CUE", (at) => ({ cue: `patches: [{op: "copy", from: "/spec/large", path: "/spec/k${at}"}]` })],
])(
  "rules that multiply an object through %s are stopped at 8 MiB",
  async (_, ruleAt) => {
    const rules = Array.from({ length: 20 }, (_, at) => ruleAt(at));
    const { status } = await open([op("p", rules)]).mutate(pod({ large: "x".repeat(2 ** 20) }));
    expect(status.message).toBe("OverridePolicy shop/p, rule 6: it makes the object larger than 8 MiB");
  },
  120_000,
);

test("one patch may copy 3 MiB and no more", () => {
  const object = { large: "x".repeat(2 ** 20 - '""'.length), small: 1 };
  const copies = ["a", "b", "c"].map((key) => ({ op: "copy", from: ["large"], path: [key] }));
  expect(applyPatch(object, copies, "p").c).toBe(object.large);
  const oneMore = { op: "copy", from: ["small"], path: ["d"] };
  expect(() => applyPatch(object, [...copies, oneMore], "p")).toThrow("at most 3 MiB");
});
