import { describe, expect, test } from "bun:test";
import { admit } from "../../shared/admission/admit.ts";
import { webhookBuilder } from "../../shared/admission/builder.ts";
import { webhookConfigurations } from "../../shared/admission/configuration.ts";
import { Denial } from "../../shared/admission/denial.ts";
import { excludedNamespaces } from "../../shared/admission/matching.ts";
import { ConfigMap, Deployment, Pod } from "../../shared/cluster/core-kinds.ts";
import { MemoryCluster } from "../../shared/cluster/memory/memory-cluster.ts";
import { createRuntime } from "../../shared/cluster/runtime.ts";
import { ManualClock } from "../support/clock.ts";
import { configMap, setLabel } from "./support.ts";

const pass = () => {};

describe("configurations", () => {
  const builder = webhookBuilder()
    .mutate(Pod, pass)
    .validate({ kinds: [Deployment], subresource: "scale", operations: ["UPDATE"] }, pass);

  test("each phase gets its own path and its handlers' rules, fails closed and spares our own namespace", () => {
    const service = { namespace: "policy", name: "hook" };
    const excluded = excludedNamespaces({ MESHWRIGHT_NAMESPACE: "policy" });
    const values = expect.arrayContaining(["policy", "kube-system"]);
    const entry = (path, rule) => ({
      clientConfig: { service: { ...service, path } },
      rules: [rule],
      failurePolicy: "Fail",
      sideEffects: "None",
      namespaceSelector: { matchExpressions: [{ key: "kubernetes.io/metadata.name", operator: "NotIn", values }] },
    });
    expect(
      webhookConfigurations("hook", builder.build(), { clientConfig: { service }, excludedNamespaces: excluded }),
    ).toMatchObject([
      { webhooks: [entry("/hook/mutate", { resources: ["pods"], operations: ["CREATE", "UPDATE"] })] },
      { webhooks: [entry("/hook/validate", { resources: ["deployments/scale"], operations: ["UPDATE"] })] },
    ]);
  });

  test.each([[{ phase: "mutate" }], [{ kinds: [Pod] }], [{ operations: ["CREATE"] }]])(
    "a validator that %j would leave uncalled stops the build",
    (options) => expect(() => builder.register(options).build()).toThrow("validate handler for Deployment"),
  );

  test("two entries of one name stop the build", () => {
    expect(() => builder.register({}).register({}).build()).toThrow('named "default"');
  });
});

describe("offline admission", () => {
  const runtime = createRuntime({ cluster: new MemoryCluster(), env: {} });
  const labelling = webhookBuilder().mutate(ConfigMap, setLabel("team", "shop"));
  const run = (builders, object, options?) => {
    const functions = Object.entries(builders).map(([name, builder]) => ({ name, webhook: builder.build() }));
    return admit(functions, runtime, { object }, options);
  };

  test("validators see every function's mutation, and the given object is not changed", async () => {
    const judging = webhookBuilder().validate(ConfigMap, ({ metadata }) => {
      throw Denial.forbidden(`saw ${metadata.labels.team}`);
    });
    const object = configMap();
    expect((await run({ a: judging, b: labelling }, object)).denial).toEqual({
      webhook: "a",
      code: 403,
      message: "saw shop",
    });
    expect(object).toEqual(configMap());
  });

  test("an object that a selector keeps from a mutation is named, and the gate can be lifted", async () => {
    const hook = labelling.register({ objectSelector: { matchLabels: { opt: "in" } } });
    const [gated, ungated] = [await run({ hook }, configMap()), await run({ hook }, configMap(), { ungated: true })];
    expect([gated.object, gated.gated]).toEqual([configMap(), ["hook"]]);
    expect(ungated.object.metadata.labels).toEqual({ team: "shop" });

    const system = configMap({ namespace: "kube-system" });
    expect((await run({ hook }, system, { ungated: true })).object).toEqual(system);
  });

  test.each([
    [50, true],
    [60, false],
  ])("whatever the entry's timeout, a review that takes %d s is admitted: %p", async (seconds, allowed) => {
    const clock = new ManualClock();
    const webhook = webhookBuilder()
      .mutate(ConfigMap, () => clock.advance(seconds * 1000))
      .register({ timeoutSeconds: 1 })
      .build();
    const slow = createRuntime({ cluster: new MemoryCluster(), env: {}, clock });
    expect(await admit([{ name: "hook", webhook }], slow, { object: configMap() })).toMatchObject({ allowed });
  });

  test("on a crash, failurePolicy decides", async () => {
    const crashing = webhookBuilder().mutate(ConfigMap, (object) => object.spec.missing);
    expect(await run({ hook: crashing }, configMap())).toMatchObject({ allowed: false, denial: { code: 500 } });
    expect(await run({ hook: crashing.register({ failurePolicy: "Ignore" }) }, configMap())).toMatchObject({
      allowed: true,
      warnings: [expect.stringContaining("the webhook of hook failed")],
    });
  });
});
