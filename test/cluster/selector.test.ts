import { expect, test } from "bun:test";
import { labelSelector, matchesSelector, parseSelector, SelectorError } from "../../shared/cluster/selector.ts";
import { parse } from "../../shared/runtime/parse.ts";

test("the string syntax becomes the form that manifests use", () => {
  expect(parseSelector("a=1, b notin (2, 3),!c,login").matchExpressions).toEqual([
    { key: "a", operator: "In", values: ["1"] },
    { key: "b", operator: "NotIn", values: ["2", "3"] },
    { key: "c", operator: "DoesNotExist" },
    { key: "login", operator: "Exists" },
  ]);
});

test("a term that cannot be read is quoted", () => {
  expect(() => parseSelector("a=1,b in 2")).toThrow(SelectorError);
  expect(() => parseSelector("a=1,b in 2")).toThrow('"b in 2"');
});

test("labels and expressions must all hold, and an empty selector matches everything", () => {
  const selector = { matchLabels: { app: "web" }, matchExpressions: [{ key: "legacy", operator: "DoesNotExist" }] };
  const candidates = [{ app: "web" }, { app: "web", legacy: "" }, { app: "db" }, undefined];
  expect(candidates.map((labels) => matchesSelector(selector, labels))).toEqual([true, false, false, false]);
  expect(candidates.every((labels) => matchesSelector({}, labels))).toBe(true);
});

test("a term on __proto__ is kept, and matches no ordinary labels", () => {
  const selector = labelSelector.parse(JSON.parse('{"matchLabels":{"__proto__":"x"}}'));
  expect(matchesSelector(selector, { app: "web" })).toBe(false);
});

test.each([
  ["matchLabel", { matchLabel: { app: "web" } }],
  ["matchLabels", { matchLabels: { replicas: 1 } }],
  ["matchExpressions[0].operator", { matchExpressions: [{ key: "a", operator: "Is" }] }],
  ["matchExpressions[0].values", { matchExpressions: [{ key: "a", operator: "NotIn", values: [] }] }],
  ["matchExpressions[0].values", { matchExpressions: [{ key: "a", operator: "Exists", values: ["b"] }] }],
])("a malformed selector is refused at %s", (field, selector) => {
  expect(parse(labelSelector, selector).problem).toContain(field);
});
