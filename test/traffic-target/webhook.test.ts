import { describe, expect, test } from "bun:test";
import { createHash } from "node:crypto";
import { webhookConfigurations } from "../../shared/admission/configuration.ts";
import { matchesSelector } from "../../shared/cluster/selector.ts";
import { ask, patched, post, reviewOf } from "../admission/support.ts";
import { SERVICE_ROLES } from "./legacy.ts";
import { DEFAULT_DENY, LABEL, Shop } from "./shop.ts";

const MUTATE = "/traffic-target/mutate";

/** The Pod as it would be stored, or `undefined` when the answer holds no patch. */
async function mutated(pod, oldObject?: object) {
  const shop = new Shop();
  const { allowed, patch } = await ask(
    shop.app,
    MUTATE,
    reviewOf(pod, oldObject && { operation: "UPDATE", oldObject }),
  );
  expect([allowed, shop.calls]).toEqual([true, []]);
  return patch && patched(pod, patch);
}

const podOf = (spec: object, labels?: object) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { generateName: "api-", namespace: "shop", labels },
  spec,
});

describe("a new Pod is labelled, with no call to the API server", () => {
  const long = "x".repeat(64);
  const hash = createHash("sha256").update(long).digest("hex");

  test.each([
    ["with its account", { serviceAccountName: "api" }, "api"],
    ["with `default` when it names none", { serviceAccountName: "" }, "default"],
    ["from the older field", { serviceAccount: "api" }, "api"],
    ["with a name of 63 characters", { serviceAccountName: long.slice(1) }, long.slice(1)],
    ["with a longer one cut and hashed", { serviceAccountName: long }, `${"x".repeat(52)}_${hash.slice(0, 10)}`],
  ])("%s", async (_, spec, label) => {
    expect(await mutated(podOf(spec))).toEqual(podOf(spec, { [LABEL]: label }));
  });
});

describe("the label", () => {
  const spec = { serviceAccountName: "api" };
  const right = podOf(spec, { app: "api", [LABEL]: "api" });

  test("of another account is overwritten on a new Pod", async () => {
    expect(await mutated(podOf(spec, { app: "api", [LABEL]: "admin" }))).toEqual(right);
  });

  test.each(["admin", undefined])("is restored when an update sets it to %p", async (value) => {
    expect(await mutated(podOf(spec, { app: "api", [LABEL]: value }), right)).toEqual(right);
  });

  test("needs no patch when it is right", async () => {
    expect(await mutated(right, right)).toBeUndefined();
  });
});

test("it fails closed only under default deny, and is called again after other webhooks", () => {
  const [{ name, webhook }] = new Shop().app.functions;
  const options = { clientConfig: { url: "https://webhook.example" }, excludedNamespaces: ["meshwright"] };
  const [{ webhooks }] = webhookConfigurations(name, webhook, options);
  const policiesFor = (labels) =>
    webhooks
      .filter((entry) => entry.name.startsWith("default-"))
      .filter(({ namespaceSelector }) => matchesSelector(namespaceSelector, labels))
      .map(({ failurePolicy, reinvocationPolicy }) => `${failurePolicy} ${reinvocationPolicy}`);
  for (const value of ["true", "True", "yes", "ture"])
    expect(policiesFor({ [DEFAULT_DENY]: value })).toEqual(["Fail IfNeeded"]);
  for (const labels of [{}, { [DEFAULT_DENY]: "false" }]) expect(policiesFor(labels)).toEqual(["Ignore IfNeeded"]);
});

test("there is no webhook when only ServiceRoles are written", async () => {
  expect((await post(new Shop({ env: SERVICE_ROLES }).app, MUTATE, reviewOf(podOf({})))).status).toBe(404);
});
