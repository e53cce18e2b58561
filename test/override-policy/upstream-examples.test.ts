import { describe, expect, setDefaultTimeout, test } from "bun:test";
import { readObjects } from "../support/harness.ts";
import { hasReference, referencePath } from "../support/reference.ts";
import {
  deletionOf,
  deployment,
  mockService,
  namespace,
  OPT_IN,
  pod,
  updateOf,
  webhooksOfThisFile,
  withResources,
} from "./support.ts";

setDefaultTimeout(120_000);
const open = webhooksOfThisFile();
const example = (name: string) => readObjects(referencePath("samples/override-policy", `${name}.yaml`))[0];
const opted = { namespace: "default", labels: OPT_IN };

/** Through both phases of admission, as `kubectl apply` would take it. */
async function applied(policy, stored = [], env = {}) {
  const webhooks = open(stored, env);
  const admitted = await webhooks.overridden(policy);
  expect((await webhooks.validate(admitted)).status).toBeUndefined();
  await webhooks.apply(admitted);
  return webhooks;
}

describe.skipIf(!hasReference)("upstream's example", () => {
  test("addanno-cop annotates a labelled Pod, and addanno-op then has the last word", async () => {
    const webhooks = await applied(example("addanno-cop"));
    expect((await webhooks.overridden(pod({}, opted))).metadata.annotations).toEqual({ "added-by": "cue" });
    expect(await webhooks.overridden(pod())).toEqual(pod());
    await webhooks.apply(example("addanno-op"));
    expect((await webhooks.overridden(pod({}, opted))).metadata.annotations).toEqual({ "added-by": "op" });
  });

  test("three-overriders runs all three on the Pod that it names", async () => {
    const webhooks = await applied(example("three-overriders"));
    const { metadata } = await webhooks.overridden(pod({}, { ...opted, name: "web-1" }));
    expect(metadata.annotations).toEqual({ hello: "world", "added-by": "cue", "updated-by": "templatedPolicy" });
  });

  test("override-anno takes values from the Pod, its owner and a Deployment", async () => {
    const ownedBy = (kind, name) => ({ ownerReferences: [{ apiVersion: "apps/v1", kind, name, uid: "1" }] });
    const replicaSet = {
      ...deployment({}, { ...opted, name: "web-5", ...ownedBy("Deployment", "web") }),
      kind: "ReplicaSet",
    };
    const labels = { ...OPT_IN, app: "web" };
    const webhooks = await applied(example("override-anno"), [replicaSet, deployment({}, { ...opted, labels })]);
    const object = pod(
      { restartPolicy: "Always" },
      { ...opted, labels, annotations: { "xxx-id": "1" }, ...ownedBy("ReplicaSet", "web-5") },
    );
    expect((await webhooks.overridden(object, updateOf(object))).metadata.annotations).toEqual({
      "owned-by": "cue",
      key1: "value1",
      key2: "value2",
      restartPolicy: "Always",
      "deployment-name": "web",
      "deployment-name-2": "web",
    });
  });

  test("override-resources sets limits and drops requests", async () => {
    const webhooks = await applied(example("override-resources"));
    const result = await webhooks.overridden(
      deployment(withResources({ requests: { cpu: "1", memory: "1Gi" } }), opted),
    );
    expect(result).toEqual(
      deployment(withResources({ requests: {}, limits: { cpu: "100", memory: "4096Gi" } }), opted),
    );
  });

  test("override-tolerations adds to a Pod that has tolerations already", async () => {
    const webhooks = await applied(example("override-tolerations"));
    const { spec } = await webhooks.overridden(pod({ tolerations: [{ key: "default", operator: "Exists" }] }, opted));
    expect(spec.tolerations.map(({ key }) => key)).toEqual([
      "node.kubernetes.io/no-xxx",
      "node.kubernetes.io/no-cpu",
      "default",
    ]);
  });

  test("deletens-cvp denies a labelled Namespace's deletion, and fails on one without the label", async () => {
    const webhooks = await applied(example("deletens-cvp"));
    const deleting = async (labels) =>
      (await webhooks.validate(namespace("a"), deletionOf(namespace("a", { labels })))).status;
    expect((await deleting(OPT_IN)).message).toBe("operation rejected (ClusterValidatePolicy test-delete-ns, rule 0)");
    expect(await deleting({ "kinitiras.kcloudlabs.io/webhook": "off" })).toBeUndefined();
    expect((await deleting({ a: "b" })).code).toBe(500);
  });

  test("validate-multi is refused as it stands", async () => {
    const { status } = await open().validate(example("validate-multi"));
    expect(status.details.causes.map(({ field }) => field).sort()).toEqual([
      "spec.validateRules[2].template.condition.dataRef.http.url",
      "spec.validateRules[3].template.condition.dataRef.k8s.kind",
    ]);
  });

  test("validate-multi, once mended, denies by each of its rules", async () => {
    await using service = mockService(({ url }) =>
      Response.json({ data: { result: { reject: url.endsWith("=vetoed") } } }),
    );
    const policy = example("validate-multi");
    const [, , asking, reading] = policy.spec.validateRules.map(({ template }) => template.condition.dataRef);
    asking.http.url = service.origin;
    asking.path = `body.${asking.path}`;
    Object.assign(reading.k8s, { apiVersion: "apps/v1", kind: "Deployment" });
    const webhooks = await applied(policy, [], service.env);
    const ruleThatDenies = async (annotations, name = "a") => {
      const { status } = await webhooks.validate(namespace(name), deletionOf(namespace(name, { annotations })));
      return status && Number(/rule (\d)\)$/.exec(status.message)[1]);
    };
    expect(await ruleThatDenies({ "no-delete": "" })).toBe(0);
    expect(await ruleThatDenies({ "owned-by": "test" })).toBe(1);
    expect(await ruleThatDenies({}, "vetoed")).toBe(2);
    expect(await ruleThatDenies({ "owned-by": "oam" })).toBe(4);
    expect(await ruleThatDenies({ float: "1.4" })).toBe(6);
    expect(await ruleThatDenies({ "owned-by": "shop" })).toBe(7);
    expect(await ruleThatDenies({ integer: "12" })).toBeUndefined();
  });
});
