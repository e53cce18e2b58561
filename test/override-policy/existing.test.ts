import { expect, test } from "bun:test";
import { configMap } from "../admission/support.ts";
import { add, annotate, condition, cop, current, cvp, OPT_IN, op, webhooksOfThisFile } from "./support.ts";

const open = webhooksOfThisFile();
const env = { MESHWRIGHT_ADMIT_EXISTING: "v1/ConfigMap" };
const opted = configMap({ name: "opted", labels: OPT_IN });
const unlabelled = configMap({ name: "unlabelled" });

async function afterApplying(policy, settings = env) {
  const webhooks = open([opted, unlabelled], settings);
  await webhooks.apply(policy);
  await webhooks.settle();
  return webhooks;
}

test("a policy that is created after its objects reaches them, and then writes nothing more", async () => {
  const webhooks = await afterApplying(op("p", [annotate("team", "shop")]));
  expect((await webhooks.get(opted)).metadata.annotations).toEqual({ team: "shop" });
  expect(webhooks.writes.map(({ name }) => name)).toEqual(["opted"]);
  await webhooks.expectQuiet();
});

test("the label can be waived, and no kind is reached unless it is named", async () => {
  const policy = op("p", [annotate("team", "shop")]);
  expect((await afterApplying(policy, { ...env, MESHWRIGHT_OVERRIDE_OPT_IN: "false" })).writes).toHaveLength(2);
  expect((await afterApplying(policy, {})).writes).toEqual([]);
});

test.each([
  [
    "AdmissionDenied",
    "no (ClusterValidatePolicy p, rule 0)",
    cvp("p", [condition({ cond: "Exist", dataRef: current("data") })]),
  ],
])("%s is an Event, and nothing is written", async (reason, text, policy) => {
  const webhooks = await afterApplying(policy);
  expect(await webhooks.findings()).toMatchObject([
    { object: "ConfigMap opted", reason, message: expect.stringContaining(text) },
  ]);
  expect(webhooks.writes).toEqual([]);
});

test("an append reaches a stored object once", async () => {
  const webhooks = await afterApplying(cop("p", [add("/list/-", 1)]));
  expect((await webhooks.get(opted)).list).toEqual([1]);
  await webhooks.expectQuiet();
});
