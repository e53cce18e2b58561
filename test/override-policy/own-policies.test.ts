import { describe, expect, setDefaultTimeout, test } from "bun:test";
import {
  add,
  condition,
  cop,
  copy,
  current,
  cvp,
  deletionOf,
  mockService,
  op,
  updateOf,
  webhooksOfThisFile,
} from "./support.ts";

setDefaultTimeout(120_000);
const open = webhooksOfThisFile();
const PODS = [{ apiVersion: "v1", kind: "Pod" }];
const label = { template: { type: "labels", operation: "add", path: "a", value: { string: "b" } } };
const fieldsOf = ({ status }) => status?.details.causes.map(({ field }) => field) ?? [];

describe("renderedCue", () => {
  test("is written for each template, over what was there, and is stable", async () => {
    const webhooks = open();
    const policy = cop("p", [add("/a", 1), { ...label, renderedCue: "stale" }]);
    const admitted = await webhooks.overridden(policy);
    const rendered = admitted.spec.overrideRules.map(({ overriders }) => overriders.renderedCue);
    expect(rendered).toEqual([undefined, expect.stringContaining('path: "/metadata/labels/a", value: "b"')]);
    expect((await webhooks.mutate(admitted)).patch).toBeUndefined();
  });

  test("comes with the default affectMode, holds no credentials and costs no call", async () => {
    await using service = mockService(() => Response.json({}));
    const http = { url: service.origin, auth: { authUrl: service.origin, username: "u", password: "hunter2" } };
    const policy = cvp("p", [condition({ cond: "Exist", dataRef: { from: "http", path: "body.a", http } })], PODS);
    const webhooks = open([], service.env);
    const { patch } = await webhooks.mutate(policy);
    expect(patch).toEqual([
      { op: "add", path: "/spec/validateRules/0/template/condition/affectMode", value: "reject" },
      {
        op: "add",
        path: "/spec/validateRules/0/renderedCue",
        value: expect.stringContaining("data.extraParams.http_d.body.a"),
      },
    ]);
    expect(JSON.stringify(patch)).not.toContain("hunter2");
    expect((await webhooks.validate(policy)).allowed).toBe(true);
    expect([service.requests, webhooks.calls]).toEqual([[], []]);
  });
});

test("a bad policy can be relabelled and deleted, but its spec cannot be changed to another bad one", async () => {
  const webhooks = open();
  const bad = cop("p", [label, { template: {} }]);
  const relabelled = { ...bad, metadata: { name: "p", labels: { a: "b" } } };
  for (const phase of ["mutate", "validate"]) {
    expect(await webhooks[phase](relabelled, updateOf(bad))).toEqual({ uid: expect.any(String), allowed: true });
    expect(await webhooks[phase](bad, deletionOf(bad))).toEqual({ uid: expect.any(String), allowed: true });
  }
  expect((await webhooks.validate(cop("p", [{ template: {} }]), updateOf(bad))).status.code).toBe(422);
  expect(webhooks.logs).toMatchObject([
    { policy: "ClusterOverridePolicy p", fields: expect.stringContaining("overrideRules[0]") },
  ]);
});

