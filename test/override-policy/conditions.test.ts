import { expect, test } from "bun:test";
import { condition, current, cvp, deployment, pod, updateOf, webhooksOfThisFile } from "./support.ts";

const open = webhooksOfThisFile();
const OUTCOMES = { 403: "hit", 500: "error" };

async function outcome(fields, left, right?) {
  const webhooks = open([cvp("p", [condition({ dataRef: current("spec.left"), ...fields })])]);
  const { status } = await webhooks.validate(pod({ left, right }));
  return status ? OUTCOMES[status.code] : "miss";
}

test.each([
  [false, "Exist", undefined, "hit"],
  [null, "Exist", undefined, "miss"],
  [undefined, "NotExist", undefined, "hit"],
  [undefined, "NotEqual", { string: "a" }, "miss"],
  [undefined, "NotIn", { stringSlice: ["a"] }, "miss"],
  [2, "Equal", { float: "2.0" }, "hit"],
  [10, "Gt", { integer: 9 }, "hit"],
  [9, "Gt", { integer: 9 }, "miss"],
  [9, "Gte", { integer: 9 }, "hit"],
  [9, "Lte", { float: "8.5" }, "miss"],
  ["16Gi", "Gt", { string: "2Gi" }, "hit"],
  ["512Mi", "Gt", { string: "2Gi" }, "miss"],
  ["500m", "Lt", { integer: 1 }, "hit"],
  ["16", "Gt", { string: "4" }, "hit"],
  ["1024Mi", "Equal", { string: "1Gi" }, "hit"],
  ["1024Mi", "In", { stringSlice: ["a", "1Gi"] }, "hit"],
  ["16GB", "Gt", { string: "2Gi" }, "error"],
  ["none", "Equal", { string: "2Gi" }, "miss"],
  ["1.10", "Equal", { string: "1.1" }, "miss"],
  ["v10", "Lt", { string: "v9" }, "hit"],
  ["😀", "Gt", { string: "\uffff" }, "hit"],
  [true, "NotEqual", { boolean: false }, "hit"],
  [["a"], "Equal", { stringSlice: ["a"] }, "hit"],
  ["1", "Equal", { integer: 1 }, "error"],
  [{}, "NotEqual", { string: "a" }, "error"],
  [2 ** 53, "Gt", { integer: 1 }, "error"],
  [1, "In", { integerSlice: [1] }, "hit"],
  ["1", "In", { integerSlice: [1] }, "miss"],
  ["1.50", "In", { floatSlice: ["1.50"] }, "hit"],
  [1.5, "In", { floatSlice: ["1.50"] }, "hit"],
  ["1.5", "NotIn", { floatSlice: ["1.50"] }, "hit"],
])("%j %s %j", async (left, cond, value, expected) => {
  expect(await outcome({ cond, value }, left)).toBe(expected);
});

test.each([
  ["a", "In", ["a"], "hit"],
  ["a", "In", "abc", "error"],
  ["a", "NotEqual", undefined, "miss"],
  [true, "Gt", false, "error"],
])("%j %s a reference to %j, which wins over a value", async (left, cond, right, expected) => {
  expect(await outcome({ cond, value: { string: "b" }, valueRef: current("spec.right") }, left, right)).toBe(expected);
});

test.each([
  [29, 100, "*", "0.29"],
  [0.3, 0.1, "+", "0.2"],
  [7, 10, "-", 3],
  ["512Mi", "1Gi", "*", "50%"],
  [2.5, 5, "/", "200%"],
])("%p equals %p %s %p exactly", async (left, right, operation, operationWith) => {
  const fields = { cond: "Equal", valueRef: current("spec.right"), valueProcess: { operation, operationWith } };
  expect(await outcome(fields, left, right)).toBe("hit");
});

test("replicas cannot drop below half of what they were", async () => {
  const [dataRef, valueRef] = ["current", "old"].map((from) => ({ from, path: "/spec/replicas" }));
  const webhooks = open([
    cvp("p", [condition({ cond: "Lt", dataRef, valueRef, valueProcess: { operation: "*", operationWith: "50%" } })]),
  ]);
  const from = (replicas) => webhooks.validate(deployment(), updateOf({ ...deployment(), spec: { replicas } }));
  expect([(await from(10)).allowed, (await from(6)).allowed, (await webhooks.validate(deployment())).allowed]).toEqual([
    false,
    true,
    true,
  ]);
});

test("affectMode allow denies a miss, an absent value too, with the policy's message", async () => {
  const fields = {
    cond: "Equal",
    dataRef: current("spec.zone"),
    value: { string: "a" },
    affectMode: "allow",
    message: "zone a only",
  };
  const webhooks = open([cvp("p", [condition(fields)])]);
  expect((await webhooks.validate(pod({ zone: "a" }))).allowed).toBe(true);
  for (const zone of ["b", undefined]) {
    expect((await webhooks.validate(pod({ zone }))).status.message).toBe(
      "zone a only (ClusterValidatePolicy p, rule 0)",
    );
  }
});