describe("an OverridePolicy is refused at", () => {
  const template = (type, fields = {}) => ({ template: { type, operation: "add", ...fields } });
  const origin = (type, fields = {}) => ({ origin: [{ type, operation: "replace", ...fields }] });
  const tolerating = (toleration) => origin("tolerations", { tolerations: [toleration] });
  const k8s = (fields) =>
    copy({ from: "k8s", path: "a", k8s: { apiVersion: "v1", kind: "ConfigMap", name: "a", ...fields } });
  const http = (fields) => copy({ from: "http", path: "body.a", http: { url: "http://127.0.0.1:1/", ...fields } });
  const env = { MESHWRIGHT_HTTP_ALLOW: "http://127.0.0.1:1", MESHWRIGHT_HTTP_ALLOW_NAMESPACES: "shop" };

  test.each([
    ["template.type", template("pab")],
    ["template.operation", { template: { type: "labels" } }],
    ["template.path", template("labels", { value: { string: "a" } })],
    ["template", template("labels", { path: "a" })],
    ["template.value.stringSlice", template("labels", { path: "a", value: { stringSlice: [] } })],
    ["template.resources", template("resources")],
    ["template.resources.limits.cpu", template("resources", { resources: { limits: { cpu: "1 core" } } })],
    [
      "template.resourcesOversell.cpuFactor",
      template("resourcesOversell", { resourcesOversell: { cpuFactor: "1.5" } }),
    ],
    [
      "template.resourcesOversell.diskFactor",
      template("resourcesOversell", { resourcesOversell: { diskFactor: "0" } }),
    ],
    ["template.tolerations[0].operator", template("tolerations", { tolerations: [{ value: "a" }] })],
    ["template.affinity", template("affinity", { affinity: { podAffinity: {} } })],
    ["template.valueRef.from", copy({ path: "a" })],
    ["template.valueRef.path", copy(current("a[b"))],
    ["template.valueRef.k8s", copy({ from: "k8s", path: "a" })],
    ["template.valueRef.k8s.kind", k8s({ kind: "Secret" })],
    ["template.valueRef.k8s.namespace", k8s({ namespace: "bank" })],
    ["template.valueRef.k8s.name", k8s({ name: "{{metadata.name" })],
    ["template.valueRef.k8s.name", k8s({ kind: "Namespace", name: "bank" })],
    ["template.valueRef.http.url", http({ url: "http://127.0.0.1:2/" })],
    ["template.valueRef.http.url", http({ url: "http://{{spec.host}}/" })],
    ["template.valueRef.http.params.a", http({ params: { a: "{{}}" } })],
    ["template.valueRef.http.header.A", http({ header: { A: "a\r\nB: b" } })],
    ["template.valueRef.http.header.B", http({ header: { A: "a block\n", B: "a\u0007" } })],
    ["template.valueRef.http.auth.authUrl", http({ auth: { authUrl: "http://127.0.0.1:2/" } })],
    ["template.valueRef.http.auth.secretRef", http({ auth: { secretRef: { name: "a" } } })],
    ["template.valueRef.http.auth.expireDuration", http({ auth: { expireDuration: "soon" } })],
    ["origin[0].type", origin(undefined)],
    ["origin[0].operation", origin("hostNetwork", { operation: "add" })],
    ["origin[0].containerCount", origin("resourceRequirements", { containerCount: -1 })],
    [
      "origin[0].resourcesOversell.limits.cpu",
      origin("resourceOversell", { resourcesOversell: { limits: { cpu: "-1" } } }),
    ],
    [
      "origin[1].type",
      {
        origin: [...origin("resourceRequirements").origin, ...origin("resourceOversell", { containerCount: 0 }).origin],
      },
    ],
    ["origin[0].tolerations[0].key", tolerating({ key: "a b" })],
    ["origin[0].tolerations[0].value", tolerating({ key: "a", operator: "Exists", value: "b" })],
    ["origin[0].tolerations[0].value", tolerating({ key: "a", value: "b c" })],
    ["origin[0].tolerations[0].effect", tolerating({ key: "a", effect: "Never" })],
    ["origin[0].tolerations[0].effect", tolerating({ key: "a", tolerationSeconds: 1 })],
    ["plaintext[0].path", add("spec.a", 1)],
    ["plaintext[0].op", { plaintext: [{ op: "move", path: "/a" }] }],
  ])("%s", async (field, overriders) => {
    expect(fieldsOf(await open([], env).validate(op("p", [overriders])))).toEqual([
      `spec.overrideRules[0].overriders.${field}`,
    ]);
  });

  const limits = Object.fromEntries(Array.from({ length: 101 }, (_, at) => [`example.com/r${at}`, "1"]));
  test.each([
    ["at most 100 steps", add("/a".repeat(101), 1)],
    ["at most 100 steps", copy(current(`a${".a".repeat(100)}`))],
    ["at most 100 requests and limits", template("resources", { resources: { limits } })],
    ["quantity", template("resources", { resources: { limits: { cpu: "1".repeat(41) } } })],
  ])("a part that is past its limit: %s", async (problem, overriders) => {
    expect((await open().validate(op("p", [overriders]))).status.message).toContain(problem);
  });

  test("a URL when its namespace, which only the request gives, is not allowed", async () => {
    const policy = { ...op("p", [http({})]), metadata: { name: "p" } };
    expect((await open([], env).validate(policy, { namespace: "shop" })).allowed).toBe(true);
    expect((await open([], env).validate(policy, { namespace: "bank" })).status.message).toContain(
      "bank is not listed",
    );
  });

  test("each faulty piece of CUE, while an incomplete one passes", async () => {
    const sources = [
      'object: _ @tag(object)\npatches: [{op: "add", path: "/a", value: object.a}]',
      "patches: [",
      "patches: unknown",
      'import "example.com/a"\npatches: a.b',
      'import "tool/exec"\npatches: []\nrun: exec.Run',
      "a: 1 & 2\npatches: []",
      "validate: valid: true",
      `patches: []\n//${"x".repeat(64 * 1024)}`,
    ];
    const refused = fieldsOf(
      await open().validate(
        op(
          "p",
          sources.map((cue) => ({ cue })),
        ),
      ),
    );
    expect(refused).toEqual(sources.map((_, at) => `spec.overrideRules[${at}].overriders.cue`).slice(1));
  });
});

describe("a ClusterValidatePolicy is refused at", () => {
  const comparing = (fields) => condition({ cond: "Gt", dataRef: current("a"), value: { integer: 1 }, ...fields });

  test.each([
    ["targetOperations[0]", { targetOperations: ["delete"] }],
    ["template.type", { template: { condition: comparing({}).template.condition } }],
    ["template.condition", { template: { type: "condition" } }],
    ["template.condition.cond", comparing({ cond: "Regex" })],
    ["template.condition.dataRef", comparing({ dataRef: undefined })],
    ["template.condition.affectMode", comparing({ affectMode: "deny" })],
    ["template.condition.value", comparing({ value: undefined })],
    ["template.condition.value.boolean", comparing({ value: { boolean: true } })],
    ["template.condition.value.integer", comparing({ cond: "In" })],
    ["template.condition.value.float", comparing({ value: { float: "one" } })],
    [
      "template.condition.valueProcess.operationWith",
      comparing({ valueProcess: { operation: "/", operationWith: "0%" } }),
    ],
    [
      "template.condition.valueProcess",
      comparing({ value: { string: "a" }, valueProcess: { operation: "+", operationWith: 1 } }),
    ],
  ])("%s", async (field, rule) => {
    expect(fieldsOf(await open().validate(cvp("p", [rule])))).toEqual([`spec.validateRules[0].${field}`]);
  });

  test("a selector's operator", async () => {
    const selector = { ...PODS[0], fieldSelector: { matchExpressions: [{ field: "a", operator: "Equals" }] } };
    const field = "spec.resourceSelectors[0].fieldSelector.matchExpressions[0].operator";
    expect(fieldsOf(await open().validate(cvp("p", [], [selector])))).toEqual([field]);
  });
});

describe("a policy is admitted with a warning about", () => {
  const http = { url: "http://127.0.0.1:1/", auth: { staticToken: "t" } };

  test.each([
    ["selects every object", cop("p", [label])],
    ["every reader of this policy", cop("p", [copy({ from: "http", path: "body.a", http })], PODS)],
    ["starts with body", cop("p", [copy({ from: "http", path: "data.a", http: { url: http.url } })], PODS)],
    ["a Pod's spec is immutable", cop("p", [add("/spec/priority", 1)], PODS)],
    ["is not a known field", cop("p", [{ ...label, plaintxt: [] }], PODS)],
    ["is never run", cop("p", [{ renderedCue: "patches: []" }], PODS)],
    ["only in its own namespace", op("p", [label], [{ ...PODS[0], namespace: "bank" }])],
  ])("%s", async (text, policy) => {
    const response = await open([], { MESHWRIGHT_HTTP_ALLOW: "http://127.0.0.1:1" }).validate(policy);
    expect(response).toMatchObject({ allowed: true, warnings: [expect.stringContaining(text)] });
  });
});
